"""Turns a photo upright as OpenCV does, which the trainers use: by EXIF, and never by XMP."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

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
