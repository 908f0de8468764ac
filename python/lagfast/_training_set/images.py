"""The image files of a dataset."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable

import numpy as np

from .._base.files import fault
from .._datasets.find.folders import Folders
from .._datasets.find.images import NO_IMAGE_ADVICE, NamedImages
from .._datasets.find.names import stem
from .._datasets.labels import Labels
from .._datasets.read.documents import image_of_page

WITH_WHOLE_PATHS = ("yolo", "visdrone", "dota", "map", "arrays")


def image_paths(labels: Labels, images: Iterable[int] | None = None) -> list[str]:
    """An image that is not found is an error; but if it has no box, its path is empty."""
    if not (labels.image_names and labels.image_names[0][0]):
        raise ValueError("these labels do not name their images: pass files= to Labels.from_arrays")
    folders, paths = Folders(labels.images), []
    has_boxes = np.bincount(labels.image, minlength=len(labels.files)) > 0
    finder_for = functools.cache(functools.partial(NamedImages, folders))
    for image in range(len(labels.files)) if images is None else images:
        label_file, name = labels.image_names[image]
        if labels.format in WITH_WHOLE_PATHS:
            paths.append(name)
            continue
        home, label_name = os.path.split(label_file)
        has_its_own_file = labels.files[image] == label_file
        finder = finder_for(home, "" if has_its_own_file else label_name)
        path = image_of_page(finder, label_file, name) if has_its_own_file else finder.path_of(name)
        if not path and has_boxes[image]:
            places = ", ".join(finder.places)
            cause = f"its image {name or stem(label_name)!r} is not in {places}"
            raise fault(label_file, None, f"{cause}. {NO_IMAGE_ADVICE}")
        paths.append(path or "")
    return paths


def require_size(path: str, real: tuple[int, int], size: tuple[int, int]) -> None:
    if real != size:
        message = "is {} x {}, but its labels are for an image of {} x {}".format(*real, *size)
        raise fault(path, None, message)
