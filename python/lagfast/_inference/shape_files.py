"""The objects of scenes as GeoJSON, a GeoPackage or CSV."""

from __future__ import annotations

import csv
import io
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from .._base.files import fault, peek
from .._scenes.places import Place, geo_module
from .scene_objects import SceneObjects

SUFFIXES = (".geojson", ".json", ".gpkg", ".csv")
LAYER = "detections"
DEGREES = "EPSG:4326"
STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


class Result(NamedTuple):
    source: str
    place: Place
    objects: SceneObjects


def require_writable(path: str, places: dict[str, Place]) -> None:
    """Before any scene is read."""
    suffix = _suffix(path)
    if suffix not in SUFFIXES:
        raise fault(path, None, "must end in .geojson, .gpkg or .csv")
    kinds = {(place.is_on_a_map, bool(place.crs)): source for source, place in places.items()}
    if len(kinds) > 1 and suffix != ".csv":
        first, second, *_ = kinds.values()
        cause = f"only one of {first} and {second} has a coordinate system"
        raise fault(path, None, f"{cause}: detect in each by itself, or write a .csv")
    if suffix in (".geojson", ".json"):
        for source, place in places.items():
            if place.is_on_a_map and not (
                place.crs and (place.crs.is_projected or place.crs.is_geographic)
            ):
                raise fault(source, None, "has no longitude and latitude: write a .gpkg or a .csv")
        if (
            os.path.isfile(path)
            and '"geometry"' in (start := peek(path, 2**16))
            and '"score"' not in start
        ):
            raise fault(path, None, "has other shapes, which would be lost. Name a new file")
    if suffix == ".gpkg":
        geo_module("pyogrio", path)
        if os.path.isfile(path) and os.path.getsize(path) and _layers_in(path) != [LAYER]:
            raise fault(path, None, "has other layers, which would be lost. Name a new file")


def _layers_in(path: str) -> list[str]:
    import sqlite3
    from contextlib import closing

    try:
        with closing(sqlite3.connect(path)) as database:
            return [name for (name,) in database.execute("SELECT table_name FROM gpkg_contents")]
    except sqlite3.Error:
        return []


def as_file(path: str, results: Sequence[Result]) -> bytes:
    if _suffix(path) == ".csv":
        return _csv(results)
    return _geopackage(path, results) if _suffix(path) == ".gpkg" else _geojson(results)


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _features(result: Result, crs: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    source, place, objects = result
    shapes = shapely.transform(objects.shapes, lambda points: place.to_map(points, crs))
    if crs is DEGREES and place.is_on_a_map:
        across = np.diff(shapely.bounds(shapes)[:, ::2])[:, 0] > 180  # the date line
        shapes[across] = shapely.transform(
            shapes[across], lambda xy: np.c_[xy[:, 0] % 360, xy[:, 1]]
        )
    source = source.encode(errors="backslashreplace").decode()  # a file may have any name
    for row, shape in enumerate(shapely.orient_polygons(shapes)):
        fields = {"class": objects.names[row], "score": round(float(objects.scores[row]), 4)}
        fields["source"] = source
        if objects.keypoints:
            points = objects.keypoints[row].copy()
            points[:, :2] = place.to_map(points[:, :2], crs)
            fields["keypoints"] = json.dumps(points.tolist())
        yield shape, fields


def _geojson(results: Sequence[Result]) -> bytes:
    """Its standard allows only degrees."""
    features = ",\n".join(
        f'{{"type":"Feature","properties":{json.dumps(fields)},"geometry":{shapely.to_geojson(shape)}}}'
        for result in results
        for shape, fields in _features(result, DEGREES)
    )
    return f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'.encode()


def _geopackage(path: str, results: Sequence[Result]) -> bytes:
    """In the coordinate system of the first scene."""
    crs = results[0].place.crs
    features = [feature for result in results for feature in _features(result, crs)]
    names = list(features[0][1]) if features else ["class", "score", "source"]
    columns = [
        np.array([fields[name] for _, fields in features], float if name == "score" else object)
        for name in names
    ]
    shapes = np.array([shape for shape, _ in features], object)
    has_pieces = bool((shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON).any())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")  # as for pixels
        geo_module("pyogrio", path).raw.write(
            file := io.BytesIO(),
            shapely.to_wkb(shapes),
            columns,
            names,
            layer=LAYER,
            driver="GPKG",
            geometry_type="MultiPolygon" if has_pieces else "Polygon",
            promote_to_multi=has_pieces,
            crs=crs.to_wkt() if crs else None,
        )
    return file.getvalue()


def _csv(results: Sequence[Result]) -> bytes:
    """Each row is in its own scene's coordinates."""
    names = ["source", "class", "score", "xmin", "ymin", "xmax", "ymax", "crs", "wkt"]
    names += ["keypoints"] * any(result.objects.keypoints for result in results)
    writer = csv.DictWriter(file := io.StringIO(), names)
    writer.writeheader()
    for result in results:
        crs = result.place.crs.to_string() if result.place.crs else ""
        for shape, fields in _features(result, None):
            fields |= {name: _as_text(fields[name]) for name in ("source", "class")}
            bounds = dict(zip(names[3:7], map("{:.12g}".format, shape.bounds), strict=True))
            writer.writerow({**fields, **bounds, "crs": crs, "wkt": shapely.to_wkt(shape, 9)})
    return file.getvalue().encode()


def _as_text(cell: str) -> str:
    """A spreadsheet would run it."""
    return f"'{cell}" if cell.lstrip(" ").startswith(STARTS_A_FORMULA) else cell
