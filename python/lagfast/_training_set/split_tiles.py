"""One split of a dataset as tiles: which are kept, what they are called, and their files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from .._base.grouping import Groups
from .._base.text import printable, table
from .._base.threads import ahead
from .._base.tiles import GREY, Whole
from .._datasets.tile_set import Recipe, TileSet, centred_in
from .._scenes.cutting import Tile, cut_scene
from .._scenes.scene import Look, open_scene
from .images import Split, require_size
from .splits import renumbered
from .tasks import label_text, shaped_for

JPEG_QUALITY = 95


@dataclass(frozen=True)
class Form:
    """What all splits of one set share."""

    recipe: Recipe
    task: str
    names: list[str]
    look: Look
    keep_empty: float
    seed: int
    png: bool


class TiledSplit:
    def __init__(self, name: str, split: Split, form: Form) -> None:
        self.name, self.labels, self._form = name, split.labels, form
        labels, count = split.labels, len(split.labels.files)
        whole = np.hstack([0 * labels.image_wh, labels.image_wh])
        self._regions = whole if split.regions is None else split.regions
        self._is_its_own = centred_in(labels.objects, labels.image_wh, self._regions)
        if not self._is_its_own.any():
            raise ValueError(f"the {name} split has no object of its own")
        objects = shaped_for(form.task, labels.objects)
        self.cut = TileSet.of(objects, labels.image_wh, form.recipe, split.regions)
        self._classes = renumbered(labels, form.names)
        self._is_empty = np.bincount(self.cut.objects.image, minlength=len(self.cut.scene)) == 0
        self._is_written = np.zeros(len(self.cut.scene), bool)
        self._kept = self._kept_tiles()
        self.count = len(self._kept)
        self.scenes: list[int] = np.unique(self.cut.scene[self._kept]).tolist()
        self.paths = {scene: split.images.paths[scene] for scene in self.scenes}

        self._kept_of = Groups(self.cut.scene[self._kept], count)
        self._boxes_of = Groups(labels.image, count)
        self._ignored_of = Groups(labels.ignored_image, count)
        self._pieces_of = Groups(self.cut.objects.image, len(self.cut.scene))

    def _kept_tiles(self) -> Whole:
        """A tile with an unlabelled piece of an object is the last choice for an empty one."""
        # val and test keep all, or false alarms would go unmeasured.
        share = self._form.keep_empty if self.name == "train" else 1
        shuffled = np.random.default_rng(self._form.seed).permutation(
            np.flatnonzero(self._is_empty)
        )
        ranked = shuffled[np.argsort(np.isin(shuffled, self.cut.unlabelled[:, 1]), kind="stable")]
        return np.union1d(np.flatnonzero(~self._is_empty), ranked[: round(share * len(ranked))])

    def size_of(self, scene: int) -> tuple[int, int]:
        width, height = self.labels.image_wh[scene].tolist()
        return width, height

    def write_scene(self, scene: int, folder: str, threads: int, go_on: Callable[[], bool]) -> None:
        """`go_on` is asked after each tile."""
        tiles, recipe = self._kept[self._kept_of[scene]], self._form.recipe
        grids, windows = self.cut.grid[tiles], self.cut.windows[tiles]
        keys = zip(grids.tolist(), map(tuple, windows.tolist()), strict=True)
        number_of = dict(zip(keys, tiles.tolist(), strict=True))

        def write(tile: Tile) -> None:
            if tile.pixels:
                self._write_tile(number_of[tile.grid, tile.window], tile.pixels, folder)

        region = tuple(self._regions[scene].tolist())
        with (
            open_scene(self.paths[scene], self._form.look, region) as pixels,
            closing(
                cut_scene(pixels, recipe.tiling, recipe.scale, threads, (grids, windows))
            ) as cut,
            ahead(write, cut, threads if threads > 1 else 0, waiting=threads) as written,
        ):
            require_size(self.paths[scene], pixels.source.size, self.size_of(scene))
            for _ in written:
                if not go_on():
                    return

    def _write_tile(self, tile: int, pixels: Image.Image, folder: str) -> None:
        scene, file = self.cut.scene[tile], self._file_of(tile)
        if len(regions := self.labels.ignored[self._ignored_of[scene]]):
            boxes = self.labels.boxes[self._boxes_of[scene]]
            _paint_over(pixels, self._in_tile(regions, tile), self._in_tile(boxes, tile))
        pixels.info.clear()
        pixels.save(os.path.join(folder, file), quality=JPEG_QUALITY, compress_level=1)

        pieces, size = self._pieces_of[tile], self._form.recipe.tiling.tile
        classes = self._classes[self.cut.source[pieces]]
        label_file = f"labels{os.path.splitext(file)[0].removeprefix('images')}.txt"
        with open(os.path.join(folder, label_file), "w", encoding="ascii", newline="") as text:
            text.write(label_text(self._form.task, self.cut.objects.rows(pieces), classes, size))
        self._is_written[tile] = True

    def _placing(self, tile: int) -> tuple[Any, Any]:
        """For a box: the factors from source pixels to its grid's, and its region's corner."""
        scene = self.cut.scene[tile]
        factors = self.cut.grids[self.cut.grid[tile]].factors[scene]
        return np.tile(factors, 2), np.tile(self._regions[scene, :2], 2)

    def _in_tile(self, boxes: Any, tile: int) -> Whole:
        """In whole pixels, and only those that reach into it."""
        (factors, origin), window = self._placing(tile), self.cut.windows[tile]
        own = (boxes - origin) * factors - np.tile(window[:2], 2)
        outward = np.hstack([np.floor(own[:, :2]), np.ceil(own[:, 2:])]).astype(np.int64)
        inside = outward.clip(0, np.tile(window[2:] - window[:2], 2))
        return np.asarray(inside[(inside[:, 2:] > inside[:, :2]).all(axis=1)])

    def _file_of(self, tile: int) -> str:
        """Relative to the output. The scene's number keeps two sources of one name apart."""
        scene, grid, (x, y) = (
            int(self.cut.scene[tile]),
            self.cut.grid[tile],
            self.cut.windows[tile, :2],
        )
        source = os.path.splitext(os.path.basename(self.paths[scene]))[0]
        name = f"{scene:06}_{re.sub(r'[^A-Za-z0-9-]+', '_', source)[:64]}_{x}_{y}"
        name += f"_grid{grid}" if grid else ""
        return f"images/{self.name}/{name}.{'png' if self._form.png else 'jpg'}"

    def table_rows(self) -> Iterator[list[object]]:
        """Each tile's file, source, window in the source's own pixels, and that window's size."""
        for tile in np.flatnonzero(self._is_written).tolist():
            (factors, origin), own = self._placing(tile), self.cut.windows[tile]
            scene = int(self.cut.scene[tile])
            window = np.minimum(own / factors + origin, np.tile(self._regions[scene, 2:], 2))
            corners = (f"{value:.10g}" for value in window.round(3))
            yield [self._file_of(tile), self.paths[scene], *corners, *(own[2:] - own[:2])]

    def summary(self) -> str:
        """What was written, and what each class has gained and lost."""
        cut, written, count = self.cut, self._is_written, len(self.labels)
        is_in_file, is_coarse = written[cut.objects.image], cut.grid > 0
        labels = np.bincount(cut.source[is_in_file], minlength=count)
        fine = np.bincount(cut.source[is_in_file & ~is_coarse[cut.objects.image]], minlength=count)
        pieces = cut.unlabelled[written[cut.unlabelled[:, 1]], 0]
        columns = {
            "objects": self._is_its_own,
            "labels": labels,
            "gained": np.maximum(labels - self._is_its_own, 0),
            "only coarse": (fine == 0) & (labels > 0),
            "unlabelled pieces": np.bincount(pieces, minlength=count),
            "lost": self._is_its_own & (labels == 0),
        }
        names = self._form.names
        totals = np.array(
            [np.bincount(self._classes, own, len(names)) for own in columns.values()], int
        )
        rows = [
            [printable(name)[:40], *map("{:,}".format, own)]
            for name, own in zip(names, totals.T, strict=True)
            if own.any()
        ]
        blank = len(self._kept) - written.sum()
        return (
            f"{self.name}: {(written & ~self._is_empty & ~is_coarse).sum():,} tiles with objects, "
            f"{(written & self._is_empty).sum():,} of {self._is_empty.sum():,} empty tiles, and "
            f"{(written & is_coarse).sum():,} coarser tiles for large objects"
            + (f"; left out {blank:,} with no ground" if blank else "")
            + f"\n{table([['class', *columns], *rows], '<>>>>>>')}"
        )


def _paint_over(image: Image.Image, regions: Whole, boxes: Whole) -> None:
    """Paints the regions grey, but not the labelled objects that reach into them."""
    mask = Image.new("1", image.size)
    for is_painted, own in ((1, regions), (0, boxes)):
        for box in own.tolist():
            mask.paste(is_painted, box)
    image.paste((GREY,) * 3, mask=mask)
