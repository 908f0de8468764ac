"""How many of a dataset's objects a detector can be expected to find, from their sizes alone.

docs/planning.md has the trial behind the curves.
"""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from .._base.tiles import Tiling, scaled_sizes
from .._datasets.labels import Labels
from .._datasets.tile_set import MIN_VISIBLE

# An object's size is the square root of its area, in pixels of the network's input.
SIZES = (2, 3, 5, 7, 10, 14, 20, 28, 39, 64)
FOUND = (0, 0.05, 0.17, 0.26, 0.31, 0.38, 0.46, 0.56, 0.60, 0.65)
FOUND_WITH_P2 = (0, 0.07, 0.25, 0.33, 0.36, 0.40, 0.46, 0.56, 0.60, 0.65)
TOO_SMALL = 8
STEPS = 4096  # in an octave
CHUNK = 2**14  # objects whose temporary arrays fit the cache

Octaves = NDArray[np.float32]
"""Each object's size, as a logarithm to base 2."""


class Objects:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._octaves = (np.log2(labels.wh[:, 0]) + np.log2(labels.wh[:, 1])) / 2
        self._longest = np.maximum(labels.wh[:, 0], labels.wh[:, 1])
        self.by_class = labels.by_class()
        self._weights = np.empty(len(labels))
        for rows in self.by_class.values():
            self._weights[rows] = 1 / (len(rows) * len(self.by_class))

    def resized(self, scales: NDArray[np.float64]) -> Octaves:
        """For each image's factors. Enlarging adds no detail, so it counts for nothing."""
        shifts = np.log2(np.minimum(scales, 1)).mean(axis=1).astype(np.float32)
        octaves = shifts.take(self._labels.image)
        octaves += self._octaves
        return np.asarray(octaves)

    def tiled(
        self, tiling: Tiling, scale: float, input_size: tuple[int, int] | None = None
    ) -> Octaves:
        """An object that no tile holds is left to the pass over the whole scene."""
        labels, octaves = self._labels, self._octaves + np.float32(np.log2(scale))
        large = np.flatnonzero(self._longest * scale > (tiling.tile - tiling.step).min())
        scene_wh = scaled_sizes(labels.image_wh, scale).take(labels.image.take(large), axis=0)
        boxes = (labels.boxes.take(large, axis=0) * scale).clip(0, np.tile(scene_wh, 2))
        is_lost = tiling.most_visible(boxes, scene_wh) < MIN_VISIBLE
        octaves[large[is_lost]] += np.log2(
            (tiling.tile / scene_wh[is_lost]).min(axis=1).clip(max=1)
        )
        to_the_input = min((input_size / tiling.tile).min(), 1 / scale) if input_size else 1
        octaves += np.float32(np.log2(to_the_input))
        return np.asarray(octaves)

    def findable(self, octaves: Octaves, with_p2: bool = False) -> float:
        """As a mean over the classes, since AP is one."""
        table, total = _table(with_p2), 0.0
        for start in range(0, len(octaves), CHUNK):
            rows = slice(start, start + CHUNK)
            steps = (octaves[rows] * np.float32(STEPS) + np.float32(0.5)).astype(np.intp)
            total += np.einsum("i,i", table.take(steps, mode="clip"), self._weights[rows])
        return float(total)


@functools.cache
def _table(with_p2: bool) -> NDArray[np.float64]:
    """The curve at each step. A plan looks it up for millions of objects, and many options."""
    octaves = np.arange(np.log2(SIZES[-1]) * STEPS + 1) / STEPS
    return np.asarray(np.interp(octaves, np.log2(SIZES), FOUND_WITH_P2 if with_p2 else FOUND))


def is_too_small(octaves: Octaves) -> NDArray[np.bool_]:
    return np.asarray(octaves < np.log2(TOO_SMALL) - 1e-5)
