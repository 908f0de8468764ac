"""What the formats that name their images share: those of XML, JSON and CSV."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.files import read_text
from ..._base.progress import tracked
from ..find.candidates import Candidate
from ..find.folders import Folders, home_of
from ..find.images import NamedImages
from ..find.names import stem
from .image_sizes import image_size
from .part import IGNORED, MAX_BYTES_FOR_ONE_IMAGE, Part
from .shapes import Shape, Shapes


class Page(NamedTuple):
    """What one file says of its image."""

    objects: list[tuple[str, Shape]]
    size: tuple[float, float] | None
    image_name: str
    ignored: Sequence[Shape] = ()


def read_pages(
    candidate: Candidate, folders: Folders, part: Part, parse: Callable[[str, str, Part], Page]
) -> None:
    """`parse` takes a file's path and text. It counts what it skips in the part."""
    folder = os.path.dirname(candidate.files[0]) if candidate.files else ""
    finder, home, shapes = NamedImages(folders, folder), home_of(os.path.realpath(folder)), Shapes()
    with tracked(candidate.files) as files:
        for path in files:
            text = read_text(path, MAX_BYTES_FOR_ONE_IMAGE)
            objects, size, image_name, ignored = parse(path, text, part)
            if not size and (objects or image_name):
                if image := image_of_page(finder, path, image_name):
                    size = image_size(image)
                elif objects:
                    part.skip_orphan(path, finder.places)
            if size:
                identity = home, os.path.basename(path), size
                index = part.add_image(path, size, identity, (path, image_name))
                shapes.add(index, objects)
                if ignored:
                    part.skipped[IGNORED] += len(ignored)
                    part.add_ignored(
                        np.array([own.extent for own in ignored]), [index] * len(ignored)
                    )
    shapes.add_to(part)


def image_of_page(finder: NamedImages, path: str, image_name: str) -> str | None:
    """The file's own name comes first, since tools that rename images often miss the one inside."""
    own_name = stem(os.path.basename(path))
    is_its_own = stem(re.split(r"[/\\]", image_name)[-1]) == own_name
    by_own_name = finder.path_of(image_name if is_its_own else f"{own_name}.jpg")
    return by_own_name or (finder.path_of(image_name) if image_name else None)


class ImageAdder:
    """For a file that labels many images."""

    def __init__(self, folders: Folders, label_file: str) -> None:
        self._label_file, self._home = (
            label_file,
            home_of(os.path.realpath(os.path.dirname(label_file))),
        )
        self._finder = NamedImages.of_file(folders, label_file)

    def add(
        self, part: Part, name: str, size: tuple[float, float] | None, labels: int, path: str = ""
    ) -> int:
        """The image's index in the part; or -1, if it has no stated size and is not found.

        `path` is where it lies among the images, if that is more than its name.
        """
        if size is None:
            if image := self._finder.path_of(path or name):
                size = image_size(image)
            elif labels:
                part.skip_orphan(name, self._finder.places, labels)
        if size is None:
            return -1
        identity, source = (self._home, name or self._label_file, size), self._label_file
        return part.add_image(name or source, size, identity, (source, path or name), labels)
