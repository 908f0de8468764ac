"""The images and labels that a dataset becomes when it is cut into tiles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.tiles import HELD, SLACK, Grid, Tiling, Whole, checked_scale
from .pieces import Objects, Pieces, cut, windows_touched

MIN_VISIBLE = 0.3
LEAST_COARSE_SIDE = 4
MAX_PIECES, SPARE_PIECES, PIECES_FOR_EACH = 2**27, 2**22, 128
CHUNK = 2**14


@dataclass(frozen=True)
class Recipe:
    tiling: Tiling
    scale: float
    min_visible: float

    @classmethod
    def checked(cls, tile: Any, overlap: Any, scale: Any, min_visible: Any) -> Recipe:
        share = checks.real("min_visible", min_visible, 0, 1)
        return cls(Tiling.checked(tile, overlap), checked_scale(scale), share)

    @property
    def held(self) -> float:
        return max(HELD, self.min_visible)


@dataclass
class TileSet:
    """Every tile of the finest grid, in the order of `tile_windows`. Then, grid by grid, the
    coarser tiles that hold an object which no finer tile does."""

    objects: Objects
    source: Whole
    """For each of those, the dataset's object that it shows."""
    scene: Whole
    """For each tile, the dataset's image that it shows."""
    grid: Whole
    windows: Whole
    """For each tile, its corners in its grid."""
    grids: list[Grid]
    unlabelled: Whole
    """(K, 2): the object and the tile of each piece that is too small a share to get a label."""

    @classmethod
    def of(
        cls, objects: Objects, image_wh: Whole, recipe: Recipe, regions: Whole | None = None
    ) -> TileSet:
        """With `regions`, only those windows of the images are cut."""
        tiling, wanted = recipe.tiling, np.ones(len(objects.image), bool)
        objects, areas = _within_their_images(objects, image_wh)
        if regions is not None:
            wanted = centred_in(objects, image_wh, regions)
            origins, image_wh = regions[objects.image, :2], regions[:, 2:] - regions[:, :2]
            objects = objects.moved(np.ones(origins.shape), -origins)
        grids = tiling.grids(image_wh, recipe.scale)
        _require_few_pieces(objects, grids[0], tiling)
        homes = np.where(
            wanted, tiling.first_holders(objects.boxes, objects.image, grids, recipe.held), -1
        )

        parts, tiles, count = [], [], 0
        for number, grid in enumerate(grids[: max(homes.max(), 0) + 1]):
            is_home = homes == number
            scene, windows, part = _cut_grid(
                objects, areas, is_home, grid, recipe, number > 0, count
            )
            parts += part
            tiles.append((scene, np.full(len(scene), number), windows))
            count += len(scene)
        labelled, source, unlabelled = zip(*parts, strict=True)
        scene, numbers, windows = map(np.concatenate, zip(*tiles, strict=True))
        own = Objects.joined(labelled), np.concatenate(source)
        return cls(*own, scene, numbers, windows, grids, np.concatenate(unlabelled))


def centred_in(objects: Objects, image_wh: Whole, regions: Whole) -> NDArray[np.bool_]:
    boxes, own = objects.boxes.clip(0, np.tile(image_wh[objects.image], 2)), regions[objects.image]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    return np.asarray(((centres >= own[:, :2]) & (centres < own[:, 2:])).all(axis=1))


def _within_their_images(objects: Objects, image_wh: Whole) -> tuple[Objects, NDArray[np.float64]]:
    inside, areas = [], []
    for start in range(0, len(objects.image), CHUNK):
        chunk = objects.rows(slice(start, start + CHUNK))
        own, visible = chunk.within(image_wh[chunk.image])
        inside.append(own)
        areas.append(own.areas() * (visible > 0))
    return Objects.joined(inside), np.concatenate(areas)


def _require_few_pieces(objects: Objects, grid: Grid, tiling: Tiling) -> None:
    count, total = len(objects.image), 0.0
    for start in range(0, count, CHUNK):
        spans = windows_touched(objects.rows(slice(start, start + CHUNK)), grid, tiling)[1]
        total += float(spans[:, 0].astype(float) @ spans[:, 1])
    if total > (limit := min(SPARE_PIECES + PIECES_FOR_EACH * count, MAX_PIECES)):
        cause = f"that cuts {count:,} objects into {total:,.0f} pieces, and the limit is {limit:,}"
        raise ValueError(f"{cause}: lower overlap, or raise tile")


def _cut_grid(
    objects: Objects,
    areas: NDArray[np.float64],
    is_home: NDArray[np.bool_],
    grid: Grid,
    recipe: Recipe,
    is_coarse: bool,
    first_number: int,
) -> tuple[Whole, Whole, list[tuple[Objects, Whole, Whole]]]:
    """Its tiles' scenes and windows. Then, by chunk: labels, their objects, unlabelled pieces."""
    scene, windows = recipe.tiling.every_window(grid.sizes)
    first_tile = np.searchsorted(scene, np.arange(len(grid.sizes)))
    rows = np.arange(len(is_home))
    if is_coarse:
        rows = rows[np.isin(objects.image, objects.image[is_home])]

    is_needed, chunks = np.full(len(scene), not is_coarse), []
    for start in range(0, len(rows), CHUNK):
        own = rows[start : start + CHUNK]
        pieces = cut(objects.rows(own), areas[own], grid, recipe.tiling, first_tile)
        holds = _holders(pieces, is_home[own], recipe.held)
        is_needed[pieces.objects.image[holds]] = True
        sides = pieces.objects.boxes[:, 2:] - pieces.objects.boxes[:, :2]
        is_seen = (
            holds
            | (not is_coarse)
            | (sides[:, 0] >= LEAST_COARSE_SIDE)
            | (sides[:, 1] >= LEAST_COARSE_SIDE)
        )
        has_label = holds | (pieces.share >= recipe.min_visible - SLACK)
        chunks.append((pieces.objects, own[pieces.source], is_seen, has_label))

    parts, number_of = [], first_number + np.cumsum(is_needed) - 1
    while chunks:
        found, source, is_seen, has_label = chunks.pop(0)
        is_seen &= is_needed[found.image]
        found, keep = found._replace(image=number_of[found.image]), is_seen & has_label
        unlabelled = np.column_stack([source, found.image])[is_seen & ~has_label]
        parts.append((found.rows(keep), source[keep], unlabelled))
    return scene[is_needed], windows[is_needed], parts


def _holders(pieces: Pieces, is_home: NDArray[np.bool_], held: float) -> NDArray[np.bool_]:
    """An object's grid was chosen by its upright box. So its best piece counts, even if smaller."""
    best = np.zeros(len(is_home))
    np.maximum.at(best, pieces.source, pieces.share)
    enough = np.where(is_home, np.minimum(best, held) - SLACK, np.inf)
    return np.asarray(pieces.share >= enough[pieces.source])
