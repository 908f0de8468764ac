"""The pixels of a scene's tiles, on all its grids, from one pass over the scene.

Each coarser grid is painted from the rows of the one before, and keeps only the rows that its next
tiles need. So no pixel is decoded again for it.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._base.threads import ahead
from .._base.tiles import COARSER, GREY, Tiling, Whole
from .scene import Scene, grey_image
from .sources import Photo, Window

TILES_IN_A_RUN = 8
PIXELS_AHEAD = 2**24


class Tile(NamedTuple):
    grid: int
    window: Window
    """In its grid's pixels."""
    pixels: Image.Image | None
    """Padded to a whole tile. None, if it has only empty ground."""


class Run(NamedTuple):
    """Tiles that stand side by side, and are read as one window."""

    window: Window
    wanted: list[Window]


def cut_scene(
    scene: Scene,
    tiling: Tiling,
    scale: float,
    threads: int,
    wanted: tuple[Whole, Whole] | None = None,
) -> Generator[Tile, None, None]:
    """`wanted` has the grids and windows of the tiles to give. By default, all are given."""
    sizes = [grid.sizes[0] for grid in tiling.grids(np.array([scene.size]), scale)]
    numbers, windows = wanted or tiling.every_window(np.array(sizes))
    sizes = sizes[: numbers.max() + 1]
    # A strip is decoded whole, however little of it is read. A photo's tiles are only copied.
    longest = (
        None
        if scene.source.is_in_strips
        else min(math.ceil(2 * TILES_IN_A_RUN * scale), TILES_IN_A_RUN)
    )
    longest = 1 if isinstance(scene.source, Photo) and scale == 1 else longest
    runs = [_runs(tiling, size, n, numbers, windows, longest) for n, size in enumerate(sizes)]
    coarser = None
    for number in range(len(sizes) - 1, 0, -1):
        coarser = _Band(number, sizes[number], runs[number], tiling, scene, coarser)

    def read(run: Run) -> tuple[Run, Image.Image | None, Image.Image | None]:
        pixels = scene.read(run.window, sizes[0].tolist())
        shrunk = pixels.reduce(COARSER) if pixels and coarser else None
        return run, pixels, shrunk

    largest = max((x2 - x1) * (y2 - y1) for (x1, y1, x2, y2), _ in runs[0])
    with ahead(
        read, runs[0], min(threads, PIXELS_AHEAD // largest) if threads > 1 else 0
    ) as results:
        for run, pixels, shrunk in results:
            yield from _tiles_of(run, pixels, 0, tiling, scene)
            del pixels  # before the next are read
            yield from coarser.paint(run.window, shrunk) if coarser else ()
    while coarser:
        yield from coarser.cut_above(None)
        coarser = coarser.coarser


def tile_count(scene: Scene, tiling: Tiling, scale: float) -> int:
    grids = tiling.grids(np.array([scene.size]), scale)
    return sum(int(tiling.totals(grid.sizes)[0]) for grid in grids)


class _Band:
    """The rows of a coarser grid that have been painted, and are still needed."""

    def __init__(
        self,
        number: int,
        size: Whole,
        runs: list[Run],
        tiling: Tiling,
        scene: Scene,
        coarser: _Band | None,
    ) -> None:
        self._number, self._runs, self._tiling, self._scene = number, runs[::-1], tiling, scene
        self.coarser, self._top = coarser, 0
        height = int(tiling.tile[1]) * (COARSER + 1) // COARSER + 4 * COARSER
        self._image = grey_image((int(size[0]), min(height, int(size[1]))))
        self._scroll()

    def paint(self, finer: Window, shrunk: Image.Image | None) -> Iterator[Tile]:
        """The finer grid's windows come from top to bottom, so all above this one is finished."""
        x, y = finer[0] // COARSER, finer[1] // COARSER
        yield from self.cut_above(y)
        if shrunk:
            self._image.paste(shrunk, (x, y - self._top))

    def cut_above(self, row: int | None) -> Iterator[Tile]:
        while self._runs and (row is None or self._runs[-1].window[3] <= row):
            run = self._runs.pop()
            x1, y1, x2, y2 = run.window
            pixels = grey_image((x2 - x1, y2 - y1))
            pixels.paste(self._image, (-x1, self._top - y1))
            self._scroll()
            shrunk = pixels.reduce(COARSER) if self.coarser else None  # before a tile is drawn on
            yield from _tiles_of(run, pixels, self._number, self._tiling, self._scene)
            yield from (self.coarser.paint(run.window, shrunk) if self.coarser else ())

    def _scroll(self) -> None:
        if self._runs and (top := self._runs[-1].window[1]) > self._top:
            old, self._image = self._image, grey_image(self._image.size)
            self._image.paste(old, (0, self._top - top))
            self._top = top


def _runs(
    tiling: Tiling, size: Whole, number: int, numbers: Whole, windows: Whole, longest: int | None
) -> list[Run]:
    """Of the tiles of one grid that are wanted, or that a wanted coarser tile is painted from."""
    columns, rows = tiling.counts(size).tolist()
    own = tiling.every_window(size[None])[1].reshape(rows, columns, 4)
    is_needed: NDArray[np.bool_] = np.zeros((rows, columns), bool)
    for level, window in zip(numbers[numbers > number], windows[numbers > number], strict=True):
        x1, y1, x2, y2 = window * COARSER ** int(level - number)
        across = slice(own[0, :, 2].searchsorted(x1, "right"), own[0, :, 0].searchsorted(x2))
        is_needed[
            own[:, 0, 3].searchsorted(y1, "right") : own[:, 0, 1].searchsorted(y2), across
        ] = True
    is_wanted, corners = np.zeros_like(is_needed), windows[numbers == number]
    is_wanted[
        own[:, 0, 1].searchsorted(corners[:, 1]), own[0, :, 0].searchsorted(corners[:, 0])
    ] = True

    # Whole squares of the coarser grid, so that its pixels do not depend on the runs.
    lows = (own[..., :2] // COARSER * COARSER).tolist()
    highs = np.minimum(-(-own[..., 2:] // COARSER) * COARSER, size).tolist()
    runs, places, tiles = [], np.argwhere(is_needed | is_wanted).tolist(), own.tolist()
    for (row, _), group in groupby(places, lambda at: (at[0], at[1] // (longest or columns))):
        chosen = [column for _, column in group]
        wanted = [tuple(tiles[row][column]) for column in chosen if is_wanted[row, column]]
        runs.append(Run((*lows[row][chosen[0]], *highs[row][chosen[-1]]), wanted))
    return runs


def _tiles_of(
    run: Run, pixels: Image.Image | None, grid: int, tiling: Tiling, scene: Scene
) -> Iterator[Tile]:
    (left, top, _, _), size = run.window, tuple(tiling.tile.tolist())
    for window in run.wanted:
        x1, y1, x2, y2 = window
        piece = pixels
        if pixels and window != run.window:
            piece = pixels.crop((x1 - left, y1 - top, x2 - left, y2 - top))
        if piece and scene.has_empty_ground and _is_all_grey(piece):
            piece = None
        if piece and piece.size != size:
            padded = grey_image(size)
            padded.paste(piece)
            piece = padded
        yield Tile(grid, window, piece)


def _is_all_grey(image: Image.Image) -> bool:
    return image.getpixel((0, 0)) == (GREY,) * 3 and image.getcolors(1) is not None
