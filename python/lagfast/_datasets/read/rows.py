"""Rows of numbers in text files. Many files are parsed as one batch."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._base.files import FileContentError, fault
from .part import Numbers


def split_fields(line: str) -> list[str]:
    """Splits at spaces, semicolons or commas. Beside the first two, a comma is decimal."""
    line = line.replace('"', "").strip().rstrip(",; \t")
    if ";" in line:
        return [field.strip().replace(",", ".") for field in line.split(";")]
    spaced = line.split()
    if len(spaced) > 1 and not any(field[0] == "," or field[-1] == "," for field in spaced):
        return [field.replace(",", ".") for field in spaced]
    return line.replace(" ", "").split(",") if line else []


def leading_numbers(line: str) -> tuple[list[float], int]:
    """The numbers that a row starts with, and how many fields it has."""
    fields = split_fields(line)
    return [float(field) for field in takewhile(is_number, fields)], len(fields)


def is_number(text: str) -> bool:
    try:
        return abs(float(text)) < float("inf")
    except ValueError:
        return False


class Rows:
    """The rows of a batch of files, without the blank ones."""

    def __init__(self, files: Sequence[str], texts: Sequence[str]) -> None:
        # Rows stay strings. A list of fields for each would keep the garbage collector busy.
        self._lines: list[str] = []
        self._ends = [0]
        for text in texts:
            self._lines += text.splitlines()
            self._ends.append(len(self._lines))
        self._files = files
        self.file = np.repeat(np.arange(len(files)), np.diff(self._ends))
        self._place = np.arange(len(self._lines))

        self._table = _plain_table(self._lines)
        if self._table is None:
            self._lines = [_spaced(row) if "," in row or ";" in row else row for row in self._lines]
            self.lengths = np.fromiter(map(len, map(str.split, self._lines)), np.int64)
            self.keep(self.lengths > 0)
        else:
            if len(self._table) < len(self._lines):
                self._place = np.flatnonzero([bool(row.strip()) for row in self._lines])
                self.file = self.file[self._place]
            self.lengths = np.full(len(self._table), self._table.shape[1])

    @property
    def texts(self) -> list[str]:
        return [self._lines[place] for place in self._place.tolist()]

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self.file, self._place, self.lengths = (
            self.file[rows],
            self._place[rows],
            self.lengths[rows],
        )
        if self._table is not None:
            self._table = self._table.compress(rows, axis=0)

    def refuse(self, rows: NDArray[np.bool_], message: str) -> None:
        if rows.any():
            raise self.fault(int(rows.argmax()), message)

    def numbers(self, first: int | None = None) -> Numbers:
        """Every row's fields, or only its first few, end to end."""
        if self._table is not None:
            return self._table[:, :first].ravel()
        rows = self.texts
        if first is not None:
            rows = [" ".join(text.split(maxsplit=first)[:first]) for text in rows]
        with suppress(ValueError):
            values = np.array(" ".join(rows).split(), dtype=np.float64)
            if np.isfinite(values).all():
                return values
        fields = ((row, field) for row, text in enumerate(rows) for field in text.split())
        row, field = next(pair for pair in fields if not is_number(pair[1]))
        raise self.fault(row, f"{reprlib.repr(field)} is not a finite number")

    def fields(self, index: int) -> list[str]:
        """That field of each row."""
        rows = self.texts if self._table is None else map(_spaced, self.texts)
        return [row.split()[index] for row in rows]

    def fault(self, row: int, message: str) -> FileContentError:
        file = self.file[row]
        line = int(self._place[row]) - self._ends[file] + 1
        return fault(self._files[file], line, f"{message}. The row reads {self.texts[row][:100]!r}")


def _plain_table(lines: list[str]) -> Numbers | None:
    """Most batches are rows of equally many finite numbers, which NumPy reads far faster."""
    first = next((line for line in lines if line.strip()), None)
    if first is None:
        return None
    dtype = np.float64 if "." in first else np.int32  # whole numbers are read twice as fast
    options: dict[str, Any] = {"delimiter": "," if "," in first else None, "comments": None}
    try:
        table = np.loadtxt(lines, dtype, ndmin=2, **options).astype(np.float64, copy=False)
    except (ValueError, OverflowError):
        return None
    return table if np.isfinite(table).all() else None


def _spaced(line: str) -> str:
    return " ".join("".join(field.split()) or "(empty)" for field in split_fields(line))
