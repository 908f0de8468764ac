"""Where a scene's values come from: a raster that is read by windows, or pixels in memory."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._base.files import fault
from .._base.photos import tiff_header, upright
from .._base.runtime import cpu_setup
from .places import geo_module, open_dataset
from .settings import gdal_cache, large_photos

MAX_PHOTO_PIXELS = 2**30
BITS_OF_A_TIFF = 258
DEEP_MODES = ("I", "F")

Window = tuple[int, int, int, int]
Values = NDArray[Any]
"""(bands, height, width)"""
Valid = NDArray[np.bool_] | None
"""None stands for all."""


class Source(Protocol):
    """Bands count from 1."""

    size: tuple[int, int]
    count: int
    dtype: np.dtype[Any]
    colours: tuple[int, ...]
    """The bands to show."""
    has_mask: bool
    is_in_strips: bool
    overviews: list[int]
    """By which factors it has shrunk copies."""

    def read(
        self, window: Window, step: int, bands: tuple[int, ...]
    ) -> tuple[Values, Valid] | None:
        """Shrunk by `step`, which is 1 or an overview's. None, if all of it is empty."""


def open_source(scene: Any, stack: ExitStack) -> Source:
    """`stack` closes what this opens."""
    if isinstance(scene, (str, os.PathLike)):
        path = os.path.expanduser(scene)
        if driver := raster_driver(path):
            stack.enter_context(gdal_cache(geo_module("rasterio", path)))
            return Raster(stack.enter_context(_alone(path, driver)))
        return _of_image(_decoded(path))
    if isinstance(scene, Image.Image):
        if np.max(getattr(scene, "tag_v2", {}).get(BITS_OF_A_TIFF, 8)) > 8:
            raise ValueError("scene has over 8 bits, which Pillow would cut off: pass its path")
        return _of_image(upright(scene))
    if isinstance(scene, np.ndarray):
        return Array(scene)
    if hasattr(scene, "read_masks"):
        stack.enter_context(gdal_cache(sys.modules["rasterio"]))
        return Raster(scene)
    kinds = "a path, a Pillow image, an array or a rasterio dataset"
    raise TypeError(f"scene must be {kinds}, not {type(scene).__name__}")


