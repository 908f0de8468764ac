"""How `b="auto"` chooses the layers. docs/accuracy.md has the trainings behind the rule."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from .. import _core
from .._configs.trainers import RETINANET
from . import defaults
from .proposal import search
from .settings import Settings
from .sizes import Sizes

FINEST_LAYERS_SHARE = 0.75
SIDES_IN_STRIDES = (1.5, 6)
RETINANETS_WIDEST = 7  # strides; its stock anchors reach 6.3


def with_chosen_b(settings: Settings, sizes: Sizes) -> Settings:
    """Puts the finest layer's default diagonal at the boxes' upper quartile, if `b` was "auto".

    A trainer weighs its layers' losses alike, however few objects each has. So a layer that is
    kept for large objects is well spent only if they count in AP, which is a mean over classes.
    """
    if not settings.is_auto:
        return settings
    finest = min(settings.strides)
    least, most = (math.ceil(multiple * finest) for multiple in SIDES_IN_STRIDES)
    side = _upper_quartile(sizes, least, most)
    chosen = _with_side(settings, side)
    while settings.rule is RETINANET and side - finest >= least and _has_wide_anchor(chosen, sizes):
        side -= finest
        chosen = _with_side(settings, side)
    return chosen


def _with_side(settings: Settings, side: int) -> Settings:
    at_stride_8 = math.hypot(side, side) * 8 / min(settings.strides)
    return dataclasses.replace(settings, b=min(at_stride_8 / math.hypot(*settings.input_size), 1))


def _has_wide_anchor(settings: Settings, sizes: Sizes) -> bool:
    """Such an anchor gives a box dozens of positives, and RetinaNet trains on every one of them.

    They drown out the small objects. The top layer is spared, as its boxes can go nowhere else.
    """
    # With few anchors, only a size that many boxes have gets one.
    few = dataclasses.replace(settings, per_layer=(defaults.PER_LAYER,) * len(settings.strides))
    layers = zip(search("lag", sizes, few)[:-1], sorted(settings.strides), strict=False)
    return any(own.prod(axis=1).max() > (RETINANETS_WIDEST * stride) ** 2 for own, stride in layers)


def _upper_quartile(sizes: Sizes, low: int, high: int) -> int:
    """The least side from `low` to `high` whose square has a longer diagonal than most boxes do.

    Each pass tries several sides, and only their counts leave the boxes' device.
    """
    while low < high:
        sides = np.unique(np.linspace(low, high - 1, _core.MAX_LAYERS - 1).astype(int)).tolist()
        counts = [
            np.array(sizes.device.engine.count_within(wh, [*sides, math.inf]))
            for wh in sizes.classes.values() or [sizes.wh]
        ]
        shares = np.mean([own[:-1] / own[-1] for own in counts if own[-1]], axis=0)
        # Rounded, so that the order of the sum cannot break a tie.
        too_few = int(np.count_nonzero(shares.round(9) < FINEST_LAYERS_SHARE))
        low, high = [low - 1, *sides][too_few] + 1, [*sides, high][too_few]
    return low
