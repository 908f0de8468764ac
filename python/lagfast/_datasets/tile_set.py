"""The images and boxes that a dataset becomes when it is cut into tiles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.tiles import Tiling, Whole, checked_scale, scaled_sizes
from .oriented import Corners, area_inside, extents, trimmed
from .tiling import CHUNK, SLACK, cut

MIN_VISIBLE = 0.7
LEAST_SHRUNK_SIDE = 4


@dataclass(frozen=True)
class Recipe:
    tiling: Tiling
    scale: float
    min_visible: float

    @classmethod
    def checked(cls, tile: Any, overlap: Any, scale: Any, min_visible: Any) -> Recipe:
        share = checks.real("min_visible", min_visible, 0, 1)
        return cls(Tiling.checked(tile, overlap), checked_scale(scale), share)


class Objects(NamedTuple):
    boxes: NDArray[np.float32]
    corners: Corners | None
    image: Whole

    def scaled(self, factors: NDArray[np.float64]) -> Objects:
        """By a row of two factors for each object."""
        boxes = (self.boxes * np.tile(factors, 2)).astype(np.float32)
        return Objects(
            boxes, None if self.corners is None else self.corners * factors[:, None], self.image
        )

    def rows(self, chosen: NDArray[Any]) -> Objects:
        corners = None if self.corners is None else self.corners[chosen]
        return Objects(self.boxes[chosen], corners, self.image[chosen])


@dataclass
class TileSet:
    """Every tile, in the order of `tile_windows`, and then the shrunk copies of whole images."""

    objects: Objects
    source: Whole
    """For each of those, the dataset's box that it shows."""
    scene: Whole
    """For each image, the dataset's image that it shows."""
    windows: Whole
    """For each image, its corners in that scene at the recipe's scale."""
    sizes: Whole
    tiles: int
    """How many of the images are tiles."""

    @classmethod
    def of(cls, objects: Objects, image_wh: Whole, recipe: Recipe) -> TileSet:
        tiling, scene_wh = recipe.tiling, scaled_sizes(image_wh, recipe.scale)
        objects = _within_their_images(objects, image_wh, scene_wh)
        scene, windows = tiling.every_window(scene_wh)
        held, source = _cut(objects, scene_wh, windows, recipe)

        is_held = np.bincount(source, minlength=len(objects.boxes)) > 0
        shrunk_scenes = np.unique(objects.image[~is_held])
        whole_wh = scene_wh[shrunk_scenes]
        shrunk_wh = scaled_sizes(whole_wh, (tiling.tile / whole_wh).min(axis=1, keepdims=True))
        shrunk, shrunk_source = _shrunk(objects, is_held, shrunk_scenes, shrunk_wh / whole_wh)

        corners = None if held.corners is None else np.concatenate([held.corners, shrunk.corners])
        image = np.concatenate([held.image, len(windows) + shrunk.image])
        return cls(
            Objects(np.concatenate([held.boxes, shrunk.boxes]), corners, image),
            np.concatenate([source, shrunk_source]),
            np.concatenate([scene, shrunk_scenes]),
            np.concatenate([windows, np.hstack([0 * whole_wh, whole_wh])]),
            np.concatenate([windows[:, 2:] - windows[:, :2], shrunk_wh]),
            len(windows),
        )


def _within_their_images(objects: Objects, image_wh: Whole, scene_wh: Whole) -> Objects:
    boxes, corners, image = objects.scaled((scene_wh / image_wh)[objects.image])
    return Objects(boxes.clip(0, np.tile(scene_wh[image], 2)).astype(np.float32), corners, image)


def _cut(
    objects: Objects, scene_wh: Whole, windows: Whole, recipe: Recipe
) -> tuple[Objects, Whole]:
    """What the tiles hold, and which object each piece is of."""
    boxes, corners, image = objects
    if corners is None:
        pieces = cut(boxes, image, scene_wh, recipe.tiling, recipe.min_visible)
        return Objects(pieces.boxes, None, pieces.tile), pieces.source

    # An oriented box counts by its own area, which its upright extent does not tell.
    near = cut(boxes, image, scene_wh, recipe.tiling, 0)
    kept, keep = [corners[:0]], np.empty(len(near.source), bool)
    for start in range(0, len(keep), CHUNK):
        chunk = slice(start, start + CHUNK)
        source, window = near.source[chunk], windows[near.tile[chunk]]
        local, sizes = corners[source] - window[:, None, :2], window[:, 2:] - window[:, :2]
        visible, whole = (
            area_inside(local, sizes),
            area_inside(corners[source], scene_wh[image[source]]),
        )
        keep[chunk] = (visible > SLACK) & (visible >= (recipe.min_visible - SLACK) * whole)
        kept.append(trimmed(local[keep[chunk]], sizes[keep[chunk]]))
    held = np.concatenate(kept)
    return Objects(extents(held).astype(np.float32), held, near.tile[keep]), near.source[keep]


def _shrunk(
    objects: Objects, is_held: NDArray[np.bool_], scenes: Whole, factors: NDArray[np.float64]
) -> tuple[Objects, Whole]:
    source = np.flatnonzero(np.isin(objects.image, scenes))
    copy = scenes.searchsorted(objects.image[source])
    boxes, corners, _ = objects.rows(source).scaled(factors[copy])
    if corners is not None:
        corners = corners.clip(boxes[:, None, :2], boxes[:, None, 2:])
    sides = boxes[:, 2:] - boxes[:, :2]
    # Every object that can be seen needs its label, or it would be trained as background.
    keep = ((sides.max(axis=1) >= LEAST_SHRUNK_SIDE) | ~is_held[source]) & (sides > 0).all(axis=1)
    return Objects(boxes, corners, copy).rows(keep), source[keep]
