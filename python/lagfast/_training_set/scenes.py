"""A dataset's images as pixels. No reader of labels decodes them."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError

from .._base.files import fault
from .._base.photos import upright
from .._base.tiles import GREY
from .._datasets.find.folders import Folders
from .._datasets.find.images import NO_IMAGE_ADVICE, NamedImages
from .._datasets.find.names import stem, suffix
from .._datasets.labels import Labels
from .._datasets.read.documents import image_of_page
from .._datasets.read.image_sizes import image_size

MAX_PIXELS = 2**30
EIGHT_BIT_MODES = ("1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "YCbCr")


@contextmanager
def large_images_allowed() -> Iterator[None]:
    """Pillow's own limit is far below a satellite scene. `require_writable` has ours."""
    usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = usual


def image_paths(labels: Labels, images: Iterable[int]) -> list[str]:
    folders, paths = Folders(labels.images), []
    finder_for = functools.cache(functools.partial(NamedImages, folders))
    for image in images:
        label_file, name = labels.image_names[image]
        home, label_name = os.path.split(label_file)
        has_its_own_file = labels.files[image] == label_file
        finder = finder_for(home, "" if has_its_own_file else label_name)
        if has_its_own_file and suffix(label_file) != "txt":
            path = image_of_page(finder, label_file, name)
        else:
            path = finder.path_of(name)
        if not path:
            places = ", ".join(finder.places)
            cause = f"its image {name or stem(label_name)!r} is not in {places}"
            raise fault(label_file, None, f"{cause}. {NO_IMAGE_ADVICE}")
        paths.append(path)
    return paths


def require_writable(path: str, size: tuple[int, int]) -> None:
    """From the header alone."""
    if (real := image_size(path)) != size:
        message = "is {} x {}, but its labels are for an image of {} x {}".format(*real, *size)
        raise fault(path, None, message)
    if size[0] * size[1] > MAX_PIXELS:
        raise fault(path, None, f"has over {MAX_PIXELS:,} pixels, which is the limit: cut it first")
    if problem := _tiff_problem(path) or _other_problem(path):
        raise fault(path, None, f"{problem}: convert it to 8-bit grey or RGB first")


def _tiff_problem(path: str) -> str | None:
    with open(path, "rb") as file:
        if file.read(2) not in (b"II", b"MM"):
            return None
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.bitspersample not in (1, 8) or page.sampleformat != 1:
            return f"has {page.bitspersample}-bit values of type {page.dtype}"
        bands = page.samplesperpixel - sum(kind != 0 for kind in page.extrasamples)  # but alpha
        if len(tiff.series[0]) > 1:  # a page for each band
            return f"has {len(tiff.series[0])} bands or pages"
        is_plain = bands == 1 or (bands == 3 and page.photometric > 1)
        return None if is_plain else f"has {bands} bands"


def _other_problem(path: str) -> str | None:
    try:
        with Image.open(path) as image:
            # Pillow would quietly cut 16-bit colour down to 8.
            is_deep = image.mode not in EIGHT_BIT_MODES or ";16" in str(
                [t[3] for t in image.tile[:1]]
            )
            return "has more than 8 bits for each value" if is_deep else None
    except UnidentifiedImageError:
        return "is in a format that Pillow cannot open"


def open_scene(path: str, size: tuple[int, int]) -> Image.Image:
    """Upright, and in grey or RGB. As in the trainers, transparency is dropped."""
    try:
        with open(path, "rb") as file:
            image = upright(Image.open(file))
    except (OSError, SyntaxError, ValueError) as error:
        raise fault(path, None, f"cannot be decoded: {error}") from None
    if image.size != size:
        raise fault(path, None, "has another size when decoded than its header gives")
    image.info.clear()
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def blank(image: Image.Image, regions: Any, boxes: Any) -> None:
    """Paints the regions grey, but not the labelled objects that reach into them."""
    boxes = _whole_pixels(boxes, image.size)
    for region in _whole_pixels(regions, image.size):
        shared = np.hstack(
            [np.maximum(boxes[:, :2], region[:2]), np.minimum(boxes[:, 2:], region[2:])]
        )
        spared = shared[(shared[:, 2:] > shared[:, :2]).all(axis=1)].tolist()
        pieces = [image.crop(box) for box in spared]
        image.paste((GREY,) * len(image.mode), tuple(region.tolist()))
        for box, piece in zip(spared, pieces, strict=True):
            image.paste(piece, box)


def _whole_pixels(boxes: Any, size: tuple[int, int]) -> Any:
    outward = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])])
    return outward.clip(0, size * 2).astype(int)
