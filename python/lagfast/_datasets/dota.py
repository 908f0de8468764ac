"""DOTA: four corners in pixels, a class, and perhaps a difficulty."""

from __future__ import annotations

import numpy as np

from .candidates import DOTA_HEADER, Candidate
from .oriented import extents
from .part import Numbers, Part
from .per_image import Parsed, read_per_image
from .request import Request
from .rows import Rows


def read(candidate: Candidate, request: Request, part: Part) -> None:
    read_per_image(candidate, request.folders, part, _parse)


def _parse(rows: Rows, image_wh: Numbers) -> Parsed:
    rows.keep(np.array([not DOTA_HEADER.match(row) for row in rows.texts], bool))
    rows.refuse(
        ~np.isin(rows.lengths, (9, 10)),
        "expected 8 corner numbers, a class and perhaps a difficulty",
    )
    points = rows.numbers(first=8).reshape(-1, 4, 2)
    return Parsed(extents(points), rows.fields(8), points)
