"""Oriented boxes as (N, 4, 2) corners, and what is left of them inside a window."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Corners = NDArray[np.floating[Any]]


def upright_corners(boxes: NDArray[Any]) -> Corners:
    """Clockwise on the screen, from the top left."""
    return boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]


def turned_corners(boxes: NDArray[Any], radians: ArrayLike) -> Corners:
    """Of upright boxes that are turned clockwise about their centres."""
    centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    return np.asarray(centres + _turned(upright_corners(boxes) - centres, np.c_[radians]))


def extents(corners: Corners) -> NDArray[Any]:
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def area_inside(corners: Corners, sizes: NDArray[Any]) -> NDArray[np.float64]:
    """The area of each box within the window from (0, 0) to its row of `sizes`."""
    # Pressed into the window, the parts of the outline that lie outside it enclose nothing.
    x, y = np.moveaxis(_outline(corners, sizes).clip(0, sizes[:, None]), -1, 0)
    return np.asarray(np.abs((x * np.roll(y, -1, 1) - y * np.roll(x, -1, 1)).sum(axis=1)) / 2)


def trimmed(corners: Corners, sizes: NDArray[Any]) -> Corners:
    """Trainers refuse corners outside the window, so these slide along their box's sides into it.

    A corner slides along the side that loses the smaller share of its length. So a thin box gets
    shorter, and keeps its angle.
    """
    crosses = ((corners < 0) | (corners > sizes[:, None])).any(axis=(1, 2))
    own, limits = corners[crosses], sizes[crosses]
    candidates = _outline(own, limits).clip(0, limits[:, None])
    edges = np.diff(own[:, :3].astype(float), axis=1) @ [1, 1j]
    angles = np.angle(np.take_along_axis(edges, np.abs(edges).argmax(1)[:, None], 1))
    level_box, level_candidates = _turned(own, -angles), _turned(candidates, -angles)
    sides = np.ptp(level_box, axis=1, keepdims=True).clip(min=1e-6)
    # In these units, every box is the square from (0, 0) to (1, 1).
    places = (level_candidates - level_box.min(axis=1, keepdims=True)) / sides
    off_the_box = np.abs(places - places.clip(0, 1)).sum(axis=2)

    result = corners.copy()
    for index, target in enumerate([(0, 0), (1, 0), (1, 1), (0, 1)]):
        nearest = (np.abs(places - target).sum(axis=2) + 1000 * off_the_box).argmin(axis=1)
        result[crosses, index] = candidates[np.arange(len(own)), nearest]
    return result


def _turned(points: NDArray[Any], radians: NDArray[Any]) -> NDArray[np.float64]:
    turned = points @ [1, 1j] * np.exp(1j * radians)
    return np.stack([turned.real, turned.imag], axis=-1)


def _outline(corners: Corners, sizes: NDArray[Any]) -> NDArray[np.float64]:
    """Each box's corners, with the points between them at which it crosses the window's lines."""
    steps = np.roll(corners, -1, axis=1) - corners
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.concatenate([-corners / steps, (sizes[:, None] - corners) / steps], axis=2)
    shares = np.sort(np.insert(np.nan_to_num(crossings).clip(0, 1), 0, 0, axis=2), axis=2)
    points = corners[:, :, None] + shares[..., None] * steps[:, :, None]
    return np.asarray(points.reshape(len(corners), 20, 2), np.float64)
