"""Keeps the splits apart: no image is in two. Holds out a val split from a set that has none."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Any

import numpy as np

from .._base.files import fault
from .._base.grouping import Groups
from .._base.tiles import Whole
from .._base.warn import warn
from .._datasets.labels import Labels
from .._datasets.read.part import UNREAD_LABELS
from .._datasets.tile_set import centred_in
from .images import Split, image_paths, only_images
from .shared_ground import has_overlaps

FEWEST_HELD_OUT = 2  # scenes. With fewer, val gets a region of each.


def apart(splits: dict[str, Labels]) -> dict[str, Split]:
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
    return {name: only_images(splits[name], paths[name], keep[name]) for name in used}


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


def held_out(whole: Split, share: float, seed: int) -> dict[str, Split]:
    """Train and val, from one set."""
    labels, paths = whole.labels, whole.images.paths
    real_paths = list(map(os.path.realpath, paths))
    scene = np.unique(real_paths, return_inverse=True)[1]  # a set may repeat an image
    labelled = np.unique(scene[labels.image])
    if round(share * len(labelled)) < FEWEST_HELD_OUT and not has_overlaps(whole.images):
        train, val = _regions(labels, share)
        if 0 < centred_in(labels.objects, labels.image_wh, val).sum() < len(labels):
            return {"train": whole._replace(regions=train), "val": whole._replace(regions=val)}
    if len(labelled) < 2:
        raise ValueError("val_share needs at least two objects that lie apart")
    rng, backgrounds = np.random.default_rng(seed), np.setdiff1d(scene, labelled)
    held = [
        *rng.permutation(labelled)[: np.clip(round(share * len(labelled)), 1, len(labelled) - 1)],
        *rng.permutation(backgrounds)[: round(share * len(backgrounds))],
    ]
    is_held = np.isin(scene, held)
    return {
        "train": only_images(labels, paths, ~is_held),
        "val": only_images(labels, paths, is_held),
    }


def _regions(labels: Labels, share: float) -> tuple[Whole, Whole]:
    """Each scene is cut across the longer spread of its objects, where val gets its share."""
    train = np.hstack([0 * labels.image_wh, labels.image_wh])
    val, centres = train.copy(), (labels.boxes[:, :2] + labels.boxes[:, 2:]) / 2
    boxes_of = Groups(labels.image, len(labels.files))
    for image, size in enumerate(labels.image_wh):
        own = centres[boxes_of[image]]
        axis = int((np.ptp(own, axis=0) if len(own) > 1 else size).argmax())
        along, border = np.sort(own[:, axis]), (1 - share) * size[axis]
        if len(along) > 1:
            first = np.clip(round((1 - share) * len(along)), 1, len(along) - 1)
            border = (along[first - 1] + along[first]) / 2
        train[image, axis + 2] = val[image, axis] = np.clip(round(border), 1, size[axis] - 1)
    return train, val
