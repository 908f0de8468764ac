"""YOLO: `class cx cy w h`, or a class and the points of a polygon, as shares of the image."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

import numpy as np

from ..._base import outlines
from ..find import descriptions
from ..find.candidates import Candidate
from ..find.descriptions import Description
from ..find.folders import Folders
from ..find.lists import TEXT
from ..format import Format, Layout, Match
from ..geometry import upright_corners
from ..read import long_rows
from ..read.part import BAD_YOLO_CLASS, HIGHEST_SHARE, IN_PIXELS, LOWEST_SHARE, Numbers, Part
from ..read.per_image import Parsed, read_per_image
from ..read.request import Request
from ..read.rows import Rows, leading_numbers

LEVELS_TO_A_DESCRIPTION = 6


def recognise(row: str) -> Match:
    numbers, _ = leading_numbers(row)
    are_shares = all(LOWEST_SHARE <= number <= HIGHEST_SHARE for number in numbers[1:5])
    return Match.of(len(numbers) >= 5 and are_shares, len(numbers) >= 4)


def read(candidate: Candidate, request: Request, part: Part) -> None:
    nearby = _descriptions_above(request.folders, candidate.place)
    part.class_names = _class_names(candidate, request, nearby)

    def parse(rows: Rows, image_wh: Numbers) -> Parsed:
        rows.refuse(rows.lengths < 5, "expected `class cx cy w h`, or a class and a polygon")
        if not len(rows.lengths):
            return Parsed(np.empty((0, 4)), [])
        kind = _long_rows(rows, request, nearby) if rows.lengths.max() > 5 else "box"
        classes = rows.numbers(first=1)
        is_class = (classes >= 0) & (classes < 2**31) & (classes == np.floor(classes))
        rows.refuse(~is_class, BAD_YOLO_CLASS)
        if kind == "polygon":
            return _polygons(rows, image_wh[rows.file], classes.astype(np.int64))
        # A confidence and a track may follow a box. Any more numbers are keypoints.
        part.has_keypoints |= kind == "pose" or bool(rows.lengths.max() > 7)
        return Parsed(_boxes(rows) * np.tile(image_wh[rows.file], 2), classes.astype(np.int64))

    read_per_image(candidate, request.folders, part, parse)


def _boxes(rows: Rows) -> Numbers:
    table = rows.numbers(first=5).reshape(-1, 5)[:, 1:]
    rows.refuse(
        np.asarray(((table < LOWEST_SHARE) | (table > HIGHEST_SHARE)).any(axis=1)), IN_PIXELS
    )
    return _corners(table[:, :2], table[:, 2:])


def _polygons(rows: Rows, sizes: Numbers, classes: Any) -> Parsed:
    """Boxes may be among them. Either every row ends in a confidence, or none does."""
    lengths, values = rows.lengths, rows.numbers()
    has_confidence = lengths % 2 == 0
    if has_confidence.all():
        values, lengths = np.delete(values, np.cumsum(lengths) - 1), lengths - 1
    rows.refuse(lengths % 2 == 0, "expected a class and a polygon's points, each an x and a y")

    starts = np.cumsum(lengths) - lengths
    points = np.delete(values, starts).reshape(-1, 2)
    firsts = (starts - np.arange(len(starts))) // 2
    low, high = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
    rows.refuse((low.min(axis=1) < LOWEST_SHARE) | (high.max(axis=1) > HIGHEST_SHARE), IN_PIXELS)
    boxes = _corners(points[firsts], points[firsts + 1])
    counts = lengths // 2
    extents = np.where((counts == 2)[:, None], boxes, np.hstack([low, high])) * np.tile(sizes, 2)
    points *= sizes.repeat(counts, axis=0)

    corners, drawn = None, None
    if (is_quad := counts == 4).any():
        corners = upright_corners(extents)
        corners[is_quad] = points[is_quad.repeat(counts)].reshape(-1, 4, 2)
    if (is_outline := ~is_quad & (counts > 2)).any():
        drawn = np.full(len(counts), None)
        drawn[is_outline] = outlines.from_points(
            points[is_outline.repeat(counts)], counts[is_outline]
        )
    return Parsed(extents, classes, corners, drawn)


def _corners(centres: Numbers, sizes: Numbers) -> Numbers:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def _long_rows(rows: Rows, request: Request, nearby: list[str]) -> str:
    if request.rows == "box":
        return "box"
    description = request.description or _first_with_keypoints(request.folders, nearby)
    if description and (values := description.keypoint_values):
        if request.rows == "polygon":
            raise ValueError(f"rows='polygon' contradicts the kpt_shape in {description.path}")
        # Predictions add a confidence, and perhaps a track.
        fits = np.isin(rows.lengths - 5, (0, values, values + 1, values + 2))
        rows.refuse(~fits, f"by kpt_shape in {description.path}, a row has {5 + values} numbers")
        return "pose"
    if not (request.rows or request.rows_found):
        files = [file for one in request.chosen if one.format is FORMAT for file in one.image_of]
        request.rows_found = long_rows.kind_of(rows, files)
    return request.rows or request.rows_found or "box"


def _descriptions_above(folders: Folders, place: str) -> list[str]:
    """Nearest first."""
    found = []
    for _ in range(LEVELS_TO_A_DESCRIPTION):
        with suppress(OSError):  # the user did not ask for these files
            found += descriptions.in_folder(folders, place)
        place = os.path.dirname(place)
    return found


def _first_with_keypoints(folders: Folders, nearby: list[str]) -> Description | None:
    """One that speaks of keypoints is not passed over, even if it cannot be read."""
    paths = filter(descriptions.mentions_keypoints, nearby)
    return next((Description(folders, path) for path in paths), None)


def _class_names(candidate: Candidate, request: Request, nearby: list[str]) -> dict[str, str]:
    if request.description and (names := request.description.class_names):
        return names
    for path in nearby:
        with suppress(OSError, ValueError):
            description = Description(request.folders, path)
            if description.covers(candidate.place) and (names := description.class_names):
                return names
    # Labelling tools leave them in a classes.txt, among the labels or just above.
    folder = os.path.dirname(candidate.files[0]) if candidate.files else candidate.place
    listed = request.folders.find([folder, os.path.dirname(folder)], "classes", TEXT)
    return descriptions.listed_classes(listed) if listed else {}


FORMAT = Format("yolo", Layout.ROWS, ("txt",), recognise, read, folder="labels")
