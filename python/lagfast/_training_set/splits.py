"""Every split of a dataset, with one numbering of their classes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.files import fault
from .._base.tiles import Whole
from .._base.warn import warn
from .._datasets.find.selection import IN_NO_SPLIT, NoSuchSplit
from .._datasets.labels import Labels
from .._datasets.load import NoBoxes, load_labels

SPLITS = ("train", "val", "test")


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
    return found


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
