"""LabelMe: one JSON file for each image, with its shapes as lists of points."""

from __future__ import annotations

import math
import re
from collections import defaultdict

import msgspec

from ..._base.files import fault
from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read import json_files, shapes
from ..read.documents import Page, read_pages
from ..read.part import BAD_IMAGE_SIZE, NOT_A_BOX, Part, is_image_side
from ..read.request import Request
from ..read.shapes import Shape

IGNORE = "__ignore__"
WITHOUT_AN_AREA = ("point", "points", "line", "linestrip", "cuboid")
# "rotation" is X-AnyLabeling's, which also gives a rectangle all four corners.
BY_THEIR_POINTS = ("polygon", "oriented_rectangle", "rotation", "quadrilateral")


class Drawn(msgspec.Struct, gc=False):
    points: list[tuple[float, float]]
    label: str | int | None = None
    shape_type: str | None = None
    group_id: int | str | None = None


class Document(msgspec.Struct, gc=False, rename="camel"):
    shapes: list[Drawn]
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def recognise(start: str) -> Match:
    has_shapes = re.search(r'"shapes"\s*:\s*\[', start)
    return Match.of(has_shapes and re.search(r'"(shape_type|imagePath|imageData)"\s*:', start))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    read_pages(candidate, request.folders, part, _parse)


def _parse(path: str, text: str, part: Part) -> Page:
    data = text.encode()
    try:
        document = json_files.decode(path, data, Document)
    except json_files.OtherJson:
        if recognise(text):
            raise
        return Page([], None, "")  # some other file in the folder

    groups = defaultdict(list)
    for index, drawn in enumerate(document.shapes):
        kind = (drawn.shape_type or "polygon").strip().lower()
        if kind in WITHOUT_AN_AREA or len(drawn.points) < (3 if kind in BY_THEIR_POINTS else 2):
            part.has_keypoints |= kind == "point" and drawn.group_id is not None
            part.skipped[NOT_A_BOX] += 1
            continue
        label = "" if drawn.label is None else str(drawn.label).strip()
        is_a_piece = kind == "polygon" and drawn.group_id is not None
        try:
            key = (label, drawn.group_id, None) if is_a_piece else (label, None, index)
            groups[key].append(_shape(kind, drawn.points))
        except ValueError as error:
            raise json_files.record_fault(path, data, "shapes", index, error) from None

    width, height = document.image_width, document.image_height
    size = (width, height) if width and height else None
    if size and not all(map(is_image_side, size)):
        raise fault(path, None, BAD_IMAGE_SIZE)
    objects = [(label, shapes.union(pieces)) for (label, *_), pieces in groups.items()]
    ignored = [shape for label, shape in objects if label == IGNORE]
    objects = [(label, shape) for label, shape in objects if label != IGNORE]
    return Page(objects, size, document.image_path or "", ignored)


def _shape(kind: str, points: list[tuple[float, float]]) -> Shape:
    if not all(math.isfinite(x + y) for x, y in points):
        raise ValueError("a point must be two finite numbers")
    if kind in BY_THEIR_POINTS:
        return shapes.polygon(points)
    if kind not in ("rectangle", "mask", "circle"):
        raise ValueError(f"the shape_type {kind[:40]!r} is unknown")
    if len(points) != 2 and (kind, len(points)) != ("rectangle", 4):
        raise ValueError(f"a {kind} needs two points, not {len(points)}")
    if kind == "circle":
        radius = math.dist(*points)
        return shapes.ellipse(*points[0], radius, radius)
    xs, ys = zip(*points, strict=True)
    last_pixel = kind == "mask"  # whose second point is inside it
    return shapes.box(min(xs), min(ys), max(xs) + last_pixel, max(ys) + last_pixel)


FORMAT = Format("labelme", Layout.DOCUMENT_FOR_EACH_IMAGE, ("json",), recognise, read)
