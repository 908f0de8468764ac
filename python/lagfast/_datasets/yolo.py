"""YOLO: `class cx cy w h`, or a class and the points of a polygon, as shares of the image."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from .._base.files import MAX_CONFIG_BYTES, peek
from .builder import Builder
from .rows import Numbers, Rows, read_per_image
from .source import Source

# A box may cross the image's edge, but not by more than the whole image.
LOWEST, HIGHEST = -1, 2


def read(source: Source, builder: Builder) -> None:
    builder.name_classes(source.class_names or _listed_classes(source))
    read_per_image(source, builder, lambda rows, sizes: _parse(rows, sizes, source.keypoint_values))


def _parse(rows: Rows, image_wh: Numbers, keypoint_values: int) -> tuple[Numbers, Sequence[int]]:
    lengths = rows.lengths
    if keypoint_values:
        expected = 5 + keypoint_values
        rows.refuse(~np.isin(lengths, (5, expected)), f"by kpt_shape, a row has {expected} numbers")
        values, lengths = rows.numbers(first=5), np.full_like(lengths, 5)
    else:
        rows.refuse(
            (lengths < 5) | (lengths % 2 == 0),
            "expected `class cx cy w h`, or a class and a polygon's points "
            "(pose rows need kpt_shape in a data.yaml)",
        )
        values = rows.numbers()
    if not len(lengths):
        return np.empty((0, 2)), []

    starts = np.cumsum(lengths) - lengths
    classes = values[starts]
    is_class = (classes >= 0) & (classes < 2**31) & (classes == np.floor(classes))
    rows.refuse(~is_class, "the class must be a whole number, 0 or more")

    points = np.delete(values, starts).reshape(-1, 2)
    firsts = (starts - np.arange(len(starts))) // 2
    low, high = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
    rows.refuse(
        (low.min(axis=1) < LOWEST) | (high.max(axis=1) > HIGHEST),
        "these look like pixels, but YOLO labels are normalised to 0..1",
    )
    rows.refuse(
        (high.max(axis=1) == HIGHEST) & (lengths > 5),
        "this looks like a pose row, with visibilities of 2: it needs kpt_shape in a data.yaml",
    )
    wh = np.where((lengths == 5)[:, None], points[firsts + 1], high - low)
    return wh * image_wh[rows.file], classes.astype(np.int64).tolist()


def _listed_classes(source: Source) -> dict[str, str]:
    """Labelling tools leave the names in a classes.txt, among the labels or just above."""
    for file in source.files[:1]:
        folder = os.path.dirname(file)
        near = [folder, os.path.dirname(folder)]
        if path := source.folders.find(near, "classes", frozenset(["txt"])):
            names = filter(None, map(str.strip, peek(path, MAX_CONFIG_BYTES).splitlines()))
            return {str(number): name for number, name in enumerate(names)}
    return {}
