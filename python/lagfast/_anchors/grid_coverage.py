"""What anchors owe to each class, if the trainer measures IoU on its grids."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._base.anchor_layers import Layer
from .._base.arrays import Array
from .coverage import LEAST_CLASS, Layers
from .report import Report, match_on_grids
from .settings import Settings
from .sizes import Sizes

GREAT_LOSS = 0.2
"""A class is lost if a change of anchors lowers its matched share by more than this."""


def with_no_class_lost(layers: Layers, current: Report, sizes: Sizes, settings: Settings) -> Layers:
    """For each class that would be lost, brings back the current anchor that serves it best."""
    if sorted(current.settings.strides) != sorted(settings.strides):
        return layers
    iou = settings.rule.grid_iou or 0
    least = {
        name: own.matched - GREAT_LOSS
        for name, own in current.classes.items()
        if own.boxes >= LEAST_CLASS and own.matched and own.matched > GREAT_LOSS
    }

    def matched(wh: Array, trial: Layers) -> float:
        return match_on_grids(sizes, wh, trial, settings, iou).all

    def lacks(trial: Layers) -> dict[str, float]:
        return {name: max(least[name] - matched(sizes.classes[name], trial), 0) for name in least}

    lacking = lacks(layers)
    for _ in range(sum(map(len, layers))):
        if not any(lacking.values()):
            break
        worst = sizes.classes[max(lacking, key=lacking.__getitem__)]
        offers = [(j, pair) for j, layer in enumerate(current.fine_to_coarse) for pair in layer]
        gains = [matched(worst, _with(layers, j, [*layers[j], pair])) for j, pair in offers]
        j, pair = offers[int(np.argmax(gains))]
        others = (np.delete(layers[j], k, axis=0) for k in range(len(layers[j])))
        trials = [_with(layers, j, [*rest, pair]) for rest in others]
        costs = [(sum(lacks(trial).values()), -matched(sizes.wh, trial)) for trial in trials]
        if min(costs)[0] >= sum(lacking.values()):
            break
        layers = trials[costs.index(min(costs))]
        lacking = lacks(layers)
    return layers


def _with(layers: Layers, j: int, pairs: Sequence[Layer]) -> list[Layer]:
    return [*layers[:j], np.array(sorted(pairs, key=np.prod)), *layers[j + 1 :]]
