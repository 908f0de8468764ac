"""How a scene is cut into tiles. Training and inference share this one rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import checks

DEFAULT_OVERLAP = 0.2
GREY = 114  # what the trainers pad with
MAX_SCENE_SIDE = 10**9
MAX_TILES = 2**26
MAX_TILE_SIDE = 2**13  # of one that has pixels
COARSER = 4  # each grid than the last
HELD = 0.7  # of an object's upright box. If no tile has that much, it needs a coarser grid.
SLACK = 1e-5  # so that rounding does not decide an object that is exactly visible enough

Whole = NDArray[np.int64]


class Grid(NamedTuple):
    """(M, 2) for M images at one scale."""

    sizes: Whole
    factors: NDArray[np.float64]
    """From the images' own pixels to those of the grid."""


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

    def grids(self, image_wh: Whole, scale: float) -> list[Grid]:
        """The finest is at `scale`. In the last, one tile holds any of the images."""
        sizes = scaled_sizes(image_wh, scale)
        grids = [Grid(sizes, sizes / image_wh)]
        while (grids[-1].sizes > self.tile).any():
            grids.append(Grid(-(-grids[-1].sizes // COARSER), grids[-1].factors / COARSER))
        return grids

    def first_holders(
        self, boxes: NDArray[Any], image: Whole, grids: Sequence[Grid], held: float = HELD
    ) -> Whole:
        """For each box, the number of the finest grid in which one tile holds that share of it."""
        longest = np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
        # A box that fits where two tiles overlap is whole in one of them.
        rows = np.flatnonzero(longest > (self.tile - self.step).min() / grids[0].factors.max())
        numbers = np.zeros(len(boxes), np.int64)
        for grid in grids[:-1]:
            sizes, factors = grid.sizes[image[rows]], grid.factors[image[rows]]
            own = (boxes[rows] * np.tile(factors, 2)).clip(0, np.tile(sizes, 2))
            rows = rows[self._most_visible(own, sizes) < held - SLACK]
            numbers[rows] += 1
        return numbers

    def _most_visible(self, boxes: NDArray[Any], image_wh: Whole) -> NDArray[np.float64]:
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
