"""One set of detections for a scene, from those of its tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._base import checks
from .._base.arrays import MAX_BOXES, Array, from_host, to_host
from .._base.box_formats import COLUMNS, FLOAT32, FLOAT64, from_corners, precision_for, to_corners
from .._base.devices import CPU
from .._base.tracing import run_eagerly

FARTHEST_FOR_FLOAT32 = 2**17  # beyond it, float32's steps are over a hundredth of a pixel


@run_eagerly
def merge_tiles(
    detections: Sequence[Array],
    windows: Array,
    *,
    fmt: str = "xyxy",
    threshold: float = 0.5,
    agnostic: bool = False,
) -> Array:
    """The detections of a whole scene, in its pixels and by falling score.

    Boxes from different windows are one object if their IoU, where both windows looked, is above
    `threshold`. Boxes from one window never are.

    Args:
        detections: For each window, rows of a box, score and class, counted from its corner.
        windows: (T, 4) corners in the scene, such as `tile_windows` gives. They may be any size.
        fmt: The format of the boxes that go in and come out: any of `box_iou`.
        agnostic: Join boxes across classes. The best one's class stays.
    """
    return merged_with_groups(detections, windows, fmt, threshold, agnostic)[0]


def merged_with_groups(
    detections: Sequence[Array], windows: Array, fmt: str, threshold: float, agnostic: bool
) -> tuple[Array, Array]:
    """Also, for each given row, the index of the merged row that it shaped, or -1."""
    fmt = checks.choice("fmt", fmt, COLUMNS)
    threshold = checks.real("threshold", threshold, 0, 1)
    corners = _windows(windows)
    if len(detections) != len(corners):
        raise ValueError(f"detections has {len(detections)} entries for {len(corners)} windows")
    given, counts, dtype = _joined(detections, fmt)
    if len(given) > MAX_BOXES:
        raise ValueError(f"the limit is {MAX_BOXES:,} detections")

    with CPU:
        rows = CPU.pack(to_corners(np, given, fmt), FLOAT64)
        merged, groups = _core.merge_tiles(rows, counts, corners, fmt, threshold, bool(agnostic))
    like = next((tile for tile in detections if hasattr(tile, "dtype")), None)
    precision = precision_in_scene(dtype, corners)
    return from_host(CPU.pack(from_corners(merged, fmt), precision), like), groups


def precision_in_scene(dtype: np.dtype[Any], positions: Array) -> np.dtype[Any]:
    is_near = np.abs(positions).max(initial=0) <= FARTHEST_FOR_FLOAT32
    return precision_for(dtype) if is_near else FLOAT64


def checked_rows(name: str, rows: Array, fmt: str) -> Array:
    array, columns = to_host(name, rows), COLUMNS[fmt] + 2
    if array.shape[:1] == (0,):
        return np.empty((0, columns), FLOAT32)
    if array.shape[1:] != (columns,):
        expected = f"(n, {columns}) for fmt={fmt!r}: a box, a score and a class"
        raise ValueError(f"{name} must have shape {expected}, not {array.shape}")
    return array


def _joined(detections: Sequence[Array], fmt: str) -> tuple[Array, Array, np.dtype[Any]]:
    """The rows of all tiles as float64, how many each tile has, and the precision that they had."""
    tiles = list(detections)

    def packed(index: int) -> Array:
        rows = checked_rows(f"detections[{index}]", tiles[index], fmt)
        return CPU.pack(rows, precision_for(rows.dtype))

    rows, counts, has_doubles = _core.join_tiles(tiles, COLUMNS[fmt] + 2, packed)
    return rows, counts, FLOAT64 if has_doubles else FLOAT32


def _windows(windows: Array) -> Array:
    corners = CPU.pack(to_host("windows", windows), np.float64)
    if corners.shape == (0,):
        return corners.reshape(0, 4)
    if corners.ndim != 2 or corners.shape[1] != 4:
        raise ValueError(f"windows must have shape (T, 4), not {corners.shape}")
    x1, y1, x2, y2 = corners.T
    is_sound = (x1 < x2) & (y1 < y2)
    if not np.isfinite(corners).all():
        is_sound &= np.isfinite(corners).all(axis=1)
    if not is_sound.all():
        index = int(is_sound.argmin())
        raise ValueError(f"windows[{index}] must be x1, y1, x2, y2, not {corners[index].tolist()}")
    return corners
