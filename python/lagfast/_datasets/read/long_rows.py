"""Tells whether YOLO rows of more than five numbers are polygons, or boxes followed by more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .part import Numbers
from .per_image import batches
from .rows import Rows

SAMPLED_FILES = 1000
NEARLY_ALL, MOST = 0.9, 0.5
SLACK = 0.25  # how far points may stray from an image, and landmarks from their box

Flags = NDArray[np.bool_]


def kind_of(first: Rows, files: list[str]) -> str:
    """From the first batch that has such rows, and files from all over the dataset."""
    by_length = defaultdict(list)
    spread = files[:: len(files) // SAMPLED_FILES + 1]
    for rows in (first, *(rows for _, rows in batches(spread))):
        for row in np.split(rows.numbers(), np.cumsum(rows.lengths)[:-1]):
            if len(row) > 5:
                by_length[len(row)].append(row[1:])
    tables = {length: np.array(rows) for length, rows in by_length.items()}
    may_be_angles = 6 in tables and bool(tables[6][:, 4].max() > 1)
    if not may_be_angles and (kind := _kind(list(tables.values()))):
        return kind
    raise first.fault(
        int((first.lengths > 5).argmax()),
        "cannot tell what rows of more than five numbers are. Pass rows='box' (--rows box) if "
        "they start with `class cx cy w h`, or rows='polygon'; or give kpt_shape in a data.yaml"
        + ". If the sixth number is an angle, write each box as its four corners"
        * may_be_angles,
    )


def _kind(tables: list[Numbers]) -> str | None:
    """Each table has the rows of one length, without their class."""
    if all(map(_ends_in_confidence_or_track, tables)):
        return "box"
    if len(tables) > 1:
        # Landmarks are the same in number for every object, or at least for each class.
        return _verdict(tables) or ("polygon" if _share(tables, _in_image) == 1 else None)
    return "box" if _has_visibilities(tables[0]) else _verdict(tables)


def _verdict(tables: list[Numbers]) -> str | None:
    compact = _share(tables, _is_compact)
    if _share(tables, _holds_its_points) < NEARLY_ALL:
        return "polygon" if compact > MOST else None
    # A polygon's first two points often make a box that holds the rest, but seldom snugly.
    is_snug = _share(tables, _is_spanned) >= MOST
    if compact >= NEARLY_ALL:
        return None if is_snug else "polygon"
    return "box" if is_snug or compact < MOST else None


def _share(tables: list[Numbers], test: Callable[[Numbers], Flags]) -> float:
    return float(np.concatenate([test(table) for table in tables]).mean())


def _ends_in_confidence_or_track(table: Numbers) -> bool:
    """Two more numbers may be a triangle's third point, unless one is a track's number."""
    columns = table[:, 4:].T
    if len(columns) > 2:
        return False
    is_track = ((columns >= 0) & (columns == np.floor(columns))).all(axis=1)
    is_confidence = ((columns >= 0) & (columns <= 1)).all(axis=1)
    names_a_track = len(columns) == 1 or (is_track & columns.any(axis=1)).any()
    return bool((is_track | is_confidence).all() and names_a_track)


def _has_visibilities(table: Numbers) -> bool:
    flags = table[:, 6::3]
    in_threes = table.shape[1] % 3 == 1 and np.isin(flags, (0, 1, 2)).all()
    return bool(in_threes and (flags.shape[1] > 2 or (flags == 2).any()))


def _points(table: Numbers) -> Numbers:
    return table[:, : table.shape[1] // 2 * 2].reshape(len(table), -1, 2)


def _in_image(table: Numbers) -> Flags:
    return np.asarray((np.abs(_points(table) - 0.5) <= 0.5 + SLACK).all(axis=(1, 2)))


def _is_compact(table: Numbers) -> Flags:
    """A polygon's second point lies near the others. A box's width and height have no reason to."""
    points = _points(table)
    if points.shape[1] < 3:
        return np.zeros(len(table), bool)
    others = np.delete(points, 1, axis=1)
    low, high = others.min(axis=1), others.max(axis=1)
    distance = np.maximum(low - points[:, 1], points[:, 1] - high).max(axis=1)
    return np.asarray(_in_image(table) & (distance <= 3 * (high - low).max(axis=1)))


def _landmarks(table: Numbers) -> list[Numbers]:
    """As pairs and as triples: in halves of the box from its centre, and 0 if marked as missing."""
    readings = []
    for step in (2, 3):
        if count := (table.shape[1] - 4) // step:
            points = table[:, 4 : 4 + count * step].reshape(len(table), count, step)[..., :2]
            offsets = (points - table[:, None, :2]) / np.maximum(table[:, None, 2:4] / 2, 1e-9)
            readings.append(np.where((points <= 0).all(axis=2, keepdims=True), 0, offsets))
    return readings


def _holds_its_points(table: Numbers) -> Flags:
    holds = np.zeros(len(table), bool)
    for offsets in _landmarks(table):
        holds |= (np.abs(offsets) <= 1 + 2 * SLACK).all(axis=(1, 2))
    return np.asarray(holds & (table[:, 2:4] > 0).all(axis=1) & ~_is_oriented_box(table))


def _is_spanned(table: Numbers) -> Flags:
    spanned = np.zeros(len(table), bool)
    for offsets in _landmarks(table)[: 2 if table.shape[1] % 3 == 1 else 1]:
        spanned |= (np.ptp(offsets, axis=1) >= 2 / 3).all(axis=1) & (np.abs(offsets) <= 1).all(
            (1, 2)
        )
    return spanned


def _is_oriented_box(table: Numbers) -> Flags:
    points = _points(table)
    if points.shape[1] != 4:
        return np.zeros(len(table), bool)
    diagonals_miss = np.abs(points[:, 0] + points[:, 2] - points[:, 1] - points[:, 3]).max(axis=1)
    return np.asarray(diagonals_miss <= 0.05 * np.ptp(points, axis=1).max(axis=1))
