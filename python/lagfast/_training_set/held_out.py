"""Keeps the splits apart: no image is in two, and val shares no ground with train."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.files import fault
from .._base.tiles import Whole
from .._base.warn import warn
from .._datasets.find.names import suffix
from .._datasets.labels import Labels
from .._datasets.read.part import UNREAD_LABELS
from .._datasets.tile_set import centred_in
from .._scenes.places import place_of
from .images import image_paths

FEWEST_HELD_OUT = 2  # scenes. With fewer, val gets a region of each.


class Split(NamedTuple):
    labels: Labels
    regions: Whole | None = None
    """For each image, the window of it that is in this split."""


def apart(splits: dict[str, Labels]) -> dict[str, Labels]:
    """An image stays where it has labels. If it has the same in two splits, it leaves train."""
    owners: dict[str, tuple[str, int, Any]] = {}
    keep = {name: np.ones(len(labels.files), bool) for name, labels in splits.items()}
    for name in sorted(splits, key=["val", "test", "train"].index):
        labels = splits[name]
        if count := labels.skipped.get(UNREAD_LABELS):
            cause = f"{count:,} images of {name} have label files beside them that were not read"
            raise ValueError(f"{cause}, so they would be lost. Move those, or choose a --format")
        for image, (path, own) in enumerate(zip(image_paths(labels), _sums(labels), strict=True)):
            keep[name][image] = bool(path)
            split, index, theirs = owners.setdefault(
                path := os.path.realpath(path), (name, image, own)
            )
            if split == name or not keep[name][image]:
                continue
            if own[0] and not theirs[0]:
                keep[split][index], owners[path] = False, (name, image, own)
                continue
            is_by_name = labels.images and labels.files[image] != splits[split].files[index]
            if own[0] and (is_by_name or not np.allclose(own, theirs, atol=own[0])):
                advice = "Check --images; or put all its labels in one file, and pass --val-share"
                raise fault(path, None, f"was found for both {split} and {name}. {advice}")
            keep[name][image] = False

    if not keep["train"][splits["train"].image].any():
        warn("the other splits repeat all of train, so only train is written")
        return apart({"train": splits["train"]})
    for name, own in keep.items():
        if not own.all() and splits[name].split != "trainval":
            warn(
                f"left {(~own).sum():,} images out of {name}: they are in another split, or missing"
            )
    used = (name for name in splits if keep[name][splits[name].image].any())
    return {name: only_images(splits[name], keep[name]) for name in used}


def _sums(labels: Labels) -> Any:
    """For each image, how many boxes it has, and the sums of their corners."""
    columns = (None, *labels.boxes.T)
    return np.column_stack([np.bincount(labels.image, own, len(labels.files)) for own in columns])


def only_images(labels: Labels, keep: Any) -> Labels:
    if keep.all():
        return labels
    rows, regions, index = keep[labels.image], keep[labels.ignored_image], np.cumsum(keep) - 1
    boxes, corners, outlines, image = labels.objects.rows(rows)
    kept = np.flatnonzero(keep).tolist()
    return dataclasses.replace(
        labels,
        wh=labels.wh[rows],
        boxes=boxes,
        corners=corners,
        outlines=outlines,
        cls=labels.cls[rows],
        image=index[image],
        image_wh=labels.image_wh[keep],
        files=tuple(labels.files[i] for i in kept),
        image_names=tuple(labels.image_names[i] for i in kept),
        ignored=labels.ignored[regions],
        ignored_image=index[labels.ignored_image[regions]],
    )


def held_out(labels: Labels, share: float, seed: int) -> dict[str, Split]:
    """Train and val, from one set. Scenes that overlap on the map go to one side together."""
    group = ground_groups(labels)
    labelled = np.unique(group[labels.image])
    is_each_apart = len(np.unique(group)) == len(group)
    if round(share * len(labelled)) < FEWEST_HELD_OUT and is_each_apart:
        train, val = _regions(labels, share)
        if 0 < centred_in(labels.objects, labels.image_wh, val).sum() < len(labels):
            return {"train": Split(labels, train), "val": Split(labels, val)}
    if len(labelled) < 2:
        advice = "" if is_each_apart else ". These scenes overlap: merge them into one GeoTIFF"
        raise ValueError(f"val_share needs at least two objects that lie apart{advice}")
    rng, backgrounds = np.random.default_rng(seed), np.setdiff1d(group, labelled)
    held = [
        *rng.permutation(labelled)[: np.clip(round(share * len(labelled)), 1, len(labelled) - 1)],
        *rng.permutation(backgrounds)[: round(share * len(backgrounds))],
    ]
    is_held = np.isin(group, held)
    return {
        "train": Split(only_images(labels, ~is_held)),
        "val": Split(only_images(labels, is_held)),
    }


def ground_groups(labels: Labels) -> Whole:
    """For each image, a number that it shares with all that overlap it on the map."""
    leader = list(range(len(labels.files)))

    def leader_of(image: int) -> int:
        while leader[image] != image:
            leader[image] = image = leader[leader[image]]
        return image

    for one, other in _overlapping(image_paths(labels)):
        leader[leader_of(one)] = leader_of(other)
    return np.array(list(map(leader_of, range(len(leader)))))


def _overlapping(paths: list[str]) -> Iterator[tuple[int, int]]:
    tiffs = {i: place_of(path) for i, path in enumerate(paths) if suffix(path) in ("tif", "tiff")}
    if len(places := {i: own for i, own in tiffs.items() if own.is_on_a_map}) < 2:
        return
    import shapely

    images, crs = np.array(list(places)), next(iter(places.values())).crs
    # A pixel inside the edge, since neighbours touch.
    corners = [
        own.to_map(np.array([[1, 1], [w - 1, 1], [w - 1, h - 1], [1, h - 1]]), crs)
        for own in places.values()
        for w, h in [own.size]
    ]
    grounds = shapely.polygons(corners)
    yield from images[shapely.STRtree(grounds).query(grounds, "intersects")].T.tolist()


def _regions(labels: Labels, share: float) -> tuple[Whole, Whole]:
    """Each scene is cut across its longer side, where that leaves val its share of the objects."""
    train = np.hstack([0 * labels.image_wh, labels.image_wh])
    val, centres = train.copy(), (labels.boxes[:, :2] + labels.boxes[:, 2:]) / 2
    for image, size in enumerate(labels.image_wh):
        axis = int(size.argmax())
        along, border = np.sort(centres[labels.image == image, axis]), (1 - share) * size[axis]
        if len(along) > 1:
            first = np.clip(round((1 - share) * len(along)), 1, len(along) - 1)
            border = (along[first - 1] + along[first]) / 2
        train[image, axis + 2] = val[image, axis] = np.clip(round(border), 1, size[axis] - 1)
    return train, val
