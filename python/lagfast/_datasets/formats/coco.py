"""COCO JSON. Only the fields below are built, so outlines cost no memory unless asked for."""

from __future__ import annotations

import math
import re
from collections import Counter
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from ..._base.files import FileContentError, fault
from ..find.candidates import Candidate
from ..find.folders import Folders
from ..find.recognition import LONG_LOOK
from ..format import Format, Layout, Match
from ..geometry import extents, turned_corners, upright_corners
from ..read import json_files
from ..read.coco_outlines import read_outlines
from ..read.documents import ImageAdder
from ..read.part import (
    BAD_IMAGE_SIZE,
    BAD_SIZE,
    IGNORED,
    PLACEHOLDER,
    Numbers,
    Part,
    bad_boxes,
    is_image_side,
)
from ..read.request import Request
from ..read.rows import is_number

OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_")
NEARLY_ALL = 0.9


class Image(msgspec.Struct, gc=False):
    id: int | str
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


# Not a tuple: a million of those would keep the garbage collector busy.
class Box(msgspec.Struct, gc=False, array_like=True, forbid_unknown_fields=True):
    left: float = math.nan
    top: float = math.nan
    width: float = math.nan
    height: float = math.nan


class Attributes(msgspec.Struct, gc=False):
    rotation: Any = None
    """CVAT's: degrees about the centre of the box, which it stores unturned."""


class Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    bbox: Box | None = None
    attributes: Attributes | list[Any] | str | float | bool | None = None
    category_id: int | str | None = None
    iscrowd: int | bool | None = None
    ignore: int | bool | None = None


class Category(msgspec.Struct, gc=False):
    id: int | str
    name: str | int | None = None
    keypoints: Any = None


class Document(msgspec.Struct, gc=False):
    images: list[Image]
    annotations: list[Annotation] = []
    categories: list[Category] | None = None


class Area(msgspec.Struct, gc=False):
    area: Any = None


class Areas(msgspec.Struct, gc=False):
    annotations: list[Area]


def recognise(start: str) -> Match:
    if not start.lstrip().startswith("{"):
        return Match.NO
    lists = set(re.findall(r'"(images|annotations|categories)"\s*:\s*\[', start))
    has_its_fields = re.search(r'"(image_id|file_name|coco_url)"', start)
    goes_on = len(start) > LONG_LOOK // 4  # its other lists may be yet to come
    is_possible = "images" in lists or (lists and (goes_on or not start.rstrip().endswith("}")))
    has_boxes_or_images = lists - {"categories"}
    return Match.of(has_boxes_or_images and (has_its_fields or len(lists) == 3), is_possible)


def read(candidate: Candidate, request: Request, part: Part) -> None:
    [path] = candidate.files
    document = json_files.decode(path, json_files.contents(path), Document)
    categories = document.categories or []
    part.class_names = {
        str(c.id): str(c.id if c.name is None else c.name).strip() for c in categories
    }

    part.has_keypoints = any(category.keypoints for category in categories)

    single = [a for a in document.annotations if not (a.iscrowd or a.ignore)]
    kept = [a for a in single if a.bbox is not None and not math.isnan(a.bbox.left)]
    part.skipped[IGNORED] += len(document.annotations) - len(single)
    part.skipped[PLACEHOLDER] += len(single) - len(kept)
    corners = _corners(kept)
    if (bad := bad_boxes(corners)).any():
        index = next(i for i, a in enumerate(document.annotations) if a is kept[bad.argmax()])
        raise _record_fault(path, "annotations", index, BAD_SIZE)
    _require_sizes(path, document, kept, corners)
    rotations = {
        row: a.attributes.rotation
        for row, a in enumerate(kept)
        if type(a.attributes) is Attributes and is_number(str(a.attributes.rotation))
    }
    rows, points = list(rotations), None
    if any(degrees := np.array(list(rotations.values()), float)):
        points = upright_corners(corners)
        points[rows] = turned_corners(corners[rows], np.radians(degrees))
        corners[rows] = extents(points[rows])

    image_ids = list(map(attrgetter("image_id"), kept))
    index_of = _add_images(path, document.images, Counter(image_ids), request.folders, part)
    index_of_id = {key: index_of.get(str(key), -1) for key in set(image_ids)}
    image = np.fromiter(map(index_of_id.__getitem__, image_ids), np.int32, len(kept))
    classes = ["" if a.category_id is None else a.category_id for a in kept]
    drawn = None
    if request.outlines:
        is_kept = set(map(id, kept))
        drawn = read_outlines(path, [id(a) in is_kept for a in document.annotations])
    part.add_boxes(corners, image, classes, points, drawn)
    part.keep_boxes(image >= 0)
    others = document.annotations if len(single) < len(document.annotations) else []
    crowds = [a for a in others if (a.iscrowd or a.ignore) and a.bbox is not None]
    part.add_ignored(_corners(crowds), [index_of.get(str(a.image_id), -1) for a in crowds])


