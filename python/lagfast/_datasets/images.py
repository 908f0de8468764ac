"""Finds images, and reads their sizes from their headers."""

from __future__ import annotations

import os
from typing import Any

import imagesize

from .._base.files import fault
from .folders import Folders
from .names import IMAGE_SUFFIXES, IMAGES, has_role, stem, suffix
from .part import is_image_side

ORIENTATION_TAG = 0x0112
SIDEWAYS = (5, 6, 7, 8)


def image_size(path: str) -> tuple[int, int]:
    """As the trainers see it, that is, after EXIF rotation."""
    with open(path, "rb", buffering=0) as file:
        magic = file.read(4)
    try:
        if magic in (b"\x89PNG", b"RIFF"):
            width, height = _png_or_webp_size(path, magic)
        elif magic[:2] in (b"II", b"MM"):
            width, height = _tiff_size(path)
        else:
            width, height = imagesize.get(path)  # twice as fast as Pillow
    except Exception:  # each library has errors of its own for a damaged file
        width = height = 0
    if not (is_image_side(width) and is_image_side(height)):
        raise fault(path, None, "cannot read this image's size: it is damaged, or not an image")
    return width, height


def _png_or_webp_size(path: str, magic: bytes) -> tuple[int, int]:
    from PIL import Image, PngImagePlugin, WebPImagePlugin

    # Image.open would refuse a large scene, and a PNG's own getexif would decode its pixels.
    kind = WebPImagePlugin.WebPImageFile if magic == b"RIFF" else PngImagePlugin.PngImageFile
    with kind(path) as image:
        return _upright(image.size, Image.Image.getexif(image).get(ORIENTATION_TAG))


def _tiff_size(path: str) -> tuple[int, int]:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        return _upright((page.imagewidth, page.imagelength), page.tags.valueof(ORIENTATION_TAG))


def _upright(size: tuple[int, int], orientation: Any) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in SIDEWAYS else size


class NamedImages:
    """For a label file that names its images, but does not give their sizes."""

    def __init__(self, folders: Folders, label_file: str) -> None:
        home = os.path.dirname(label_file)
        places = folders.image_folders(home)
        for parent in (home, os.path.dirname(home)):
            places += [
                os.path.join(parent, child)
                for child in folders.listing(parent).folders
                # COCO keeps the images of instances_val2017.json in val2017.
                if has_role(child, IMAGES) or stem(label_file).endswith("_" + child)
            ]
        self.places = list(dict.fromkeys(places))
        self._folders = folders

    def path_of(self, name: str) -> str | None:
        name = name.replace("\\", "/")
        base = os.path.basename(name)
        bare = stem(base) if suffix(base) in IMAGE_SUFFIXES else base
        paths = (os.path.join(place, name) for place in self.places)
        return next(filter(os.path.isfile, paths), None) or self._folders.find(self.places, bare)

    def size_of(self, name: str) -> tuple[int, int] | None:
        path = self.path_of(name)
        return image_size(path) if path else None
