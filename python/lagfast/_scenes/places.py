"""Where a scene lies on a map, and how a GeoTIFF is opened."""

from __future__ import annotations

import importlib
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.files import fault

Points = NDArray[np.float64]


def geo_module(name: str, path: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        advice = 'pip install "lagfast[geo]"'
        raise fault(path, None, f"needs {name} to be read or written: {advice}") from None


def open_dataset(path: str, driver: str = "GTiff") -> Any:
    """With the driver named, since GDAL has others that open any path or URL which a file names."""
    rasterio = geo_module("rasterio", path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            return rasterio.open(Path(path).absolute(), driver=driver)
    except rasterio.errors.RasterioError as error:
        raise fault(path, None, f"cannot be decoded: {error}") from None


@dataclass(frozen=True)
class Place:
    """A coordinate system of None is the scene's own."""

    size: tuple[int, int]
    transform: Any = None
    """From pixels to the map."""
    crs: Any = None

    @property
    def is_on_a_map(self) -> bool:
        return self.transform is not None

    def to_map(self, points: Points, crs: Any = None) -> Points:
        if not self.is_on_a_map:
            return points
        return _projected(_through(self.transform, points), self.crs, crs)

    def to_pixels(self, points: Points, crs: Any) -> Points:
        return _through(~self.transform, _projected(points, crs, self.crs))

    def bounds_in(self, crs: Any) -> Points:
        """Edges bend in another projection, so points from all over the scene count."""
        steps = np.linspace(-0.01, 1.01, 9)
        points = self.to_map(np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2) * self.size, crs)
        return np.hstack([points.min(axis=0), points.max(axis=0)])


def place_of(path: str) -> Place:
    """A world file beside it counts too."""
    with open_dataset(path) as dataset:
        size, transform = (dataset.width, dataset.height), dataset.transform
        is_placed = not (transform.is_identity or transform.is_degenerate)
        return Place(size, transform, dataset.crs) if is_placed else Place(size)


def _through(transform: Any, points: Points) -> Points:
    matrix = np.reshape(transform[:6], (2, 3))
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def _projected(points: Points, source: Any, target: Any) -> Points:
    if not (source and target and len(points)):
        return points
    from rasterio.warp import transform

    try:
        return np.column_stack(transform(source, target, *points.T))
    except Exception as error:  # GDAL's errors have no public class
        raise ValueError(f"cannot convert from {source} to {target}: {error}") from None
