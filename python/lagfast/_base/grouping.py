"""Groups rows by their class or their image."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from .tiles import Whole


def rows_by_key(keys: NDArray[np.integer]) -> list[Whole]:
    """The rows that hold each key, by ascending key. No key is negative."""
    narrow = keys.astype(np.min_scalar_type(keys.max(initial=0)))  # which sorts in linear time
    order = np.argsort(narrow, kind="stable")
    ranked = narrow.take(order)
    return np.split(order, np.flatnonzero(ranked[1:] != ranked[:-1]) + 1)


class Groups:
    """The rows that have each key."""

    def __init__(self, keys: Whole, count: int) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._starts = np.searchsorted(keys[self._order], np.arange(count + 1))

    def __getitem__(self, key: int) -> Whole:
        return self._order[self._starts[key] : self._starts[key + 1]]
