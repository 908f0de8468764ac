"""What the formats with one text file per image share."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..._base.outlines import Outlines
from ..._base.progress import tracked
from ..find.candidates import Candidate
from ..find.folders import Folders
from ..geometry import Corners
from .image_sizes import image_size
from .part import BAD_SIZE, Numbers, Part, bad_boxes
from .rows import Rows

BATCH_FILES = 256


class Parsed(NamedTuple):
    """For each row that the parser kept."""

    extents: Numbers
    classes: Any
    corners: Corners | None = None
    outlines: Outlines | None = None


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
            first, images = len(part.files), [candidate.image_of[file] for file in files]
            sizes = list(map(image_size, images))
            for file, image, size in zip(files, images, sizes, strict=True):
                folder, _, name = image.rpartition(os.sep)
                part.add_image(file, size, (real_folder(folder), name), (file, image))
            with np.errstate(over="ignore", invalid="ignore"):
                extents, classes, corners, drawn = parse(rows, np.array(sizes, float))
            rows.refuse(bad_boxes(extents), BAD_SIZE)
            part.add_boxes(extents, first + rows.file, classes, corners, drawn)


def batches(label_files: Iterable[str]) -> Iterator[tuple[list[str], Rows]]:
    remaining = iter(label_files)
    while files := list(islice(remaining, BATCH_FILES)):
        yield files, Rows(files)
