"""What anchors owe to each class of objects, and the moves that give it to them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._base.anchor_layers import Layer
from .._base.arrays import Array
from .settings import Settings
from .sizes import Sizes

LEAST_CLASS = 10
"""A class with fewer boxes gets no anchor of its own."""
MATCHED_RECALL = 0.9
KEPT_RECALL = 0.9
"""The share of its recall that a class must keep through a change of anchors."""

Layers = Sequence[Layer]
"""Fine to coarse."""


def wanted(boxes: int) -> int:
    """How many boxes of a class must have a match, for the class to count as matched."""
    return math.ceil(MATCHED_RECALL * boxes) if boxes >= LEAST_CLASS else 0


def owed(matched: int) -> int:
    """How many boxes of a class must still have a match after a change."""
    return math.ceil(KEPT_RECALL * matched)


@dataclass(frozen=True)
class Quotas:
    """How many boxes new anchors are to match."""

    sizes: Sizes
    settings: Settings
    by_class: list[tuple[Array, int, int]]
    """Each class's boxes, and how many matches are owed and wanted."""
    owed_in_all: int

    @classmethod
    def of(cls, sizes: Sizes, settings: Settings, replaced: Layers, stock: Layers) -> Quotas:
        by_class = []
        for wh in sizes.classes.values() or [sizes.wh]:
            boxes, matched = _count(sizes, wh, replaced, settings)
            by_class.append((wh, owed(matched), wanted(boxes)))
        return cls(sizes, settings, by_class, _count(sizes, sizes.wh, stock, settings)[1])

    def best_of(self, starts: Sequence[Layers], as_held: Callable[[Layers], Layers]) -> Layers:
        """The first of `starts` that meets the quotas once mended, or else the one that is nearest.

        `as_held` gives anchors as their target will hold them, such as rounded.
        """
        tried = []
        for layers in self._attempts(starts, as_held):
            if not any(shortfall := self._shortfall(layers)):
                return layers
            tried.append((shortfall, layers))
        return min(tried, key=lambda attempt: attempt[0])[1]

    def _attempts(
        self, starts: Sequence[Layers], as_held: Callable[[Layers], Layers]
    ) -> Iterator[Layers]:
        for start in map(as_held, starts):
            yield start
            for afresh in (False, True):
                yield as_held(self._mended(start, afresh))

    def _mended(self, layers: Layers, afresh: bool) -> Layers:
        mended = self.sizes.device.engine.cover(
            self.by_class,
            self.owed_in_all,
            [layer.tolist() for layer in layers],
            self.settings.threshold,
            self.settings.min_side**2,
            afresh,
        )
        return [np.array(layer, np.float32) for layer in mended]

    def _shortfall(self, layers: Layers) -> tuple[int, int, float]:
        """Counted on every box, the gravest kind first. The engine's moves see only a summary."""
        lost, unmatched, in_all = 0, 0.0, 0
        for wh, least, goal in self.by_class:
            boxes, matched = _count(self.sizes, wh, layers, self.settings)
            lost += max(least - matched, 0)
            unmatched += max(goal - matched, 0) / max(boxes, 1)
            in_all += matched
        return lost, max(self.owed_in_all - in_all, 0), unmatched


def _count(sizes: Sizes, wh: Array, layers: Layers, settings: Settings) -> tuple[int, int]:
    """How many of these boxes have an area, and how many have a match."""
    pairs = [layer.tolist() for layer in layers]
    any_diagonals = range(1, len(pairs) + 1)
    by_size, _ = sizes.device.engine.tally(wh, any_diagonals, pairs, "ratio", settings.threshold)
    return sum(own[0] for own in by_size), sum(own[1] for own in by_size)
