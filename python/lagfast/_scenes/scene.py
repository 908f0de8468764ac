"""One `Scene` serves training and detection, so both see the same pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from .._base import checks
from .._base.tiles import GREY
from .sources import Photo, Source, Valid, Values, Window, open_source

PERCENTILES = (2, 98)
SAMPLED_PIXELS = 2**20
CHUNK_PIXELS = 2**22
LARGEST_VALUE = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Look:
    """How values become colours. What is None, the scene decides."""

    bands: tuple[int, ...] | None = None
    range: tuple[float, float] | None = None

    @classmethod
    def checked(cls, bands: Any, ends: Any) -> Look:
        if bands is not None:
            bands = checks.plain(bands) if checks.is_sequence(bands) else [bands]
            if len(bands) not in (1, 3):
                raise ValueError("bands must be three numbers for red, green and blue; or one")
            bands = tuple(checks.integer("bands", band, 1, 2**16) for band in bands)
        if ends is not None:
            pair = checks.plain(ends) if checks.is_sequence(ends) else []
            ends = tuple(checks.real("range", end, -LARGEST_VALUE, LARGEST_VALUE) for end in pair)
            if len(ends) != 2 or ends[0] >= ends[1]:
                raise ValueError("range must be a low value and a higher one")
        return cls(bands, ends)


@contextmanager
def open_scene(scene: Any, look: Look, region: Window | None = None) -> Iterator[Scene]:
    with ExitStack() as stack:
        source = open_source(scene, stack)
        if 0 in (*source.size, source.count):
            raise ValueError("scene has no pixels")
        if look.bands and max(look.bands) > source.count:
            name = scene if isinstance(scene, str) else "scene"
            raise ValueError(f"{name} has no band {max(look.bands)}, only {source.count}")
        yield Scene(source, look, region or (0, 0, *source.size))


class Scene:
    """A region of a source. No pixel outside the region is read into a window."""

    def __init__(self, source: Source, look: Look, region: Window) -> None:
        self.source, self._region = source, region
        self.size = region[2] - region[0], region[3] - region[1]
        self._bands, self._range = look.bands or source.colours, look.range
        if source.dtype != np.uint8 and not look.range:
            self._range = self._usual_range()
        self.has_empty_ground = source.has_mask or source.dtype.kind == "f"

    def read(self, window: Window, size: Sequence[int]) -> Image.Image | None:
        """A window of the scene as if that had this size. None, if all of it is empty."""
        x1, y1, x2, y2 = window
        across, down = self.size[0] / size[0], self.size[1] / size[1]
        step = self._overview_for(min(across, down))
        rows = max(int(CHUNK_PIXELS * step**2 / (across * down * (x2 - x1))), 8)
        whole, (x, y) = None, self._region[:2]
        for top in range(y1, y2, rows):
            bottom = min(top + rows, y2)
            if across == down == 1:
                piece = self._colours((x + x1, y + top, x + x2, y + bottom), 1)
            else:
                box = np.multiply((x1, top, x2, bottom), (across, down) * 2) + np.array([x, y] * 2)
                piece = self._shrunk(box, (x2 - x1, bottom - top), step)
            if rows >= y2 - y1:
                return piece
            if piece:
                whole = whole or grey_image((x2 - x1, y2 - y1))
                whole.paste(piece, (0, top - y1))
        return whole

    def _overview_for(self, factor: float) -> int:
        return max(step for step in (1, *self.source.overviews) if step <= max(factor + 1e-3, 1))

    def _shrunk(self, box: Values, size: tuple[int, int], step: int) -> Image.Image | None:
        """The filter reaches a little past the box, so that neighbours fit without a seam."""
        margin = (box[2:] - box[:2]) / size
        low = np.maximum(np.floor((box[:2] - margin) / step) * step, self._region[:2])
        high = np.minimum(np.ceil((box[2:] + margin) / step) * step, self._region[2:])
        x1, y1, x2, y2 = map(int, (*low, *high))
        if not (piece := self._colours((x1, y1, x2, y2), step)):
            return None
        inner = ((box.reshape(2, 2) - low) * piece.size / (high - low)).clip(0, piece.size)
        return piece.resize(size, Image.Resampling.BILINEAR, tuple(inner.ravel().tolist()))

    def _colours(self, window: Window, step: int) -> Image.Image | None:
        source = self.source
        if isinstance(source, Photo) and not (
            source.has_mask or self._range or self._bands != source.colours
        ):
            return source.piece(window)  # which is in colours already
        if not (found := self._values(window, step)):
            return None
        values, valid = found
        if self._range:
            low, high = self._range
            with np.errstate(over="ignore", invalid="ignore"):
                levels = np.subtract(values, low, dtype=np.result_type(values, np.float32))
                levels *= 255 / (high - low)
                values = np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)
        planes = [Image.fromarray(plane) for plane in values]
        image = Image.merge("RGB", planes * (3 // len(planes)))
        if valid is not None and not valid.all():
            image.paste((GREY,) * 3, mask=Image.fromarray(~valid))
        return image

    def _values(self, window: Window, step: int) -> tuple[Values, Valid] | None:
        if not (found := self.source.read(window, step, self._bands)):
            return None
        values, valid = found
        if values.dtype.kind == "f":
            is_finite = np.asarray(np.isfinite(values).all(axis=0))
            valid = is_finite if valid is None else valid & is_finite
        return (values, valid) if valid is None or valid.any() else None

    def _usual_range(self) -> tuple[float, float]:
        """Of the whole source, and of all bands together, so that colours keep their balance."""
        width, height = self.source.size
        spacing = math.ceil(math.sqrt(width * height / SAMPLED_PIXELS))
        step, samples = self._overview_for(spacing), [np.empty(0)]
        columns = width if self.source.is_in_strips else min(width, 2048 * step)
        rows, every = (
            max(CHUNK_PIXELS * step // columns, 1) * step,
            slice(None, None, spacing // step),
        )
        for y in range(0, height, rows):
            for x in range(0, width, columns):
                if found := self._values(
                    (x, y, min(x + columns, width), min(y + rows, height)), step
                ):
                    values, valid = found[0][:, every, every], found[1]
                    samples.append(
                        (values if valid is None else values[:, valid[every, every]]).flatten()
                    )
        if not len(sample := np.concatenate(samples)):
            return 0, 1
        low, high = np.percentile(sample, PERCENTILES).tolist()
        if low == high:  # nearly all of the scene has one value
            low, high = float(sample.min()), float(sample.max())
        return low, high if high > low else low + max(abs(low), 1)


def grey_image(size: tuple[int, int]) -> Image.Image:
    return Image.new("RGB", size, (GREY,) * 3)
