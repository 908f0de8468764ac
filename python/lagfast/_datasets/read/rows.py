"""Rows of numbers in text files. Many files are parsed as one batch."""

from __future__ import annotations

import re
import reprlib
from functools import cached_property
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._base.files import FileContentError, fault, read_text
from .part import MAX_BYTES_FOR_ONE_IMAGE, Numbers


def leading_numbers(line: str) -> tuple[list[float], int]:
    """The numbers that a row starts with, and how many fields it has."""
    values = _core.read_rows([_plain_spaces(line)])[0]
    return list(takewhile(np.isfinite, values.tolist())), len(values)


def _plain_spaces(text: str) -> str:
    return text if text.isascii() else re.sub(r"[^\S\r\n]", " ", text)


def is_number(text: str) -> bool:
    try:
        return abs(float(text)) < float("inf")
    except ValueError:
        return False


class Rows:
    """The rows of a batch of files, without the blank ones."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        self._contents = [_plain_spaces(read_text(file, MAX_BYTES_FOR_ONE_IMAGE)) for file in files]
        self._values, self.lengths, counts = _core.read_rows(self._contents)
        self.file = np.repeat(np.arange(len(files)), counts)
        self._kept = np.arange(len(self.lengths))
        self._starts = np.cumsum(self.lengths) - self.lengths

    @cached_property
    def _lines(self) -> list[tuple[int, str]]:
        """Each row's line number and text. Rows of numbers need them only for an error."""
        files = (enumerate(re.split(r"\r\n?|\n", text), start=1) for text in self._contents)
        return [line for lines in files for line in lines if _core.split_fields(line[1])]

    @property
    def texts(self) -> list[str]:
        return [self._lines[row][1] for row in self._kept.tolist()]

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self.file, self._kept, self.lengths = self.file[rows], self._kept[rows], self.lengths[rows]

    def refuse(self, rows: NDArray[np.bool_], message: str) -> None:
        if rows.any():
            raise self.fault(int(rows.argmax()), message)

    def numbers(self, first: int | None = None) -> Numbers:
        """Every row's fields, or only its first few, end to end. No row has fewer than those."""
        counts = self.lengths if first is None else np.full(len(self.lengths), first)
        values, ends = self._values, np.cumsum(counts)
        if counts.sum() < len(values):
            shifts = np.repeat(self._starts[self._kept] - (ends - counts), counts)
            values = values.take(np.arange(len(shifts)) + shifts)
        if not (is_finite := np.isfinite(values)).all():
            row = int(np.searchsorted(ends, is_finite.argmin(), "right"))
            field = _core.split_fields(self.texts[row])[
                is_finite.argmin() - ends[row] + counts[row]
            ]
            raise self.fault(row, f"{reprlib.repr(field)} is not a finite number")
        return np.asarray(values)

    def fields(self, index: int) -> list[str]:
        """That field of each row."""
        return [_core.split_fields(row)[index] for row in self.texts]

    def fault(self, row: int, message: str) -> FileContentError:
        line, text = self._lines[self._kept[row]]
        return fault(self._files[self.file[row]], line, f"{message}. The row reads {text[:100]!r}")
