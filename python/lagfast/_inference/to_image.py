"""From the network's input pixels back to the photo's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import checks
from .._base.arrays import Array, from_host, to_host
from .._base.box_formats import COLUMNS, clipped, precision_for
from .._base.resizing import RESIZE_RULES, image_scales
from .._base.tiles import MAX_SCENE_SIDE
from .._base.tracing import run_eagerly

TOP_LEFT = "top-left"


@run_eagerly
def to_image(
    found: Array,
    input_size: int | Sequence[int],
    image_size: int | Sequence[int],
    *,
    fmt: str = "xyxy",
    resize: str = "letterbox",
) -> Any:
    """A copy of one image's detections, with their boxes in the photo's own pixels.

    Upright boxes are clipped to the photo. Rotated ones are not, since that would bend them.

    Args:
        found: Rows that start with a box. The other columns stay as they are.
        input_size: The network's input: one number, or (width, height).
        image_size: The photo's, in the same way.
        fmt: Any format of `box_iou`. A rotated `Decoder` gives "cxcywhr".
        resize: How the photo became the input. "letterbox" fits it in the middle, and "top-left" in
            that corner, as YOLOX does. "stretch", "long-short" and "none" add no border before it.
    """
    inner = np.array(checks.width_and_height("image_size", image_size, MAX_SCENE_SIDE))
    outer = checks.width_and_height("input_size", input_size, MAX_SCENE_SIDE)
    if min(outer) == 1:
        raise ValueError("input_size is in pixels: multiply boxes that are shares by it first")
    rule = checks.choice("resize", resize, (*RESIZE_RULES, TOP_LEFT))
    [factors] = image_scales(inner[None], outer, "letterbox" if rule == TOP_LEFT else rule)
    resized = np.maximum(np.round(inner * factors), 1)  # in whole pixels
    scale, border = resized / inner, (outer - resized) // 2 if rule == "letterbox" else 0

    given, columns = to_host("found", found), COLUMNS[checks.choice("fmt", fmt, COLUMNS)]
    given = given.reshape(0, 6) if given.shape == (0,) else given
    if given.ndim < 2 or given.shape[-1] < columns:
        raise ValueError(f"found must have rows of {columns} numbers or more, not {given.shape}")
    if columns == 5 and factors[0] != factors[-1]:
        raise ValueError('a stretched rotated box is no rectangle: map its corners, as "xyxyxyxy"')
    rows = given.astype(np.float64)
    first, second = rows[..., :2], rows[..., 2:4]
    with np.errstate(over="ignore", invalid="ignore"):
        if fmt in ("xyxy", "xyxyxyxy"):
            for point in np.split(rows[..., :columns], columns // 2, axis=-1):
                point[:] = (point - border) / scale
        else:
            first[:] = (first - border) / scale
            second /= scale if columns == 4 else factors[0]
        like = found[0] if isinstance(found, (list, tuple)) and found else found
        return from_host(clipped(rows, fmt, inner).astype(precision_for(given.dtype)), like)
