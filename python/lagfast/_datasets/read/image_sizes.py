"""An image's size as the trainers see it: from its header, and after EXIF rotation."""

from __future__ import annotations

import os
import struct
import zlib
from typing import BinaryIO

from ..._base.files import fault
from ..._base.photos import SIDEWAYS, orientation_in, tiff_header
from .part import is_image_side

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_TAIL = 2**16 + 2**12  # a PNG's EXIF comes from a JPEG, where it has at most 2**16 bytes

Size = tuple[int, int]


def image_size(path: str) -> Size:
    with open(path, "rb") as file:
        magic = file.peek(8)[:8]
        read = next((own for start, own in READERS.items() if magic.startswith(start)), _any)
        try:
            width, height = read(file)
        except Exception:  # each library has errors of its own for a damaged file
            width = height = 0
    if not (is_image_side(width) and is_image_side(height)):
        raise fault(path, None, "cannot read this image's size: it is damaged, or not an image")
    return width, height


def _any(file: BinaryIO) -> Size:
    import imagesize

    width, height = imagesize.get(file)
    return width, height


def _png(file: BinaryIO) -> Size:
    """Pillow finds EXIF after the pixels only by decoding them."""
    kind, width, height = struct.unpack(">12x4sII9x", file.read(33))
    if kind != b"IHDR":
        raise ValueError
    while True:
        length, kind = struct.unpack(">I4s", file.read(8))
        if kind in (b"eXIf", b"IDAT", b"IEND"):
            break
        file.seek(length + 4, os.SEEK_CUR)
    exif = file.read(min(length, 2**24)) if kind == b"eXIf" else _exif_at_the_end(file)
    return _upright((width, height), orientation_in(exif))


def _exif_at_the_end(file: BinaryIO) -> bytes:
    file.seek(max(file.tell(), file.seek(0, os.SEEK_END) - PNG_TAIL))
    tail = file.read()
    start = len(tail)
    while (start := tail.rfind(b"eXIf", 4, start)) >= 0:
        end = start + 4 + int.from_bytes(tail[start - 4 : start], "big")
        checksum = tail[end : end + 4]
        if checksum and checksum == zlib.crc32(tail[start:end]).to_bytes(4, "big"):
            return tail[start + 4 : end]
    return b""


def _jpeg(file: BinaryIO) -> Size:
    from PIL.JpegImagePlugin import JpegImageFile  # Image.open would refuse a large scene

    image = JpegImageFile(file)
    return _upright(image.size, orientation_in(image.info.get("exif")))


def _webp(file: BinaryIO) -> Size:
    from PIL.WebPImagePlugin import WebPImageFile

    with WebPImageFile(file) as image:
        return _upright(image.size, orientation_in(image.info.get("exif")))


def _tiff(file: BinaryIO) -> Size:
    return _upright(*tiff_header(file))


def _upright(size: Size, orientation: object) -> Size:
    return (size[1], size[0]) if orientation in SIDEWAYS else size


READERS = {b"\xff\xd8": _jpeg, PNG_SIGNATURE: _png, b"RIFF": _webp, b"II": _tiff, b"MM": _tiff}
