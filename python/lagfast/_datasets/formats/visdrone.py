"""VisDrone: `left,top,w,h,score,category,truncation,occlusion` in pixels."""

from __future__ import annotations

import numpy as np

from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read.part import HIGHEST_SHARE, IGNORED, Numbers, Part
from ..read.per_image import Parsed, read_per_image
from ..read.request import Request
from ..read.rows import Rows, leading_numbers

CATEGORIES = (
    "pedestrian",
    "people",
    "bicycle",
    "car",
    "van",
    "truck",
    "tricycle",
    "awning-tricycle",
    "bus",
    "motor",
)


def recognise(row: str) -> Match:
    numbers, fields = leading_numbers(row)
    if not len(numbers) == fields == 8:
        return Match.NO
    is_in_pixels = "." not in row or max(numbers[:4]) > HIGHEST_SHARE
    ends_in_flags = all(number.is_integer() for number in numbers[4:]) and max(numbers[6:]) < 10
    return Match.of(is_in_pixels and ends_in_flags)


def read(candidate: Candidate, request: Request, part: Part) -> None:
    def parse(rows: Rows, image_wh: Numbers) -> Parsed:
        rows.refuse(rows.lengths != 8, "expected left,top,w,h,score,category,truncation,occlusion")
        table = rows.numbers().reshape(-1, 8)
        scored = table[:, 4] != 0
        extents = table[:, :4].copy()
        extents[:, 2] += table[:, 0]
        extents[:, 3] += table[:, 1]
        ignored = np.flatnonzero(~scored)
        part.skipped[IGNORED] += len(ignored)
        part.add_ignored(extents[ignored], len(part.files) - len(image_wh) + rows.file[ignored])
        rows.keep(scored)
        category = table[:, 5][scored]
        is_known = (category >= 0) & (category < 1000) & (category == np.floor(category))
        rows.refuse(~is_known, "the category must be from 0 to 999")
        return Parsed(extents.compress(scored, axis=0), category.astype(np.int32))

    part.class_names = {str(number): name for number, name in enumerate(CATEGORIES, start=1)}
    read_per_image(candidate, request.folders, part, parse)


FORMAT = Format("visdrone", Layout.ROWS, ("txt",), recognise, read, folder="annotations")
