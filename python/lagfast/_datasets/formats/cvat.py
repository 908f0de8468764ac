"""CVAT for images: one XML file, whose images hold their shapes as attributes."""

from __future__ import annotations

import math
import os
import re
from collections import defaultdict
from collections.abc import Hashable
from xml.etree.ElementTree import Element

from ..._base.files import read_text
from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read import shapes, xml_files
from ..read.documents import ImageAdder
from ..read.part import NOT_A_BOX, Part
from ..read.request import Request
from ..read.shapes import Shape, Shapes

MAX_FILE_BYTES = 2**30
WITHOUT_AN_AREA = ("points", "polyline", "cuboid", "skeleton")


def recognise(start: str) -> Match:
    # Its meta can be long, and `[^<>]` keeps the search linear.
    own = r"<annotations>\s*<version>1\.\d</version>\s*<(meta|image|track)\b|<box\s[^<>]*\bxtl="
    return Match.of(re.search(own, start) or re.search(r"<polygon\s[^<>]*\blabel=", start))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    [path] = candidate.files
    text = read_text(path, MAX_FILE_BYTES)
    root, images = xml_files.parse(path, text), ImageAdder(request.folders, path)
    if root.find("track") is not None:
        cause = "these are a video's tracks: export the task again, as CVAT for images"
        raise xml_files.fault_at(path, text, "track", 0, cause)

    collected: dict[Part, Shapes] = defaultdict(Shapes)
    for index, image in enumerate(root.iter("image")):
        name, subset = image.get("name", ""), image.get("subset", "")
        own = part.of_split(subset) if subset else part
        try:
            size = xml_files.stated_size(image.get("width", ""), image.get("height", ""))
        except ValueError as error:
            raise xml_files.fault_at(path, text, "image", index, error) from None
        groups = defaultdict(list)
        for element in image:
            try:
                shape = _shape(element)
            except ValueError as error:
                place = list(root.iter(element.tag)).index(element)
                raise xml_files.fault_at(path, text, element.tag, place, error) from None
            own.skipped[NOT_A_BOX] += element.tag in WITHOUT_AN_AREA
            own.has_keypoints |= element.tag == "skeleton"
            if shape:
                groups[element.get("label", "").strip(), _object_of(element)].append(shape)
        objects = [(label, shapes.union(pieces)) for (label, _), pieces in groups.items()]
        if (added := images.add(own, name, size, len(objects), os.path.join(subset, name))) >= 0:
            collected[own].add(added, objects)
    for own, its_shapes in collected.items():
        its_shapes.add_to(own)


def _object_of(element: Element) -> Hashable:
    """The polygons and masks of one group are pieces of one object."""
    group = element.get("group_id", "0")
    return group if element.tag in ("polygon", "mask") and group != "0" else element


def _shape(element: Element) -> Shape | None:
    def numbers(*names: str) -> list[float]:
        return [xml_files.number(element.get(name), name) for name in names]

    radians = math.radians(xml_files.number(element.get("rotation") or "0", "rotation"))
    if element.tag == "box":
        box = shapes.box(*numbers("xtl", "ytl", "xbr", "ybr"))
        return shapes.turned(box, radians) if radians else box
    if element.tag == "polygon":
        points = element.get("points", "").strip().rstrip(";").split(";")
        return shapes.polygon([xml_files.point(point) for point in points])
    if element.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        return shapes.ellipse(x, y, across, down, radians)
    if element.tag == "mask":
        x, y, w, h = numbers("left", "top", "width", "height")
        return shapes.box(x, y, x + w, y + h)
    return None


FORMAT = Format("cvat", Layout.ONE_DOCUMENT, ("xml",), recognise, read, has_splits=True)
