"""Outlines, as arrays of shapely's polygons. shapely is imported on use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Outlines = NDArray[np.object_]


def from_points(points: ArrayLike, counts: ArrayLike) -> Outlines:
    """From the points of all outlines, end to end, and how many each has."""
    import shapely

    rows = np.repeat(np.arange(np.size(counts)), np.asarray(counts))
    return np.asarray(shapely.polygons(shapely.linearrings(points, indices=rows)))


def from_corners(corners: NDArray[Any]) -> Outlines:
    import shapely

    return np.asarray(shapely.polygons(corners))


def from_pieces(pieces: Sequence[ArrayLike]) -> Any:
    """One object, from the points of each of its pieces."""
    import shapely

    polygons = [shapely.polygons(np.asarray(points, float)) for points in pieces]
    return polygons[0] if len(polygons) == 1 else shapely.multipolygons(polygons)


def from_runs(starts: NDArray[Any], ends: NDArray[Any]) -> Any:
    """The outline of some runs of pixels, each from one (x, y) corner to the opposite one."""
    import shapely

    return shapely.simplify(shapely.union_all(shapely.box(*starts.T, *ends.T)), 0)


def from_mask(mask: NDArray[np.bool_], origin: NDArray[Any]) -> Any:
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    points = np.column_stack([columns, rows]) + origin
    return from_runs(points[::2], points[1::2] + np.array([0, 1]))


def sound(outlines: Outlines) -> Outlines:
    """People draw outlines that cross themselves. Each becomes the area that it encloses."""
    import shapely

    result, broken = outlines.copy(), ~shapely.is_valid(outlines)
    result[broken] = shapely.make_valid(outlines[broken], method="structure", keep_collapsed=False)
    return result


def clipped(outlines: Outlines, windows: NDArray[Any]) -> Outlines:
    """The part of each sound outline that has an area within its window."""
    import shapely

    pieces = np.asarray(shapely.intersection(outlines, shapely.box(*windows.T)))
    # An outline that only touches the window's edge leaves a line there.
    is_mixed = shapely.get_type_id(pieces) == shapely.GeometryType.GEOMETRYCOLLECTION
    pieces[is_mixed] = shapely.buffer(pieces[is_mixed], 0)
    return pieces


def moved(outlines: Outlines, factors: NDArray[Any], offsets: NDArray[Any]) -> Outlines:
    """Each is multiplied by its row of `factors`, and then has its row of `offsets` added."""
    import shapely

    points, row = shapely.get_coordinates(outlines, return_index=True)
    return np.asarray(
        shapely.set_coordinates(outlines.copy(), points * factors[row] + offsets[row])
    )


def as_one_ring(outline: Any) -> NDArray[np.float64]:
    """As YOLO holds pieces and holes: each hangs on the ring by a bridge of no width."""
    import shapely

    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(outline)))
    whole = shapely.get_coordinates(rings[0])[:-1]
    for ring in rings[1:]:
        points = shapely.get_coordinates(ring)[:-1]
        here = np.abs(whole - points.mean(axis=0)).sum(axis=1).argmin()
        there = np.abs(points - whole[here]).sum(axis=1).argmin()
        whole = np.vstack([whole[: here + 1], points[there:], points[: there + 1], whole[here:]])
    return np.asarray(whole)
