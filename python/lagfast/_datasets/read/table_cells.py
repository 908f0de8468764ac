"""The cells of a CSV, as batches of columns. A file is never held whole."""

from __future__ import annotations

import csv
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from ..._base.files import FileContentError, fault, open_text
from .part import Numbers
from .rows import is_number
from .table_header import COLUMNS, Header, simplified

MAX_FILE_BYTES = 2**32
MAX_CELL_CHARACTERS = 2**26
BATCH_ROWS = 512  # few enough to be freed before the garbage collector is due
TOTALS = ("total", "totals", "grandtotal", "sum")


_csv_limit = threading.Lock()


class Batch:
    """Rows that each give a box. Blank rows, backgrounds and repeated headers are gone."""

    def __init__(self, path: str, header: Header, rows: list[list[str]], first_line: int) -> None:
        self._path, self._header, self._rows, self._first_line = path, header, rows, first_line
        self._kept: Sequence[int] = range(len(rows))
        self._columns = self._as_columns(rows)
        if set(map(len, rows)) == {len(header.names)} and not self._has_a_total():
            with suppress(ValueError):
                self.geometry = self._plain_numbers(header.geometry)
                return
        self._kept = [index for index in self._kept if self._gives_a_box(index)]
        width = len(header.names)
        self._columns = self._as_columns((rows[i] + [""] * width)[:width] for i in self._kept)
        self.geometry = np.column_stack([self.numbers(role) for role in header.geometry])

    def __len__(self) -> int:
        return len(self._kept)

    def texts(self, role: str) -> Sequence[str]:
        index = self._header.column.get(role)
        return [""] * len(self) if index is None else self._columns[index]

    def numbers(self, role: str, if_empty: float | None = None) -> Numbers:
        with suppress(ValueError):
            return self._plain_numbers([role])[:, 0]
        return np.array([self.number(row, role, if_empty) for row in range(len(self))])

    def number(self, row: int, role: str, if_empty: float | None = None) -> float:
        index = self._header.column.get(role)
        text = "" if index is None else self._columns[index][row].strip()
        if not text and if_empty is not None:
            return if_empty
        if text.isdecimal() and len(text) < 20:
            return float(text)
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text) and self._header.delimiter != ";":
            message = f"{role} is {text!r}: thousands or decimals? Write it without a comma"
            raise self.fault(row, message)
        if not is_number(text.replace(",", ".")):
            raise self.fault(row, f"{role} must be a number, not {text[:40]!r}")
        return float(text.replace(",", "."))

    def refuse(self, rows: NDArray[np.bool_], message: str) -> None:
        if rows.any():
            raise self.fault(int(rows.argmax()), message)

    def fault(self, row: int, message: str) -> FileContentError:
        return self._fault_at(self._kept[row], message)

    def _as_columns(self, rows: Iterable[list[str]]) -> list[list[str]]:
        cells, width = list(chain.from_iterable(rows)), len(self._header.names)
        return [cells[place::width] for place in range(width)]

    def _plain_numbers(self, roles: Sequence[str]) -> Numbers:
        table = np.empty((len(self), len(roles)))
        for place, role in enumerate(roles):
            table[:, place] = np.fromiter(map(float, self.texts(role)), np.float64, len(self))
        if not np.isfinite(table).all():
            raise ValueError
        return table

    def _has_a_total(self) -> bool:
        return re.search("total|sum", " ".join(set(self._columns[0])).lower()) is not None

    def _gives_a_box(self, index: int) -> bool:
        cells, header = self._rows[index], self._header
        if not any(map(str.strip, cells)):
            return False
        beyond = cells[len(header.names) :]
        if len(cells) <= max(header.column.values()) or any(map(str.strip, beyond)):
            raise self._fault_at(index, f"{len(cells)} cells for {len(header.names)} columns")
        file = cells[header.column["file"]].strip() if "file" in header.column else ""
        if simplified(cells[0]) in TOTALS and not (header.column.get("class") == 0 and file):
            raise self._fault_at(index, "this row is a total, not a box: delete it")
        box = [cells[header.column[role]].strip() for role in header.geometry]
        # Files that were joined end to end repeat their header.
        return any(box) and simplified(box[0]) not in COLUMNS["xmin"]

    def _fault_at(self, index: int, message: str) -> FileContentError:
        breaks = sum(cell.count("\n") for row in self._rows[:index] for cell in row)
        return fault(self._path, self._first_line + index + breaks, message)


def batches(path: str, header: Header) -> Iterator[Batch]:
    with open_text(path, MAX_FILE_BYTES) as file:
        lines = islice(file, header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        while True:
            lines_before = reader.line_num
            first_line = header.line + lines_before + 1
            try:
                rows = _next_rows(reader)
            except csv.Error as error:
                cause = f"not valid CSV, perhaps for a stray quote: {error}"
                raise fault(path, header.line + reader.line_num, cause) from None
            if not rows:
                return
            if reader.line_num - lines_before > len(rows):
                _refuse_stray_quotes(path, header, rows, first_line)
            yield Batch(path, header, rows, first_line)


def _next_rows(reader: Iterator[list[str]]) -> list[list[str]]:
    """The limit on a cell is that of the whole program, so it is raised only for a moment."""
    with _csv_limit:
        usual = csv.field_size_limit(MAX_CELL_CHARACTERS)
        try:
            return list(islice(reader, BATCH_ROWS))
        finally:
            csv.field_size_limit(usual)


def _refuse_stray_quotes(path: str, header: Header, rows: list[list[str]], line: int) -> None:
    """Between two quotes that were meant as text, whole rows would vanish into one cell."""
    for cells in rows:
        for column, cell in enumerate(cells):
            if not (breaks := cell.count("\n")):
                continue
            *whole_lines, last = cell.split("\n")[1:]
            lines = [text.split(header.delimiter) for text in (*whole_lines, last)]
            lines[-1] += cells[column + 1 :]
            if any(_is_a_row(own, header) for own in lines):
                cause = f"a quote opens a cell that runs on to line {line + breaks}"
                raise fault(
                    path,
                    line,
                    f"{cause}. If the quote is text, remove it",
                )
            line += breaks
        line += 1


def _is_a_row(cells: list[str], header: Header) -> bool:
    places = [header.column[role] for role in header.geometry]
    is_as_wide = max(places) < len(cells) <= 2 * len(header.names)
    return is_as_wide and all(is_number(cells[place].replace(",", ".")) for place in places)
