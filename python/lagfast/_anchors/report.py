"""How well a set of anchors serves a set of boxes."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._base.anchor_layers import Layer
from .._base.arrays import Array
from .._configs.trainers import BEST_ANCHOR, BY_RATIO, Rule
from .figures import ENOUGH_IOU, LayerReport, SizeReport
from .settings import Settings
from .sizes import Sizes
from .tables import class_table, layer_table, size_table

COCO_SIZES = ("small", "medium", "large")


@dataclass(frozen=True, repr=False)
class Report:
    """How well some anchors serve some boxes."""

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
    matched: float
    """The share of boxes that the target's trainer gives a full positive."""
    reached: float | None
    """The share that reaches an IoU of 0.5 on the grid. None under YOLOv5's rule."""
    untrained: float
    """The share of boxes that it gives no anchor at all."""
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
        whole = SizeReport(*(getattr(self, own.name) for own in dataclasses.fields(SizeReport)))
        return {"all": whole, **self.sizes}

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON: the top layer's range ends in None."""
        data = dataclasses.asdict(self)
        for layer in data["layers"]:
            low, high = layer["diagonal_range"]
            layer["diagonal_range"] = (low, None if math.isinf(high) else high)
        return data

    def __repr__(self) -> str:
        rule = self.settings.rule
        classes = class_table([self.classes], list(self.classes), rule)
        parts = [
            layer_table(self.layers, rule),
            size_table([self.by_size], rule),
            classes,
            self._settings_line(),
        ]
        return "\n\n".join(filter(None, parts))

    def _settings_line(self) -> str:
        settings = self.settings
        width, height = settings.input_size
        skipped = f"; {self.skipped:,} zero-size skipped" if self.skipped else ""
        chosen = " (auto)" if settings.is_auto else ""
        judged = f"; judged for {settings.target}" if settings.target else ""
        return (
            f"{width}x{height} input, b={settings.b:.3g}{chosen}, {settings.metric} above "
            f"{settings.threshold:g}; {self.predictions:,} predictions{skipped}{judged}"
        )


class GridMatch(NamedTuple):
    """Shares of the boxes that reach an IoU."""

    all: float
    by_size: list[float]
    by_layer: list[float]


def grid_ious(rule: Rule) -> dict[str, float]:
    """The IoU behind each share that is measured on the grids. Two equal ones count once."""
    ious = {"matched": rule.grid_iou} if rule.grid_iou else {}
    if rule is not BY_RATIO and rule.grid_iou != ENOUGH_IOU:
        ious["reached"] = ENOUGH_IOU
    return ious


def match_on_grids(
    sizes: Sizes, wh: Array, fine_to_coarse: Sequence[Layer], settings: Settings, iou: float
) -> GridMatch:
    pairs, strides = [layer.tolist() for layer in fine_to_coarse], sorted(settings.strides)
    return GridMatch(*sizes.device.engine.match_on_grids(wh, pairs, strides, iou))


def measure(sizes: Sizes, layers: Sequence[Layer], settings: Settings) -> Report:
    order, rule = settings.fine_to_coarse, settings.rule
    ranked = [layers[j] for j in order]
    model = settings.diagonals, [layer.tolist() for layer in ranked]

    def tally(wh: Array, metric: str = settings.metric) -> Any:
        return sizes.device.engine.tally(wh, *model, metric, settings.threshold)

    def on_grids(wh: Array) -> dict[float, GridMatch]:
        ious = grid_ious(rule).values()
        return {iou: match_on_grids(sizes, wh, ranked, settings, iou) for iou in ious}

    def figures(
        tallies: Sequence[Sequence[Any]], grids: dict[float, GridMatch], size: int | None = None
    ) -> SizeReport:
        boxes, *totals = map(sum, zip(*tallies, strict=True))
        if not boxes:
            return SizeReport(0, None, None, None, None, None, None)
        bpr, per_target, mean_iou, fitness = (total / boxes for total in totals)
        shares = {iou: own.all if size is None else own.by_size[size] for iou, own in grids.items()}
        matched = shares[rule.grid_iou] if rule.grid_iou else 1.0 if rule is BEST_ANCHOR else bpr
        reached = shares.get(ENOUGH_IOU)
        return SizeReport(boxes, bpr, per_target, mean_iou, fitness, matched, reached)

    by_size, by_rank = tally(sizes.wh)
    grids = on_grids(sizes.wh)
    if rule.grid_iou:
        shares_of_layers = grids[rule.grid_iou].by_layer
    else:
        is_other_metric = settings.target and rule.metric != settings.metric
        by_rule = tally(sizes.wh, rule.metric)[1] if is_other_metric else by_rank
        shares_of_layers = [trained / sizes.with_area for _, trained, _ in by_rule]
    whole = figures(by_size, grids)
    if rule.least_iou:
        trained = match_on_grids(sizes, sizes.wh, ranked, settings, rule.least_iou).all
    else:
        trained = 1 if rule.grid_iou else whole.matched or 0
    borders = [0.0, *settings.diagonals, math.inf]

    def layer_report(j: int) -> LayerReport:
        rank = order.index(j)
        fitness, _, wins = by_rank[rank]
        return LayerReport(
            stride=settings.strides[j],
            anchors=tuple((w, h) for w, h in layers[j].tolist()),
            diagonal_range=(borders[rank], borders[rank + 2]),
            boxes=sum(wins),
            fitness=fitness / sum(wins) if any(wins) else None,
            wins=tuple(wins),
            trains_on=shares_of_layers[rank],
        )

    classes = {name: figures(tally(wh)[0], on_grids(wh)) for name, wh in sizes.classes.items()}
    return Report(
        settings=settings,
        skipped=sizes.skipped,
        untrained=1.0 - trained,
        predictions=settings.predictions,
        sizes={name: figures([by_size[k]], grids, k) for k, name in enumerate(COCO_SIZES)},
        layers=tuple(layer_report(j) for j in range(len(layers))),
        classes=dict(sorted(classes.items(), key=lambda item: item[1].mean_iou or 0)),
        **vars(whole),
    )