def _corners(annotations: list[Annotation]) -> Numbers:
    boxes = [annotation.bbox for annotation in annotations]
    corners = np.empty((len(boxes), 4))
    for column, name in enumerate(Box.__struct_fields__):
        corners[:, column] = np.fromiter(map(attrgetter(name), boxes), np.float64, len(boxes))
    with np.errstate(over="ignore", invalid="ignore"):
        corners[:, 2:] += corners[:, :2]
    return corners


def _require_sizes(path: str, document: Document, kept: list[Annotation], corners: Numbers) -> None:
    """Converters often write two corners in `bbox`. Then each `area` contradicts it."""
    could_be = (corners[:, 2] > 2 * corners[:, 0]) & (corners[:, 3] > 2 * corners[:, 1])
    if not kept or could_be.mean() < NEARLY_ALL:
        return
    sizes = corners[:, 2:] - corners[:, :2]
    sides_if_corners = sizes - corners[:, :2]
    records = json_files.decode(path, json_files.contents(path), Areas).annotations
    area_of = {id(one): own.area for one, own in zip(document.annotations, records, strict=True)}
    stated = [area_of[id(one)] for one in kept]
    areas = np.array([float(area) if is_number(str(area)) else 0 for area in stated])
    with np.errstate(all="ignore"):
        fill, fill_if_corners = areas / sizes.prod(axis=1), areas / sides_if_corners.prod(axis=1)
        is_exact = (np.abs(fill_if_corners - 1) < 0.01) & (fill < 0.9)
        # A mask fills only part of its box, so it takes several to tell.
        is_like_a_mask = (fill_if_corners > 0.25) & (fill_if_corners < 1.25) & (fill < 0.25)
    if is_exact.mean() > 0.5 or (len(kept) >= 10 and is_like_a_mask.mean() >= NEARLY_ALL):
        cause = "by their areas, the boxes look like corners, but bbox is left, top, width, height"
        raise fault(path, None, cause)


def _add_images(
    path: str, images: list[Image], uses: Counter[int | str], folders: Folders, part: Part
) -> dict[str, int]:
    """The part's index for each id, or -1. An id may be 7 here and "7" there."""
    position_of: dict[str, int] = {}
    for position, image in enumerate(images):
        first = images[position_of.setdefault(str(image.id), position)]
        if (first.width, first.height) != (image.width, image.height):
            raise _record_fault(path, "images", position, "an image of another size has this id")
    counts: Counter[str] = Counter()
    for key, count in uses.items():
        counts[str(key)] += count

    adder, index_of = ImageAdder(folders, path), {}
    for key, count in counts.items():
        if key not in position_of:
            part.skip_orphan(f"for image id {key} in {path}", [], count)
    for key, position in position_of.items():
        image = images[position]
        size = (image.width, image.height) if image.width and image.height else None
        if size and not (is_image_side(size[0]) and is_image_side(size[1])):
            raise _record_fault(path, "images", position, BAD_IMAGE_SIZE)
        index_of[key] = adder.add(part, image.file_name or f"image {key}", size, counts[key])
        if not image.file_name and size:  # another file may have that id for another image
            part.identities[-1] = path, key
    return index_of


def _record_fault(path: str, section: str, index: int, message: str) -> FileContentError:
    return json_files.record_fault(path, json_files.contents(path), section, index, message)


FORMAT = Format("coco", Layout.ONE_DOCUMENT, ("json",), recognise, read, other_tasks=OTHER_TASKS)
