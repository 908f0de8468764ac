"""Shapes in map coordinates, as QGIS saves them. Each goes to the GeoTIFFs that it lies on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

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

MOST_TILT = 4  # degrees. A change of projection turns an upright rectangle by up to about three.
SLIVER_SHARE, SLIVER_PIXELS = 0.1, 8


class OnImage(NamedTuple):
    """The shapes that lie on one image, in its pixels."""

    rows: Any
    whole: Any
    pieces: Any
    shares: Any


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
        if not has_area.any():
            continue
        tree, is_placed = shapely.STRtree(shapes), np.zeros(len(shapes), bool)
        found = {
            image: _on_image(layer, tree, place) for image, place in _geotiffs(finder, request)
        }
        best = np.zeros(len(shapes))
        for own in found.values():
            best[own.rows] = np.maximum(best[own.rows], own.shares)
        for image, (rows, whole, pieces, shares) in found.items():
            # An image that only the edges of shapes reach may well be unlabelled.
            if (shares >= np.minimum(best[rows], 0.5)).any():
                if image not in index_of:
                    size, name = request.places[image].size, (path, image)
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


def _on_image(layer: MapLayer, tree: Any, place: Place) -> OnImage:
    import shapely

    try:
        rows = np.sort(tree.query(shapely.box(*place.bounds_in(layer.crs))))
        whole = shapely.transform(tree.geometries[rows], lambda xy: place.to_pixels(xy, layer.crs))
    except ValueError as error:
        raise fault(layer.path, None, str(error)) from None
    pieces = outlines.clipped(outlines.sound(whole), np.array([[0, 0, *place.size]]))
    shares, bounds = shapely.area(pieces) / shapely.area(whole).clip(1e-12), shapely.bounds(pieces)
    is_wide = (bounds[:, 2:] - bounds[:, :2]).min(axis=1) >= SLIVER_PIXELS
    keep = (shares >= SLIVER_SHARE) | (is_wide & (shares > 0))
    return OnImage(rows[keep], whole[keep], pieces[keep], shares[keep])


def _add(part: Part, image: int, classes: list[str], whole: Any, pieces: Any) -> None:
    """As in the other formats, four points are an oriented box; unless they are an upright one."""
    import shapely

    corners = None
    if are_quads := (shapely.get_num_coordinates(whole) == 5).all():
        rings = shapely.get_coordinates(whole).reshape(-1, 5, 2)
        degrees = np.angle(np.diff(rings, axis=1) @ [1, 1j], deg=True)
        if (np.abs((degrees + 45) % 90 - 45) > MOST_TILT).any():
            corners, is_cut = rings[:, :4], shapely.area(pieces) < (1 - 1e-9) * shapely.area(whole)
            corners[is_cut] = corners_within(corners[is_cut], pieces[is_cut])
    own = None if are_quads else pieces
    part.add_boxes(shapely.bounds(pieces), np.full(len(pieces), image), classes, corners, own)


FORMAT = Format("map", Layout.ONE_DOCUMENT, ("geojson", "json", "gpkg", "shp"), recognise, read)