def raster_driver(path: str) -> str | None:
    """Pillow reads the other files. It would cut a PNG of 16 bits down to 8."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise fault(path, None, "not a regular file")
    with open(path, "rb") as file:
        start = file.read(25)
        if start[:2] in (b"II", b"MM"):
            # GDAL does not turn a camera's TIFF as its tag says.
            file.seek(0)
            with suppress(Exception):  # GDAL then says what is damaged
                if tiff_header(file)[1] in range(2, 9):
                    return None
            return "GTiff"
    return "PNG" if start.startswith(b"\x89PNG") and start[24:] == b"\x10" else None


def _alone(path: str, driver: str) -> Any:
    """Overviews and masks that lie beside a file may name any path or URL. None is opened."""
    rasterio = geo_module("rasterio", path)
    settings = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
    with rasterio.Env(GDAL_NUM_THREADS=str(cpu_setup().threads), **settings), ExitStack() as stack:
        dataset = stack.enter_context(open_dataset(path, driver))
        if dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
            raise fault(path, None, "names another file as its overviews, which is not opened")
        if len(dataset.subdatasets) > 1:
            pages = f"has {len(dataset.subdatasets)} pages: save it as one page, with its bands"
            raise fault(path, None, pages)
        _ = dataset.overviews(1), dataset.mask_flag_enums  # GDAL looks for both only once
        stack.pop_all()
    return dataset


def _decoded(path: str) -> Image.Image:
    with open(path, "rb") as file:
        try:
            with large_photos():
                image = Image.open(file)
                image.decodermaxblock = 2**22  # each block waits for Python's lock once
                if image.width * image.height <= MAX_PHOTO_PIXELS and image.format == "TIFF":
                    image.load()  # where Pillow checks the size again
            if image.width * image.height <= MAX_PHOTO_PIXELS:
                return upright(image)
        except Exception as error:  # each of its decoders and plugins has errors of its own
            raise fault(path, None, f"cannot be decoded: {error}") from None
    cause = f"has over {MAX_PHOTO_PIXELS:,} pixels, which is the limit: save it as a TIFF"
    raise fault(path, None, cause)


def _of_image(image: Image.Image) -> Source:
    return Array(np.asarray(image)) if image.mode.startswith(DEEP_MODES) else Photo(image)


class Photo:
    count = 3
    colours: tuple[int, ...] = (1, 2, 3)
    dtype: np.dtype[Any] = np.dtype(np.uint8)
    is_in_strips = False

    def __init__(self, image: Image.Image) -> None:
        self.image, self.size, self.has_mask = image, image.size, image.has_transparency_data
        self.overviews: list[int] = []

    def piece(self, window: Window) -> Image.Image:
        """As RGB or RGBA."""
        piece = self.image.crop(window)
        mode = "RGBA" if self.has_mask else "RGB"
        return piece if piece.mode == mode else piece.convert(mode)

    def read(self, window: Window, step: int, bands: tuple[int, ...]) -> tuple[Values, Valid]:
        values = np.asarray(self.piece(window)).transpose(2, 0, 1)
        return values[np.subtract(bands, 1)], values[3] > 0 if self.has_mask else None


class Array:
    is_in_strips = False

    def __init__(self, pixels: NDArray[Any]) -> None:
        if pixels.dtype.kind not in "uif" or pixels.ndim not in (2, 3):
            given = f"{pixels.dtype} of shape {pixels.shape}"
            raise ValueError(
                f"scene must be numbers of shape (height, width[, bands]), not {given}"
            )
        self._pixels = np.atleast_3d(pixels)
        height, width, self.count = self._pixels.shape
        if self.count > max(height, 4):
            raise ValueError(f"scene must have shape (height, width, bands), not {pixels.shape}")
        self.size, self.dtype, self.has_mask = (width, height), pixels.dtype, False
        self.colours: tuple[int, ...] = (1, 2, 3) if self.count >= 3 else (1,)
        self.overviews: list[int] = []

    def read(self, window: Window, step: int, bands: tuple[int, ...]) -> tuple[Values, Valid]:
        x1, y1, x2, y2 = window
        return self._pixels[y1:y2, x1:x2].transpose(2, 0, 1)[np.subtract(bands, 1)], None


class Raster:
    def __init__(self, dataset: Any) -> None:
        self._dataset, self._lock = dataset, threading.Lock()
        self.size, self.count = (dataset.width, dataset.height), dataset.count
        if "complex" in dataset.dtypes[0]:
            raise fault(dataset.name, None, "has complex values: save their magnitudes")
        self.dtype, self.overviews = np.dtype(dataset.dtypes[0]), dataset.overviews(1)
        self.is_in_strips = dataset.block_shapes[0][1] >= dataset.width

        roles = [role.name for role in dataset.colorinterp]
        self._alpha = roles.index("alpha") + 1 if "alpha" in roles else None
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        self._has_own_mask = flags == {"per_dataset"}
        self.has_mask = bool(self._alpha) or "all_valid" not in flags
        self.colours: tuple[int, ...] = (1, 2, 3) if self.count - bool(self._alpha) >= 3 else (1,)
        if {"red", "green", "blue"} <= set(roles):
            self.colours = tuple(roles.index(name) + 1 for name in ("red", "green", "blue"))
        self._palette = None
        if roles[0] == "palette":
            self._palette = np.array(list(dataset.colormap(1).values()), np.uint8).T[:3]
            self.dtype = self._palette.dtype
        elif self.count == 1 and self.dtype == np.uint8:
            white = 2 ** int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8)) - 1
            order = -1 if dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") else 1
            if (white, order) != (255, 1):
                self._palette = np.linspace(0, 255, white + 1).astype(np.uint8)[None, ::order]

    def read(
        self, window: Window, step: int, bands: tuple[int, ...]
    ) -> tuple[Values, Valid] | None:
        x1, y1, x2, y2 = window
        dataset, shape = self._dataset, (-((y1 - y2) // step), -((x1 - x2) // step))
        where, valid = {"window": ((y1, y2), (x1, x2))}, None
        values = np.empty((len(bands), *shape), dataset.dtypes[0])
        try:
            with self._lock:
                if self._alpha and self._alpha not in bands:
                    valid = dataset.read(self._alpha, out_shape=shape, **where) > 0
                elif self._has_own_mask:
                    valid = dataset.read_masks(1, out_shape=shape, **where) > 0
                if valid is not None and not valid.any():
                    return None
                dataset.read(list(bands), out=values, **where)
        except sys.modules["rasterio"].errors.RasterioError as error:
            raise fault(
                dataset.name, None, f"cannot be decoded: {error.__cause__ or error}"
            ) from None
        if dataset.nodata is not None:
            has_data = (values != dataset.nodata).any(axis=0)
            valid = has_data if valid is None else valid & has_data
        if self._palette is not None:
            values = self._palette.take(values[0], axis=1, mode="clip")
        return values, valid
