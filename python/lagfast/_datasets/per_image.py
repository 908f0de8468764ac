"""What the formats with one text file per image share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.files import read_text
from .._base.progress import tracked
from .candidates import Candidate
from .folders import Folders
from .images import image_size
from .part import BAD_SIZE, Numbers, Part, bad_boxes
from .rows import Rows

MAX_FILE_BYTES = 2**28
BATCH_CHARACTERS = 2**17


class Parsed(NamedTuple):
    """For each row that the parser kept."""

    extents: Numbers
    classes: Any
    corners: Numbers | None = None


Parser = Callable[[Rows, Numbers], Parsed]
"""It is given the rows, and each file's image size."""


def read_per_image(candidate: Candidate, folders: Folders, part: Part, parse: Parser) -> None:
    for entry in candidate.missing:
        part.skip_orphan(entry, [os.path.dirname(candidate.place)])
    image_folders = functools.cache(folders.image_folders)
    real_folder = functools.cache(os.path.realpath)
    for file in candidate.files:
        if file not in candidate.image_of:
            part.skip_orphan(file, image_folders(os.path.dirname(file)))

    with tracked(list(candidate.image_of)) as label_files:
        for files, rows in batches(label_files):
            first = len(part.files)
            for file in files:
                folder, _, name = candidate.image_of[file].rpartition(os.sep)
                size = image_size(candidate.image_of[file])
                identity = f"{real_folder(folder)}{os.sep}{name}"
                part.add_image(file, size, identity, (file, candidate.image_of[file]))
            with np.errstate(over="ignore", invalid="ignore"):
                extents, classes, corners = parse(rows, np.array(part.image_wh[first:], np.float64))
            rows.refuse(bad_boxes(extents), BAD_SIZE)
            part.add_boxes(extents, first + rows.file, classes, corners)


def batches(label_files: Iterable[str]) -> Iterator[tuple[list[str], Rows]]:
    files, texts, characters = [], [], 0
    for file in label_files:
        text = read_text(file, MAX_FILE_BYTES)
        files.append(file)
        # Some of VisDrone's rows end in a comma, which would cost their batch the fast way.
        ends_in_commas = text.rstrip().endswith(",")
        texts.append(text.replace(",\r", "\r").replace(",\n", "\n") if ends_in_commas else text)
        characters += len(text) + 1
        if characters > BATCH_CHARACTERS:
            yield files, Rows(files, texts)
            files, texts, characters = [], [], 0
    if files:
        yield files, Rows(files, texts)
