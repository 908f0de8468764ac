"""How well a set of anchors serves a set of boxes."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.anchor_layers import Layer
from .._base.arrays import Array
from .figures import LayerReport, SizeReport
from .settings import Settings
from .sizes import Sizes
from .tables import class_table, layer_table, size_table

COCO_SIZES = ("small", "medium", "large")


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
    classes: dict[str, SizeReport] = dataclasses.field(compare=False)
    """By name, the lowest mean IoU first. Empty for a bare array."""

    @property
    def fine_to_coarse(self) -> list[Layer]:
        """The anchors, by ascending stride."""
        return [np.array(self.layers[j].anchors, np.float32) for j in self.settings.fine_to_coarse]

    @property
    def by_size(self) -> dict[str, SizeReport]:
        """The figures of all boxes, and then `sizes`."""
        whole = SizeReport(
            self.boxes, self.bpr, self.anchors_per_target, self.mean_iou, self.fitness
        )
        return {"all": whole, **self.sizes}

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON: the top layer's range ends in None."""
        data = dataclasses.asdict(self)
        for layer in data["layers"]:
            low, high = layer["diagonal_range"]
            layer["diagonal_range"] = (low, None if math.isinf(high) else high)
        return data

    def __repr__(self) -> str:
        classes = class_table([self.classes], list(self.classes))
        parts = [
            layer_table(self.layers),
            size_table([self.by_size]),
            classes,
            self._settings_line(),
        ]
        return "\n\n".join(filter(None, parts))

    def _settings_line(self) -> str:
        settings = self.settings
        width, height = settings.input_size
        skipped = f"; {self.skipped:,} zero-size skipped" if self.skipped else ""
        chosen = " (auto)" if settings.is_auto else ""
        return (
            f"{width}x{height} input, b={settings.b:.3g}{chosen}, {settings.metric} above "
            f"{settings.threshold:g}; {self.predictions:,} predictions{skipped}"
        )


def measure(sizes: Sizes, layers: Sequence[Layer], settings: Settings) -> Report:
    order = settings.fine_to_coarse
    model = settings.diagonals, [layers[j].tolist() for j in order]

    def tally(wh: Array) -> Any:
        return sizes.device.engine.tally(wh, *model, settings.metric, settings.threshold)

    by_size, by_rank = tally(sizes.wh)
    borders = [0.0, *settings.diagonals, math.inf]

    def layer_report(j: int) -> LayerReport:
        rank = order.index(j)
        fitness, trained, wins = by_rank[rank]
        return LayerReport(
            stride=settings.strides[j],
            anchors=tuple((w, h) for w, h in layers[j].tolist()),
            diagonal_range=(borders[rank], borders[rank + 2]),
            boxes=sum(wins),
            fitness=fitness / sum(wins) if any(wins) else None,
            wins=tuple(wins),
            trains_on=trained / sizes.with_area,
        )

    classes = {name: _means(tally(wh)[0]) for name, wh in sizes.classes.items()}
    return Report(
        settings=settings,
        skipped=sizes.skipped,
        predictions=settings.predictions,
        sizes={name: _means([own]) for name, own in zip(COCO_SIZES, by_size, strict=True)},
        layers=tuple(layer_report(j) for j in range(len(layers))),
        classes=dict(sorted(classes.items(), key=lambda item: item[1].mean_iou or 0)),
        **vars(_means(by_size)),
    )


def _means(tallies: Sequence[Sequence[Any]]) -> SizeReport:
    boxes, *totals = map(sum, zip(*tallies, strict=True))
    return SizeReport(boxes, *(total / boxes if boxes else None for total in totals))
