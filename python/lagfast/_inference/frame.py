"""From a photo to a network's input, and from the input's pixels back to the photo's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._base import checks
from .._base.arrays import Array, from_host, to_host
from .._base.box_formats import COLUMNS, from_corners, precision_for, to_corners
from .._base.photos import rgb_pixels
from .._base.resizing import RESIZE_RULES
from .._base.runtime import cpu_setup
from .._base.tiles import MAX_SCENE_SIDE
from .._base.tracing import run_eagerly

RESIZES = (*RESIZE_RULES, "top-left")
FILLING_RESIZES = ("letterbox", "top-left", "stretch")
MAX_INPUT_SIDE = 2**14
LARGEST_SHARE = 1.5  # where a box crosses the edge


@dataclass(frozen=True, init=False)
class Frame:
    """Where a photo lies in a network's input. `letterbox` gives one.

    Args:
        input_size: The network's input: one number, or (width, height).
        image_size: The photo's, in the same way.
        resize: How the photo became the input. "letterbox" fits it in the middle, and "top-left" in
            that corner, as YOLOX does. "stretch", "long-short" and "none" add no border before it.
        stride: The border is only as wide as a multiple of this needs, so `input_size` shrinks.
    """

    input_size: tuple[int, int]
    image_size: tuple[int, int]
    resized_size: tuple[int, int]
    """The photo's size within the input."""
    corner: tuple[int, int]
    """Its top left corner there."""

    def __init__(
        self,
        input_size: int | Sequence[int],
        image_size: int | Sequence[int],
        resize: str = "letterbox",
        *,
        stride: int | None = None,
    ) -> None:
        outer = checks.width_and_height("input_size", input_size, MAX_SCENE_SIDE)
        inner = checks.width_and_height("image_size", image_size, MAX_SCENE_SIDE)
        if min(outer) == 1:
            raise ValueError("input_size is in pixels: multiply boxes that are shares by it first")
        step = 0 if stride is None else checks.integer("stride", stride, 1, 4096)
        numbers = _core.frame(outer, inner, checks.choice("resize", resize, RESIZES), step)
        pairs = zip(numbers[::2], numbers[1::2], strict=True)
        vars(self).update(zip(self.__dataclass_fields__, pairs, strict=True))

    @property
    def _numbers(self) -> tuple[int, ...]:
        return self.input_size + self.image_size + self.resized_size + self.corner

    @run_eagerly
    def to_image(self, found: Array, fmt: str | None = None) -> Any:
        """A copy of one image's rows, with their boxes in the photo's own pixels.

        Upright boxes are clipped to the photo. Rotated ones are not, since that would bend them.

        Args:
            found: Rows that start with a box. The other columns stay as they are.
            fmt: Any format of `box_iou`; "xyxy" by default. A rotated `Decoder` gives "cxcywhr".
        """
        given = to_host("found", found)
        given = given.reshape(0, 6) if given.shape == (0,) else given
        if fmt is None and given.shape[-1:] == (7,):
            raise ValueError(
                'found has seven columns: pass fmt="cxcywhr" if its boxes are rotated, '
                'or else fmt="xyxy"'
            )
        fmt = checks.choice("fmt", "xyxy" if fmt is None else fmt, COLUMNS)
        if given.ndim < 2 or given.shape[-1] < COLUMNS[fmt]:
            needed = f"rows of {COLUMNS[fmt]} numbers or more"
            raise ValueError(f"found must have {needed}, not {given.shape}")
        if 0 < given[..., :4].max(initial=0) <= LARGEST_SHARE:
            raise ValueError(
                "found has boxes that are shares of the input: use Decoder.in_photo, or multiply "
                "them by the input's size first"
            )
        rows = to_corners(np, np.array(given, np.float64, order="C"), fmt)
        _core.to_photo(self._numbers, rows.reshape(-1, rows.shape[-1]), fmt)
        with np.errstate(over="ignore"):
            result = from_corners(rows, fmt).astype(precision_for(given.dtype))
        return from_host(result, found[0] if isinstance(found, (list, tuple)) and found else found)


def to_image(
    found: Array,
    input_size: int | Sequence[int],
    image_size: int | Sequence[int],
    *,
    fmt: str | None = None,
    resize: str = "letterbox",
) -> Any:
    """`Frame(input_size, image_size, resize).to_image(found, fmt)`."""
    return Frame(input_size, image_size, resize).to_image(found, fmt)


@run_eagerly
def letterbox(
    photo: Any,
    size: int | Sequence[int] = 640,
    *,
    stride: int | None = None,
    channels_last: bool = False,
    dtype: DTypeLike = np.float32,
    resize: str = "letterbox",
) -> tuple[NDArray[Any], Frame]:
    """A network's input for one photo, as a (1, 3, H, W) RGB batch, and its `Frame`.

    Args:
        photo: A path, a Pillow image, or a uint8 RGB array. For OpenCV's, pass `bgr[..., ::-1]`.
        size: The network's input: one number, or (width, height).
        stride: Pad only to a multiple of this, as ultralytics does for a dynamic export.
        channels_last: Give (1, H, W, 3).
        dtype: float32 or float16, from 0 to 1; or uint8.
        resize: "letterbox", "top-left" or "stretch".
    """
    kind = np.dtype(dtype)
    if kind not in (np.float32, np.float16, np.uint8):
        raise ValueError(f"dtype must be float32, float16 or uint8, not {kind}")
    sides = checks.width_and_height("size", size, MAX_INPUT_SIDE)
    checks.choice("resize", resize, FILLING_RESIZES)
    pixels = rgb_pixels(photo)
    line, pixel, channel = pixels.strides
    if line < 3 * pixels.shape[1] or pixel != 3 or abs(channel) != 1:
        pixels = pixels.copy()
    frame = Frame(sides, pixels.shape[1::-1], resize, stride=stride)
    width, height = frame.input_size
    shape = (1, height, width, 3) if channels_last else (1, 3, height, width)
    batch = np.empty(shape, np.uint8 if kind == np.uint8 else np.float32)
    cpu_setup()
    _core.letterbox(pixels, frame._numbers, batch, bool(channels_last))
    return batch.astype(kind, copy=False), frame
