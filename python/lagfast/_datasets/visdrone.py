"""VisDrone: `left,top,w,h,score,category,truncation,occlusion` in pixels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .builder import Builder
from .labels import IGNORED
from .rows import Numbers, Rows, read_per_image
from .source import Source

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


def read(source: Source, builder: Builder) -> None:
    def parse(rows: Rows, image_wh: Numbers) -> tuple[Numbers, Sequence[int]]:
        rows.refuse(rows.lengths != 8, "expected left,top,w,h,score,category,truncation,occlusion")
        table = rows.numbers().reshape(-1, 8)
        rows.refuse(~np.isin(table[:, 5], range(1000)), "the category must be from 0 to 999")
        scored = table[:, 4] != 0
        builder.skipped[IGNORED] += int((~scored).sum())
        rows.keep(scored)
        return table[scored, 2:4], table[scored, 5].astype(np.int64).tolist()

    builder.name_classes({str(number): name for number, name in enumerate(CATEGORIES, start=1)})
    read_per_image(source, builder, parse)
