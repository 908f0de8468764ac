"""Oriented boxes as (N, 4, 2) corners, and outlines as arrays of shapely's polygons."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.box_formats import corner_points

Corners = NDArray[np.floating[Any]]


def upright_corners(boxes: NDArray[Any]) -> Corners:
    """Clockwise on the screen, from the top left."""
    return np.asarray(corner_points(boxes, "xyxy"), boxes.dtype)


def turned_corners(boxes: NDArray[Any], radians: ArrayLike) -> Corners:
    """Of upright boxes that are turned clockwise about their centres."""
    centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    return np.asarray(centres + _turned(upright_corners(boxes) - centres, np.c_[radians]))


def extents(corners: Corners) -> NDArray[Any]:
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def areas_of(corners: Corners) -> NDArray[np.float64]:
    first, second = (corners[:, 2] - corners[:, 0]).T, (corners[:, 3] - corners[:, 1]).T
    return np.asarray(np.abs(first[0] * second[1] - first[1] * second[0]) / 2, np.float64)


def uncrossed(corners: Corners) -> Corners:
    """Corners that were listed row by row, as text is read, are put in order along the outline."""
    sides = (np.roll(corners, -1, axis=1) - corners) @ np.array([1, 1j])
    turns = np.sign((sides.conj() * np.roll(sides, -1, axis=1)).imag)
    rows = np.flatnonzero(((turns > 0).sum(axis=1) == 2) & ((turns < 0).sum(axis=1) == 2))
    one, other = corners[rows][:, [0, 1, 3, 2]], corners[rows][:, [0, 2, 1, 3]]
    result = corners.copy()
    result[rows] = np.where((areas_of(one) > areas_of(other))[:, None, None], one, other)
    return result


def corners_within(corners: Corners, pieces: NDArray[Any]) -> Corners:
    """For oriented boxes and the polygon that is left of each: four of that polygon's corners.

    Trainers refuse corners outside the image. So a corner slides along the side of its box that
    loses the smaller share of its length. A thin box gets shorter, and keeps its angle.
    """
    import shapely

    points, row = shapely.get_coordinates(pieces, return_index=True)
    edges = np.diff(corners[:, :3].astype(float), axis=1) @ [1, 1j]
    angles = np.angle(np.take_along_axis(edges, np.abs(edges).argmax(1)[:, None], 1))
    level = _turned(corners, -angles)
    # In these units, every box is the square from (0, 0) to (1, 1).
    offsets = _turned(points, -angles[row, 0]) - level.min(axis=1)[row]
    places = offsets / np.ptp(level, axis=1).clip(min=1e-6)[row]
    firsts = np.searchsorted(row, np.arange(len(corners)))
    nearest = [
        np.lexsort([np.abs(places - target).sum(axis=1), row])[firsts]
        for target in [(0, 0), (1, 0), (1, 1), (0, 1)]
    ]
    return np.asarray(points[np.column_stack(nearest)])


def _turned(points: NDArray[Any], radians: NDArray[Any]) -> NDArray[np.float64]:
    turned = points @ [1, 1j] * np.exp(1j * radians)
    return np.stack([turned.real, turned.imag], axis=-1)
