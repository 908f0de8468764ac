"""The output of a model that needs no suppression."""

from __future__ import annotations

import numpy as np

from .._base import checks
from .._base.arrays import Array, from_host, to_host
from .detect import Filter


def filter_rows(array: Array, like: Array, keep: Filter) -> tuple[list[Array], list[Array]]:
    """Each image's rows that pass, and their places. They are few, so this runs on the host."""
    batch = to_host("prediction", array).astype(np.float32, copy=False)
    if batch.shape[2] < 6:
        raise ValueError(f"with end2end, prediction must be (B, N, 6 + extra), not {batch.shape}")
    passes = batch[..., 4] > np.float32(checks.real("conf_thres", keep.conf_thres, 0, 1))
    if keep.classes is not None:
        passes &= np.isin(batch[..., 5], list(keep.wanted_classes()))
    places = [np.flatnonzero(own)[: keep.limit()] for own in passes]
    found = [from_host(rows[own], like) for rows, own in zip(batch, places, strict=True)]
    return found, [from_host(own.astype(np.int64), like) for own in places]
