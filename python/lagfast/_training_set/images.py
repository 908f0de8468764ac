"""The image files of a dataset, and a split, which holds labels with their images."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base.files import fault
from .._base.tiles import Whole
from .._datasets.find.folders import Folders
from .._datasets.find.images import NO_IMAGE_ADVICE, NamedImages
from .._datasets.find.names import stem, suffix
from .._datasets.labels import Labels, only_objects
from .._datasets.read.documents import image_of_page
from .._scenes.places import Place, place_of

WITH_WHOLE_PATHS = ("yolo", "visdrone", "dota", "map", "arrays")


class Images:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    @functools.cached_property
    def places(self) -> dict[int, Place]:
        """Of the images that lie on a map."""
        paths = enumerate(self.paths)
        tiffs = {image: place_of(path) for image, path in paths if suffix(path) in ("tif", "tiff")}
        return {image: place for image, place in tiffs.items() if place.is_on_a_map}


class Split(NamedTuple):
    labels: Labels
    images: Images
    regions: Whole | None = None
    """For each image, the window of it that is in this split."""


def only_images(labels: Labels, paths: list[str], keep: NDArray[np.bool_]) -> Split:
    if keep.all():
        return Split(labels, Images(paths))
    regions, index = keep[labels.ignored_image], np.cumsum(keep) - 1
    own, kept = only_objects(labels, keep[labels.image]), np.flatnonzero(keep).tolist()
    own = dataclasses.replace(
        own,
        image=index[own.image],
        image_wh=labels.image_wh[keep],
        files=tuple(labels.files[i] for i in kept),
        image_names=tuple(labels.image_names[i] for i in kept),
        ignored=labels.ignored[regions],
        ignored_image=index[labels.ignored_image[regions]],
    )
    return Split(own, Images([paths[i] for i in kept]))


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
