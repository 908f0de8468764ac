"""FAIR1M: one XML file for each image, whose objects are closed rings of five points."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read import shapes, xml_files
from ..read.documents import Page, read_pages
from ..read.part import Part
from ..read.request import Request
from ..read.xml_files import text_in


def recognise(start: str) -> Match:
    return Match.of(re.search(r"<possibleresult[\s>]", start.lower()))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    read_pages(candidate, request.folders, part, _parse)


def _parse(path: str, text: str, part: Part) -> Page:
    root = xml_files.parse(path, text)
    objects = xml_files.read_each(path, text, root, "object", _object)
    return Page(objects, xml_files.size_element(path, text, root), text_in(root, "source/filename"))


def _object(element: Element) -> tuple[str, shapes.Shape]:
    if (unit := text_in(element, "coordinate")).lower() not in ("", "pixel"):
        raise ValueError(f"<coordinate> must be pixel, not {unit[:40]!r}")
    points = [xml_files.point(point.text) for point in element.iter("point")]
    return text_in(element, "possibleresult/name"), shapes.polygon(points)


FORMAT = Format("fair1m", Layout.DOCUMENT_FOR_EACH_IMAGE, ("xml",), recognise, read)
