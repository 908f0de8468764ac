"""Gathers what a reader finds into a `Labels`."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import count

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .labels import NO_IMAGE, ZERO_SIZE, Labels

BAD_SIZE = f"a box's width and height must be finite, not negative and at most {_core.MAX_SIDE:g}"
BAD_IMAGE_SIZE = "an image's width and height must be positive whole numbers"


def is_side(length: float) -> bool:
    return 0 <= length <= _core.MAX_SIDE


def bad_sizes(wh: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(~((wh >= 0) & (wh <= _core.MAX_SIDE)).all(axis=1))


def is_image_side(length: float) -> bool:
    return 1 <= length <= _core.MAX_SIDE and length == int(length)


class Builder:
    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.first_orphan = ""
        self._files: list[str] = []
        self._image_wh: list[tuple[float, float]] = []
        self._wh = [np.empty((0, 2), np.float32)]
        self._image = [np.empty(0, np.int64)]
        self._codes: list[int] = []
        self._code_of: dict[Hashable, int] = defaultdict(count().__next__)
        self._names: dict[str, str] = {}

    def add_image(self, file: str, size: tuple[float, float]) -> int:
        self._files.append(file)
        self._image_wh.append(size)
        return len(self._files) - 1

    def add_boxes(self, wh: ArrayLike, image: ArrayLike, classes: Sequence[Hashable]) -> None:
        """`image` is one index from `add_image`, or one per box."""
        sizes = np.asarray(wh, dtype=np.float32).reshape(-1, 2)
        self._wh.append(sizes)
        self._image.append(np.full(len(sizes), image, dtype=np.int64))
        self._codes += map(self._code_of.__getitem__, classes)

    def name_classes(self, names: Mapping[str, str]) -> dict[str, str]:
        """Returns a key to use instead of each that an earlier file gave to another class."""
        taken = {key: name for key, name in names.items() if self._names.get(key, name) != name}
        instead = {key: f"named {name}" for key, name in taken.items()}
        self._names.update({instead.get(key, key): name for key, name in names.items()})
        return instead

    def skip_orphan(self, label: str, looked_in: Sequence[str], labels: int = 1) -> None:
        self.skipped[NO_IMAGE] += labels
        if not self.first_orphan:
            where = f"; its image was looked for in {', '.join(looked_in)}" if looked_in else ""
            self.first_orphan = f"The first is {label}{where}"

    def finish(self, format: str, split: str | None) -> Labels:
        # Classes that are numbers keep them. The rest follow, alphabetically.
        keys = sorted({*map(str, self._code_of), *self._names})
        numerals = filter(None, (re.fullmatch(r"(\d{1,18})(\.0*)?", key) for key in keys))
        number = {numeral[0]: int(numeral[1]) for numeral in numerals}
        rest = [key for key in keys if key not in number]
        number.update(zip(rest, count(max(number.values(), default=-1) + 1)))
        cls = np.array([number[str(key)] for key in self._code_of], dtype=np.int64)[self._codes]

        wh = np.concatenate(self._wh)
        usable = (wh[:, 0] > 0) & (wh[:, 1] > 0)
        self.skipped[ZERO_SIZE] += len(wh) - int(usable.sum())
        return Labels(
            wh=wh[usable],
            cls=cls[usable],
            image=np.concatenate(self._image)[usable],
            image_wh=np.array(self._image_wh, dtype=np.int64).reshape(-1, 2),
            files=tuple(self._files),
            class_names=dict(sorted((number[key], self._names.get(key, key)) for key in keys)),
            skipped=dict(+self.skipped),
            format=format,
            split=split,
        )
