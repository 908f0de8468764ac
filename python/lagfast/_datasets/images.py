"""Image sizes, from headers."""

from __future__ import annotations

import os

import imagesize

from .._base.files import fault
from .builder import Builder, is_image_side
from .folders import IMAGE_FOLDERS, IMAGE_SUFFIXES, Folders, role, stem, suffix


def image_size(path: str) -> tuple[int, int]:
    """As it is shown, that is, after EXIF rotation. The path is absolute, so never a URL."""
    width, height = imagesize.get(path)
    if not (is_image_side(width) and is_image_side(height)):
        raise fault(path, None, "cannot read this image's size: it is damaged, or not an image")
    return width, height


def add_named_image(
    builder: Builder, folders: Folders, label_file: str, name: str, *, shown_as: str, labels: int
) -> int | None:
    """For a label file that names an image but does not give its size. None if it is not found."""
    home = os.path.dirname(label_file)
    places = folders.image_folders(home)
    for parent in (home, os.path.dirname(home)):
        places += [
            os.path.join(parent, child)
            for child in folders.listing(parent)[0]
            # COCO keeps the images of instances_val2017.json in val2017.
            if role(child) in IMAGE_FOLDERS or stem(label_file).endswith("_" + child)
        ]
    places = list(dict.fromkeys(places))
    name = name.replace("\\", "/")
    base = os.path.basename(name)
    path = next(filter(os.path.isfile, (os.path.join(place, name) for place in places)), None)
    path = path or folders.find(places, stem(base) if suffix(base) in IMAGE_SUFFIXES else base)
    if path is None:
        builder.skip_orphan(shown_as, places, labels)
        return None
    return builder.add_image(shown_as, image_size(path))
