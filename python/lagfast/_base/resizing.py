"""How images reach a network's input size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import checks

RESIZE_RULES = ("letterbox", "stretch", "long-short", "none")
DEFAULT_RESIZE = "letterbox"
MAX_INPUT_SIDE = 2**20


def checked_input_size(I: Any) -> tuple[int, int]:
    return checks.width_and_height("I", I, MAX_INPUT_SIDE)


def image_scales(
    image_wh: NDArray[Any], input_size: Sequence[int], resize: str
) -> NDArray[np.float64]:
    """For (M, 2) image sizes, the factors across and down; (M, 1) where the two are one."""
    if checks.choice("resize", resize, RESIZE_RULES) == "none":
        return np.ones((len(image_wh), 1))
    target = np.array(input_size, dtype=np.float64)
    if resize == "long-short":
        target, image_wh = np.sort(target), np.sort(image_wh)
    scales = np.asarray(target / image_wh)
    return scales if resize == "stretch" else np.asarray(scales.min(axis=1, keepdims=True))
