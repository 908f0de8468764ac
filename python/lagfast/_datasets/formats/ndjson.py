"""ultralytics' NDJSON: a record for the dataset, and then a line for each image with its YOLO rows.

A record's `url` is never even decoded.
"""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

import msgspec

from ..._base.files import fault, open_text
from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read import json_files, shapes
from ..read.documents import ImageAdder
from ..read.part import (
    BAD_IMAGE_SIZE,
    BAD_YOLO_CLASS,
    HIGHEST_SHARE,
    IN_PIXELS,
    LOWEST_SHARE,
    Part,
    is_image_side,
)
from ..read.request import Request
from ..read.shapes import Shape, Shapes

MAX_FILE_BYTES = 2**32
SECOND_KIND = "a second kind of annotation"
BOXES, POLYGONS = ("boxes", "bboxes", "pose"), ("segments", "obb")


class Record(msgspec.Struct, gc=False):
    """The dataset's, or an image's."""

    type: str | None = None
    class_names: dict[str, str | int] | list[str] | None = None
    path: str | None = None
    file: str | None = None
    width: float | None = None
    height: float | None = None
    split: str | None = None
    annotations: dict[str, list[list[float] | int]] | None = None


def recognise(start: str) -> Match:
    first = start.lstrip().partition("\n")[0]
    return Match.of(re.search(r'"type"\s*:\s*"dataset"|"class_names"\s*:\s*\{\s*"0"', first))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    [path] = candidate.files
    images, root = ImageAdder(request.folders, path), "."
    collected: dict[Part, Shapes] = defaultdict(Shapes)
    with open_text(path, MAX_FILE_BYTES) as file:
        for line, text in enumerate(file, start=1):
            if text.isspace():
                continue
            record = json_files.decode(path, text.rstrip().encode(), Record, line)
            if record.type == "dataset" or record.class_names:
                names = _class_names(record.class_names)
                if any(part.class_names.get(key, name) != name for key, name in names.items()):
                    cause = "a second export starts here, with other classes: keep each in a file"
                    raise fault(path, line, cause)
                part.class_names |= names
                root = record.path or root
                continue
            if not record.file:
                raise fault(path, line, "an image's record needs its `file`")
            own = part.of_split(record.split) if record.split else part
            try:
                rows = _rows(record.annotations or {})
                own.has_keypoints |= any(kind == "pose" for kind, _ in rows)
                # Some exports give each object twice. As in ultralytics, the first kind counts.
                first = [row for row in rows if row[0] == rows[0][0]]
                own.skipped[SECOND_KIND] += len(rows) - len(first)
                place = f"{root}/images/{record.split or '.'}/{record.file}"
                if (index := images.add(own, record.file, _size(record), len(first), place)) >= 0:
                    collected[own].add(
                        index, [_object(*row, *own.image_wh[index]) for row in first]
                    )
            except ValueError as error:
                raise fault(path, line, str(error)) from None
    for own, its_shapes in collected.items():
        own.class_names = part.class_names
        its_shapes.add_to(own)


def _class_names(names: Any) -> dict[str, str]:
    pairs = names.items() if isinstance(names, dict) else enumerate(names or ())
    return {str(number): str(name) for number, name in pairs}


def _size(record: Record) -> tuple[float, float] | None:
    size = (record.width, record.height) if record.width and record.height else None
    if size and not all(map(is_image_side, size)):
        raise ValueError(BAD_IMAGE_SIZE)
    return size


def _rows(annotations: dict[str, list[Any]]) -> list[tuple[str, list[float]]]:
    kinds = [kind for kind, rows in annotations.items() if rows and kind != "classification"]
    if unknown := next((kind for kind in kinds if kind not in (*BOXES, *POLYGONS)), None):
        raise ValueError(f"annotations must be boxes, segments, obb or pose, not {unknown[:40]!r}")
    return [(kind, row) for kind in kinds for row in annotations[kind]]


def _object(kind: str, row: Any, width: float, height: float) -> tuple[str, Shape]:
    if not isinstance(row, list) or len(row) < 5:
        raise ValueError("expected [class, cx, cy, w, h], or a class and a polygon")
    if not (0 <= row[0] < 2**31 and row[0] == int(row[0])):
        raise ValueError(BAD_YOLO_CLASS)
    is_box = kind == "pose" or len(row) == 5
    shares = row[1:5] if is_box else row[1:]
    if not all(LOWEST_SHARE <= share <= HIGHEST_SHARE for share in shares):
        raise ValueError(IN_PIXELS)
    if not is_box and (kind in BOXES or len(shares) % 2):
        raise ValueError(f"a row of {kind} cannot have {len(row)} numbers")
    points = [(x * width, y * height) for x, y in zip(shares[::2], shares[1::2], strict=True)]
    if not is_box:
        return str(int(row[0])), shapes.polygon(points)
    (x, y), (w, h) = points
    return str(int(row[0])), shapes.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2)


FORMAT = Format(
    "ndjson", Layout.ONE_DOCUMENT, ("ndjson", "jsonl"), recognise, read, has_splits=True
)
