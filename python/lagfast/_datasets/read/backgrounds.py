"""YOLO's images that have no label file."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator

from ..._base.files import FileContentError
from ..find.candidates import Candidate
from ..find.folders import Folders
from ..find.names import SPLITS, stem, words
from .image_sizes import image_size
from .part import DAMAGED, Part


def beside(candidates: Iterable[Candidate], folders: Folders) -> Iterator[str]:
    """The images that a list names, and those in the folders where labels found their images."""
    for one in candidates:
        yield from one.unlabelled
        if os.path.isdir(one.place):
            for folder in sorted({os.path.dirname(image) for image in one.image_of.values()}):
                # A folder that does not name the labels' split has the images of other splits too.
                if _splits_in(one.place) <= _splits_in(folder):
                    yield from folders.images_in(folder)


def add_to(whole: Part, images: Iterable[str]) -> None:
    """Passes over the images that it has, also under another suffix."""
    real_folder = functools.cache(os.path.realpath)

    def key_of(image: str) -> tuple[str, str]:
        folder, _, name = image.rpartition(os.sep)
        return real_folder(folder), stem(name)

    labelled = {image for _, image in whole.image_names}
    others = [image for image in images if image not in labelled]
    known = set(map(key_of, labelled)) if others else set()
    for image in others:
        if (key := key_of(image)) in known:
            continue
        known.add(key)
        try:
            whole.add_image(image, image_size(image), key, (image, image), labels=0)
        except FileContentError:  # which the trainers pass over too
            whole.skipped[DAMAGED] += 1


def _splits_in(folder: str) -> set[str]:
    names = " ".join(folder.split(os.sep)[-3:])
    return {SPLITS[word] for word in words(names) if word in SPLITS}
