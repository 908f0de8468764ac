"""COCO JSON. Only the fields below are built, so polygons cost no memory."""

from __future__ import annotations

import codecs
import math
import os
import re
from collections import Counter
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from .._base.files import FileContentError, fault, open_text, read_bytes
from .candidates import Candidate
from .folders import Folders, home_of
from .images import NamedImages
from .labels import IGNORED, PLACEHOLDER
from .oriented import extents, turned_corners, upright_corners
from .part import BAD_IMAGE_SIZE, BAD_SIZE, Numbers, Part, bad_boxes, is_image_side
from .request import Request
from .rows import is_number

MAX_FILE_BYTES = 2**34
# Not JSON, but Python's own json.dump writes them.
NOT_FINITE = re.compile(rb"NaN|-?Infinity")
STRING_OR_NOT_FINITE = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*"?)|' + NOT_FINITE.pattern)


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


class Document(msgspec.Struct, gc=False):
    images: list[Image]
    annotations: list[Annotation] = []
    categories: list[Category] | None = None


def read(candidate: Candidate, request: Request, part: Part) -> None:
    [path] = candidate.files
    document = _decode(path, _contents(path))
    categories = document.categories or []
    part.class_names = {
        str(c.id): str(c.id if c.name is None else c.name).strip() for c in categories
    }

    single = [a for a in document.annotations if not (a.iscrowd or a.ignore)]
    kept = [a for a in single if a.bbox is not None and not math.isnan(a.bbox.left)]
    part.skipped[IGNORED] += len(document.annotations) - len(single)
    part.skipped[PLACEHOLDER] += len(single) - len(kept)
    corners = _corners(kept)
    if (bad := bad_boxes(corners)).any():
        index = next(i for i, a in enumerate(document.annotations) if a is kept[bad.argmax()])
        raise _record_fault(path, "annotations", index, BAD_SIZE)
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

    image_ids = [a.image_id for a in kept]
    index_of = _add_images(path, document.images, Counter(image_ids), request.folders, part)
    image = np.fromiter(map(index_of.__getitem__, image_ids), np.int32, len(kept))
    classes = ["" if a.category_id is None else a.category_id for a in kept]
    part.add_boxes(corners, image, classes, points)
    part.keep_boxes(image >= 0)
    crowds = [a for a in document.annotations if (a.iscrowd or a.ignore) and a.bbox is not None]
    index_by_text = {str(key): index for key, index in index_of.items()} if crowds else {}
    part.add_ignored(_corners(crowds), [index_by_text.get(str(a.image_id), -1) for a in crowds])


def _corners(annotations: list[Annotation]) -> Numbers:
    boxes = [annotation.bbox for annotation in annotations]
    corners = np.empty((len(boxes), 4))
    for column, name in enumerate(Box.__struct_fields__):
        corners[:, column] = np.fromiter(map(attrgetter(name), boxes), np.float64, len(boxes))
    with np.errstate(over="ignore", invalid="ignore"):
        corners[:, 2:] += corners[:, :2]
    return corners


def _add_images(
    path: str, images: list[Image], uses: Counter[int | str], folders: Folders, part: Part
) -> dict[int | str, int]:
    """The part's index for each id in use, or -1. An id may be 7 here and "7" there."""
    position_of: dict[str, int] = {}
    for position, image in enumerate(images):
        first = images[position_of.setdefault(str(image.id), position)]
        if (first.width, first.height) != (image.width, image.height):
            raise _record_fault(path, "images", position, "an image of another size has this id")
    counts: Counter[str] = Counter()
    for key, count in uses.items():
        counts[str(key)] += count

    finder, home = NamedImages(folders, path), home_of(os.path.dirname(path))
    index_of = {}
    for key, count in counts.items():
        if key not in position_of:
            part.skip_orphan(f"for image id {key} in {path}", [], count)
            continue
        image = images[position_of[key]]
        name = image.file_name or f"image {key}"
        size = (image.width, image.height) if image.width and image.height else finder.size_of(name)
        if size is None:
            part.skip_orphan(name, finder.places, count)
        elif is_image_side(size[0]) and is_image_side(size[1]):
            identity = (home if image.file_name else path, name, size)
            index_of[key] = part.add_image(name, size, identity, (path, name), count)
        else:
            raise _record_fault(path, "images", position_of[key], BAD_IMAGE_SIZE)
    return {key: index_of.get(str(key), -1) for key in uses}


def _contents(path: str) -> bytes:
    data = read_bytes(path, MAX_FILE_BYTES).removeprefix(codecs.BOM_UTF8)
    if not data.isascii() or b"\0" in data[:4]:
        # Only to refuse other encodings: the decoder does not look at the text that it skips.
        with open_text(path, MAX_FILE_BYTES) as file:
            while file.read(1 << 20):
                pass
    return data


def _decode(path: str, data: bytes) -> Document:
    try:
        return msgspec.json.decode(data, type=Document, strict=False)
    except msgspec.ValidationError as error:
        if record := re.search(r"`\$\.(\w+)\[(\d+)\]", str(error)):
            raise _record_fault(path, record[1], int(record[2]), str(error)) from None
        raise fault(path, None, f"not a COCO file: {error}") from None
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        place = int(byte[1]) if byte else len(data)
        if NOT_FINITE.search(data, max(place - 4, 0), place + 9):
            mended = STRING_OR_NOT_FINITE.sub(lambda found: found[1] or b"null", data)
            if mended != data:
                return _decode(path, mended)
        line = data.count(b"\n", 0, place) + 1
        raise fault(path, line, f"not valid JSON: {error}") from None
    except RecursionError:
        raise fault(path, None, "nested too deeply") from None


def _record_fault(path: str, section: str, index: int, message: str) -> FileContentError:
    """Reads the file again to find the record's line, which the fast path does not track."""
    data = _contents(path)
    try:
        sections = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        record = msgspec.json.decode(sections[section], type=list[msgspec.Raw])[index]
        start = data.find(record, data.find(sections[section]))
        line = data.count(b"\n", 0, start) + 1
    except (msgspec.DecodeError, ValueError, LookupError, RecursionError):
        line = None
    return fault(path, line, f"{section}[{index}]: {message}")
