"""From boxes to the anchors that are offered: the search, and what `b="auto"` adds to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .. import _core
from .._base.anchor_layers import Layer, areas_ascend, dealt_by_area
from .._configs.trainers import stock_anchors
from . import defaults
from .coverage import Layers, Quotas
from .report import Report
from .settings import Settings
from .sizes import Sizes
from .verdict import lack_only_an_anchor


def search(
    method: str,
    sizes: Sizes,
    settings: Settings,
    generations: int = defaults.GENERATIONS,
    seed: int = defaults.SEED,
    least_side: float = _core.MIN_SIDE,
) -> list[Layer]:
    """The fittest anchors, fine to coarse."""
    counts = [settings.per_layer[j] for j in settings.fine_to_coarse]
    if method == "lag":
        diagonals, groups, least_area = settings.diagonals, counts, settings.min_side**2
    else:
        diagonals, groups, least_area = [], [sum(counts)], 0
    found = sizes.device.engine.search(
        sizes.wh,
        diagonals,
        groups,
        settings.metric,
        settings.threshold,
        least_side,
        least_area,
        generations,
        seed,
    )
    return np.split(np.concatenate(found).astype(np.float32), np.cumsum(counts)[:-1])


def propose(
    method: str,
    sizes: Sizes,
    settings: Settings,
    generations: int = defaults.GENERATIONS,
    seed: int = defaults.SEED,
    *,
    current: Report | None = None,
    as_held: Callable[[Layers], Layers] = list,
    all_new: bool = False,
) -> Layers:
    """New anchors, fine to coarse.

    Args:
        current: The anchors that they would replace.
        as_held: Gives layers, fine to coarse, as their target will hold them, such as rounded.
        all_new: Prefer the search's anchors, even if the current ones lack only one.
    """
    found = search(method, sizes, settings, generations, seed)
    if not (method == "lag" and settings.is_auto and generations):
        return as_held(found)

    stock = stock_anchors(settings.strides) or stock_anchors(defaults.STRIDES)
    assert stock
    replaced = current.fine_to_coarse if current else stock
    # Anchors that serve all but a few classes are worth more than a closer fit: see accuracy.md.
    keeps_most = current and lack_only_an_anchor(current) and not all_new
    starts = [replaced, found] if keeps_most else [found, replaced]
    starts += [stock] if current else []
    starts = [start for start in starts if _counts(start) == _counts(found)]

    def held_in_order(layers: Layers) -> Layers:
        # Twice, since rounding can upset the order.
        return _in_order(as_held(_in_order(layers)))

    return Quotas.of(sizes, settings, replaced, stock).best_of(starts, held_in_order)


def _in_order(layers: Layers) -> Layers:
    """A layer of long, thin objects can have less area than a finer one, which trainers forbid."""
    return layers if areas_ascend(layers) else dealt_by_area(layers)


def _counts(layers: Sequence[Layer]) -> list[int]:
    return [len(layer) for layer in layers]
