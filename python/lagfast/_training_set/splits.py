"""Every split of a dataset, with one numbering of their classes."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._base.files import fault
from .._base.tiles import Whole
from .._base.warn import warn
from .._datasets.find.selection import IN_NO_SPLIT, NoSuchSplit
from .._datasets.labels import Labels
from .._datasets.load import NoBoxes, load_labels
from .._datasets.tile_set import centred_in
from .images import image_paths

SPLITS = ("train", "val", "test")
FEWEST_HELD_OUT = 2  # scenes. With fewer, val gets a region of each.


class Split(NamedTuple):
    labels: Labels
    regions: Whole | None = None
    """For each image, the window of it that is in this split."""


def read_splits(path: str, split: str | None, **options: Any) -> dict[str, Labels]:
    """By "train", "val" and "test". An unsplit dataset, or a split that is named, is "train"."""
    found = {"train": (train := load_labels(path, split=split, **options))}
    if split is not None or train.split is None:
        return found
    for name in SPLITS[1:]:
        try:
            found[name] = load_labels(path, split=name, **options)
        except NoSuchSplit:
            continue
        except (NoBoxes, FileNotFoundError) as error:
            if name == "val":
                raise ValueError(f"{error}. For the training split alone: --split train") from None
            # Test images often come without labels, and exports name that split regardless.
            warn(f"left out the test split: {error}")

    written = {*SPLITS, train.split, *["trainval"] * ("val" in found)}
    for place, reason in train.left_out.items():
        is_elsewhere = reason.endswith(" split") and reason.removesuffix(" split") not in written
        if is_elsewhere or reason == IN_NO_SPLIT:
            raise fault(
                place,
                None,
                "has labels, but is not train, val or test, so its images would be lost. Put it in "
                "one of those, choose one --format, or pass --split all or --split train",
            )
    if train.split == "trainval" and "val" in found:
        held = set(map(os.path.realpath, image_paths(found["val"])))
        keep = [os.path.realpath(own) not in held for own in image_paths(train)]
        found["train"] = only_images(train, np.array(keep))
    return found


def only_images(labels: Labels, keep: Any) -> Labels:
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
    """Train and val, from one set."""
    has_objects = np.bincount(labels.image, minlength=len(labels.files)) > 0
    count = int(has_objects.sum())
    if round(share * count) < FEWEST_HELD_OUT:
        train, val = _regions(labels, share)
        if 0 < centred_in(labels.objects, labels.image_wh, val).sum() < len(labels):
            return {"train": Split(labels, train), "val": Split(labels, val)}
    if count < 2:
        raise ValueError("val_share needs at least two objects that lie apart")
    rng, is_held = np.random.default_rng(seed), np.zeros(len(has_objects), bool)
    labelled, backgrounds = (
        rng.permutation(np.flatnonzero(own)) for own in (has_objects, ~has_objects)
    )
    is_held[labelled[: np.clip(round(share * count), 1, count - 1)]] = True
    is_held[backgrounds[: round(share * len(backgrounds))]] = True
    return {
        "train": Split(only_images(labels, ~is_held)),
        "val": Split(only_images(labels, is_held)),
    }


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


def with_classes(splits: dict[str, Labels], wanted: Iterable[int | str]) -> dict[str, Labels]:
    """Each class must have boxes in some split."""
    names = {name for one in wanted for name in _names_of(one, splits.values())}
    chosen = {name: names & set(labels.by_class()) for name, labels in splits.items()}
    if lacking := next((name for name, own in chosen.items() if not own and name != "test"), None):
        raise ValueError(
            f"classes: the {lacking} split has no box of these. Choose one with --split"
        )
    if not chosen.get("test", True):
        warn("left out the test split: it has no box of these classes")
    return {name: splits[name].select(own) for name, own in chosen.items() if own}


def _names_of(wanted: int | str, splits: Iterable[Labels]) -> Iterable[str]:
    errors = []
    for labels in splits:
        try:
            return labels.select(wanted).by_class()
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def class_names(splits: Iterable[Labels], only_used: bool) -> list[str]:
    """In the order of the dataset's own numbers, so that a YOLO dataset keeps those."""
    keys: dict[str, int] = {}
    for labels in splits:
        used = labels.by_class() if only_used else None
        for key, name in labels.class_names.items():
            if used is None or name in used:
                keys.setdefault(name, key)
    return sorted(keys, key=keys.__getitem__)


def renumbered(labels: Labels, names: list[str]) -> Whole:
    """Each box's class, as a place in `names`."""
    numbers, places = np.empty(len(labels), np.int64), {name: n for n, name in enumerate(names)}
    for name, rows in labels.by_class().items():
        numbers[rows] = places[name]
    return numbers
