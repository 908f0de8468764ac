"""The layers of a GeoJSON file, a GeoPackage or a shapefile.

GDAL chooses its reader by a file's contents, and some readers follow the paths and URLs that a file
names, as that of GeoJSON does for a `crs`. So GDAL gets only the other two, once their first bytes
have shown what they are.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..._base.files import fault
from ..._base.outlines import Outlines
from ..._base.text import listed
from ..._scenes.places import geo_module
from ..find.names import suffix, words
from . import json_files

# A shapefile cuts a name to ten characters.
CLASS_FIELDS = ("classname", "class", "label", "categoryname", "categoryn", "category", "classid")
ONE_CLASS = "object"
SIGNATURES = {"gpkg": rb"SQLite format 3\0.{52}GP(KG|1[01])", "shp": rb"\0\0\x27\x0a"}


class MapLayer(NamedTuple):
    path: str
    shapes: Outlines
    crs: str | None
    """None stands for that of each image."""
    classes: Sequence[Any]

    def class_of(self, row: int) -> str:
        if _is_empty(value := self.classes[row]):
            raise fault(self.path, None, f"feature {row + 1} has no class, but others have one")
        return str(value).strip()


class Feature(msgspec.Struct, gc=False):
    geometry: msgspec.Raw = msgspec.Raw(b"null")
    properties: dict[str, Any] | None = None


class Document(msgspec.Struct, gc=False):
    features: list[Feature]
    crs: Any = None


def read_layers(path: str, class_field: str | None) -> Iterator[MapLayer]:
    if suffix(path) not in SIGNATURES:
        yield _geojson(path, class_field)
        return
    with open(path, "rb") as file:
        if not re.match(SIGNATURES[suffix(path)], file.read(100), re.DOTALL):
            raise fault(path, None, "is damaged, or is not what its suffix says")
    if suffix(path) == "shp" and not any(os.path.exists(path[:-3] + own) for own in ("dbf", "DBF")):
        raise fault(path, None, "has lost its .dbf file, which holds the classes")
    import shapely

    pyogrio = geo_module("pyogrio", path)
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind]
        for name in layers:
            meta, _, shapes, columns = pyogrio.raw.read(path, layer=name, force_2d=True)
            fields = dict(zip(meta["fields"], columns, strict=True))
            default = name if len(layers) > 1 else ONE_CLASS
            classes = _classes(path, fields, class_field) or [default] * len(shapes)
            yield MapLayer(path, shapely.from_wkb(shapes, on_invalid="fix"), meta["crs"], classes)
    except (RuntimeError, shapely.errors.GEOSException) as error:
        raise fault(path, None, f"cannot be read: {error}") from None


def _geojson(path: str, class_field: str | None) -> MapLayer:
    import shapely

    data = json_files.contents(path)
    document = json_files.decode(path, data, Document)
    texts = [bytes(feature.geometry) for feature in document.features]
    shapes = shapely.from_geojson(np.array(texts, object), on_invalid="ignore")
    for row in np.flatnonzero(shapely.is_missing(shapes)).tolist():
        if texts[row] != b"null":
            cause = "its geometry is damaged. A polygon must end at its first point"
            raise json_files.record_fault(path, data, "features", row, cause)

    records = [feature.properties or {} for feature in document.features]
    names = dict.fromkeys(name for record in records for name in record)
    classes = _classes(path, {name: _Column(records, name) for name in names}, class_field)
    shapes = shapely.force_2d(shapes)
    return MapLayer(
        path, shapes, _crs(path, document.crs, shapes), classes or [ONE_CLASS] * len(texts)
    )


class _Column(NamedTuple):
    """Only the class's column is ever built."""

    records: list[dict[str, Any]]
    name: str

    def tolist(self) -> list[Any]:
        return [record.get(self.name) for record in self.records]


def _crs(path: str, stated: Any, shapes: Outlines) -> str | None:
    import shapely

    if not stated:  # which means degrees, but programs also write metres without a word
        return None if (np.abs(shapely.bounds(shapes)) > 360).any() else "EPSG:4326"
    if "CRS84" in str(stated):
        return "EPSG:4326"
    if code := re.search(r"(EPSG|ESRI)\W+(?:[\d.]+[:/])?(\d+)'", str(stated), re.IGNORECASE):
        return f"{code[1].upper()}:{code[2]}"
    raise fault(path, None, "its crs has no code such as EPSG:32616: save it as a GeoPackage")


def _classes(path: str, fields: Mapping[str, Any], wanted: str | None) -> list[Any] | None:
    by_words = {"".join(words(name)): name for name in fields}
    if wanted is not None:
        name = wanted if wanted in fields else by_words.get("".join(words(wanted)))
        if name is None:
            known = listed(list(fields), 30) or "none"
            raise fault(path, None, f"has no field {wanted!r}. Its fields are: {known}")
        return list(fields[name].tolist())
    columns = (fields[by_words[name]].tolist() for name in CLASS_FIELDS if name in by_words)
    return next((own for own in columns if not all(map(_is_empty, own))), None)


def _is_empty(value: Any) -> bool:
    return value is None or value != value or not str(value).strip()
