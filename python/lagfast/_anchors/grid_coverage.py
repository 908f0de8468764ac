"""What anchors owe to each class, if the trainer measures IoU."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._base.anchor_layers import Layer
from .._base.arrays import Array
from .coverage import LEAST_CLASS, Layers
from .report import Report, grid_ious, match_on_grids
from .sizes import Sizes

GREAT_LOSS = 0.2
"""A class is lost if a change of anchors lowers one of its shares by more than this."""

Group = tuple[str, ...]
"""The names of classes that count as one."""
Share = tuple[Group, str]
"""With "matched" or "reached"."""


def judged_groups(report: Report) -> list[Group]:
    """The rare classes count as one, and only with enough boxes. So stray labels do not decide."""
    boxes = {name: own.boxes for name, own in report.classes.items() if own.boxes}
    groups: list[Group] = [(name,) for name in boxes if boxes[name] >= LEAST_CLASS]
    rare = tuple(name for name in boxes if boxes[name] < LEAST_CLASS)
    return [*groups, rare] if sum(boxes[name] for name in rare) >= LEAST_CLASS else groups


def figure_of(report: Report, group: Group, field: str) -> float:
    return _over_boxes(report, {name: getattr(report.classes[name], field) for name in group})


def lost_shares(current: Report, new: Report) -> list[Share]:
    least = _least_shares(current)
    return [share for share in least if figure_of(new, *share) < least[share]]


def with_no_class_lost(new: Report, current: Report, sizes: Sizes) -> Layers:
    """For each class that would be lost, brings back the current anchor that serves it best."""
    layers: Layers = new.fine_to_coarse
    if sorted(current.settings.strides) != sorted(new.settings.strides):
        return layers
    least, ious = _least_shares(current), grid_ious(new.settings.rule)

    def of_boxes(trial: Layers, wh: Array, field: str) -> float:
        return match_on_grids(sizes, wh, trial, new.settings, ious[field]).all

    def of_group(trial: Layers, group: Group, field: str) -> float:
        shares = {name: of_boxes(trial, sizes.classes[name], field) for name in group}
        return _over_boxes(new, shares)

    def lacks(trial: Layers) -> dict[Share, float]:
        return {share: max(least[share] - of_group(trial, *share), 0) for share in least}

    offers = [(j, pair) for j, layer in enumerate(current.fine_to_coarse) for pair in layer]
    for _ in range(sum(map(len, layers))):
        lacking = lacks(layers)
        if not any(lacking.values()):
            break
        worst, field = max(lacking, key=lacking.__getitem__)
        widened = (_with(layers, j, [*layers[j], pair]) for j, pair in offers)
        j, pair = offers[int(np.argmax([of_group(trial, worst, field) for trial in widened]))]
        others = (np.delete(layers[j], k, axis=0) for k in range(len(layers[j])))
        trials = [_with(layers, j, [*rest, pair]) for rest in others]
        costs = [(sum(lacks(own).values()), -of_boxes(own, sizes.wh, field)) for own in trials]
        if min(costs)[0] >= sum(lacking.values()):
            break
        layers = trials[costs.index(min(costs))]
    return layers


def _least_shares(current: Report) -> dict[Share, float]:
    return {
        (group, field): least
        for field in grid_ious(current.settings.rule)
        for group in judged_groups(current)
        if (least := figure_of(current, group, field) - GREAT_LOSS) > 0
    }


def _over_boxes(report: Report, by_class: dict[str, float]) -> float:
    boxes = {name: report.classes[name].boxes for name in by_class}
    return sum(by_class[name] * boxes[name] for name in by_class) / sum(boxes.values())


def _with(layers: Layers, j: int, pairs: Sequence[Layer]) -> list[Layer]:
    return [*layers[:j], np.array(sorted(pairs, key=np.prod)), *layers[j + 1 :]]
