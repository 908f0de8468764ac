"""Turns what callers pass as anchors into checked widths and heights."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .arrays import Array, to_host

Layer = NDArray[np.float32]


def anchor_sizes(name: str, value: Array, *, allow_zero: bool = False) -> Layer:
    """Anchors of any shape that ends in 2, checked, in host memory."""
    array = to_host(name, value)
    if array.ndim < 2 or array.shape[-1] != 2:
        raise ValueError(f"{name} must be pairs of width and height, not of shape {array.shape}")
    exact = array.astype(np.float64)
    valid = (exact >= (0 if allow_zero else _core.MIN_SIDE)) & (exact <= _core.MAX_SIDE)
    if not valid.all():
        where = np.argwhere(~valid)[0, :-1].tolist()
        w, h = array[tuple(where)].tolist()
        raise ValueError(
            f"{name}{where} is {w:g} x {h:g}; an anchor's sides must be positive and finite "
            f"({_core.MIN_SIDE:.0e} to {_core.MAX_SIDE:g})"
        )
    return np.array(array, dtype=np.float32, order="C")


def anchor_layers(anchors: Any) -> list[Layer]:
    """One (n, 2) array per layer, from pairs or from a config's flat `w, h, w, h` lists."""
    if isinstance(anchors, (str, bytes, dict)) or not hasattr(anchors, "__len__"):
        raise TypeError(f"anchors must be a sequence of layers, not {type(anchors).__name__}")
    if getattr(anchors, "ndim", None) == 3 and all(anchors.shape):
        return list(anchor_sizes("anchors", anchors))
    layers = []
    for j, layer in enumerate(anchors):
        array = to_host(f"anchors[{j}]", layer)
        if array.ndim == 1 and array.size % 2 == 0:
            array = array.reshape(-1, 2)
        if array.ndim != 2 or not array.size:
            raise ValueError(f"anchors[{j}] must have shape (n, 2), not {array.shape}")
        layers.append(anchor_sizes(f"anchors[{j}]", array))
    if not layers:
        raise ValueError("anchors is empty")
    return layers


def mean_area(layer: Layer) -> float:
    return float(layer.prod(axis=1).mean())


def areas_ascend(layers: Sequence[Layer]) -> bool:
    return all(mean_area(finer) <= mean_area(coarser) for finer, coarser in pairwise(layers))


def dealt_by_area(layers: Sequence[Layer]) -> list[Layer]:
    """The same anchors and counts, with the smallest anchors in the first layer."""
    pairs = np.concatenate(layers)
    ranked = pairs[np.argsort(pairs.prod(axis=1), kind="stable")]
    return np.split(ranked, np.cumsum([len(layer) for layer in layers])[:-1])
