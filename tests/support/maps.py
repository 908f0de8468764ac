"""GeoTIFFs, shapes on a map, and a perfect detector of what is painted in them."""

import json
import warnings

import numpy as np
import shapely

import lagfast

from .peers import peer
from .writers import put

UTM = "EPSG:32616"
PLACES = {
    "metres": (UTM, (0.5, 0, 733_000, 0, -0.5, 3_725_000)),
    "not square": (UTM, (0.3, 0, 733_000, 0, -0.7, 3_725_000)),
    "rotated": (UTM, (0.4, 0.3, 733_000, 0.3, -0.4, 3_725_000)),
    "degrees": ("EPSG:4326", (5e-6, 0, -84.5, 0, -4e-6, 33.6)),
}


def put_raster(path, pixels, place=None, edit=lambda dataset: None, **options):
    rasterio, bands = peer("rasterio"), np.atleast_3d(pixels).transpose(2, 0, 1)
    if place:
        options |= {"crs": PLACES[place][0], "transform": rasterio.Affine(*PLACES[place][1])}
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = bands.shape
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with rasterio.open(
            path, "w", None, width, height, count, dtype=bands.dtype, **options
        ) as file:
            edit(file)
            file.write(bands)
    return path


def on_the_map(shapes, place, crs=None):
    """By rasterio's own transforms."""
    rasterio, (own_crs, numbers) = peer("rasterio"), PLACES[place]

    def moved(points):
        xs, ys = rasterio.transform.xy(rasterio.Affine(*numbers), *points.T[::-1], offset="ul")
        return np.column_stack(peer("rasterio.warp").transform(own_crs, crs or own_crs, xs, ys))

    return shapely.transform(shapes, moved)


def put_shapes(path, shapes, crs, **fields):
    if path.suffix != ".geojson":
        columns = [np.array(own, object) for own in fields.values()]
        write = peer("pyogrio.raw").write
        write(path, shapely.to_wkb(shapes), columns, list(fields), geometry_type="Polygon", crs=crs)
        return path
    features = [
        {
            "type": "Feature",
            "properties": {name: own[row] for name, own in fields.items()},
            "geometry": shape and shape.__geo_interface__,
        }
        for row, shape in enumerate(shapes)
    ]
    named = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:{crs.replace(':', '::')}"}}
    return put(path, json.dumps({"type": "FeatureCollection", "crs": named, "features": features}))


def tiles_of(scene, tile, **options):
    """What a model is shown."""
    seen = []
    lagfast.detect_by_tiles(
        scene, lambda batch: seen.extend(batch) or [[]] * len(batch), tile, **options
    )
    return seen


def perfect_model(path, names, size=128):
    """An ONNX segmentation model that finds the one object in each of a tile's first channels."""
    torch, onnx, _ = peer("torch"), peer("onnx"), peer("onnxruntime")
    count = len(names)

    class Perfect(torch.nn.Module):
        def forward(self, images):
            is_its = (images[:, :count] > 0.6).float()
            steps, ends = torch.arange(size).float(), []
            for seen in (is_its.amax(2), is_its.amax(3)):
                ends.append((size - (seen * (size - steps)).amax(2), (seen * (steps + 1)).amax(2)))
            (x1, x2), (y1, y2) = ends
            scores, classes = 0.9 * is_its.amax((2, 3)), torch.arange(count).float()[None]
            rows = torch.stack([x1, y1, x2, y2, scores, classes], 2)
            return torch.cat([rows, torch.eye(count)[None]], 2), 2 * is_its - 1

    torch.onnx.export(Perfect(), (torch.zeros(1, 3, size, size),), path, dynamo=False)
    graph = onnx.load(path)
    metadata = {"task": "segment", "end2end": "True", "names": str(dict(enumerate(names)))}
    onnx.helper.set_model_props(graph, metadata)
    onnx.save(graph, path)
    return path
