"""Shapes in map coordinates, as QGIS saves them. Each goes to the GeoTIFFs that it lies on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._base import outlines
from ..._base.files import fault
from ..._scenes.places import Place, place_of
from ..find.candidates import Candidate
from ..find.images import NO_IMAGE_ADVICE, NamedImages
from ..find.names import suffix
from ..format import Format, Layout, Match
from ..geometry import corners_within
from ..read.map_files import MapLayer, read_layers
from ..read.part import NOT_A_BOX, OUTSIDE, PLACEHOLDER, ZERO_SIZE, Part
from ..read.request import Request

UPRIGHT = 0.98  # of its upright box, which a rectangle still fills after a change of projection


def recognise(start: str) -> Match:
    """`start` has lost its zero bytes, so a shapefile's number is a quote and a new line."""
    is_geojson = re.search(r'"FeatureCollection"|"type"\s*:\s*"Feature"', start)
    return Match.of(is_geojson or start.startswith(("SQLite format 3", "'\n")))


def read(candidate: Candidate, request: Request, part: Part) -> None:
    import shapely

    [path] = candidate.files
    finder = NamedImages.of_file(request.folders, path)
    index_of: dict[str, int] = {}
    for layer in read_layers(path, request.class_field):
        dimensions = np.where(
            shapely.is_empty(layer.shapes), -1, shapely.get_dimensions(layer.shapes)
        )
        part.skipped[PLACEHOLDER] += int((dimensions < 0).sum())
        part.skipped[NOT_A_BOX] += int(np.isin(dimensions, (0, 1)).sum())
        shapes = outlines.sound(np.where(dimensions == 2, layer.shapes, np.array(None)))
        has_area = shapely.area(shapes) > 0
        part.skipped[ZERO_SIZE] += int(((dimensions == 2) & ~has_area).sum())
        tree, is_placed = shapely.STRtree(shapes), np.zeros(len(shapes), bool)
        for image, place in _geotiffs(finder, request):
            rows, whole, pieces = _on_image(layer, tree, place)
            if len(rows):
                if image not in index_of:
                    size, name = place.size, (path, image)
                    index_of[image] = part.add_image(image, size, image, name, len(rows))
                _add(part, index_of[image], [layer.class_of(row) for row in rows], whole, pieces)
                is_placed[rows] = True
        part.skipped[OUTSIDE] += int((has_area & ~is_placed).sum())
    if part.skipped[OUTSIDE] and not part.files:
        part.first_orphan = (
            f"No shape of {path} lies on a GeoTIFF in {', '.join(finder.places[:9])}. "
            f"Check its coordinate system; or {NO_IMAGE_ADVICE}"
        )


def _geotiffs(finder: NamedImages, request: Request) -> Iterator[tuple[str, Place]]:
    for folder in finder.places:
        for image in request.folders.images_in(folder):
            if suffix(image) in ("tif", "tiff"):
                if image not in request.places:
                    request.places[image] = place_of(image)
                if request.places[image].is_on_a_map:
                    yield image, request.places[image]


def _on_image(layer: MapLayer, tree: Any, place: Place) -> tuple[Any, Any, Any]:
    """The rows of the shapes that lie on it; and those in its pixels, whole and clipped."""
    import shapely

    try:
        rows = np.sort(tree.query(shapely.box(*place.bounds_in(layer.crs))))
        whole = shapely.transform(tree.geometries[rows], lambda xy: place.to_pixels(xy, layer.crs))
    except ValueError as error:
        raise fault(layer.path, None, str(error)) from None
    pieces = outlines.clipped(outlines.sound(whole), np.array([[0, 0, *place.size]]))
    is_on_it = shapely.area(pieces) > 1e-3
    return rows[is_on_it], whole[is_on_it], pieces[is_on_it]


def _add(part: Part, image: int, classes: list[str], whole: Any, pieces: Any) -> None:
    """As in the other formats, four points are an oriented box; unless they are an upright one."""
    import shapely

    corners = None
    are_quads = (shapely.get_num_coordinates(whole) == 5).all()
    if are_quads and (shapely.area(whole) < UPRIGHT * shapely.area(shapely.envelope(whole))).any():
        corners = shapely.get_coordinates(whole).reshape(-1, 5, 2)[:, :4]
        is_cut = shapely.area(pieces) < (1 - 1e-9) * shapely.area(whole)
        corners[is_cut] = corners_within(corners[is_cut], pieces[is_cut])
    own = None if are_quads else pieces
    part.add_boxes(shapely.bounds(pieces), np.full(len(pieces), image), classes, corners, own)


FORMAT = Format("map", Layout.ONE_DOCUMENT, ("geojson", "json", "gpkg", "shp"), recognise, read)
