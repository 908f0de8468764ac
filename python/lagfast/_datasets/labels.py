"""The boxes of a dataset, whatever format they came in."""

from __future__ import annotations

import dataclasses
import os
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Array
from .._base.grouping import rows_by_key
from .._base.outlines import Outlines
from .._base.resizing import DEFAULT_RESIZE, checked_input_size, image_scales
from .._base.text import printable
from .._base.tiles import DEFAULT_OVERLAP, Whole
from .pieces import Objects
from .read.arrays import read_arrays
from .read.fields import checked_fields, drop_empty_boxes
from .tile_set import MIN_VISIBLE, Recipe, TileSet

OTHER_CLASSES = "other class"
MOST_PLACES_SHOWN = 4
DESCRIPTIVE = ("class_names", "skipped", "format", "split", "read", "left_out")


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
    corners: NDArray[np.float32] | None = None
    """(N, 4, 2) points in source pixels, if the labels are oriented."""
    ignored: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 4), np.float32))
    """(K, 4) upright corners of crowds and ignored regions, which are not among the boxes."""
    ignored_image: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """(K,) the image of each."""
    image_names: tuple[tuple[str, str], ...] = ()
    """For each image, the label file that speaks of it, and its name or path there."""
    images: str | None = None
    """The folder that `load_labels` was told the images are in."""
    outlines: Outlines | None = None
    """(N,) shapely polygons in source pixels, if any object is drawn as an outline."""
    has_keypoints: bool = False
    """Whether the files also hold keypoints, which are not read."""

    @classmethod
    def from_arrays(
        labels,
        boxes: Array,
        *,
        image: Array,
        image_wh: Array,
        cls: Array | None = None,
        class_names: Mapping[int, str] | Sequence[str] | None = None,
        files: Iterable[str | os.PathLike[str]] | None = None,
    ) -> Labels:
        """The boxes that any other loader has read. They get the same checks as a file.

        Args:
            boxes: (N, 4) corners in pixels, as x1, y1, x2, y2; or (N, 4, 2) points, if oriented.
            image: (N,) each box's row in `image_wh`.
            image_wh: (M, 2) each image's width and height.
            cls: (N,) class numbers or names. By default, all boxes have one class.
            class_names: The names of the class numbers.
            files: The path of each image. Only `write_tiles` needs them.
        """
        part = read_arrays(boxes, image, image_wh, cls, class_names, files)
        drop_empty_boxes(part)
        if not len(part.columns.wh):
            raise ValueError("boxes has no box with an area")
        return labels(**checked_fields(part, "boxes", "arrays"))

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
        return dataclasses.replace(only_objects(self, keep), skipped=skipped)

    def tiled(
        self,
        tile: int | Sequence[int],
        overlap: float = DEFAULT_OVERLAP,
        min_visible: float = MIN_VISIBLE,
        scale: float = 1,
    ) -> Labels:
        """The labels of the tiles that `tile_windows` cuts from each image, shrunk by `scale`.

        An object is kept, clipped, in every tile that holds at least `min_visible` of its area. One
        that is too large for those tiles gets a tile of a coarser grid.
        """
        return self.cut_by(Recipe.checked(tile, overlap, scale, min_visible))

    def cut_by(self, recipe: Recipe) -> Labels:
        cut = TileSet.of(self.objects, self.image_wh, recipe)
        boxes, corners, outlines, image = cut.objects
        return Labels(
            **{name: getattr(self, name) for name in DESCRIPTIVE},
            wh=boxes[:, 2:] - boxes[:, :2],
            boxes=boxes,
            corners=corners,
            outlines=outlines,
            cls=self.cls[cut.source],
            image=image,
            image_wh=np.tile(recipe.tiling.tile, (len(cut.scene), 1)),
            files=tuple(np.array(self.files, object)[cut.scene]),
        )

    @property
    def objects(self) -> Objects:
        return Objects(self.boxes, self.corners, self.outlines, self.image)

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


def only_objects(labels: Labels, keep: NDArray[np.bool_]) -> Labels:
    """The images and the ignored regions all stay."""
    kept = labels.objects.rows(keep)._asdict()
    return dataclasses.replace(labels, wh=labels.wh[keep], cls=labels.cls[keep], **kept)
