"""Cuts objects by the windows of one grid, in time and memory that are linear in the pieces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import outlines
from .._base.outlines import Outlines
from .._base.tiles import Grid, Tiling, Whole
from .geometry import areas_of, corners_within


class Objects(NamedTuple):
    """At most one of `corners` and `outlines` is given."""

    boxes: NDArray[np.float32]
    corners: NDArray[np.float32] | None
    outlines: Outlines | None
    image: Whole

    @classmethod
    def joined(cls, parts: Sequence[Objects]) -> Objects:
        columns = zip(*parts, strict=True)
        return cls._make(None if own[0] is None else np.concatenate(own) for own in columns)

    def rows(self, chosen: Any) -> Objects:
        return Objects._make(None if column is None else column[chosen] for column in self)

    def moved(self, factors: NDArray[Any], offsets: NDArray[Any]) -> Objects:
        """Each is multiplied by its row of `factors`, and then has its row of `offsets` added."""
        boxes, corners, drawn, image = self
        if corners is not None:
            corners = (corners * factors[:, None] + offsets[:, None]).astype(np.float32)
        if drawn is not None:
            drawn = outlines.moved(drawn, factors, offsets)
        boxes = boxes * np.tile(factors, 2) + np.tile(offsets, 2)
        return Objects(boxes.astype(np.float32), corners, drawn, image)

    def areas(self) -> NDArray[np.float64]:
        """Their own, which the upright box of a slanted ship does not tell."""
        if self.outlines is not None:
            import shapely

            return np.asarray(shapely.area(outlines.sound(self.outlines)))
        return box_areas(self.boxes) if self.corners is None else areas_of(self.corners)

    def within(self, sizes: Whole) -> tuple[Objects, NDArray[np.float64]]:
        """What lies in the windows from (0, 0) to each row of `sizes`, and its areas."""
        boxes = self.boxes.clip(0, np.tile(sizes, 2)).astype(np.float32)
        if self.corners is None and self.outlines is None:
            return self._replace(boxes=boxes), box_areas(boxes)
        import shapely

        areas, cut = self.areas(), np.flatnonzero((boxes != self.boxes).any(axis=1))
        corners: Any = None if self.corners is None else self.corners.copy()
        drawn: Any = None if self.outlines is None else self.outlines.copy()
        whole = drawn[cut] if corners is None else outlines.from_corners(corners[cut])
        pieces = outlines.clipped(outlines.sound(whole), np.hstack([0 * sizes[cut], sizes[cut]]))
        areas[cut] = shapely.area(pieces)
        cut, pieces = cut[areas[cut] > 0], pieces[areas[cut] > 0]
        boxes[cut] = shapely.bounds(pieces)
        if corners is not None:
            corners[cut] = corners_within(corners[cut], pieces)
        else:
            drawn[cut] = pieces
        return Objects(boxes, corners, drawn, self.image), areas


class Pieces(NamedTuple):
    objects: Objects
    """Counted from the corner of the tile, whose number is their `image`."""
    source: Whole
    """The object that each is a piece of."""
    share: NDArray[np.float64]
    """Of that object's area."""


def windows_touched(objects: Objects, grid: Grid, tiling: Tiling) -> tuple[Whole, Whole]:
    """For each object, the first column and row, and how many of each."""
    sizes, factors = grid.sizes[objects.image], grid.factors[objects.image]
    low, high = objects.boxes[:, :2] * factors, objects.boxes[:, 2:] * factors
    last = tiling.counts(sizes) - 1
    first = (np.floor((low - tiling.tile) / tiling.step) + 1).clip(0, last)
    final = np.where(high > sizes - tiling.tile, last, np.ceil(high / tiling.step) - 1)
    return first.astype(np.int64), (final - first + 1).clip(0).astype(np.int64)


def cut(
    objects: Objects, areas: NDArray[np.float64], grid: Grid, tiling: Tiling, first_tile: Whole
) -> Pieces:
    """Every piece that has an area. An image's tiles are numbered from its `first_tile`."""
    first, spans = windows_touched(objects, grid, tiling)
    counts = spans[:, 0] * spans[:, 1]
    source = np.repeat(np.arange(len(counts)), counts)
    nth = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
    rows, columns = np.divmod(nth, spans[source, 0])
    places, image = first[source] + np.column_stack([columns, rows]), objects.image[source]
    sizes, factors = grid.sizes[image], grid.factors[image]
    windows = tiling.windows(sizes, places)

    local = objects.rows(source).moved(factors, -windows[:, :2])
    pieces, visible = local.within(windows[:, 2:] - windows[:, :2])
    tile = first_tile[image] + places[:, 1] * tiling.counts(sizes)[:, 0] + places[:, 0]
    keep = np.flatnonzero((visible > 0) & (areas[source] > 0))
    share = visible[keep] / (areas[source] * factors[:, 0] * factors[:, 1])[keep]
    return Pieces(pieces._replace(image=tile).rows(keep), source[keep], share)


def box_areas(boxes: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray((boxes[:, 2] - boxes[:, 0]).astype(float) * (boxes[:, 3] - boxes[:, 1]))
