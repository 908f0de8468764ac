"""YOLO's images that have no label file."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator

from ..._base.files import FileContentError
from ..find.candidates import Candidate
from ..find.folders import Folders
from ..find.names import canonical, qualifier, stem
from .image_sizes import image_size
from .part import DAMAGED, UNREAD_LABELS, Part

LABEL_SUFFIXES = frozenset(["txt", "json", "xml"])


def beside(candidates: Iterable[Candidate], folders: Folders) -> Iterator[str]:
    """The images that a list names, and those in the folders where labels found their images."""
    for one in candidates:
        yield from one.unlabelled
        if os.path.isdir(one.place):
            for folder in sorted({os.path.dirname(image) for image in one.image_of.values()}):
                # A folder of another name may also have the images of other labels.
                if _name_of(one.place) == _name_of(folder):
                    yield from folders.images_in(folder)


def add_to(whole: Part, images: Iterable[str], folders: Folders) -> None:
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
        if folders.find([os.path.dirname(image)], key[1], LABEL_SUFFIXES):
            whole.skipped[UNREAD_LABELS] += 1
            continue
        try:
            whole.add_image(image, image_size(image), key, (image, image), labels=0)
        except FileContentError:  # which the trainers pass over too
            whole.skipped[DAMAGED] += 1


def _name_of(folder: str) -> tuple[str, ...]:
    """As `train` for both `labels/train` and `train/images`."""
    names = map(qualifier, reversed(folder.split(os.sep)))
    return tuple(map(canonical, next(filter(None, names), ())))
