"""What a reader finds in one candidate."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .labels import NO_IMAGE

BAD_SIZE = f"a box's width and height must be finite, not negative and at most {_core.MAX_SIDE:g}"
BAD_IMAGE_SIZE = "an image's width and height must be positive whole numbers"

Numbers = NDArray[np.float64]


def bad_boxes(corners: Numbers) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore", over="ignore"):
        w, h = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    return ~((w >= 0) & (w <= _core.MAX_SIDE) & (h >= 0) & (h <= _core.MAX_SIDE))


def is_side(length: float) -> bool:
    return 0 <= length <= _core.MAX_SIDE


def is_image_side(length: float) -> bool:
    return 1 <= length <= _core.MAX_SIDE and length == int(length)


def turned(corners: Numbers, radians: ArrayLike) -> Numbers:
    """The upright extents of boxes that are turned about their centres."""
    centre, half = (corners[:, :2] + corners[:, 2:]) / 2, (corners[:, 2:] - corners[:, :2]) / 2
    cos, sin = (np.abs(f(radians)).reshape(-1, 1) for f in (np.cos, np.sin))
    reach = half * cos + half[:, ::-1] * sin
    return np.hstack([centre - reach, centre + reach])


class Columns(NamedTuple):
    """One row for each box."""

    boxes: NDArray[np.float32]
    wh: NDArray[np.float32]
    """Taken before the corners were rounded."""
    image: NDArray[np.int32]
    code: NDArray[np.int32]

    @classmethod
    def joined(cls, pieces: Sequence[Columns]) -> Columns:
        if len(pieces) == 1:
            return pieces[0]
        boxes, indices = np.empty((0, 4), np.float32), np.empty(0, np.int32)
        none = cls(boxes, boxes[:, :2], indices, indices)
        return cls(*map(np.concatenate, zip(none, *pieces, strict=True)))

    def where(self, keep: NDArray[np.bool_]) -> Columns:
        return self if keep.all() else Columns(*(c.compress(keep, axis=0) for c in self))


class Part:
    def __init__(self) -> None:
        self.files: list[str] = []
        self.image_wh: list[tuple[float, float]] = []
        self.identities: list[Hashable] = []
        """Equal in two parts for what is, as far as can be told, one image."""
        self.code_of: dict[Hashable, int] = defaultdict(count().__next__)
        self.class_names: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self.labels_with_image = 0
        self.first_orphan = ""
        self._pieces: list[Columns] = []

    def add_image(
        self, file: str, size: tuple[float, float], identity: Hashable, labels: int = 1
    ) -> int:
        self.files.append(file)
        self.image_wh.append(size)
        self.identities.append(identity)
        self.labels_with_image += labels
        return len(self.files) - 1

    def add_boxes(self, corners: Numbers, image: ArrayLike, classes: Any) -> None:
        """`image` has each box's index from `add_image`. `classes` is a list or an array."""
        with np.errstate(over="ignore"):
            boxes = corners.astype(np.float32)
        wh = np.empty((len(corners), 2), np.float32)
        for axis in range(2):
            wh[:, axis] = corners[:, axis + 2] - corners[:, axis]
        self.add_columns(Columns(boxes, wh, np.asarray(image, np.int32), self.codes(classes)))

    def add_columns(self, columns: Columns) -> None:
        self._pieces.append(columns)

    def codes(self, classes: Any) -> NDArray[np.int32]:
        if isinstance(classes, np.ndarray):
            distinct = np.unique(classes)
            return self.codes(distinct.tolist())[np.searchsorted(distinct, classes)]
        return np.fromiter(map(self.code_of.__getitem__, classes), np.int32, len(classes))

    def skip_orphan(self, label: str, looked_in: Sequence[str], labels: int = 1) -> None:
        self.skipped[NO_IMAGE] += labels
        if not self.first_orphan:
            where = f"; its image was looked for in {', '.join(looked_in)}" if looked_in else ""
            self.first_orphan = f"The first is {label}{where}"

    @property
    def columns(self) -> Columns:
        self._pieces = [Columns.joined(self._pieces)]
        return self._pieces[0]

    def keep_boxes(self, keep: NDArray[np.bool_]) -> None:
        self._pieces = [self.columns.where(keep)]

    def absorb(self, other: Part, images: NDArray[np.bool_]) -> None:
        """Takes in those of another part's images that are marked, with their boxes."""
        for index in np.flatnonzero(images).tolist():
            self.add_image(other.files[index], other.image_wh[index], other.identities[index], 0)
        new_index = len(self.files) - images.sum() + np.cumsum(images) - 1
        # An earlier file may have given one of these numbers to another class.
        instead = {
            key: f"named {name}"
            for key, name in other.class_names.items()
            if self.class_names.get(key, name) != name
        }
        self.class_names.update({instead.get(k, k): name for k, name in other.class_names.items()})
        new_code = self.codes([instead.get(str(key), key) for key in other.code_of])
        boxes, wh, image, code = other.columns.where(images[other.columns.image])
        self.add_columns(Columns(boxes, wh, new_index.astype(np.int32)[image], new_code[code]))
        self.absorb_counts(other)

    def absorb_counts(self, other: Part) -> None:
        self.skipped.update(other.skipped)
        self.labels_with_image += other.labels_with_image
        self.first_orphan = self.first_orphan or other.first_orphan
