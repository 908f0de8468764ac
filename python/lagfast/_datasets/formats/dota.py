"""DOTA: four corners in pixels, a class, and perhaps a difficulty."""

from __future__ import annotations

import re

import numpy as np

from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..geometry import extents
from ..read.part import Numbers, Part
from ..read.per_image import Parsed, read_per_image
from ..read.request import Request
from ..read.rows import Rows, leading_numbers

HEADER = re.compile(r"\s*(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)


def recognise(row: str) -> Match:
    numbers, fields = leading_numbers(row)
    return Match.of(HEADER.match(row) or (len(numbers) == 8 and fields > 8))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    read_per_image(candidate, request.folders, part, _parse)


def _parse(rows: Rows, image_wh: Numbers) -> Parsed:
    rows.keep(np.array([not HEADER.match(row) for row in rows.texts], bool))
    rows.refuse(
        ~np.isin(rows.lengths, (9, 10)),
        "expected 8 corner numbers, a class and perhaps a difficulty",
    )
    points = rows.numbers(first=8).reshape(-1, 4, 2)
    return Parsed(extents(points), rows.fields(8), points)


FORMAT = Format("dota", Layout.ROWS, ("txt",), recognise, read, folder="labeltxt")
