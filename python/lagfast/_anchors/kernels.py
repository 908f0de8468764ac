"""The kernels that the search is built from, for use on their own."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base import checks
from .._base.anchor_layers import anchor_sizes
from .._base.arrays import Array
from .._base.devices import select
from .._base.tracing import run_eagerly
from . import defaults
from .settings import checked_objective
from .sizes import box_sizes

MAX_ANCHORS = _core.MAX_LAYERS * _core.MAX_PER_LAYER


@run_eagerly
def wh_iou(
    boxes: Array, anchors: Array, *, device: Any = None, box_format: str | None = None
) -> Array:
    """The (N, K) float32 IoU of N sizes with K anchors, each pair on one centre."""
    pairs = anchor_sizes("anchors", anchors)
    if pairs.ndim != 2:
        raise ValueError(f"anchors must have shape (K, 2), not {pairs.shape}")
    with select(boxes, device) as chosen:
        sizes = box_sizes(chosen, boxes, box_format)
        return chosen.give(chosen.engine.wh_iou(sizes.wh, chosen.take("anchors", pairs)), boxes)


@run_eagerly
def ratio_kmeans(
    boxes: Array, k: int, *, device: Any = None, box_format: str | None = None
) -> Array:
    """The k ascending aspect ratios w/h that are the optimal k-means of the rotated ratio.

    With fewer than k distinct ratios, some repeat.
    """
    k = checks.integer("k", k, 1, MAX_ANCHORS)
    with select(boxes, device) as chosen:
        sizes = box_sizes(chosen, boxes, box_format).require_some(in_pixels=False)
        ratios = chosen.engine.ratio_kmeans(sizes.wh, k)
        return chosen.give(chosen.take("ratios", np.array(ratios, np.float32)), boxes)


@run_eagerly
def fitness(
    boxes: Array,
    population: Array,
    metric: str = defaults.METRIC,
    threshold: float = defaults.THRESHOLD,
    *,
    device: Any = None,
    box_format: str | None = None,
) -> Array:
    """The (P,) float64 fitness of each set of anchors in a (P, K, 2) population, on every box.

    Fitness is the mean of each box's best match, counted as 0 unless it is above `threshold`.
    """
    objective = checked_objective(metric, threshold)
    sets = anchor_sizes("population", population)
    if sets.ndim != 3 or not 1 <= sets.shape[1] <= MAX_ANCHORS:
        raise ValueError(
            f"population must have shape (P, K, 2) with K from 1 to {MAX_ANCHORS}, not {sets.shape}"
        )
    with select(boxes, device) as chosen:
        sizes = box_sizes(chosen, boxes, box_format).require_some(in_pixels=False)
        anchors = chosen.take("population", sets.reshape(-1, 2))
        means = chosen.engine.fitness(sizes.wh, sizes.with_area, anchors, sets.shape[1], *objective)
        return chosen.give(means, boxes)
