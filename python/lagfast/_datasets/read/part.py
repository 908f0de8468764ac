"""What a reader finds in one candidate."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _core
from ..._base.outlines import Outlines
from ..find.images import NO_IMAGE_ADVICE
from ..find.names import canonical
from ..geometry import Corners, upright_corners

# Why a label is skipped.
ZERO_SIZE = "zero size"
IGNORED = "crowd or ignored"
NO_IMAGE = "no image"
NOT_A_BOX = "not a box"
OUTSIDE = "outside the image"
PLACEHOLDER = "placeholder"
UNREAD_LABELS = "image with other labels beside it"
DAMAGED = "damaged background image"

MAX_BYTES_FOR_ONE_IMAGE = 2**28
# A box may cross the image's edge, but not by more than the whole image.
LOWEST_SHARE, HIGHEST_SHARE = -1, 2
IN_PIXELS = "these look like pixels, but YOLO labels are normalised to 0..1"
BAD_YOLO_CLASS = "the class must be a whole number, 0 or more"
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


class Columns(NamedTuple):
    """One row for each box."""

    boxes: NDArray[np.float32]
    wh: NDArray[np.float32]
    """Taken before the corners were rounded."""
    image: NDArray[np.int32]
    code: NDArray[np.int32]
    corners: NDArray[np.float32] | None = None
    """(N, 4, 2), if any box is oriented."""
    outlines: Outlines | None = None
    """If any object has one. The others have None."""

    @classmethod
    def joined(cls, pieces: Sequence[Columns]) -> Columns:
        if len(pieces) == 1:
            return pieces[0]
        boxes, indices = np.empty((0, 4), np.float32), np.empty(0, np.int32)
        none = cls(boxes, boxes[:, :2], indices, indices)
        columns = [
            np.concatenate(own) for own in zip(*(p[:4] for p in (none, *pieces)), strict=True)
        ]
        whole = cls(*columns)
        if any(piece.corners is not None for piece in pieces):
            own = [upright_corners(p.boxes) if p.corners is None else p.corners for p in pieces]
            whole = whole._replace(corners=np.concatenate(own))
        if any(piece.outlines is not None for piece in pieces):
            drawn = [np.full(len(p.wh), None) if p.outlines is None else p.outlines for p in pieces]
            whole = whole._replace(outlines=np.concatenate(drawn))
        return whole

    def where(self, keep: NDArray[np.bool_]) -> Columns:
        if keep.all():
            return self
        return Columns._make(None if c is None else c.compress(keep, axis=0) for c in self)


class Part:
    def __init__(self) -> None:
        self.files: list[str] = []
        self.image_wh: list[tuple[float, float]] = []
        self.identities: list[Hashable] = []
        """Equal in two parts for what is, as far as can be told, one image."""
        self.image_names: list[tuple[str, str]] = []
        """As `Labels` has them."""
        self.has_keypoints = False
        self._ignored: list[NDArray[np.float64]] = [np.empty((0, 5))]
        self.code_of: dict[Hashable, int] = defaultdict(count().__next__)
        self.class_names: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self.labels_with_image = 0
        self.first_orphan = ""
        self.splits: dict[str, Part] = {}
        """The images that the file itself puts in a split."""
        self._pieces: list[Columns] = []

    def of_split(self, name: str) -> Part:
        key = canonical(unicodedata.normalize("NFKC", name).strip(" ."))
        if key not in self.splits:
            self.splits[key] = Part()
        return self.splits[key]

    def add_image(
        self,
        file: str,
        size: tuple[float, float],
        identity: Hashable,
        name: tuple[str, str],
        labels: int = 1,
    ) -> int:
        self.files.append(file)
        self.image_wh.append(size)
        self.identities.append(identity)
        self.image_names.append(name)
        self.labels_with_image += labels
        return len(self.files) - 1

    def add_boxes(
        self,
        extents: Numbers,
        image: ArrayLike,
        classes: Any,
        corners: Corners | None = None,
        outlines: Outlines | None = None,
    ) -> None:
        """`image` has each box's index from `add_image`. `classes` is a list or an array."""
        with np.errstate(over="ignore"):
            boxes = extents.astype(np.float32)
            points = None if corners is None else corners.astype(np.float32)
        wh = np.empty((len(extents), 2), np.float32)
        for axis in range(2):
            wh[:, axis] = extents[:, axis + 2] - extents[:, axis]
        self.add_columns(
            Columns(boxes, wh, np.asarray(image, np.int32), self.codes(classes), points, outlines)
        )

    def add_ignored(self, extents: Numbers, image: ArrayLike) -> None:
        """Regions that are no objects, and no background either. An image of -1 is none."""
        rows = np.column_stack([extents, image])
        self._ignored.append(rows[~bad_boxes(extents) & (rows[:, 4] >= 0)])

    @property
    def ignored(self) -> tuple[Numbers, NDArray[np.int64]]:
        rows = np.concatenate(self._ignored)
        return rows[:, :4], rows[:, 4].astype(np.int64)

    def add_columns(self, columns: Columns) -> None:
        self._pieces.append(columns)

    def codes(self, classes: Any) -> NDArray[np.int32]:
        if isinstance(classes, np.ndarray):
            if 0 <= classes.min(initial=0) <= classes.max(initial=0) < 4096:  # with no sorting
                used = np.flatnonzero(np.bincount(classes))
                table = np.zeros(4096, np.int32)
                table[used] = self.codes(used.tolist())
                return table.take(classes)
            distinct = np.unique(classes)
            return self.codes(distinct.tolist())[np.searchsorted(distinct, classes)]
        return np.fromiter(map(self.code_of.__getitem__, classes), np.int32, len(classes))

    def skip_orphan(self, label: str, looked_in: Sequence[str], labels: int = 1) -> None:
        self.skipped[NO_IMAGE] += labels
        if not self.first_orphan:
            where = f"; its image was looked for in {', '.join(looked_in[:9])}" if looked_in else ""
            self.first_orphan = f"The first is {label}{where}. {NO_IMAGE_ADVICE}"

    @property
    def columns(self) -> Columns:
        self._pieces = [Columns.joined(self._pieces)]
        return self._pieces[0]

    def keep_boxes(self, keep: NDArray[np.bool_]) -> None:
        self._pieces = [self.columns.where(keep)]

    def absorb(self, other: Part, images: NDArray[np.bool_]) -> None:
        """Takes in those of another part's images that are marked, with their boxes."""
        for index in np.flatnonzero(images).tolist():
            size, identity = other.image_wh[index], other.identities[index]
            self.add_image(other.files[index], size, identity, other.image_names[index], 0)
        new_index = len(self.files) - images.sum() + np.cumsum(images) - 1
        # An earlier file may have given one of these numbers to another class.
        instead = {
            key: f"named {name}"
            for key, name in other.class_names.items()
            if self.class_names.get(key, name) != name
        }
        self.class_names.update({instead.get(k, k): name for k, name in other.class_names.items()})
        new_code = self.codes([instead.get(str(key), key) for key in other.code_of])
        own = other.columns.where(images[other.columns.image])
        image = new_index.astype(np.int32)[own.image]
        self.add_columns(own._replace(image=image, code=new_code[own.code]))
        regions, image = other.ignored
        self.add_ignored(regions, np.where(images, new_index, -1)[image])
        self.has_keypoints |= other.has_keypoints
        self.absorb_counts(other)

    def absorb_counts(self, other: Part) -> None:
        self.skipped.update(other.skipped)
        self.labels_with_image += other.labels_with_image
        self.first_orphan = self.first_orphan or other.first_orphan
