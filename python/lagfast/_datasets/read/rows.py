"""Rows of numbers in text files. Many files are parsed as one batch."""

from __future__ import annotations

import reprlib
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._base.devices import CPU
from ..._base.files import FileContentError, fault, read_text
from .part import MAX_BYTES_FOR_ONE_IMAGE, Numbers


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


class _Lines(NamedTuple):
    texts: list[str]
    numbers: list[int]
    file: NDArray[np.int64]


class Rows:
    """The rows of a batch of files, without the blank ones."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        self._values: Numbers | None = None
        with CPU:
            plain = _core.read_numbers(files)
        if plain:
            self._values, self.lengths, counts = plain
            self.file = np.repeat(np.arange(len(files)), counts)
        else:
            self.lengths = np.fromiter(map(len, map(str.split, self._lines.texts)), np.int64)
            self.file = self._lines.file
        self._kept = np.arange(len(self.lengths))
        self._starts = np.cumsum(self.lengths) - self.lengths

    @cached_property
    def _lines(self) -> _Lines:
        """Plain numbers need them only for an error."""
        # Rows stay strings. A list of fields for each would keep the garbage collector busy.
        texts, numbers, counts = [], [], []
        for file in self._files:
            lines = read_text(file, MAX_BYTES_FOR_ONE_IMAGE).splitlines()
            lines = [_spaced(row) if "," in row or ";" in row else row for row in lines]
            filled = [number for number, row in enumerate(lines, 1) if row and not row.isspace()]
            texts += [lines[number - 1] for number in filled]
            numbers += filled
            counts.append(len(filled))
        return _Lines(texts, numbers, np.repeat(np.arange(len(counts)), counts))

    @property
    def texts(self) -> list[str]:
        return list(map(self._lines.texts.__getitem__, self._kept.tolist()))

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self.file, self._kept, self.lengths = self.file[rows], self._kept[rows], self.lengths[rows]

    def refuse(self, rows: NDArray[np.bool_], message: str) -> None:
        if rows.any():
            raise self.fault(int(rows.argmax()), message)

    def numbers(self, first: int | None = None) -> Numbers:
        """Every row's fields, or only its first few, end to end. No row has fewer than those."""
        if self._values is not None and first is not None:
            if len(self._values) == first * len(self._kept):
                return self._values
            places: NDArray[np.int64] = self._starts[self._kept, None] + np.arange(first)
            return self._values.take(places.ravel())
        if self._values is not None and len(self._kept) == len(self._starts):
            return self._values
        rows = self.texts
        if first is not None and rows:
            with suppress(ValueError):
                table = np.loadtxt(rows, usecols=range(first), comments=None)
                if np.isfinite(table).all():
                    return table.ravel()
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
        return [row.split()[index] for row in self.texts]

    def fault(self, row: int, message: str) -> FileContentError:
        text, line = self._lines.texts[self._kept[row]], self._lines.numbers[self._kept[row]]
        return fault(self._files[self.file[row]], line, f"{message}. The row reads {text[:100]!r}")


def _spaced(line: str) -> str:
    return " ".join("".join(field.split()) or "(empty)" for field in split_fields(line))
