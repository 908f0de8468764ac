"""COCO JSON. Only the fields below are built, so polygons cost no memory."""

from __future__ import annotations

import codecs
import re
from collections import Counter

import msgspec
import numpy as np

from .._base.files import FileContentError, fault, read_bytes
from .builder import BAD_IMAGE_SIZE, BAD_SIZE, Builder, bad_sizes, is_image_side
from .folders import Folders
from .images import add_named_image
from .labels import IGNORED
from .source import Source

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
    left: float
    top: float
    width: float
    height: float


class Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    bbox: Box
    category_id: int | str | None = None
    iscrowd: int | bool | None = None
    ignore: int | bool | None = None


class Category(msgspec.Struct, gc=False):
    id: int | str
    name: str | int | None = None


class Document(msgspec.Struct, gc=False):
    images: list[Image]
    annotations: list[Annotation]
    categories: list[Category] | None = None


def read(source: Source, builder: Builder) -> None:
    for path in source.files:
        _read_file(path, source.folders, builder)


def _read_file(path: str, folders: Folders, builder: Builder) -> None:
    document = _decode(path, _contents(path))
    categories = document.categories or []
    names = {str(c.id): str(c.id if c.name is None else c.name) for c in categories}
    renamed = builder.name_classes(names)

    kept = [a for a in document.annotations if not (a.iscrowd or a.ignore)]
    builder.skipped[IGNORED] += len(document.annotations) - len(kept)
    wh = np.empty((len(kept), 2))
    wh[:, 0], wh[:, 1] = [a.bbox.width for a in kept], [a.bbox.height for a in kept]
    if (bad := bad_sizes(wh)).any():
        index = document.annotations.index(kept[bad.argmax()])
        raise _record_fault(path, "annotations", index, BAD_SIZE)

    image_ids = [a.image_id for a in kept]
    index_of = _add_images(path, document.images, Counter(image_ids), folders, builder)
    image = np.fromiter(map(index_of.__getitem__, image_ids), np.int64, len(kept))
    classes = ["" if a.category_id is None else a.category_id for a in kept]
    if renamed:
        classes = [renamed.get(str(key), key) for key in classes]
    if not (found := image >= 0).all():
        wh, image = wh[found], image[found]
        classes = [key for key, keep in zip(classes, found.tolist(), strict=True) if keep]
    builder.add_boxes(wh, image, classes)


def _add_images(
    path: str, images: list[Image], uses: Counter[int | str], folders: Folders, builder: Builder
) -> dict[int | str, int]:
    """The builder's index for each id in use, or -1. An id may be 7 here and "7" there."""
    position_of: dict[str, int] = {}
    for position, image in enumerate(images):
        first = images[position_of.setdefault(str(image.id), position)]
        if (first.width, first.height) != (image.width, image.height):
            raise _record_fault(path, "images", position, "an image of another size has this id")

    index_of = {}
    for key, count in uses.items():
        index: int | None = None
        if str(key) not in position_of:
            builder.skip_orphan(f"for image id {key!r} in {path}", [], count)
        else:
            image = images[position := position_of[str(key)]]
            name = image.file_name or f"image {key}"
            if not image.width or not image.height:
                index = add_named_image(builder, folders, path, name, shown_as=name, labels=count)
            elif is_image_side(image.width) and is_image_side(image.height):
                index = builder.add_image(name, (image.width, image.height))
            else:
                raise _record_fault(path, "images", position, BAD_IMAGE_SIZE)
        index_of[key] = -1 if index is None else index
    return index_of


def _contents(path: str) -> bytes:
    return read_bytes(path, MAX_FILE_BYTES).removeprefix(codecs.BOM_UTF8)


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
        raise fault(path, line, f"not valid UTF-8 JSON: {error}") from None
    except UnicodeDecodeError:
        raise fault(path, None, "not UTF-8 text: save the file as UTF-8") from None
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
