"""Reports as text. Several reports on the same boxes stand side by side in each cell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._base.text import figure, pairs, printable, table
from .figures import LayerReport, SizeReport

MOST_CLASSES_SHOWN = 12
LONGEST_NAME = 40

Figures = Mapping[str, SizeReport]
"""Of one report, by size or class."""


def layer_table(layers: Sequence[LayerReport]) -> str:
    rows = [["stride", "diagonal", "boxes", "fitness", "trains on", "anchors", "boxes won"]]
    for layer in layers:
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


def size_table(reports: Sequence[Figures]) -> str:
    return _figures("objects", reports, list(reports[0]))


def class_table(reports: Sequence[Figures], names: Sequence[str]) -> str:
    """The first few of these classes."""
    shown, more = names[:MOST_CLASSES_SHOWN], len(names) - MOST_CLASSES_SHOWN
    rest = f"\nand {more:,} more" if more > 0 else ""
    return _figures("class", reports, shown) + rest if shown else ""


def _figures(heading: str, reports: Sequence[Figures], names: Sequence[str]) -> str:
    rows = [[heading, "boxes", "recall", "anchors/target", "mean IoU"]]
    for name in names:
        parts = [report[name] for report in reports]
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
