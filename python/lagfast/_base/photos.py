"""A photo's pixels. It is turned upright as in the trainers: by EXIF, and never by XMP."""

from __future__ import annotations

import os
import struct
import sys
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .arrays import to_host
from .files import fault

if TYPE_CHECKING:
    from PIL.Image import Image

TAG_OF_ORIENTATION = 0x0112
SIDEWAYS = (5, 6, 7, 8)


def orientation_in(exif: bytes | None) -> object:
    if not exif:
        return None
    from PIL.Image import Exif

    try:
        tags = Exif()
        tags.load(exif)
        return tags.get(TAG_OF_ORIENTATION)
    except (SyntaxError, struct.error):  # the trainers pass over damaged tags
        return None


def tiff_header(file: BinaryIO) -> tuple[tuple[int, int], object]:
    """Its size as it is stored, and its orientation. Pillow cannot open a TIFF of many bands."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages[0].aspage()
        return (page.imagewidth, page.imagelength), page.tags.valueof(TAG_OF_ORIENTATION)


def upright(image: Image) -> Image:
    from PIL.Image import Transpose

    turns = {
        2: Transpose.FLIP_LEFT_RIGHT,
        3: Transpose.ROTATE_180,
        4: Transpose.FLIP_TOP_BOTTOM,
        5: Transpose.TRANSPOSE,
        6: Transpose.ROTATE_270,
        7: Transpose.TRANSVERSE,
        8: Transpose.ROTATE_90,
    }
    image.load()  # which finds a PNG's last tags, and turns a TIFF
    orientation = orientation_in(image.info.get("exif"))
    return next((image.transpose(turns[key]) for key in turns if key == orientation), image)


def rgb_pixels(photo: Any) -> NDArray[np.uint8]:
    """(height, width, 3), from a path, a Pillow image or an array, which is not copied."""
    if isinstance(photo, (str, os.PathLike)):
        return _read(os.path.expanduser(photo))
    pillow = sys.modules.get("PIL.Image")
    if pillow and isinstance(photo, pillow.Image):
        if photo.mode.startswith(("I", "F")):
            raise ValueError(
                f"a photo must have 8 bits for each value, but its mode is {photo.mode}"
            )
        image = upright(photo)
        photo = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    pixels = to_host("photo", photo)
    if (
        pixels.dtype != np.uint8
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (1,), (3,), (4,))
    ):
        given = f"{pixels.dtype} of shape {pixels.shape}"
        raise ValueError(f"photo must be RGB, as uint8 of shape (height, width, 3), not {given}")
    if not pixels.size:
        raise ValueError("photo has no pixels")
    pixels = np.atleast_3d(pixels)
    return np.asarray(pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3])


def _read(path: str) -> NDArray[np.uint8]:
    from PIL import Image, UnidentifiedImageError

    with open(path, "rb") as file:
        try:
            return rgb_pixels(Image.open(file))
        except Exception as error:  # each of its decoders and plugins has errors of its own
            cause = "it is no image" if isinstance(error, UnidentifiedImageError) else error
            raise fault(path, None, f"cannot be read as a photo: {cause}") from None
