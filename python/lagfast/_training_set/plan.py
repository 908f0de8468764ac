"""Which input to train at: whole images at some size, or tiles at some scale."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base import checks
from .._base.resizing import MAX_INPUT_SIDE, image_scales
from .._base.text import printable, table
from .._base.tiles import DEFAULT_OVERLAP, Tiling
from .._datasets.labels import Labels
from .._datasets.load import load_labels
from .findable import Objects, Octaves, is_too_small

IMG_SIZE = 640
WHOLE_SIZES = (320, 448, 640, 896, 1280, 1536)  # larger inputs leave a GPU room for too few images
SCALES = tuple(float(f"{2 ** (-step / 2):.2g}") for step in range(21))
STRIDES = (8, 16, 32)
MOST_NAMED = 12
COST_OF_P2 = 1.2
ENOUGH = 0.95  # of the most that any option finds
MOST_LOST = 0.1  # of a class, to being too small


@dataclass(frozen=True)
class Option:
    img_size: int
    strides: tuple[int, ...]
    tile: int | None
    scale: float | None
    """By which the source is shrunk before it is cut. This and `tile` are None for whole images."""
    cost: float
    """The network's work for each source image. Whole images at the plan's `img_size` cost 1."""
    findable: float
    """The share of objects that it can be expected to find, as a mean over the classes."""
    too_small: float
    """The share of all objects that are under 8 pixels at the input."""

    def __str__(self) -> str:
        if self.tile:
            return f"tiles of {self.tile} at scale {self.scale:g}"
        return f"whole images at {self.img_size}" + ", with P2" * (self.strides != STRIDES)


@dataclass(frozen=True, repr=False)
class Plan:
    options: tuple[Option, ...]
    recommended: int
    """An index into `options`, as `baseline` is."""
    baseline: int
    """Whole images at the plan's `img_size`."""
    enough: float
    """The `findable` that an option needs, to be recommended."""
    limited: bool
    """Whether the budget rules out an option that would find clearly more."""
    too_small: dict[str, float]
    """The classes that are mostly too small even as recommended, and what share of each is."""

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        rows = [["", "option", "cost", "findable", "too small"]]
        for index, option in enumerate(self.options):
            figures = f"{option.cost:,.2f}", f"{option.findable:.1%}", f"{option.too_small:.1%}"
            rows.append(["->" * (index == self.recommended), str(option), *figures])
        return "\n".join([table(rows, "<<>>>"), "", *map(printable, self._advice())])

    def _advice(self) -> Iterator[str]:
        best, baseline = self.options[self.recommended], self.options[self.baseline]
        gain = f"{best.findable:.0%} of the objects in place of {baseline.findable:.0%}"
        change = f" Expect to find {gain}, at {best.cost:,.2f} times the cost."
        if self.limited:
            yield f"Within the budget, train on {best}." + change * (best is not baseline)
        elif baseline.findable < self.enough:
            yield f"Train on {best}.{change}"
        elif best.cost < 1:
            yield f"Nothing needs changing, and a smaller input would do: {best}."
        elif best is baseline and not self.too_small:
            yield f"Nothing needs changing: train on {best}."
        else:
            yield f"No other option finds clearly more than {baseline}."
        if self.too_small:
            named = [f"{name} ({share:.0%})" for name, share in self.too_small.items()]
            more = f", and {len(named) - MOST_NAMED:,} more" if len(named) > MOST_NAMED else ""
            listed = ", ".join(named[:MOST_NAMED]) + more
            yield f"Even so, most objects of these classes are too small: {listed}."


def plan(
    labels: Labels | str | os.PathLike[str], img_size: int = IMG_SIZE, budget: float | None = None
) -> Plan:
    """Compare the ways to train on a dataset, from its labels alone, and recommend one.

    It recommends the smallest whole images that find 95% of what the best option does. If no whole
    images do, it recommends the tiles of the smallest scale that does. It passes over an option
    that leaves a tenth more of a common class too small than another of these does.

    Args:
        labels: A `Labels`, or a dataset's path.
        img_size: The unit of cost, and the size of tiles.
        budget: Leave out of that choice the options that cost more than this.
    """
    img_size = checks.integer("img_size", img_size, 32, MAX_INPUT_SIDE)
    budget = None if budget is None else checks.real("budget", budget, 1e-9, 1e18)
    labels = labels if isinstance(labels, Labels) else load_labels(labels)
    return Planner(labels, img_size).plan(budget)


