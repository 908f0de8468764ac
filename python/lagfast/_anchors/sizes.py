"""Turns what callers pass as boxes into checked widths and heights."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .. import _core
from .._base import checks
from .._base.arrays import MAX_BOXES, Array, dtype_of, to_host
from .._base.box_formats import COLUMNS, upright_sides
from .._base.devices import Device
from .._base.warn import warn


@dataclass(frozen=True)
class Sizes:
    """Boxes that the engine may be given."""

    device: Device
    wh: Array
    with_area: int
    skipped: int
    normalised: int
    classes: Mapping[str, Array] = field(default_factory=dict)
    """The rows of `wh` again, grouped by the name of their class."""

    def require_some(self, *, in_pixels: bool) -> Sizes:
        """For ops that average over boxes, and so skip those with no area."""
        if self.with_area == 0:
            cause = f": all {self.skipped:,} have zero width or height" if self.skipped else ""
            raise ValueError(f"there are no boxes{cause}")
        if in_pixels and 2 * self.normalised > self.with_area:
            raise ValueError(
                "most boxes have no side above 1, so the sizes look normalised: "
                "multiply them by the image's width and height at the network's input"
            )
        if self.skipped:
            total = self.with_area + self.skipped
            warn(f"skipped {self.skipped:,} of {total:,} boxes: zero width or height")
        return self


def box_sizes(device: Device, boxes: Array, box_format: str | None = None) -> Sizes:
    array = device.take("boxes", boxes)
    if array.ndim and len(array) > MAX_BOXES:
        raise ValueError(f"boxes has {len(array):,} rows; the limit is {MAX_BOXES:,}")
    wh = device.pack(_sides(device, array, box_format))
    first_invalid, with_area, normalised = device.engine.census(wh)
    if first_invalid is not None:
        w, h = wh[first_invalid].tolist()
        raise ValueError(
            f"boxes: row {first_invalid} is {w:g} x {h:g}; "
            f"sizes must be finite, not negative and at most {_core.MAX_SIDE:g}"
        )
    return Sizes(device, wh, with_area, len(wh) - with_area, normalised)


def _sides(device: Device, array: Array, box_format: str | None) -> Array:
    if box_format is not None:
        checks.choice("box_format", box_format, COLUMNS)
    columns = COLUMNS[box_format] if box_format else 2
    if array.shape == (0,):
        array = array.reshape(0, columns)
    if array.ndim == 2 and array.shape[1] == 4 and not box_format:
        raise ValueError('boxes has four columns: pass box_format="xyxy", "xywh" or "cxcywh"')
    if array.ndim != 2 or array.shape[1] != columns:
        given = f" with box_format={box_format!r}" if box_format else ""
        raise ValueError(f"boxes must have shape (N, {columns}){given}, not {array.shape}")
    if box_format and columns > 4:  # on the host, since a GPU's sines have other bits
        return device.take("boxes", upright_sides(to_host("boxes", array), box_format))
    if box_format != "xyxy":
        return array[:, -2:]
    # Not in the array's own type: unsigned corners would wrap, and float16 ones round.
    exact = np.result_type(dtype_of(array), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        return device.xp.subtract(array[:, 2:], array[:, :2], dtype=exact)
