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

Share = tuple[str, str]
"""A class's name, and "matched" or "reached"."""


def lost_shares(current: Report, new: Report) -> list[Share]:
    return [
        (name, field)
        for (name, field), least in _least_shares(current).items()
        if getattr(new.classes[name], field) < least
    ]


def with_no_class_lost(new: Report, current: Report, sizes: Sizes) -> Layers:
    """For each class that would be lost, brings back the current anchor that serves it best."""
    layers: Layers = new.fine_to_coarse
    if sorted(current.settings.strides) != sorted(new.settings.strides):
        return layers
    least, ious = _least_shares(current), grid_ious(new.settings.rule)

    def share(wh: Array, field: str, trial: Layers) -> float:
        return match_on_grids(sizes, wh, trial, new.settings, ious[field]).all

    def lacks(trial: Layers) -> dict[Share, float]:
        return {
            (name, field): max(owed - share(sizes.classes[name], field, trial), 0)
            for (name, field), owed in least.items()
        }

    offers = [(j, pair) for j, layer in enumerate(current.fine_to_coarse) for pair in layer]
    for _ in range(sum(map(len, layers))):
        lacking = lacks(layers)
        if not any(lacking.values()):
            break
        worst, field = max(lacking, key=lacking.__getitem__)
        widened = (_with(layers, j, [*layers[j], pair]) for j, pair in offers)
        j, pair = offers[
            int(np.argmax([share(sizes.classes[worst], field, own) for own in widened]))
        ]
        others = (np.delete(layers[j], k, axis=0) for k in range(len(layers[j])))
        trials = [_with(layers, j, [*rest, pair]) for rest in others]
        costs = [(sum(lacks(trial).values()), -share(sizes.wh, field, trial)) for trial in trials]
        if min(costs)[0] >= sum(lacking.values()):
            break
        layers = trials[costs.index(min(costs))]
    return layers


def _least_shares(current: Report) -> dict[Share, float]:
    return {
        (name, field): getattr(own, field) - GREAT_LOSS
        for field in grid_ious(current.settings.rule)
        for name, own in current.classes.items()
        if own.boxes >= LEAST_CLASS and getattr(own, field) > GREAT_LOSS
    }


def _with(layers: Layers, j: int, pairs: Sequence[Layer]) -> list[Layer]:
    return [*layers[:j], np.array(sorted(pairs, key=np.prod)), *layers[j + 1 :]]
