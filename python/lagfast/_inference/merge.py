"""One set of detections for a scene, from those of its tiles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._base import checks
from .._base.arrays import MAX_BOXES, Array, from_host, to_host
from .._base.devices import CPU
from .._base.tracing import run_eagerly
from .box_ops import FLOAT32, precision_for


@run_eagerly
def merge_tiles(
    detections: Sequence[Array], windows: Array, *, threshold: float = 0.5, agnostic: bool = False
) -> Array:
    """The (n, 6) detections of a whole scene, in its pixels and by falling score.

    Boxes from different windows are one object if their IoU, where both windows looked, is above
    `threshold`. Boxes from one window never are.

    Args:
        detections: For each window, rows of corners, score and class, counted from its corner.
        windows: (T, 4) corners in the scene, such as `tile_windows` gives. They may be any size.
        agnostic: Join boxes across classes. The best one's class stays.
    """
    threshold = checks.real("threshold", threshold, 0, 1)
    corners = _windows(windows)
    if len(detections) != len(corners):
        raise ValueError(f"detections has {len(detections)} entries for {len(corners)} windows")
    tiles = [checked_rows(f"detections[{index}]", rows) for index, rows in enumerate(detections)]
    counts = np.fromiter(map(len, tiles), np.int64, len(tiles))
    if counts.sum() > MAX_BOXES:
        raise ValueError(f"the limit is {MAX_BOXES:,} detections")

    rows = np.concatenate([np.empty((0, 6), FLOAT32), *filter(len, tiles)])
    with CPU:
        merged = _core.merge_tiles(
            CPU.pack(rows, np.float64), counts, corners, threshold, bool(agnostic)
        )
    like = next((tile for tile in detections if hasattr(tile, "dtype")), None)
    return from_host(CPU.pack(merged, precision_for(rows.dtype)), like)


def _windows(windows: Array) -> Array:
    corners = CPU.pack(to_host("windows", windows), np.float64)
    if corners.shape == (0,):
        return corners.reshape(0, 4)
    if corners.ndim != 2 or corners.shape[1] != 4:
        raise ValueError(f"windows must have shape (T, 4), not {corners.shape}")
    is_sound = np.isfinite(corners).all(axis=1) & (corners[:, 2:] > corners[:, :2]).all(axis=1)
    if not is_sound.all():
        index = int(is_sound.argmin())
        raise ValueError(f"windows[{index}] must be x1, y1, x2, y2, not {corners[index].tolist()}")
    return corners


def checked_rows(name: str, rows: Array) -> Array:
    array = to_host(name, rows)
    if array.shape[1:] != (6,) and array.shape[:1] != (0,):
        raise ValueError(f"{name} must have shape (n, 6), not {array.shape}")
    return array
