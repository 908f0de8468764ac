"""Reports as text. Several reports on the same boxes stand side by side in each cell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._base.text import figure, pairs, printable, table

if TYPE_CHECKING:
    from .report import Report, SizeReport

MOST_CLASSES_SHOWN = 12
LONGEST_NAME = 40


def report_text(report: Report) -> str:
    classes = class_table([report], list(report.classes))
    parts = [layer_table(report), size_table([report]), classes, _settings_line(report)]
    return "\n\n".join(filter(None, parts))


def layer_table(report: Report) -> str:
    rows = [["stride", "diagonal", "boxes", "fitness", "trains on", "anchors", "boxes won"]]
    for layer in report.layers:
        low, high = layer.diagonal_range
        rows.append(
            [
                str(layer.stride),
                f"{low:.1f} to {high:.1f}",
                f"{layer.boxes:,}",
                figure(layer.fitness, 4),
                f"{layer.trains_on:.1%}",
                pairs(layer.anchors, digits=3, inside="x", between="  "),
                "  ".join(f"{wins:,}" for wins in layer.wins),
            ]
        )
    return table(rows, ">>>>><<")


def size_table(reports: Sequence[Report]) -> str:
    sizes = {name: [report.sizes[name] for report in reports] for name in reports[0].sizes}
    return _figures("objects", [("all", reports), *sizes.items()])


def class_table(reports: Sequence[Report], names: Sequence[str]) -> str:
    """The first few of these classes."""
    shown, more = names[:MOST_CLASSES_SHOWN], len(names) - MOST_CLASSES_SHOWN
    rows = [(name, [report.classes[name] for report in reports]) for name in shown]
    rest = f"\nand {more:,} more" if more > 0 else ""
    return _figures("class", rows) + rest if rows else ""


def _figures(heading: str, groups: Sequence[tuple[str, Sequence[Report | SizeReport]]]) -> str:
    rows = [[heading, "boxes", "recall", "anchors/target", "mean IoU"]]
    for name, parts in groups:
        rows.append(
            [
                printable(name)[:LONGEST_NAME] or "(unnamed)",
                f"{parts[0].boxes:,}",
                " / ".join(figure(part.bpr, 4) for part in parts),
                " / ".join(figure(part.anchors_per_target, 2) for part in parts),
                " / ".join(figure(part.mean_iou, 4) for part in parts),
            ]
        )
    return table(rows, "<>>>>")


def _settings_line(report: Report) -> str:
    settings = report.settings
    width, height = settings.input_size
    skipped = f"; {report.skipped:,} zero-size skipped" if report.skipped else ""
    chosen = " (auto)" if settings.is_auto else ""
    return (
        f"{width}x{height} input, b={settings.b:.3g}{chosen}, {settings.metric} above "
        f"{settings.threshold:g}; {report.predictions:,} predictions{skipped}"
    )
