"""GeoTIFFs that overlap on the map, so that train would see the ground of another split."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from .._base.grouping import Groups
from .._base.warn import warn
from .._datasets.labels import only_objects
from .._scenes.places import Place
from .images import Images, Split


def has_overlaps(images: Images) -> bool:
    places = images.places
    return len(places) > 1 and any(one != other for one, other in _overlapping(places, places))


def without_ground_of(split: Split, held: Images) -> Split:
    """Where their GeoTIFFs overlap on the map, train gets an ignored region and no labels."""
    train, ours, theirs = split.labels, split.images.places, held.places
    if not (ours and theirs and (pairs := _overlapping(ours, theirs))):
        return split
    regions, images, keep = [train.ignored], [train.ignored_image], np.ones(len(train), bool)
    boxes_of = Groups(train.image, len(train.files))
    for image, other in pairs:
        points = ours[image].to_pixels(_corners(theirs[other], 0, None), theirs[other].crs)
        low, high = points.min(axis=0), points.max(axis=0)
        rows = boxes_of[image]
        rows = rows[((train.boxes[rows, :2] < high) & (train.boxes[rows, 2:] > low)).all(axis=1)]
        keep[rows] = False
        regions.append(np.vstack([np.r_[low, high], train.boxes[rows]]).astype(np.float32))
        images.append(np.full(len(rows) + 1, image))
    if not keep.any():
        raise ValueError("every object of train lies on ground that val or test also shows")
    warn(f"ground that val or test also shows is grey in train, with {(~keep).sum():,} objects")
    labels = dataclasses.replace(
        only_objects(train, keep),
        ignored=np.concatenate(regions),
        ignored_image=np.concatenate(images),
    )
    return split._replace(labels=labels)


def _corners(place: Place, margin: int, crs: Any) -> Any:
    right, bottom = np.subtract(place.size, margin)
    return place.to_map(
        np.array([[margin, margin], [right, margin], [right, bottom], [margin, bottom]]), crs
    )


def _overlapping(some: dict[int, Place], others: dict[int, Place]) -> list[tuple[int, int]]:
    import shapely

    crs = next(iter(some.values())).crs
    # A pixel inside the edge, since neighbours touch.
    first, second = (
        shapely.polygons([_corners(place, 1, crs) for place in own.values()])
        for own in (some, others)
    )
    ones, their = shapely.STRtree(second).query(first, "intersects")
    return list(
        zip(
            np.array(list(some))[ones].tolist(), np.array(list(others))[their].tolist(), strict=True
        )
    )
