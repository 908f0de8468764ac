"""A scene's objects as shapes: boxes, oriented boxes, or outlines joined across the seams."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .._base import outlines
from .._base.box_formats import corner_points
from .._base.outlines import Outlines
from .._base.tiles import Whole, scaled_sizes
from .._scenes.scene import Scene
from .scene import Seen, Sweep

WHOLE_ENOUGH = 0.85  # of the merged box


@dataclass(frozen=True)
class SceneObjects:
    """Best first, in the scene's pixels."""

    shapes: Outlines
    scores: NDArray[np.float64]
    classes: Whole
    names: list[str]
    keypoints: list[NDArray[np.float64]]
    """Empty, unless the model gives them."""


def objects_in(scene: Scene, sweep: Sweep, title: str) -> SceneObjects:
    """`sweep` runs a `Detector`."""
    factors = scene.size / scaled_sizes(np.array(scene.size), sweep.scale)
    seen, pieces, points = [], [], []
    name_of: dict[int, str] = {}
    for tile in sweep.over(scene, title):
        if tile.found:
            name_of |= dict(zip(tile.found.classes.tolist(), tile.found.labels(), strict=True))
            pieces += [(tile.zoom, own) for own in _outlines_in(tile, factors)]
            points += _keypoints_in(tile, factors)
            seen.append(tile._replace(found=None))  # masks take much more room than outlines
    rows, groups = sweep.merged(seen, scene.size)
    shapes = outlines.from_corners(corner_points(rows, sweep.fmt))

    members = defaultdict(list)
    scores = np.concatenate([[], *(tile.rows[:, -2] for tile in seen)])
    for row in np.argsort(-scores, kind="stable").tolist():
        members[groups[row]].append(row)
    for group in range(len(rows)) if pieces else ():
        shapes[group] = _joined([pieces[row] for row in members[group]], shapes[group], scene.size)
    keypoints = [points[members[group][0]] for group in range(len(rows))] if points else []
    classes = rows[:, -1].astype(np.int64)
    return SceneObjects(shapes, rows[:, -2], classes, [name_of[c] for c in classes], keypoints)


def _outlines_in(tile: Seen, factors: NDArray[np.float64]) -> list[Any]:
    if not (masks := tile.found and tile.found.masks):
        return []
    own = np.array(list(map(outlines.from_mask, masks, masks.origins)), object)
    return list(shapely.transform(own, lambda xy: (xy * tile.zoom + tile.window[:2]) * factors))


def _keypoints_in(tile: Seen, factors: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    if tile.found is None or tile.found.keypoints is None:
        return []
    points = tile.found.keypoints.astype(float)
    points[..., :2] = (points[..., :2] * tile.zoom + tile.window[:2]) * factors
    return list(points)


def _joined(pieces: list[tuple[int, Any]], box: Any, scene_size: tuple[int, int]) -> Any:
    """From the finest grid that saw all of the object, since a coarser one has blunter edges."""
    unions = []
    for zoom in sorted({zoom for zoom, _ in pieces}):
        unions.append(shapely.union_all([own for its_zoom, own in pieces if its_zoom == zoom]))
        if unions[-1].envelope.area >= WHOLE_ENOUGH * box.area:
            break
    best = max(unions, key=lambda own: min(own.envelope.area / (box.area or 1), WHOLE_ENOUGH))
    # A pixel of a coarser grid may reach past the scene's edge.
    inside = outlines.clipped(np.array([best]), np.array([[0, 0, *scene_size]]))[0]
    return shapely.simplify(inside, 0) if inside.area else box
