"""CSV with named columns: a box's corners, and its image's size or file name."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from .._base.files import fault, read_text
from .builder import BAD_IMAGE_SIZE, BAD_SIZE, Builder, is_image_side, is_side
from .images import add_named_image
from .rows import is_number
from .source import Source

# Each column's names, best first, in lower case and with letters and digits only.
COLUMNS = {
    "xmin": ("xmin", "x1", "left"),
    "ymin": ("ymin", "y1", "top"),
    "xmax": ("xmax", "x2", "right"),
    "ymax": ("ymax", "y2", "bottom"),
    "width": ("imagewidth", "imgwidth", "width"),
    "height": ("imageheight", "imgheight", "height"),
    "file": ("filename", "file", "imagename", "imagepath", "image", "filepath", "path", "imageid"),
    "class": ("class", "classname", "label", "category", "name", "classid"),
}
CORNERS = ("xmin", "ymin", "xmax", "ymax")
TOTALS = ("total", "totals", "grandtotal", "sum")
MAX_TITLE_LINES = 100


@dataclass
class Header:
    line: int
    delimiter: str
    names: list[str]
    column: dict[str, int]


def find_header(text: str) -> Header | None:
    """The first line that names the four corners. Titles may stand above it."""
    lines = islice(io.StringIO(text[: 1 << 20], newline=None), MAX_TITLE_LINES)
    for number, line in enumerate(lines, start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter), [])
            names = [_simplified(cell) for cell in cells]
            column = {
                role: names.index(found)
                for role, known in COLUMNS.items()
                if (found := next((name for name in known if name in names), None))
            }
            if all(corner in column for corner in CORNERS):
                return Header(number, delimiter, names, column)
    return None


def _simplified(name: str) -> str:
    return re.sub(r"[\W_]|\((px|pixels)\)", "", name.lower())


@dataclass
class _Image:
    sizes: list[tuple[float, float]] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)


def read(source: Source, builder: Builder) -> None:
    for path in source.files:
        for (name, size), image in _read_file(path).items():
            if size:
                index: int | None = builder.add_image(name or path, size)
            else:
                index = add_named_image(
                    builder, source.folders, path, name, shown_as=name, labels=len(image.sizes)
                )
            if index is not None:
                builder.add_boxes(image.sizes, index, image.classes)


def _read_file(path: str) -> dict[tuple[str, tuple[float, float] | None], _Image]:
    text = read_text(path)
    header = find_header(text)
    if header is None:
        raise fault(path, 1, "found no header with the columns xmin, ymin, xmax and ymax")
    if not ("file" in header.column or {"width", "height"} <= header.column.keys()):
        raise fault(path, header.line, "needs the image's width and height, or its filename")
    for index in header.column.values():
        if header.names.count(header.names[index]) > 1:
            raise fault(path, header.line, f"two columns are named {header.names[index]}")

    images: dict[tuple[str, tuple[float, float] | None], _Image] = {}
    # Boxes that are truly as large as their images do not reach past them.
    all_fill_their_image, some_reach_past = True, False
    for line, row in _rows(path, text, header):
        if not any(row[corner] for corner in CORNERS):
            continue  # how these files list a background image
        try:
            xmin, ymin, xmax, ymax = (_number(row, corner, header) for corner in CORNERS)
            size = _image_size(row, header)
            if not (is_side(xmax - xmin) and is_side(ymax - ymin)):
                raise ValueError(f"{BAD_SIZE}, not {xmax - xmin:g} x {ymax - ymin:g}")
        except ValueError as error:
            raise fault(path, line, str(error)) from None
        width, height = size or (math.inf, math.inf)
        all_fill_their_image &= max(abs(xmax - xmin - width), abs(ymax - ymin - height)) < 1.5
        some_reach_past |= xmax > width or ymax > height
        image = images.setdefault((row.get("file", ""), size), _Image())
        image.sizes.append((xmax - xmin, ymax - ymin))
        image.classes.append(row.get("class", ""))
    if all_fill_their_image and some_reach_past:
        raise fault(path, header.line, "width and height must be the image's, but are each box's")
    return images


def _rows(path: str, text: str, header: Header) -> Iterator[tuple[int, dict[str, str]]]:
    lines = islice(io.StringIO(text, newline=None), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    needed = max(header.column.values()) + 1
    try:
        for cells in reader:
            line = header.line + reader.line_num
            if not any(map(str.strip, cells)):
                continue
            if len(cells) < needed or any(map(str.strip, cells[len(header.names) :])):
                raise fault(path, line, f"{len(cells)} cells for {len(header.names)} columns")
            row = {role: cells[index].strip() for role, index in header.column.items()}
            names_a_class = header.column.get("class") == 0 and row.get("file")
            if _simplified(cells[0]) in TOTALS and not names_a_class:
                raise fault(path, line, "this row is a total, not a box: delete it")
            # Files that were joined end to end repeat their header.
            if row["xmin"][:1].isdigit() or _simplified(row["xmin"]) not in COLUMNS["xmin"]:
                yield line, row
    except csv.Error as error:
        raise fault(path, header.line + reader.line_num, f"not valid CSV: {error}") from None


def _image_size(row: dict[str, str], header: Header) -> tuple[float, float] | None:
    width, height = (_number(row, s, header) if row.get(s) else 0 for s in ("width", "height"))
    if not (width and height) and row.get("file"):
        return None
    if not (is_image_side(width) and is_image_side(height)):
        raise ValueError(f"{BAD_IMAGE_SIZE}, not {width:g} x {height:g}")
    return width, height


def _number(row: dict[str, str], role: str, header: Header) -> float:
    text = row[role]
    if "," in text:
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) and header.delimiter != ";":
            raise ValueError(f"{role} is {text!r}: thousands or decimals? Write it without a comma")
        text = text.replace(",", ".")
    if not is_number(text):
        raise ValueError(f"{role} must be a number, not {row[role][:40]!r}")
    return float(text)
