"""How `b="auto"` chooses the layers. docs/accuracy.md has the trainings behind the rule."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import to_host
from .settings import Settings
from .sizes import Sizes

FINEST_LAYERS_SHARE = 0.75
SIDES_IN_STRIDES = (1.5, 6)


def with_chosen_b(settings: Settings, sizes: Sizes) -> Settings:
    """Puts the finest layer's default diagonal at the boxes' upper quartile, if `b` was "auto".

    A trainer weighs its layers' losses alike, however few objects each has. So a layer that is
    kept for large objects is well spent only if they count in AP, which is a mean over classes.
    """
    if not settings.is_auto:
        return settings
    finest = min(settings.strides)
    least, most = (math.ceil(multiple * finest) for multiple in SIDES_IN_STRIDES)
    classes = sizes.classes.values() or [sizes.wh]
    counts = (_count_by_side(to_host("boxes", wh), most) for wh in classes)
    shares = sum((own.cumsum() / own.sum() for own in counts if own.any()), np.zeros(most + 1))
    # Rounded, so that the order of the sum cannot break a tie.
    is_enough = (shares / shares[-1]).round(9) >= FINEST_LAYERS_SHARE
    side = max(int(np.argmax(is_enough)), least)
    at_stride_8 = math.hypot(side, side) * 8 / finest
    return dataclasses.replace(settings, b=min(at_stride_8 / math.hypot(*settings.input_size), 1))


def _count_by_side(wh: NDArray[np.float32], most: int) -> NDArray[np.intp]:
    """A box counts as the square with its diagonal, rounded up to whole pixels."""
    width, height = wh.T
    sides = np.ceil(np.sqrt((width * width + height * height) / 2)).clip(max=most)
    return np.bincount(sides[(width > 0) & (height > 0)].astype(np.intp), minlength=most + 1)
