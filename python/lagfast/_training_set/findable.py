"""How many of a dataset's objects a detector can be expected to find, from their sizes alone.

docs/planning.md has the trial behind the curves.
"""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

from .._base.tiles import COARSER, Tiling
from .._datasets.labels import Labels

# An object's size is the square root of its area, in pixels of the network's input.
SIZES = (2, 3, 5, 7, 10, 14, 20, 28, 39, 64)
FOUND = (0, 0.01, 0.07, 0.15, 0.24, 0.30, 0.39, 0.46, 0.48, 0.51)
FOUND_WITH_P2 = (0, 0.01, 0.10, 0.19, 0.28, 0.32, 0.39, 0.46, 0.48, 0.51)
TOO_SMALL = 8
FULL_CLASS = 200  # objects
STEPS = 4096  # in an octave
CHUNK = 2**14  # objects whose temporary arrays fit the cache

Octaves = NDArray[np.float32]
"""Each object's size, as a logarithm to base 2."""


class Objects:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        is_boxes = labels.corners is None and labels.outlines is None
        areas = labels.wh[:, 0] * labels.wh[:, 1] if is_boxes else labels.objects.areas()
        self._octaves = np.log2(np.maximum(areas, 1e-9), dtype=np.float32) / 2
        self._longest = np.maximum(labels.wh[:, 0], labels.wh[:, 1])
        self.by_class = labels.by_class()
        # A class with fewer objects than this counts for less, since they say little about it.
        least = min(max(map(len, self.by_class.values())), FULL_CLASS)
        self.common = [rows for rows in self.by_class.values() if 2 * len(rows) >= least]
        self._weights = np.empty(len(labels))
        for rows in self.by_class.values():
            self._weights[rows] = 1 / max(len(rows), least)
        self._weights /= self._weights.sum()

    def resized(self, scales: NDArray[np.float64]) -> Octaves:
        """For each image's factors. Enlarging adds no detail, so it counts for nothing."""
        shifts = np.log2(np.minimum(scales, 1)).mean(axis=1).astype(np.float32)
        octaves = shifts.take(self._labels.image)
        octaves += self._octaves
        return np.asarray(octaves)

    def tiled(
        self, tiling: Tiling, scale: float, input_size: tuple[int, int] | None = None
    ) -> Octaves:
        """An object that no tile holds is seen in a coarser grid."""
        labels, octaves = self._labels, self._octaves + np.float32(np.log2(scale))
        large = np.flatnonzero(self._longest * scale > (tiling.tile - tiling.step).min())
        grids = tiling.grids(labels.image_wh, scale)
        holders = tiling.first_holders(labels.boxes[large], labels.image[large], grids)
        octaves[large] -= holders * np.float32(np.log2(COARSER))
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

    def too_small_by_class(self, octaves: Octaves) -> NDArray[np.float64]:
        """The share of each common class."""
        is_small = is_too_small(octaves)
        return np.array([np.count_nonzero(is_small.take(rows)) / len(rows) for rows in self.common])


@functools.cache
def _table(with_p2: bool) -> NDArray[np.float64]:
    """The curve at each step. A plan looks it up for millions of objects, and many options."""
    octaves = np.arange(np.log2(SIZES[-1]) * STEPS + 1) / STEPS
    return np.asarray(np.interp(octaves, np.log2(SIZES), FOUND_WITH_P2 if with_p2 else FOUND))


def is_too_small(octaves: Octaves) -> NDArray[np.bool_]:
    return np.asarray(octaves < np.log2(TOO_SMALL) - 1e-5)
