"""Cuts a dataset's boxes by tiles, in time and memory that are linear in boxes plus tiles."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.tiles import Tiling, Whole

MAX_PIECES = 2**28
CHUNK = 2**15
SLACK = 1e-6  # so that rounding does not decide a box that is exactly visible enough


class Pieces(NamedTuple):
    source: Whole
    """The box that each is a piece of."""
    tile: Whole
    boxes: NDArray[np.float32]
    """Counted from the tile's corner."""


def cut(
    boxes: NDArray[Any], image: Whole, image_wh: Whole, tiling: Tiling, min_visible: float
) -> Pieces:
    """Tiles are numbered image by image, in the order of `tile_windows`."""
    totals = tiling.totals(image_wh)
    first_tile = np.cumsum(totals) - totals
    pieces, room = [], MAX_PIECES
    for start in range(0, len(boxes), CHUNK):
        own, scenes = boxes[start : start + CHUNK].astype(float), image[start : start + CHUNK]
        first, spans = _windows_in_reach(own, image_wh[scenes], tiling, min_visible)
        counts = spans[:, 0] * spans[:, 1]
        if (room := room - int(counts.sum())) < 0:
            raise ValueError(f"that makes over {MAX_PIECES:,} boxes: lower the overlap")

        source = np.repeat(np.arange(len(own)), counts)
        nth = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
        rows, columns = np.divmod(nth, spans[source, 0])
        places, sizes = first[source] + np.column_stack([columns, rows]), image_wh[scenes[source]]
        windows = tiling.windows(sizes, places)
        low, high = np.tile(windows[:, :2], 2), np.tile(windows[:, 2:], 2)
        clipped = (own[source].clip(low, high) - low).astype(np.float32)
        keep = (_area(clipped) > 0) & (_area(clipped) >= (min_visible - SLACK) * _area(own)[source])
        tile = first_tile[scenes[source]] + places[:, 1] * tiling.counts(sizes)[:, 0] + places[:, 0]
        pieces.append(Pieces(start + source[keep], tile[keep], clipped[keep]))
    return Pieces(*map(np.concatenate, zip(*pieces, strict=True)))


def _windows_in_reach(
    boxes: NDArray[np.float64], image_wh: Whole, tiling: Tiling, min_visible: float
) -> tuple[Whole, Whole]:
    """The first column and row, and how many of each. No other window holds enough of a side."""
    sides = boxes[:, 2:] - boxes[:, :2]
    needed = (min_visible - SLACK) * sides
    earliest, latest = boxes[:, :2] + needed - tiling.tile, boxes[:, 2:] - needed
    last = tiling.counts(image_wh) - 1
    first = np.ceil(earliest / tiling.step).clip(0, last)
    reaches_the_last = latest >= image_wh - tiling.tile
    final = np.where(reaches_the_last, last, np.floor(latest / tiling.step))
    can_fit = np.minimum(sides, tiling.tile).prod(axis=1) >= (min_visible - SLACK) * _area(boxes)
    spans = (final - first + 1).clip(0) * can_fit[:, None]
    return first.astype(np.int64), spans.astype(np.int64)


def _area(boxes: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray((boxes[:, 2] - boxes[:, 0]).astype(float) * (boxes[:, 3] - boxes[:, 1]))
