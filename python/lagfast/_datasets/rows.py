"""What the formats with one text file per image share. Many files are parsed as one batch."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from .._base.files import FileContentError, fault, read_text
from .builder import BAD_SIZE, Builder, bad_sizes
from .progress import tracked
from .source import Source

MAX_FILE_BYTES = 2**28
BATCH_CHARACTERS = 2**16
Numbers = NDArray[np.float64]


def split_fields(line: str) -> list[str]:
    """Splits at spaces, semicolons or commas. Beside the first two, a comma is decimal."""
    line = line.replace('"', "").strip().rstrip(",; \t")
    if ";" in line:
        return [field.strip().replace(",", ".") for field in line.split(";")]
    spaced = line.split()
    if len(spaced) > 1 and not any(field[0] == "," or field[-1] == "," for field in spaced):
        return [field.replace(",", ".") for field in spaced]
    return line.replace(" ", "").split(",") if line else []


def _spaced(line: str) -> str:
    return " ".join("".join(field.split()) or "(empty)" for field in split_fields(line))


class Rows:
    """The rows of a batch of files, without the blank ones."""

    def __init__(self, files: Sequence[str], texts: Sequence[str]) -> None:
        # Rows stay strings. A list of fields for each would keep the garbage collector busy.
        self.texts: list[str] = []
        ends = [0]
        for text in texts:
            lines = text.splitlines()
            self.texts += map(_spaced, lines) if "," in text or ";" in text else lines
            ends.append(len(self.texts))
        self._files = files
        self.file = np.repeat(np.arange(len(files)), np.diff(ends))
        self._line = np.arange(len(self.file)) - np.take(ends, self.file) + 1
        self.lengths = np.fromiter(map(len, map(str.split, self.texts)), np.int64)
        self.keep(self.lengths > 0)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self.texts = list(compress(self.texts, rows.tolist()))
        self.file, self._line, self.lengths = self.file[rows], self._line[rows], self.lengths[rows]

    def refuse(self, rows: NDArray[np.bool_], message: str) -> None:
        if rows.any():
            raise self._fault(int(rows.argmax()), message)

    def numbers(self, first: int | None = None) -> Numbers:
        """Every row's fields, or only its first few, end to end."""
        rows = self.texts if first is None else [" ".join(t.split()[:first]) for t in self.texts]
        with suppress(ValueError):
            values = np.array(" ".join(rows).split(), dtype=np.float64)
            if np.isfinite(values).all():
                return values
        fields = ((row, field) for row, text in enumerate(rows) for field in text.split())
        row, field = next(pair for pair in fields if not is_number(pair[1]))
        raise self._fault(row, f"{reprlib.repr(field)} is not a finite number")

    def _fault(self, row: int, message: str) -> FileContentError:
        file, line = self._files[self.file[row]], int(self._line[row])
        return fault(file, line, f"{message}. The row reads {self.texts[row][:100]!r}")


def is_number(text: str) -> bool:
    try:
        return abs(float(text)) < float("inf")
    except ValueError:
        return False


# Takes the rows, and each file's image size. Returns the size in pixels and the class of each row
# that it kept.
Parser = Callable[[Rows, Numbers], tuple[Numbers, Sequence[int | str]]]


def read_per_image(source: Source, builder: Builder, parse: Parser) -> None:
    from .images import image_size

    files: list[str] = []
    texts: list[str] = []

    def parse_batch() -> None:
        sizes = [image_size(source.image_of[file]) for file in files]
        images = np.array(list(map(builder.add_image, files, sizes)))
        rows = Rows(files, texts)
        with np.errstate(over="ignore"):
            wh, classes = parse(rows, np.array(sizes, dtype=np.float64))
        rows.refuse(bad_sizes(wh), BAD_SIZE)
        builder.add_boxes(wh, images[rows.file], classes)
        files.clear()
        texts.clear()

    for entry in source.missing_images:
        builder.skip_orphan(entry, list(map(os.path.dirname, source.searched)))
    pending = 0
    with tracked(source.files) as label_files:
        for file in label_files:
            if file not in source.image_of:
                builder.skip_orphan(file, source.folders.image_folders(os.path.dirname(file)))
                continue
            files.append(file)
            texts.append(read_text(file, MAX_FILE_BYTES))
            pending += len(texts[-1]) + 1
            if pending > BATCH_CHARACTERS:
                parse_batch()
                pending = 0
    if files:
        parse_batch()
