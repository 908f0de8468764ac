"""The images of a file that labels many."""

from __future__ import annotations

import os

from ..find.folders import Folders, home_of
from ..find.images import NamedImages
from .image_sizes import image_size
from .part import Part


class ImageAdder:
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
        if size is None and labels:
            if image := self._finder.path_of(path or name):
                size = image_size(image)
            else:
                part.skip_orphan(name, self._finder.places, labels)
        if size is None:
            return -1
        identity, source = (self._home, name or self._label_file, size), self._label_file
        return part.add_image(name or source, size, identity, (source, path or name), labels)