class Planner:
    def __init__(self, labels: Labels, img_size: int) -> None:
        self.objects = Objects(labels)
        self._image_wh, self._img_size = labels.image_wh, img_size
        self._tiling = Tiling.checked(img_size, DEFAULT_OVERLAP)
        # So that a few giant scenes do not stretch the table.
        sides = labels.image_wh[np.flatnonzero(np.bincount(labels.image))].max(axis=1)
        self._long_side = int(np.sort(sides)[math.ceil(0.9 * (len(sides) - 1))])
        self._by_class: dict[tuple[int, float | None], Any] = {}
        self._longest_side = int(sides.max())

    def plan(self, budget: float | None = None) -> Plan:
        native = min(math.ceil(self._long_side / 32) * 32, WHOLE_SIZES[-1])
        sizes = sorted({native, *(size for size in WHOLE_SIZES if size < native)})
        whole = [self._whole(size) for size in sorted({self._img_size, *sizes})]
        least_side = min(self._img_size, WHOLE_SIZES[-1])
        scales = [s for s in SCALES if s * self._long_side > least_side]
        scales = scales or [1] * (self._longest_side > least_side)
        tiled = [self._tiled(scale) for scale in reversed(scales)]
        options = [*whole, self._whole(self._img_size, with_p2=True), *tiled]

        # Without a budget, the advice must not depend on where the user started.
        choices = [one for one in whole if budget or one.img_size in sizes] + tiled
        affordable = [one for one in choices if one.cost <= (budget or math.inf)]
        if not affordable:
            raise ValueError(f"budget must be at least {math.ceil(whole[0].cost * 100) / 100:g}")
        enough = ENOUGH * max(one.findable for one in affordable)
        best = self._first_fair([one for one in affordable if one.findable >= enough])
        baseline = next(i for i, one in enumerate(whole) if one.img_size == self._img_size)
        limited = best.findable < ENOUGH * max(one.findable for one in choices)
        too_small = self._too_small(best)
        return Plan(tuple(options), options.index(best), baseline, enough, limited, too_small)

    def _first_fair(self, options: list[Option]) -> Option:
        """The first that leaves no common class with many more objects that are too small."""
        shares = np.array([self._by_class[one.img_size, one.scale] for one in options])
        losses = (shares - shares.min(axis=0)).max(axis=1)
        return options[int(losses.clip(min=MOST_LOST).argmin())]

    def _whole(self, size: int, with_p2: bool = False) -> Option:
        cost = (size / self._img_size) ** 2 * (COST_OF_P2 if with_p2 else 1)
        strides = (4, *STRIDES) if with_p2 else STRIDES
        return Option(size, strides, None, None, cost, *self._shares(size, None, with_p2))

    def _tiled(self, scale: float) -> Option:
        cost, is_needed = 0.0, np.ones(len(self._image_wh), bool)
        for grid in self._tiling.grids(self._image_wh, scale):
            tiles = self._tiling.counts(grid.sizes).prod(axis=1, dtype=float)
            cost += float((tiles * is_needed).mean())
            is_needed = tiles > 1
        size = self._img_size
        return Option(size, STRIDES, size, scale, cost, *self._shares(size, scale))

    def _shares(self, size: int, scale: float | None, with_p2: bool = False) -> tuple[float, float]:
        octaves = self._octaves(size, scale)
        self._by_class[size, scale] = self.objects.too_small_by_class(octaves)
        too_small = int(np.count_nonzero(is_too_small(octaves)))
        return self.objects.findable(octaves, with_p2), too_small / len(octaves)

    def _octaves(self, size: int, scale: float | None) -> Octaves:
        if scale:
            return self.objects.tiled(self._tiling, scale)
        return self.objects.resized(image_scales(self._image_wh, (size, size), "letterbox"))

    def _too_small(self, option: Option) -> dict[str, float]:
        is_small = is_too_small(self._octaves(option.img_size, option.scale))
        shares = {
            name: float(is_small[rows].mean()) for name, rows in self.objects.by_class.items()
        }
        return {
            name: shares[name]
            for name in sorted(shares, key=lambda n: -shares[n])
            if shares[name] > 0.5
        }
