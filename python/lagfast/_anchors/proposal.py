"""From boxes to the anchors that are offered: the search, and what `b="auto"` adds to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .. import _core
from .._base.anchor_layers import Layer, areas_ascend, dealt_by_area
from .._configs.trainers import BY_RATIO, usual_stock
from . import defaults
from .coverage import Layers, Quotas
from .ratio_verdict import lack_only_an_anchor
from .report import Report
from .settings import Settings
from .sizes import Sizes, box_sizes

TRAINERS_KMEANS = "trainer's kmeans"
"""The method of the trainers' own function, which leaves out the smallest boxes."""
SMALLEST_SIDE = 2.0


def search(
    method: str,
    sizes: Sizes,
    settings: Settings,
    generations: int = defaults.GENERATIONS,
    seed: int = defaults.SEED,
) -> list[Layer]:
    """The fittest anchors, fine to coarse."""
    counts = [settings.per_layer[j] for j in settings.fine_to_coarse]
    least_side = _core.MIN_SIDE
    if method == TRAINERS_KMEANS:
        sizes, least_side = _without_specks(sizes), SMALLEST_SIDE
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
    if not minds_the_classes(method, settings, generations):
        return as_held(found)
    # The moves protect YOLOv5's recall of the current anchors, which no other trainer goes by.
    protected = current if settings.rule is BY_RATIO else None
    return _covering(found, sizes, settings, protected, as_held, all_new)


def minds_the_classes(method: str, settings: Settings, generations: int) -> bool:
    """Otherwise, the user asked for the plain result of a method."""
    return method == "lag" and settings.is_auto and generations > 0


def _covering(
    found: Layers,
    sizes: Sizes,
    settings: Settings,
    current: Report | None,
    as_held: Callable[[Layers], Layers],
    all_new: bool,
) -> Layers:
    """The search's anchors or the current ones, with some moved so that each class has one."""
    usual = usual_stock(settings.strides) or usual_stock(defaults.STRIDES)
    assert usual
    stock = usual.layers
    replaced = current.fine_to_coarse if current else stock
    # For a few unmatched classes, moving one anchor trains better than a new fit: accuracy.md.
    keeps_most = current and lack_only_an_anchor(current) and not all_new
    starts = [replaced, found] if keeps_most else [found, replaced]
    starts += [stock] if current else []
    starts = [start for start in starts if _counts(start) == _counts(found)]

    def held_in_order(layers: Layers) -> Layers:
        # Twice, since rounding can upset the order.
        return _in_order(as_held(_in_order(layers)))

    return Quotas.of(sizes, settings, replaced, stock).best_of(starts, held_in_order)


def _without_specks(sizes: Sizes) -> Sizes:
    large_enough = np.maximum(sizes.wh[:, 0], sizes.wh[:, 1]) >= SMALLEST_SIDE
    kept = box_sizes(sizes.device, sizes.wh.compress(large_enough, axis=0))
    if not kept.with_area:
        raise ValueError(f"no box has a side of {SMALLEST_SIDE:g} pixels or more at this size")
    return kept


def _in_order(layers: Layers) -> Layers:
    """A layer of long, thin objects can have less area than a finer one, which trainers forbid."""
    return layers if areas_ascend(layers) else dealt_by_area(layers)


def _counts(layers: Sequence[Layer]) -> list[int]:
    return [len(layer) for layer in layers]
