"""Pascal VOC and DIOR: one XML file for each image, with upright or oriented boxes."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from xml.etree.ElementTree import Element

from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read import shapes, xml_files
from ..read.documents import Page, read_pages
from ..read.part import PLACEHOLDER, Part
from ..read.request import Request
from ..read.rows import is_number
from ..read.shapes import Shape
from ..read.xml_files import number_in, text_in

SHAPES = ("bndbox", "robndbox", "polygon")
DIOR_CORNERS = ("left_top", "right_top", "right_bottom", "left_bottom")


def recognise(start: str) -> Match:
    start = start.lower()
    has_its_root = "<annotation" in start
    return Match.of(has_its_root and ("bndbox>" in start or "<polygon>" in start), has_its_root)


def read(candidate: Candidate, request: Request, part: Part) -> None:
    read_pages(candidate, request.folders, part, _parse)


def _parse(path: str, text: str, part: Part) -> Page:
    root = xml_files.parse(path, text)
    found = xml_files.read_each(
        path, text, root, "object", lambda one: (text_in(one, "name"), _shapes(one))
    )
    part.skipped[PLACEHOLDER] += sum(not own for _, own in found)
    objects = [(name, shape) for name, own in found for shape in own]
    return Page(objects, xml_files.size_element(path, text, root), text_in(root, "filename"))


def _shapes(element: Element) -> list[Shape]:
    """Some tools list all the boxes of a class under one object. A placeholder has none."""
    with suppress(ValueError):
        if len(boxes := element.findall("bndbox")) == 1 and element.find("attributes") is None:
            return [_shape(boxes[0])]  # as nearly all objects are
    filled = [child for child in element if len(child) and "".join(child.itertext()).strip()]
    for kind in SHAPES:
        if own := [_shape(child) for child in filled if child.tag == kind]:
            degrees = _cvat_rotation(filled) if kind == "bndbox" else 0
            return (
                [shapes.turned(shape, math.radians(degrees)) for shape in own] if degrees else own
            )
    if any(child.tag != "attributes" for child in filled) or text_in(element, "bndbox"):
        raise ValueError("this object has no <bndbox>, <robndbox> or <polygon> with coordinates")
    return []


def _shape(element: Element) -> Shape:
    if element.tag == "bndbox":
        return shapes.box(*[number_in(element, tag) for tag in ("xmin", "ymin", "xmax", "ymax")])
    if element.find("cx") is not None:
        x, y, w, h, radians = (number_in(element, tag) for tag in ("cx", "cy", "w", "h", "angle"))
        return shapes.turned(shapes.box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), radians)
    xs, ys = (_coordinates(element, axis) for axis in "xy")
    if len(xs) != len(ys) or len(xs) < 3:
        raise ValueError("a <polygon> needs three points or more, as <x1>, <y1> and so on")
    return shapes.polygon(list(zip(xs, ys, strict=True)))


def _coordinates(shape: Element, axis: str) -> list[float]:
    if shape.tag == "robndbox":
        return [number_in(shape, f"{axis}_{corner}") for corner in DIOR_CORNERS]
    # Either <x1> and so on, or an <x> in each <pt>.
    found = [element for element in shape.iter() if re.fullmatch(rf"{axis}\d*", element.tag)]
    return [xml_files.number(element.text, f"<{element.tag}>") for element in found]


def _cvat_rotation(children: list[Element]) -> float:
    for attribute in (own for child in children if child.tag == "attributes" for own in child):
        if text_in(attribute, "name") == "rotation" and is_number(text_in(attribute, "value")):
            return number_in(attribute, "value")
    return 0


FORMAT = Format("voc", Layout.DOCUMENT_FOR_EACH_IMAGE, ("xml",), recognise, read)
