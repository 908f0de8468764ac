"""Tells which split a file or folder belongs to, from its name."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable

from .._base.files import fault
from .folders import IMAGE_FOLDERS, LABEL_FOLDERS, role

SYNONYMS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
    "trainval": "trainval",
}


def canonical(split: str) -> str:
    return SYNONYMS.get(split.lower(), split.lower())


def split_of(name: str) -> str | None:
    """The split in a name such as `VisDrone2019-DET-val` or `instances_train2017`."""
    words = re.findall(r"[a-z]+", name.lower())
    return next((SYNONYMS[word] for word in reversed(words) if word in SYNONYMS), None)


def no_such_split(path: str, split: str, known: Iterable[str] = ()) -> ValueError:
    names = ", ".join(sorted(known))
    return fault(path, None, f"has no split {split!r}" + (f", only {names}" if names else ""))


def choose(
    top: str, names: dict[str, str], split: str | None, doubtful: Container[str]
) -> tuple[list[str], str | None]:
    """Of the folders or files with these names below `top`, those in the split; and its name."""
    parts = {unit: name.lower().split(os.sep) for unit, name in names.items()}
    tags = {unit: next(filter(None, map(split_of, parts[unit])), None) for unit in parts}
    known = set(filter(None, tags.values()))
    own_names = top.split(os.sep)[-2:]

    if split is None:
        holds_labels = role(own_names[-1]) in (*LABEL_FOLDERS, *IMAGE_FOLDERS)
        training = next((name for name in ("train", "trainval") if name in known), None)
        if holds_labels or not (training or len(known) > 1):
            return list(parts), None
        split = training or "train"
        # With no other split beside it, `train` may as well be a class of vehicle.
        others = [unit for unit in parts if not tags[unit] and unit not in doubtful]
        if len(known) == 1 and others:
            message = f"has labels for {split!r}, and others, as in {others[0]}"
            raise fault(top, None, f"{message}: set the split to {split!r} or to 'all'")

    wanted = canonical(split)
    if wanted == "all":
        return list(parts), None
    chosen = [unit for unit in parts if tags[unit] == wanted]
    if wanted not in SYNONYMS.values():
        chosen = [unit for unit in parts if any(part.endswith(wanted) for part in parts[unit])]
    if not chosen and not known and wanted == next(filter(None, map(split_of, own_names[::-1])), 0):
        chosen = list(parts)
    if not chosen or not wanted:
        raise no_such_split(top, split, known)
    return chosen, wanted
