"""The boxes of a dataset, whatever format they came in."""

from __future__ import annotations

import dataclasses
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.resizing import DEFAULT_RESIZE, checked_input_size, image_scales
from .._base.text import printable
from .._base.tiles import DEFAULT_OVERLAP, Tiling, Whole
from .tiling import cut, shrink

ZERO_SIZE = "zero size"
IGNORED = "crowd or ignored"
OTHER_CLASSES = "other class"
NO_IMAGE = "no image"
OUTSIDE = "outside the image"
PLACEHOLDER = "placeholder"
MOST_PLACES_SHOWN = 4


def rows_by_key(keys: NDArray[np.integer]) -> list[Whole]:
    """The rows that hold each key, by ascending key. No key is negative."""
    narrow = keys.astype(np.min_scalar_type(keys.max(initial=0)))  # which sorts in linear time
    order = np.argsort(narrow, kind="stable")
    ranked = narrow.take(order)
    return np.split(order, np.flatnonzero(ranked[1:] != ranked[:-1]) + 1)


def skipped_text(skipped: dict[str, int]) -> str:
    reasons = ", ".join(f"{count:,} ({reason})" for reason, count in skipped.items())
    return f"; skipped {reasons}" if reasons else ""


def _listed(heading: str, places: Sequence[str]) -> str:
    more = len(places) - MOST_PLACES_SHOWN
    rest = f" and {more:,} more" if more > 0 else ""
    return f"; {heading} {', '.join(places[:MOST_PLACES_SHOWN])}{rest}" if places else ""


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """N usable boxes from M images."""

    wh: NDArray[np.float32]
    """(N, 2) widths and heights in source pixels."""
    boxes: NDArray[np.float32]
    """(N, 4) upright corners in source pixels."""
    cls: NDArray[np.int64]
    """(N,) keys of `class_names`."""
    image: NDArray[np.int64]
    """(N,) indices into `image_wh` and `files`."""
    image_wh: NDArray[np.int64]
    """(M, 2) widths and heights, after EXIF rotation."""
    files: tuple[str, ...]
    """Each image's label file; or its own name, where one file labels many images."""
    class_names: dict[int, str]
    skipped: dict[str, int]
    """How many were left out, for each reason."""
    format: str
    split: str | None = None
    """The split that was read, if the path holds splits."""
    read: tuple[str, ...] = ()
    """The folders and files that the boxes came from."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Other labels under the path, and why they were not read."""

    def __len__(self) -> int:
        return len(self.wh)

    def resized(self, I: int | Sequence[int], resize: str = DEFAULT_RESIZE) -> NDArray[np.float32]:
        """The (N, 2) sizes in pixels of the network's input."""
        scales = image_scales(self.image_wh, checked_input_size(I), resize)
        return np.asarray(self.wh * scales[self.image], dtype=np.float32)

    def select(self, classes: int | str | Iterable[int | str]) -> Labels:
        """Only the boxes of these classes, given by name or number."""
        wanted = [classes] if isinstance(classes, (str, int, np.integer)) else list(classes)
        keep = np.isin(self.cls, [key for one in wanted for key in self._class_keys(one)])
        if not keep.any():
            raise ValueError(f"there are no boxes of the classes {reprlib.repr(wanted)}")
        skipped = dict(self.skipped)
        if dropped := len(self) - int(keep.sum()):
            skipped[OTHER_CLASSES] = skipped.get(OTHER_CLASSES, 0) + dropped
        return dataclasses.replace(
            self,
            wh=self.wh[keep],
            boxes=self.boxes[keep],
            cls=self.cls[keep],
            image=self.image[keep],
            skipped=skipped,
        )

    def tiled(
        self, tile: int | Sequence[int], overlap: float = DEFAULT_OVERLAP, min_visible: float = 0.7
    ) -> Labels:
        """The labels of the tiles that `tile_windows` cuts from each image.

        A box is kept, clipped, in every tile that holds at least `min_visible` of its area. An
        image that has a box in no tile is also added whole, shrunk to fit a tile.
        """
        tiling = Tiling.checked(tile, overlap)
        min_visible = checks.real("min_visible", min_visible, 0, 1)
        inside = self.boxes.clip(0, np.tile(self.image_wh[self.image], 2)).astype(np.float32)
        pieces = cut(inside, self.image, self.image_wh, tiling, min_visible)
        if not len(pieces.source):
            raise ValueError(f"no tile holds {min_visible:.0%} of any box: the tile is too small")
        is_held = np.bincount(pieces.source, minlength=len(self)) > 0
        shrunk, scenes, shrunk_wh = shrink(inside, self.image, self.image_wh, tiling, is_held)

        totals = tiling.totals(self.image_wh)
        tile_wh = np.minimum(self.image_wh, tiling.tile).repeat(totals, axis=0)
        files = np.array(self.files, object)
        boxes = np.concatenate([pieces.boxes, shrunk.boxes])
        return dataclasses.replace(
            self,
            wh=boxes[:, 2:] - boxes[:, :2],
            boxes=boxes,
            cls=self.cls[np.concatenate([pieces.source, shrunk.source])],
            image=np.concatenate([pieces.tile, len(tile_wh) + shrunk.tile]),
            image_wh=np.concatenate([tile_wh, shrunk_wh]),
            files=(*files.repeat(totals), *files[scenes]),
        )

    def tiny_files(
        self, I: int | Sequence[int] | None = None, resize: str = DEFAULT_RESIZE, below: float = 3
    ) -> dict[str, int]:
        """The files that hold boxes with a side under 3 pixels, and how many, most first.

        Pixels are those of the input if `I` is given, and otherwise those of the source.
        """
        sizes = self.wh if I is None else self.resized(I, resize)
        counts = np.bincount(self.image[(sizes < below).any(axis=1)])
        found: dict[str, int] = {}
        for index in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            found[self.files[index]] = found.get(self.files[index], 0) + int(counts[index])
        return found

    def by_class(self) -> dict[str, Whole]:
        """The indices of each class's boxes, by its name."""
        groups = defaultdict(list)
        for rows in rows_by_key(self.cls):
            groups[self.class_names[int(self.cls[rows[0]])]].append(rows)
        return {name: np.concatenate(pieces) for name, pieces in groups.items()}

    @property
    def summary(self) -> str:
        images = np.count_nonzero(np.bincount(self.image))
        split = f", {self.split} split" if self.split else ""
        found = f"{len(self):,} boxes in {images:,} images ({self.format}{split})"
        return found + skipped_text(self.skipped)

    def __repr__(self) -> str:
        left_out = [f"{place} ({reason})" for place, reason in self.left_out.items()]
        return printable(self.summary + _listed("read", self.read) + _listed("left out", left_out))

    def _class_keys(self, wanted: int | str) -> list[int]:
        text = str(wanted).strip()
        names = self.class_names.items() if isinstance(wanted, str) else ()
        keys = (
            [key for key, name in names if name == text]
            or [key for key, name in names if name.casefold() == text.casefold()]
            or [key for key in self.class_names if str(key) == text]
        )
        if not keys:
            known = [f"{key} {name!r}" for key, name in self.class_names.items()]
            listed = ", ".join(known[:100]) + (", ..." if len(known) > 100 else "")
            raise ValueError(f"classes: there is no class {wanted!r}. The dataset has {listed}")
        return keys
