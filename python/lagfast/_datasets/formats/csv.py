"""CSV with named columns: a box, and its image's size or file name."""

from __future__ import annotations

from collections import defaultdict
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._base.files import fault, open_text
from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..geometry import extents
from ..read.documents import ImageAdder
from ..read.part import (
    BAD_IMAGE_SIZE,
    BAD_SIZE,
    IGNORED,
    Columns,
    Numbers,
    Part,
    bad_boxes,
    is_image_side,
)
from ..read.request import Request
from ..read.table_cells import MAX_FILE_BYTES, Batch, batches
from ..read.table_header import CORNER_AND_SIZE, FOUR_POINTS, Header, find_header


def recognise(start: str) -> Match:
    return Match.of(find_header(start))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    [path] = candidate.files
    header = _header(path)
    images, rows = _Images(), Part()
    for batch in batches(path, header):
        corners, image = _corners(batch, header), np.array(images.indices(batch), np.int32)
        points = batch.geometry.reshape(-1, 4, 2) if header.geometry == FOUR_POINTS else None
        classes = batch.texts("class")
        if "crowd" in header.column:
            is_single = batch.numbers("crowd", if_empty=0) <= 0
            part.skipped[IGNORED] += len(batch) - int(is_single.sum())
            rows.add_ignored(corners[~is_single], image[~is_single])
            corners, image = corners[is_single], image[is_single]
            points = None if points is None else points[is_single]
            classes = [name for name, keep in zip(classes, is_single, strict=True) if keep]
        rows.add_boxes(corners, image, classes, points)

    boxes, wh, image, code, *_ = rows.columns
    stated = np.array(images.sizes, np.float32).reshape(-1, 2)
    if header.geometry != CORNER_AND_SIZE and _are_the_boxes_own(boxes, wh, stated[image]):
        raise fault(path, header.line, "width and height must be the image's, but are each box's")

    adder, counts = (
        ImageAdder(request.folders, path),
        np.bincount(image, minlength=len(images.names)),
    )
    added = (
        adder.add(part, name, size if all(size) else None, labels)
        for name, size, labels in zip(images.names, images.sizes, counts.tolist(), strict=True)
    )
    index_in_part = np.fromiter(added, np.int32, len(counts))
    code = part.codes([str(name).strip() for name in rows.code_of])[code]
    columns = rows.columns._replace(image=index_in_part[image], code=code)
    regions, region_image = rows.ignored
    _add_in_pixels(columns.where(columns.image >= 0), regions, index_in_part[region_image], part)


def _header(path: str) -> Header:
    with open_text(path, MAX_FILE_BYTES) as file:
        header = find_header(file.read(1 << 20))
    if header is None:
        raise fault(path, 1, "found no header with the columns xmin, ymin, xmax and ymax")
    if not ("file" in header.column or {"width", "height"} <= header.column.keys()):
        raise fault(path, header.line, "needs the image's width and height, or its filename")
    for index in header.column.values():
        if header.names.count(header.names[index]) > 1:
            raise fault(path, header.line, f"two columns are named {header.names[index]}")
    return header


def _corners(batch: Batch, header: Header) -> Numbers:
    corners = batch.geometry
    if header.geometry == FOUR_POINTS:
        corners = extents(corners.reshape(-1, 4, 2))
    elif "angle" in header.column:
        cause = "this box is turned, by an angle of unknown unit: give its corners, as x1 to y4"
        batch.refuse(batch.numbers("angle", if_empty=0) != 0, cause)
    if header.geometry == CORNER_AND_SIZE:
        with np.errstate(over="ignore"):
            corners[:, 2:] += corners[:, :2]
    batch.refuse(bad_boxes(corners), BAD_SIZE)
    return corners


class _Images:
    """The distinct images that the rows name. A size of 0 is one that is not stated."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.sizes: list[tuple[float, float]] = []
        self._index_of: dict[tuple[str, tuple[float, float]], int] = defaultdict(count().__next__)
        # Cells are parsed only when they are first seen. Several spellings may mean one image.
        self._spellings: dict[str, int] = defaultdict(count().__next__)
        self._index_of_spelling: list[int] = []

    def indices(self, batch: Batch) -> list[int]:
        cells = zip(*map(batch.texts, ("file", "width", "height")), strict=True)
        spellings = list(map(self._spellings.__getitem__, map("\0".join, cells)))
        row = 0
        for new in range(len(self._index_of_spelling), len(self._spellings)):
            row = spellings.index(new, row)
            self._index_of_spelling.append(self._add(batch, row, batch.texts("file")[row].strip()))
        return list(map(self._index_of_spelling.__getitem__, spellings))

    def _add(self, batch: Batch, row: int, name: str) -> int:
        width, height = batch.number(row, "width", 0), batch.number(row, "height", 0)
        if not (width and height) and name:
            width = height = 0
        elif not (is_image_side(width) and is_image_side(height)):
            raise batch.fault(row, f"{BAD_IMAGE_SIZE}, not {width:g} x {height:g}")
        index = self._index_of[name, (width, height)]
        if index == len(self.names):
            self.names.append(name)
            self.sizes.append((width, height))
        return index


def _are_the_boxes_own(
    boxes: NDArray[np.float32], wh: NDArray[np.float32], stated: NDArray[np.float32]
) -> bool:
    """Boxes that are truly as large as their images do not reach past them."""
    fills = (np.abs(wh[:, 0] - stated[:, 0]) < 1.5) & (np.abs(wh[:, 1] - stated[:, 1]) < 1.5)
    fills &= stated[:, 0] > 0
    return 2 * int(fills.sum()) > len(wh) and bool((boxes[fills, 2:] > stated[fills]).any())


def _add_in_pixels(
    columns: Columns, regions: Numbers, region_image: NDArray[np.int32], part: Part
) -> None:
    """Open Images gives shares of the image."""
    boxes, wh, image, code, corners, _ = columns
    far_sides = np.maximum(boxes[:, 2], boxes[:, 3])
    if 2 * np.count_nonzero(far_sides <= _core.NORMALISED_SIDE) > len(wh):
        sizes = np.array(part.image_wh, np.float32)
        scale, regions = sizes[image], regions * np.tile(sizes[region_image], 2)
        corners = None if corners is None else corners * scale[:, None]
        columns = Columns(boxes * np.tile(scale, 2), wh * scale, image, code, corners)
    part.add_columns(columns)
    part.add_ignored(regions, region_image)


FORMAT = Format("csv", Layout.ONE_DOCUMENT, ("csv", "tsv"), recognise, read)
