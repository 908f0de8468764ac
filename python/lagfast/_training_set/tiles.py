"""One split of a dataset as tiles: which are kept, what they are called, and their files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .._base.tiles import Whole, scaled_sizes
from .._datasets.labels import Labels
from .._datasets.tile_set import Recipe
from .._datasets.tiling import cut
from . import scenes
from .splits import renumbered

JPEG_QUALITY = 95


@dataclass(frozen=True)
class Format:
    keep_empty: float
    seed: int
    png: bool


class Groups:
    """The rows that have each key."""

    def __init__(self, keys: Whole, count: int) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._starts = np.searchsorted(keys[self._order], np.arange(count + 1))

    def __getitem__(self, key: int) -> Whole:
        return self._order[self._starts[key] : self._starts[key + 1]]


class TiledSplit:
    def __init__(
        self, name: str, labels: Labels, names: list[str], recipe: Recipe, form: Format
    ) -> None:
        self.name, self.labels, self._recipe, self._form = name, labels, recipe, form
        self.cut = labels.tile_set(recipe)
        self.classes = renumbered(labels, names)
        self._scene_wh = scaled_sizes(labels.image_wh, recipe.scale)
        self.is_empty = np.bincount(self.cut.objects.image, minlength=len(self.cut.scene)) == 0
        self.kept = self._kept_images()
        self.scenes: list[int] = np.unique(self.cut.scene[self.kept]).tolist()
        self.paths = dict(zip(self.scenes, scenes.image_paths(labels, self.scenes), strict=True))

        count = len(labels.files)
        self._kept_of = Groups(self.cut.scene[self.kept], count)
        self._boxes_of = Groups(labels.image, count)
        self._ignored_of = Groups(labels.ignored_image, count)
        self._pieces_of = Groups(self.cut.objects.image, len(self.cut.scene))

    def _kept_images(self) -> Whole:
        """A tile with an unlabelled piece of an object is the last choice for an empty one."""
        labels, empty = self.labels, np.flatnonzero(self.is_empty)
        boxes = labels.boxes * np.tile(self._scene_wh / labels.image_wh, 2)[labels.image]
        touched = cut(boxes, labels.image, self._scene_wh, self._recipe.tiling, 0).tile
        shuffled = np.random.default_rng(self._form.seed).permutation(empty)
        ranked = shuffled[np.argsort(np.isin(shuffled, touched), kind="stable")]
        chosen = ranked[: round(self._form.keep_empty * len(empty))]
        return np.union1d(np.flatnonzero(~self.is_empty), chosen)

    def size_of(self, scene: int) -> tuple[int, int]:
        width, height = self.labels.image_wh[scene].tolist()
        return width, height

    def file_of(self, image: int) -> str:
        """Relative to the output. The scene's number keeps two sources of one name apart."""
        scene, (x, y) = int(self.cut.scene[image]), self.cut.windows[image, :2]
        source = os.path.splitext(os.path.basename(self.paths[scene]))[0]
        name = f"{scene:06}_{re.sub(r'[^A-Za-z0-9-]+', '_', source)[:64]}"
        place = f"{x}_{y}" if image < self.cut.tiles else "whole"
        return f"images/{self.name}/{name}_{place}.{'png' if self._form.png else 'jpg'}"

    def table_rows(self) -> Iterator[list[object]]:
        """Each image's file, source, window in the source's own pixels, and size."""
        for image in self.kept.tolist():
            scene = int(self.cut.scene[image])
            factors = np.tile(self.labels.image_wh[scene] / self._scene_wh[scene], 2)
            window = (f"{value:.10g}" for value in (self.cut.windows[image] * factors).round(3))
            yield [self.file_of(image), self.paths[scene], *window, *self.cut.sizes[image]]

    def write_scene(self, scene: int, folder: str) -> None:
        pixels = scenes.open_scene(self.paths[scene], self.size_of(scene))
        regions = self.labels.ignored[self._ignored_of[scene]]
        scenes.blank(pixels, regions, self.labels.boxes[self._boxes_of[scene]])
        if pixels.size != (size := tuple(self._scene_wh[scene].tolist())):
            pixels = pixels.resize(size, Image.Resampling.BILINEAR)
        for image in self.kept[self._kept_of[scene]].tolist():
            if image < self.cut.tiles:
                tile = pixels.crop(tuple(self.cut.windows[image].tolist()))
            else:
                tile = pixels.resize(self.cut.sizes[image].tolist(), Image.Resampling.BILINEAR)
            file = self.file_of(image)
            tile.save(os.path.join(folder, file), quality=JPEG_QUALITY, compress_level=1)
            label_file = f"labels{os.path.splitext(file)[0].removeprefix('images')}.txt"
            with open(os.path.join(folder, label_file), "w", encoding="ascii", newline="") as text:
                text.write(self._label_text(image))

    def _label_text(self, image: int) -> str:
        pieces, size = self._pieces_of[image], self.cut.sizes[image]
        boxes, corners, _ = self.cut.objects.rows(pieces)
        if corners is None:
            low, high = boxes[:, :2] / size, boxes[:, 2:] / size
            shares = np.hstack([(low + high) / 2, high - low])
        else:
            shares = (corners / size).reshape(-1, 8)
        rows = np.column_stack([self.classes[self.cut.source[pieces]], shares.clip(0, 1)])
        line: str = "%d" + " %.6f" * shares.shape[1] + "\n"
        return line * len(rows) % tuple(rows.ravel().tolist())
