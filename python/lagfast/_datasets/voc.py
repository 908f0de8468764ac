"""Pascal VOC and DIOR: one XML file per image, with upright or oriented boxes."""

from __future__ import annotations

import math
import os
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from .._base.files import fault, read_text
from .._base.progress import tracked
from .candidates import Candidate
from .folders import Folders, home_of
from .images import NamedImages
from .labels import PLACEHOLDER
from .names import stem
from .oriented import extents, turned_corners, upright_corners
from .part import BAD_IMAGE_SIZE, BAD_SIZE, Part, is_image_side, is_side
from .per_image import MAX_FILE_BYTES
from .request import Request
from .rows import is_number

SHAPES = ("bndbox", "robndbox", "polygon")
DIOR_CORNERS = ("left_top", "right_top", "right_bottom", "left_bottom")

Extent = tuple[float, float, float, float]


class Shape(NamedTuple):
    extent: Extent
    corners: Any = None
    """(4, 2) points, if it is oriented."""
    is_outline: bool = False


def read(candidate: Candidate, request: Request, part: Part) -> None:
    home = home_of(os.path.dirname(candidate.files[0])) if candidate.files else ""
    shapes: list[Shape] = []
    classes: list[str] = []
    images: list[int] = []
    with tracked(candidate.files) as files:
        for path in files:
            text = read_text(path, MAX_FILE_BYTES)
            root = _parse(path, text)
            objects = _objects(path, text, root, part)
            size = _stated_size(path, text, root)
            if objects and not size:
                size = _size_from_image(path, root, request.folders, part)
            if size:
                name = path, (root.findtext("filename") or "").strip()
                index = part.add_image(path, size, (home, os.path.basename(path), size), name)
                shapes += [shape for _, shape in objects]
                classes += [name for name, _ in objects]
                images += [index] * len(objects)
    boxes, corners = np.array([shape.extent for shape in shapes]).reshape(-1, 4), None
    if oriented := {row: own.corners for row, own in enumerate(shapes) if own.corners is not None}:
        corners = upright_corners(boxes)
        corners[list(oriented)] = list(oriented.values())
    part.has_outlines = any(shape.is_outline for shape in shapes)
    part.add_boxes(boxes, images, classes, corners)


def _parse(path: str, text: str) -> Element:
    if "<!ENTITY" in text:
        raise fault(path, _line_of(text, "!ENTITY", 0), "XML entities are not read")
    document = text.lstrip()
    try:
        return ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(document))
        raise fault(path, line, f"not valid XML: {str(error).partition(':')[0]}") from None


def _objects(path: str, text: str, root: Element, part: Part) -> list[tuple[str, Shape]]:
    objects = []
    for index, element in enumerate(e for e in root.iter() if _tag(e) == "object"):
        try:
            shapes = _shapes(element)
        except ValueError as error:
            raise fault(path, _line_of(text, "object", index), str(error)) from None
        part.skipped[PLACEHOLDER] += not shapes
        name = _text(_children(element).get("name"))
        objects += [(name, shape) for shape in shapes]
    return objects


def _stated_size(path: str, text: str, root: Element) -> tuple[float, float] | None:
    size = _children(_children(root).get("size"))
    try:
        width, height = (_number(size, s) if _text(size.get(s)) else 0 for s in ("width", "height"))
        if width and height and not (is_image_side(width) and is_image_side(height)):
            raise ValueError(BAD_IMAGE_SIZE)
    except ValueError as error:
        raise fault(path, _line_of(text, "size", 0), str(error)) from None
    return (width, height) if width and height else None


def _size_from_image(
    path: str, root: Element, folders: Folders, part: Part
) -> tuple[int, int] | None:
    finder = NamedImages(folders, path)
    names = filter(None, (stem(os.path.basename(path)), _text(_children(root).get("filename"))))
    size = next(filter(None, map(finder.size_of, names)), None)
    if size is None:
        part.skip_orphan(path, finder.places)
    return size


def _shapes(element: Element) -> list[Shape]:
    """Some tools list all the boxes of a class under one object. A placeholder has none."""
    filled = [child for child in element if len(child) and "".join(child.itertext()).strip()]
    for kind in SHAPES:
        if shapes := [child for child in filled if _tag(child) == kind]:
            degrees = _cvat_rotation(filled) if kind == "bndbox" else 0
            return [_shape(kind, shape, math.radians(degrees)) for shape in shapes]
    if any(_tag(child) != "attributes" for child in filled) or _text(
        _children(element).get("bndbox")
    ):
        raise ValueError("this object has no <bndbox>, <robndbox> or <polygon> with coordinates")
    return []


def _shape(kind: str, element: Element, radians: float) -> Shape:
    parts, points, is_outline = _children(element), None, False
    if kind == "bndbox":
        x1, y1, x2, y2 = (_number(parts, tag) for tag in ("xmin", "ymin", "xmax", "ymax"))
    elif "cx" in parts:
        x, y, w, h, radians = (_number(parts, tag) for tag in ("cx", "cy", "w", "h", "angle"))
        x1, y1, x2, y2 = x - w / 2, y - h / 2, x + w / 2, y + h / 2
    else:
        xs, ys = (_coordinates(kind, element, axis) for axis in "xy")
        x1, y1, x2, y2 = min(xs), min(ys), max(xs), max(ys)
        is_outline = not len(xs) == len(ys) == 4
        points = None if is_outline else list(zip(xs, ys, strict=True))
    if not (is_side(x2 - x1) and is_side(y2 - y1)):
        raise ValueError(f"{BAD_SIZE}, not {x2 - x1:g} x {y2 - y1:g}")
    if radians or "cx" in parts:
        corners = turned_corners(np.array([[x1, y1, x2, y2]]), radians)
        return Shape(tuple(extents(corners)[0].tolist()), corners[0])
    return Shape((x1, y1, x2, y2), points, is_outline)


def _coordinates(kind: str, shape: Element, axis: str) -> list[float]:
    if kind == "robndbox":
        return [_number(_children(shape), f"{axis}_{corner}") for corner in DIOR_CORNERS]
    # Either <x1> and so on, or an <x> in each <pt>.
    found = [e for e in shape.iter() if re.fullmatch(rf"{axis}\d*", _tag(e))]
    if len(found) < 3:
        raise ValueError("a <polygon> needs three points or more, as <x1>, <y1> and so on")
    return [_number({_tag(e): e}, _tag(e)) for e in found]


def _cvat_rotation(children: list[Element]) -> float:
    for attributes in (child for child in children if _tag(child) == "attributes"):
        for parts in map(_children, attributes):
            if _text(parts.get("name")) == "rotation" and is_number(_text(parts.get("value"))):
                return _number(parts, "value")
    return 0


def _tag(element: Element) -> str:
    """Without its namespace or case."""
    return element.tag.rpartition("}")[2].lower()


def _children(element: Element | None) -> dict[str, Element]:
    return {} if element is None else {_tag(child): child for child in element}


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _number(parts: dict[str, Element], tag: str) -> float:
    text = _text(parts.get(tag))
    if not is_number(text):
        raise ValueError(f"<{tag}> must hold a number, not {text[:40]!r}")
    return float(text)


def _line_of(text: str, tag: str, index: int) -> int | None:
    tags = re.finditer(rf"(?is)<!--.*?(?:-->|\Z)|<({tag})[\s/>]", text)
    starts = [found.start() for found in tags if found[1]]
    return text.count("\n", 0, starts[index]) + 1 if index < len(starts) else None
