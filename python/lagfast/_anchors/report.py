"""How well a set of anchors serves a set of boxes."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._base.anchor_layers import Layer
from .._base.text import figure, pairs, table
from .settings import Settings
from .sizes import Sizes

SIZE_CLASSES = ("small", "medium", "large")


@dataclass(frozen=True)
class SizeReport:
    """The figures for one of COCO's size classes. They are None if it has no boxes."""

    boxes: int
    bpr: float | None
    anchors_per_target: float | None
    mean_iou: float | None
    fitness: float | None


@dataclass(frozen=True)
class LayerReport:
    """One layer's anchors against the boxes that LAG gives to that layer."""

    stride: int
    anchors: tuple[tuple[float, float], ...]
    diagonal_range: tuple[float, float]
    boxes: int
    fitness: float | None
    wins: tuple[int, ...]
    """For each anchor, how many of the layer's boxes it fits best."""


@dataclass(frozen=True, repr=False)
class Report:
    """Every figure is computed on every box."""

    settings: Settings
    boxes: int
    skipped: int
    """Boxes of zero width or height, which no other figure counts."""
    bpr: float
    """Best possible recall: the share of boxes with a ratio match above the threshold."""
    anchors_per_target: float
    """The mean number of such matches."""
    mean_iou: float
    """The mean IoU of a box with its best anchor."""
    fitness: float
    """The fitness of all anchors together on all boxes."""
    predictions: int
    sizes: dict[str, SizeReport]
    layers: tuple[LayerReport, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON: the top layer's range ends in None."""
        data = dataclasses.asdict(self)
        for layer in data["layers"]:
            low, high = layer["diagonal_range"]
            layer["diagonal_range"] = (low, None if math.isinf(high) else high)
        return data

    def __repr__(self) -> str:
        return f"{layer_table(self)}\n\n{size_table([self])}\n\n{footer(self)}"


def measure(sizes: Sizes, layers: Sequence[Layer], settings: Settings) -> Report:
    order = settings.fine_to_coarse
    by_size, by_rank = sizes.device.engine.tally(
        sizes.wh,
        settings.diagonals,
        [layers[j].tolist() for j in order],
        settings.metric,
        settings.threshold,
    )
    borders = [0.0, *settings.diagonals, math.inf]

    def layer_report(j: int) -> LayerReport:
        rank = order.index(j)
        fitness, wins = by_rank[rank]
        return LayerReport(
            stride=settings.strides[j],
            anchors=tuple((w, h) for w, h in layers[j].tolist()),
            diagonal_range=(borders[rank], borders[rank + 2]),
            boxes=sum(wins),
            fitness=fitness / sum(wins) if any(wins) else None,
            wins=tuple(wins),
        )

    _, bpr, per_target, mean_iou, fitness = (
        sum(column) / sizes.with_area for column in zip(*by_size, strict=True)
    )
    return Report(
        settings=settings,
        boxes=sizes.with_area,
        skipped=sizes.skipped,
        bpr=bpr,
        anchors_per_target=per_target,
        mean_iou=mean_iou,
        fitness=fitness,
        predictions=settings.predictions,
        sizes={
            name: SizeReport(boxes, *(total / boxes if boxes else None for total in totals))
            for name, (boxes, *totals) in zip(SIZE_CLASSES, by_size, strict=True)
        },
        layers=tuple(layer_report(j) for j in range(len(layers))),
    )


def layer_table(report: Report) -> str:
    rows = [["stride", "diagonal", "boxes", "fitness", "anchors", "boxes won"]]
    for layer in report.layers:
        low, high = layer.diagonal_range
        rows.append(
            [
                str(layer.stride),
                f"{low:.1f} to {high:.1f}",
                f"{layer.boxes:,}",
                figure(layer.fitness, 4),
                pairs(layer.anchors, digits=3, inside="x", between="  "),
                "  ".join(f"{wins:,}" for wins in layer.wins),
            ]
        )
    return table(rows, ">>>><<")


def size_table(reports: Sequence[Report]) -> str:
    """Several reports on the same boxes stand side by side in each cell."""
    rows = [["objects", "boxes", "recall", "anchors/target", "mean IoU"]]
    for name in ("all", *SIZE_CLASSES):
        parts = [report.sizes.get(name, report) for report in reports]
        rows.append(
            [
                name,
                f"{parts[0].boxes:,}",
                " / ".join(figure(part.bpr, 4) for part in parts),
                " / ".join(figure(part.anchors_per_target, 2) for part in parts),
                " / ".join(figure(part.mean_iou, 4) for part in parts),
            ]
        )
    return table(rows, "<>>>>")


def footer(report: Report) -> str:
    settings = report.settings
    width, height = settings.input_size
    skipped = f"; {report.skipped:,} zero-size skipped" if report.skipped else ""
    return (
        f"{width}x{height} input, b={settings.b:g}, {settings.metric} above "
        f"{settings.threshold:g}; {report.predictions:,} predictions{skipped}"
    )
