"""Turns what callers pass as boxes and anchors into checked widths and heights."""

from __future__ import annotations

import os
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks, _core
from ._arrays import Array, to_host
from ._devices import Device

MAX_BOXES = 2**31 - 1
Layer = NDArray[np.float32]


@dataclass(frozen=True)
class Sizes:
    """Boxes that the engine may be given."""

    device: Device
    wh: Array
    with_area: int
    skipped: int
    longest_side: float

    def require_some(self, *, in_pixels: bool) -> Sizes:
        """For ops that average over boxes, and so skip those with no area."""
        if self.with_area == 0:
            cause = f": all {self.skipped:,} have zero width or height" if self.skipped else ""
            raise ValueError(f"there are no boxes{cause}")
        if in_pixels and self.longest_side <= 1:
            raise ValueError(
                "no box has a side above 1, so the sizes look normalised: "
                "multiply them by the image's width and height at the network's input"
            )
        if self.skipped:
            total = self.with_area + self.skipped
            warn(f"skipped {self.skipped:,} of {total:,} boxes: zero width or height")
        return self


def warn(message: str) -> None:
    """Warn at the line that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def box_sizes(device: Device, boxes: Array, box_format: str | None = None) -> Sizes:
    array = device.take("boxes", boxes)
    if array.ndim and len(array) > MAX_BOXES:
        raise ValueError(f"boxes has {len(array):,} rows; the limit is {MAX_BOXES:,}")
    wh = device.pack(_sides(device, array, box_format))
    first_invalid, with_area, longest_side = device.engine.census(wh)
    if first_invalid is not None:
        w, h = wh[first_invalid].tolist()
        raise ValueError(
            f"boxes: row {first_invalid} is {w:g} x {h:g}; "
            f"sizes must be finite, not negative and at most {_core.MAX_SIDE:g}"
        )
    return Sizes(device, wh, with_area, len(wh) - with_area, longest_side)


def _sides(device: Device, array: Array, box_format: str | None) -> Array:
    if box_format is not None:
        _checks.choice("box_format", box_format, ("xyxy", "xywh"))
    columns = 4 if box_format else 2
    if array.shape == (0,):
        array = array.reshape(0, columns)
    if array.ndim == 2 and array.shape[1] == 4 and not box_format:
        raise ValueError('boxes has four columns: pass box_format="xyxy" or "xywh"')
    if array.ndim != 2 or array.shape[1] != columns:
        given = f" with box_format={box_format!r}" if box_format else ""
        raise ValueError(f"boxes must have shape (N, {columns}){given}, not {array.shape}")
    if box_format != "xyxy":
        return array[:, -2:]
    # Not in the array's own type: unsigned corners would wrap, and float16 ones round.
    exact = np.result_type(array.dtype, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return device.xp.subtract(array[:, 2:], array[:, :2], dtype=exact)


def anchor_sizes(name: str, value: Array, *, allow_zero: bool = False) -> Layer:
    """Anchors of any shape that ends in 2, checked, in host memory."""
    array = to_host(name, value)
    if array.ndim < 2 or array.shape[-1] != 2:
        raise ValueError(f"{name} must be pairs of width and height, not of shape {array.shape}")
    exact = array.astype(np.float64)
    valid = (exact >= (0 if allow_zero else _core.MIN_SIDE)) & (exact <= _core.MAX_SIDE)
    if not valid.all():
        where = np.argwhere(~valid)[0, :-1].tolist()
        w, h = array[tuple(where)].tolist()
        raise ValueError(
            f"{name}{where} is {w:g} x {h:g}; an anchor's sides must be positive and finite "
            f"({_core.MIN_SIDE:.0e} to {_core.MAX_SIDE:g})"
        )
    return np.array(array, dtype=np.float32, order="C")


def anchor_layers(anchors: Any) -> list[Layer]:
    """One (n, 2) array per layer, from pairs or from a config's flat `w, h, w, h` lists."""
    if isinstance(anchors, (str, bytes, dict)) or not hasattr(anchors, "__len__"):
        raise TypeError(f"anchors must be a sequence of layers, not {type(anchors).__name__}")
    if getattr(anchors, "ndim", None) == 3 and all(anchors.shape):
        return list(anchor_sizes("anchors", anchors))
    layers = []
    for j, layer in enumerate(anchors):
        array = to_host(f"anchors[{j}]", layer)
        if array.ndim == 1 and array.size % 2 == 0:
            array = array.reshape(-1, 2)
        if array.ndim != 2 or not array.size:
            raise ValueError(f"anchors[{j}] must have shape (n, 2), not {array.shape}")
        layers.append(anchor_sizes(f"anchors[{j}]", array))
    if not layers:
        raise ValueError("anchors is empty")
    return layers
