"""Which of a dataset's splits to read."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from ..._base.files import FileContentError
from .names import words

TRAINING = ("train", "trainval")
HELD_OUT = re.compile(r"(mini|e)?val(id\w*|uation|set|data)?|test\w*|dev|holdout")


class NoSuchSplit(FileContentError):
    pass


def no_such_split(path: str, split: str, known: Iterable[str] = ()) -> NoSuchSplit:
    listed = ", ".join(sorted(known))
    others = f", only {listed}. Name one with split= (--split)" if listed else ""
    return NoSuchSplit(f"{path}: has no split {split!r}{others}")


def is_held_out(name: str) -> bool:
    """Whether it says validation or test."""
    return "train" not in name.lower() and any(map(HELD_OUT.fullmatch, words(name)))


def default_split(known: Collection[str]) -> str:
    """The training split, or else the only one. With neither, it is the missing "train"."""
    usable = [name for name in known if len(known) == 1 and not is_held_out(name)]
    return next((name for name in (*TRAINING, *usable) if name in known), "train")


def choose_split(path: str, asked: str | None, known: Collection[str]) -> str:
    """A split that is known, or "all"."""
    if asked == "all" or (asked is None and not known):
        return "all"
    split = default_split(known) if asked is None else asked
    if split not in known:
        raise no_such_split(path, split, known)
    return split
