"""VisDrone: `left,top,w,h,score,category,truncation,occlusion` in pixels."""

from __future__ import annotations

import numpy as np

from .candidates import Candidate
from .labels import IGNORED
from .part import Numbers, Part
from .per_image import Parsed, read_per_image
from .request import Request
from .rows import Rows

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


def read(candidate: Candidate, request: Request, part: Part) -> None:
    def parse(rows: Rows, image_wh: Numbers) -> Parsed:
        rows.refuse(rows.lengths != 8, "expected left,top,w,h,score,category,truncation,occlusion")
        table = rows.numbers().reshape(-1, 8)
        extents, scored = np.hstack([table[:, :2], table[:, :2] + table[:, 2:4]]), table[:, 4] != 0
        part.skipped[IGNORED] += len(scored) - int(scored.sum())
        part.add_ignored(extents[~scored], len(part.files) - len(image_wh) + rows.file[~scored])
        rows.keep(scored)
        category = table[scored, 5]
        is_known = (category >= 0) & (category < 1000) & (category == np.floor(category))
        rows.refuse(~is_known, "the category must be from 0 to 999")
        return Parsed(extents.compress(scored, axis=0), category.astype(np.int32))

    part.class_names = {str(number): name for number, name in enumerate(CATEGORIES, start=1)}
    read_per_image(candidate, request.folders, part, parse)
