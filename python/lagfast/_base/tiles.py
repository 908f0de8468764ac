"""How a scene is cut into tiles. Training and inference share this one rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import checks

DEFAULT_OVERLAP = 0.2
GREY = 114  # what the trainers pad with
MAX_SCENE_SIDE = 10**9
MAX_TILES = 2**26

Whole = NDArray[np.int64]


@dataclass(frozen=True)
class Tiling:
    """Its methods take (..., 2) sizes of images, and work on both axes at once."""

    tile: Whole
    step: Whole

    @classmethod
    def checked(cls, tile: Any, overlap: Any) -> Tiling:
        sides = checks.width_and_height("tile", tile, MAX_SCENE_SIDE)
        overlap = checks.real("overlap", overlap, 0, 1)
        steps = [round(side * (1 - overlap)) for side in sides]
        if min(steps) < 1:
            raise ValueError(f"overlap is a share of the tile, and {overlap:g} leaves no step")
        return cls(np.array(sides, np.int64), np.array(steps, np.int64))

    def counts(self, image_wh: Whole) -> Whole:
        """Columns and rows."""
        beyond_the_first = np.maximum(image_wh - self.tile, 0)
        return np.asarray((beyond_the_first + self.step - 1) // self.step + 1)

    def totals(self, image_wh: Whole) -> Whole:
        totals = np.asarray(self.counts(image_wh).prod(axis=-1))
        if totals.sum(dtype=np.float64) > MAX_TILES:
            raise ValueError(f"that makes over {MAX_TILES:,} tiles: raise tile, or lower overlap")
        return totals

    def windows(self, image_wh: Whole, places: Whole) -> Whole:
        """The corners of the windows at these columns and rows."""
        starts = np.minimum(places * self.step, np.maximum(image_wh - self.tile, 0))
        return np.hstack([starts, starts + np.minimum(self.tile, image_wh)])

    def every_window(self, image_wh: Whole) -> tuple[Whole, Whole]:
        """For (M, 2) images, each window's image and corners: image by image, and row by row."""
        totals = self.totals(image_wh)
        image = np.repeat(np.arange(len(image_wh)), totals)
        nth = np.arange(len(image)) - (np.cumsum(totals) - totals)[image]
        rows, columns = np.divmod(nth, self.counts(image_wh)[image, 0])
        return image, self.windows(image_wh[image], np.column_stack([columns, rows]))

    def most_visible(self, boxes: NDArray[Any], image_wh: Whole) -> NDArray[np.float64]:
        """For boxes and their images' sizes, the largest share of each that one window holds."""
        low, high = boxes[:, :2], boxes[:, 2:]
        before = np.floor((low + high - self.tile) / 2 / self.step).clip(0).astype(np.int64)
        windows = (self.windows(image_wh, places) for places in (before, before + 1))
        held = [np.minimum(high, own[:, 2:]) - np.maximum(low, own[:, :2]) for own in windows]
        return np.asarray((np.maximum(*held) / np.maximum(high - low, 1e-9)).prod(axis=1))


def checked_scale(scale: Any) -> float:
    return checks.real("scale", scale, 1e-6, 1)


def scaled_sizes(image_wh: Whole, scale: float | NDArray[np.float64]) -> Whole:
    return np.asarray(np.maximum((image_wh * scale).round(), 1), np.int64)


def tile_windows(
    image_size: int | Sequence[int], tile: int | Sequence[int], overlap: float = DEFAULT_OVERLAP
) -> Whole:
    """The (T, 4) integer corners of the tiles that cover an image, row by row.

    Sizes are one number or (width, height). Along each axis a window starts every
    `round(tile * (1 - overlap))` pixels, and the last is flush with the edge. No window is larger
    than the image.
    """
    size = np.array(checks.width_and_height("image_size", image_size, MAX_SCENE_SIDE), np.int64)
    return Tiling.checked(tile, overlap).every_window(size[None])[1]
