"""DOTA: four corners in pixels, a class, and perhaps a difficulty."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .builder import Builder
from .recognise import DOTA_HEADER
from .rows import Numbers, Rows, read_per_image
from .source import Source


def read(source: Source, builder: Builder) -> None:
    read_per_image(source, builder, _parse)


def _parse(rows: Rows, image_wh: Numbers) -> tuple[Numbers, Sequence[str]]:
    rows.keep(np.array([not DOTA_HEADER.match(row) for row in rows.texts], bool))
    rows.refuse(
        ~np.isin(rows.lengths, (9, 10)),
        "expected 8 corner numbers, a class and perhaps a difficulty",
    )
    corners = rows.numbers(first=8).reshape(-1, 4, 2)
    return np.ptp(corners, axis=1), [row.split()[8] for row in rows.texts]
