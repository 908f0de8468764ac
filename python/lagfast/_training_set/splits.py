"""Every split of a dataset, with one numbering of their classes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.tiles import Whole
from .._base.warn import warn
from .._datasets.find.splits import NoSuchSplit
from .._datasets.labels import Labels
from .._datasets.load import NoBoxes, load_labels


def read_splits(path: str, split: str | None, **options: Any) -> dict[str, Labels]:
    """By "train", "val" and "test". An unsplit dataset, or a split that is named, is "train"."""

    def read(name: str) -> Labels | None:
        try:
            return load_labels(path, split=name, **options)
        except NoSuchSplit:
            return None
        except (NoBoxes, FileNotFoundError) as error:
            if name == "val":
                raise ValueError(f"{error}. For the training split alone: --split train") from None
            if name != "test":
                raise
            # Test images often come without labels, and exports name that split regardless.
            warn(f"left out the test split: {error}")
            return None

    found = {}
    if split is None:
        train = read("train")
        both = None if train else read("trainval")  # the images of val are among these
        found = {"train": train or both, "val": None if both else read("val"), "test": read("test")}
    splits = {name: labels for name, labels in found.items() if labels}
    return splits or {"train": load_labels(path, split=split, **options)}


def with_classes(splits: dict[str, Labels], wanted: list[str]) -> dict[str, Labels]:
    """Each class must have boxes in some split. A split that has none of them is left out."""
    names = {name for one in wanted for name in _names_of(one, splits.values())}
    chosen = {name: names & set(labels.by_class()) for name, labels in splits.items()}
    return {name: splits[name].select(own) for name, own in chosen.items() if own}


def _names_of(wanted: str, splits: Iterable[Labels]) -> Iterable[str]:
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
