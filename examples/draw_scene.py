"""Paints a 16-bit GeoTIFF of a village, and saves its houses as GeoJSON, as QGIS would.

python examples/draw_scene.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from shapely import affinity

SIDE, PLOT = 1024, 64  # pixels of the scene, and of the ground around one house
CRS, TRANSFORM = "EPSG:32616", rasterio.Affine(0.5, 0, 733_600, 0, -0.5, 3_725_000)
GROUND, ROOF, GRAIN = 400, 1100, 80


def house(rng: np.random.Generator, x: float, y: float) -> shapely.Polygon:
    """With two wings, on the map."""
    length, depth = rng.uniform(10, 18, 2)
    wings = shapely.box(0, 0, length, 7) | shapely.box(0, 0, 7, depth)
    return affinity.translate(affinity.rotate(wings, rng.uniform(0, 360)), *TRANSFORM * (x, y))


def draw(folder: Path) -> None:
    rng, plots = np.random.default_rng(0), range(PLOT // 2, SIDE - PLOT // 2, PLOT)
    houses = [house(rng, x, y + PLOT / 4) for x in plots for y in plots if rng.random() < 0.6]
    is_roof = rasterize(houses, (SIDE, SIDE), transform=TRANSFORM)
    values = rng.normal(np.where(is_roof, ROOF, GROUND), GRAIN).clip(1).astype("uint16")
    folder.mkdir(parents=True, exist_ok=True)
    place = {"crs": CRS, "transform": TRANSFORM, "dtype": "uint16", "nodata": 0}
    with rasterio.open(folder / "village.tif", "w", "GTiff", SIDE, SIDE, 1, **place) as file:
        file.write(values, 1)

    features = [
        {"type": "Feature", "properties": {"class": "house"}, "geometry": geometry}
        for geometry in transform_geom(CRS, "EPSG:4326", houses)
    ]
    document = {"type": "FeatureCollection", "features": features}
    (folder / "houses.geojson").write_text(json.dumps(document))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    draw(Path(sys.argv[1]))
