"""What the columns of a CSV mean."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

MAX_TITLE_LINES = 100
# Each column's names, best first, in lower case and with letters and digits only.
COLUMNS = {
    "xmin": ("xmin", "x1", "left", "bboxx", "bboxleft"),
    "ymin": ("ymin", "y1", "top", "bboxy", "bboxtop"),
    "xmax": ("xmax", "x2", "right"),
    "ymax": ("ymax", "y2", "bottom"),
    "w": ("bboxwidth", "bboxw", "boxwidth", "w"),
    "h": ("bboxheight", "bboxh", "boxheight", "h"),
    "width": ("imagewidth", "imgwidth", "width"),
    "height": ("imageheight", "imgheight", "height"),
    "file": ("filename", "file", "imagename", "imagepath", "image", "filepath", "path", "imageid"),
    "class": ("class", "classname", "label", "labelname", "category", "name", "classid"),
    "crowd": ("isgroupof", "iscrowd"),
    "angle": ("angle", "rotation", "theta"),
}
FOUR_POINTS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
CORNERS = ("xmin", "ymin", "xmax", "ymax")
CORNER_AND_SIZE = ("xmin", "ymin", "w", "h")


@dataclass
class Header:
    line: int
    delimiter: str
    names: list[str]
    column: dict[str, int]
    geometry: tuple[str, ...]
    """The columns that give a box."""


def find_header(text: str) -> Header | None:
    """The first line that names the columns of a box. Titles may stand above it."""
    lines = islice(io.StringIO(text, newline=None), MAX_TITLE_LINES)
    for number, line in enumerate(lines, start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter), [])
            names = [simplified(cell) for cell in cells]
            column = {name: names.index(name) for name in FOUR_POINTS if name in names}
            for role, known in COLUMNS.items():
                if found := next((name for name in known if name in names), None):
                    column[role] = names.index(found)
            if "xmax" not in column and "w" not in column:
                _take_plain_sides_for_the_box(names, column)
            for geometry in (FOUR_POINTS, CORNERS, CORNER_AND_SIZE):
                if all(role in column for role in geometry):
                    return Header(number, delimiter, names, column, geometry)
    return None


def _take_plain_sides_for_the_box(names: list[str], column: dict[str, int]) -> None:
    """Beside only one corner, `width` and `height` are the box's."""
    for role, side in (("w", "width"), ("h", "height")):
        if side in names:
            column[role] = names.index(side)
            if column[side] == column[role]:
                del column[side]


def simplified(name: str) -> str:
    return re.sub(r"[\W_]|\((px|pixels)\)", "", name.lower())
