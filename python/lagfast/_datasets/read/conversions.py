"""Tells whether some labels were converted from others."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from ..._base.grouping import rows_by_key
from ..find.names import stem
from .part import Numbers, Part

# As a share of a box's side. Converters round, clip, and fit rectangles to polygons.
MOST_EDGE_SHIFT = 0.3


class Conversions:
    """A name alone does not show a conversion: two batches of photos may both have a 0001.jpg."""

    def __init__(self, parts: Iterable[Part]) -> None:
        first_boxes = defaultdict(list)
        for name, boxes in _images(parts):
            first_boxes[name].append(boxes[0])
        self._first_boxes = {name: np.array(boxes) for name, boxes in first_boxes.items()}

    def __bool__(self) -> bool:
        return bool(self._first_boxes)

    def come_from(self, source: Part) -> bool:
        """Half of its images will do, since the others may have gone to another split."""
        found = [
            name in self._first_boxes and _share_a_box(self._first_boxes[name], boxes)
            for name, boxes in _images([source, *source.splits.values()])
        ]
        return 2 * sum(found) >= len(found)


def _images(parts: Iterable[Part]) -> Iterator[tuple[str, Numbers]]:
    """Each image that has boxes. They are shares of the image, which a converter may resize."""
    for part in parts:
        boxes, image = part.columns.boxes, part.columns.image
        if len(image):
            shares = boxes / np.tile(part.image_wh, 2)[image]
            for rows in rows_by_key(image):
                yield stem(os.path.basename(part.files[image[rows[0]]])), shares[rows]


def _share_a_box(some: Numbers, others: Numbers) -> bool:
    limits = MOST_EDGE_SHIFT * (some[:, [2, 3, 2, 3]] - some[:, [0, 1, 0, 1]])
    shifts = np.abs(some - others[:, None])
    return bool((shifts <= limits).all(axis=2).any())
