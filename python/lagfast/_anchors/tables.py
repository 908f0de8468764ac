"""Reports as text. Several reports on the same boxes stand side by side in each cell."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._base.text import figure, pairs, printable, table
from .._configs.trainers import BY_RATIO, Rule
from .figures import ENOUGH_IOU, LayerReport, SizeReport

MOST_CLASSES_SHOWN = 12
LONGEST_NAME = 40
# Each heading's field and decimals.
RATIO_COLUMNS = {
    "recall": ("bpr", 4),
    "anchors/target": ("anchors_per_target", 2),
    "mean IoU": ("mean_iou", 4),
}
IOU_COLUMNS = {"matched": ("matched", 2), "reached": ("reached", 2), "mean IoU": ("mean_iou", 4)}
REACHED_KEY = (
    f'"reached" is the share that reaches an IoU of {ENOUGH_IOU:g} with an anchor, '
    "at their real places."
)

Figures = Mapping[str, SizeReport]
"""Of one report, by size or class."""


def layer_table(layers: Sequence[LayerReport], rule: Rule) -> str:
    # On a grid, a layer also trains on some boxes that it does not match.
    share = "matches" if rule.grid_iou else "trains on"
    rows = [["stride", "diagonal", "boxes", "fitness", share, "anchors", "boxes won"]]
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


def key_to_figures(rule: Rule, threshold: float) -> str:
    lines = [rule.text.format(factor=1 / (threshold or 1e-9))]
    if "reached" in _columns(rule):
        lines.append(REACHED_KEY)
    return "\n".join(lines)


def size_table(reports: Sequence[Figures], rule: Rule) -> str:
    return _figures("objects", reports, list(reports[0]), rule)


def class_table(reports: Sequence[Figures], names: Sequence[str], rule: Rule) -> str:
    """The first few of these classes."""
    shown, more = names[:MOST_CLASSES_SHOWN], len(names) - MOST_CLASSES_SHOWN
    rest = f"\nand {more:,} more" if more > 0 else ""
    return _figures("class", reports, shown, rule) + rest if shown else ""


def _columns(rule: Rule) -> dict[str, tuple[str, int]]:
    if rule.grid_iou == ENOUGH_IOU:  # then the boxes that are reached are the matched ones
        return {heading: own for heading, own in IOU_COLUMNS.items() if heading != "reached"}
    return RATIO_COLUMNS if rule is BY_RATIO else IOU_COLUMNS


def _figures(heading: str, reports: Sequence[Figures], names: Sequence[str], rule: Rule) -> str:
    columns = _columns(rule)
    rows = [[heading, "boxes", *columns]]
    for name in names:
        parts = [report[name] for report in reports]
        cells = [
            " / ".join(figure(getattr(part, field), decimals) for part in parts)
            for field, decimals in columns.values()
        ]
        rows.append([printable(name)[:LONGEST_NAME] or "(unnamed)", f"{parts[0].boxes:,}", *cells])
    return table(rows, "<>" + ">" * len(columns))
