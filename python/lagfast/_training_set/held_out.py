"""Keeps the splits apart: no image is in two, and val shares no ground with train."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .._base.files import fault
from .._base.tiles import Whole
from .._base.warn import warn
from .._datasets.find.names import suffix
from .._datasets.labels import Labels, only_objects
from .._datasets.read.part import UNREAD_LABELS
from .._datasets.tile_set import centred_in
from .._scenes.places import Place, place_of
from .images import image_paths

FEWEST_HELD_OUT = 2  # scenes. With fewer, val gets a region of each.


class Split(NamedTuple):
    labels: Labels
    regions: Whole | None = None
    """For each image, the window of it that is in this split."""


def apart(splits: dict[str, Labels]) -> dict[str, Labels]:
    """Each image in one split. A split that this leaves with no object goes."""
    for name, labels in splits.items():
        if count := labels.skipped.get(UNREAD_LABELS):
            cause = f"{count:,} images of {name} have label files beside them that were not read"
            raise ValueError(f"{cause}, so they would be lost. Move those, or choose a --format")
    paths = {name: image_paths(labels) for name, labels in splits.items()}
    keep = _kept(splits, paths, ["val", "test", "train"])
    if not keep["train"][splits["train"].image].any():  # as with `val: images/train`
        keep = _kept(splits, paths, ["train", "val", "test"])
    for name, labels in splits.items():
        if len(gone := np.flatnonzero(~keep[name])) and labels.split != "trainval":
            cause = "is in another split" if paths[name][gone[0]] else "has no image"
            first = labels.files[gone[0]]
            warn(f"left {len(gone):,} images out of {name}. The first, {first}, {cause}")
    used = (name for name in splits if keep[name][splits[name].image].any())
    return {name: only_images(splits[name], keep[name]) for name in used}


def _kept(
    splits: dict[str, Labels], paths: dict[str, list[str]], order: list[str]
) -> dict[str, Any]:
    """An image stays in the first split that has labels for it, or else in the first of all."""
    uses = defaultdict(list)
    for name in (name for name in order if name in splits):
        for image, (path, sums) in enumerate(zip(paths[name], _sums(splits[name]), strict=True)):
            if path:
                uses[os.path.realpath(path)].append((name, image, sums))
    keep = {name: np.zeros(len(own), bool) for name, own in paths.items()}
    for path, own in uses.items():
        labelled = [use for use in own if use[2][0]] or own
        first, first_image, theirs = labelled[0]
        first_file = splits[first].files[first_image]
        for name, image, sums in labelled:
            file = splits[name].files[image]
            is_by_name = splits[name].images and file != first_file
            if is_by_name or (sums[:2] != theirs[:2]).any() or (abs(sums - theirs) > sums[0]).any():
                both = f"{first_file} in {first} and {file} in {name}"
                advice = "Check --images; or put all its labels in one place, and pass --val-share"
                raise fault(path, None, f"was found for both {both}. {advice}")
            keep[name][image] = name == first
    return keep


def _sums(labels: Labels) -> Any:
    """For each image, how many boxes it has, and the sums of their classes and of their corners."""
    classes = np.zeros(len(labels))
    for name, rows in labels.by_class().items():
        classes[rows] = hash(name) % 2**24
    columns = (None, classes, *labels.boxes.T)
    return np.column_stack([np.bincount(labels.image, own, len(labels.files)) for own in columns])


def only_images(labels: Labels, keep: Any) -> Labels:
    if keep.all():
        return labels
    regions, index = keep[labels.ignored_image], np.cumsum(keep) - 1
    own, kept = only_objects(labels, keep[labels.image]), np.flatnonzero(keep).tolist()
    return dataclasses.replace(
        own,
        image=index[own.image],
        image_wh=labels.image_wh[keep],
        files=tuple(labels.files[i] for i in kept),
        image_names=tuple(labels.image_names[i] for i in kept),
        ignored=labels.ignored[regions],
        ignored_image=index[labels.ignored_image[regions]],
    )


def held_out(labels: Labels, share: float, seed: int) -> dict[str, Split]:
    """Train and val, from one set."""
    paths = list(map(os.path.realpath, image_paths(labels)))
    scene = np.unique(paths, return_inverse=True)[1]  # a set may repeat an image
    labelled = np.unique(scene[labels.image])
    if round(share * len(labelled)) < FEWEST_HELD_OUT and not has_overlaps(labels):
        train, val = _regions(labels, share)
        if 0 < centred_in(labels.objects, labels.image_wh, val).sum() < len(labels):
            return {"train": Split(labels, train), "val": Split(labels, val)}
    if len(labelled) < 2:
        raise ValueError("val_share needs at least two objects that lie apart")
    rng, backgrounds = np.random.default_rng(seed), np.setdiff1d(scene, labelled)
    held = [
        *rng.permutation(labelled)[: np.clip(round(share * len(labelled)), 1, len(labelled) - 1)],
        *rng.permutation(backgrounds)[: round(share * len(backgrounds))],
    ]
    is_held = np.isin(scene, held)
    return {
        "train": Split(only_images(labels, ~is_held)),
        "val": Split(only_images(labels, is_held)),
    }


def has_overlaps(labels: Labels) -> bool:
    places = _places_of(labels)
    return len(places) > 1 and any(one != other for one, other in _overlapping(places, places))


def without_ground_of(train: Labels, held: Labels) -> Labels:
    """Where their GeoTIFFs overlap on the map, train gets an ignored region and no labels."""
    ours, theirs = _places_of(train), _places_of(held)
    regions, images, keep = [train.ignored], [train.ignored_image], np.ones(len(train), bool)
    for image, other in _overlapping(ours, theirs) if ours and theirs else ():
        points = ours[image].to_pixels(_corners(theirs[other], 0, None), theirs[other].crs)
        low, high = points.min(axis=0), points.max(axis=0)
        rows = np.flatnonzero(train.image == image)
        rows = rows[((train.boxes[rows, :2] < high) & (train.boxes[rows, 2:] > low)).all(axis=1)]
        keep[rows] = False
        regions.append(np.vstack([np.r_[low, high], train.boxes[rows]]).astype(np.float32))
        images.append(np.full(len(rows) + 1, image))
    if len(regions) == 1:
        return train
    if not keep.any():
        raise ValueError("every object of train lies on ground that val or test also shows")
    warn(f"ground that val or test also shows is grey in train, with {(~keep).sum():,} objects")
    return dataclasses.replace(
        only_objects(train, keep),
        ignored=np.concatenate(regions),
        ignored_image=np.concatenate(images),
    )


def _places_of(labels: Labels) -> dict[int, Place]:
    paths = enumerate(image_paths(labels))
    tiffs = {image: place_of(path) for image, path in paths if suffix(path) in ("tif", "tiff")}
    return {image: place for image, place in tiffs.items() if place.is_on_a_map}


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


def _regions(labels: Labels, share: float) -> tuple[Whole, Whole]:
    """Each scene is cut across the longer spread of its objects, where val gets its share."""
    train = np.hstack([0 * labels.image_wh, labels.image_wh])
    val, centres = train.copy(), (labels.boxes[:, :2] + labels.boxes[:, 2:]) / 2
    for image, size in enumerate(labels.image_wh):
        own = centres[labels.image == image]
        axis = int((np.ptp(own, axis=0) if len(own) > 1 else size).argmax())
        along, border = np.sort(own[:, axis]), (1 - share) * size[axis]
        if len(along) > 1:
            first = np.clip(round((1 - share) * len(along)), 1, len(along) - 1)
            border = (along[first - 1] + along[first]) / 2
        train[image, axis + 2] = val[image, axis] = np.clip(round(border), 1, size[axis] - 1)
    return train, val
