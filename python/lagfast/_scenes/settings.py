"""Settings that GDAL and Pillow keep for the whole process. Each is put back after use."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

CACHE_BYTES = 2**27

_pillow_lock, _gdal_lock = threading.Lock(), threading.Lock()
_earlier_caches: list[int] = []


@contextmanager
def large_photos() -> Iterator[None]:
    """Pillow's limit is far below a satellite scene, and we have our own."""
    with _pillow_lock:
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = usual


@contextmanager
def gdal_cache(rasterio: Any) -> Iterator[None]:
    """GDAL would fill 5% of the machine's memory with blocks that we have finished with."""
    env = rasterio.env
    with _gdal_lock:
        _earlier_caches.append(env.get_gdal_config("GDAL_CACHEMAX"))
        if "GDAL_CACHEMAX" not in os.environ:
            env.set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES)
    try:
        yield
    finally:
        with _gdal_lock:
            env.set_gdal_config("GDAL_CACHEMAX", _earlier_caches.pop())
