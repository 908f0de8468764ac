"""xView: one GeoJSON file, whose features each have an image's name and a box in its pixels."""

from __future__ import annotations

from collections import Counter
from typing import Any

import msgspec
import numpy as np

from ..find.candidates import Candidate
from ..format import Format, Layout, Match
from ..read import json_files
from ..read.documents import ImageAdder
from ..read.part import BAD_SIZE, PLACEHOLDER, Part, bad_boxes
from ..read.request import Request

CLASSES = {
    11: "Fixed-wing Aircraft",
    12: "Small Aircraft",
    13: "Cargo Plane",
    15: "Helicopter",
    17: "Passenger Vehicle",
    18: "Small Car",
    19: "Bus",
    20: "Pickup Truck",
    21: "Utility Truck",
    23: "Truck",
    24: "Cargo Truck",
    25: "Truck w/Box",
    26: "Truck Tractor",
    27: "Trailer",
    28: "Truck w/Flatbed",
    29: "Truck w/Liquid",
    32: "Crane Truck",
    33: "Railway Vehicle",
    34: "Passenger Car",
    35: "Cargo Car",
    36: "Flat Car",
    37: "Tank car",
    38: "Locomotive",
    40: "Maritime Vessel",
    41: "Motorboat",
    42: "Sailboat",
    44: "Tugboat",
    45: "Barge",
    47: "Fishing Vessel",
    49: "Ferry",
    50: "Yacht",
    51: "Container Ship",
    52: "Oil Tanker",
    53: "Engineering Vehicle",
    54: "Tower crane",
    55: "Container Crane",
    56: "Reach Stacker",
    57: "Straddle Carrier",
    59: "Mobile Crane",
    60: "Dump Truck",
    61: "Haul Truck",
    62: "Scraper/Tractor",
    63: "Front loader/Bulldozer",
    64: "Excavator",
    65: "Cement Mixer",
    66: "Ground Grader",
    71: "Hut/Tent",
    72: "Shed",
    73: "Building",
    74: "Aircraft Hangar",
    76: "Damaged Building",
    77: "Facility",
    79: "Construction Site",
    83: "Vehicle Lot",
    84: "Helipad",
    86: "Storage Tank",
    89: "Shipping container lot",
    91: "Shipping Container",
    93: "Pylon",
    94: "Tower",
}
ARTEFACTS = ("75", "82")  # types that are in the released labels, but are no classes


class Properties(msgspec.Struct, gc=False):
    image_id: str | int
    type_id: int | str
    bounds_imcoords: str | list[Any] | None


class Feature(msgspec.Struct, gc=False):
    properties: Properties


class Document(msgspec.Struct, gc=False):
    features: list[Feature]


def recognise(start: str) -> Match:
    return Match.of('"bounds_imcoords"' in start and '"features"' in start)


def read(candidate: Candidate, request: Request, part: Part) -> None:
    [path] = candidate.files
    features = json_files.decode(path, json_files.contents(path), Document).features
    rows = [row for row, feature in enumerate(features) if _is_an_object(feature.properties)]
    part.skipped[PLACEHOLDER] += len(features) - len(rows)
    objects = [features[row].properties for row in rows]

    corners = np.fromiter(map(_corners, objects), (np.float64, 4), len(objects))
    if (bad := bad_boxes(corners)).any():
        given = str(objects[bad.argmax()].bounds_imcoords)[:80]
        message = f"bounds_imcoords must be x1,y1,x2,y2, not {given!r}: {BAD_SIZE}"
        data = json_files.contents(path)
        raise json_files.record_fault(path, data, "features", rows[bad.argmax()], message)

    names, images = [str(one.image_id) for one in objects], ImageAdder(request.folders, path)
    index_of = {name: images.add(part, name, None, uses) for name, uses in Counter(names).items()}
    image = np.fromiter(map(index_of.__getitem__, names), np.int32, len(names))
    part.class_names = {str(number): name for number, name in CLASSES.items()}
    part.add_boxes(corners, image, [one.type_id for one in objects])
    part.keep_boxes(image >= 0)


def _is_an_object(properties: Properties) -> bool:
    return bool(properties.bounds_imcoords) and str(properties.type_id) not in ARTEFACTS


def _corners(properties: Properties) -> tuple[float, ...]:
    bounds = properties.bounds_imcoords or ""
    try:
        x1, y1, x2, y2 = map(float, bounds.split(",") if isinstance(bounds, str) else bounds)
    except (TypeError, ValueError, OverflowError):
        return (np.nan,) * 4
    return x1, y1, x2, y2


FORMAT = Format("xview", Layout.ONE_DOCUMENT, ("geojson", "json"), recognise, read)
