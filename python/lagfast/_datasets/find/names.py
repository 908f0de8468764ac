"""What the names of files and folders say: which split, and whether labels or images."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

SPLITS = {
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
TRAINING = ("train", "trainval")
HELD_OUT = re.compile(r"(mini|e)?val(id\w*|uation|set|data)?|test\w*|dev|holdout")
# The words that name a folder's role, the usual one first.
IMAGES = ("images", "jpegimages")
LABELS = ("labels", "labeltxt", "labelxml", "annfiles", "annotations")
IMAGE_SUFFIXES = frozenset(
    "avif bmp dng gif heic heif jp2 jpeg jpg mpo pgm png ppm tif tiff webp".split()  # noqa: SIM905
)
_DIOR_FOLDERS = ("horizontal bounding boxes", "oriented bounding boxes")
_SAYS_NOTHING = (*IMAGES, *LABELS, "instances", "annotation", "coco", "set")

Words = tuple[str, ...]


def suffix(name: str) -> str:
    _, dot, ending = name.rpartition(".")
    return ending.lower() if dot else ""


def stem(name: str) -> str:
    return name.rpartition(".")[0] or name


@functools.lru_cache(4096)
def words(name: str) -> Words:
    """Its runs of letters and of digits, in lower case."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", name.lower()))


def has_role(name: str, role: Words) -> bool:
    """As `labels`, `labelTxt-v1.5` and `train_labels` have the role `LABELS`."""
    if role == LABELS and name.lower() in _DIOR_FOLDERS:
        return True
    return any(word in role for word in words(name))


def qualifier(name: str) -> Words:
    """What a name says besides its role."""
    return tuple(word for word in words(name) if word not in (*IMAGES, *LABELS))


def canonical(split: str) -> str:
    return SPLITS.get(split.lower(), split.lower())


def ends_with(name: str, split: str) -> bool:
    """Whether its last whole words, with or without a number after them, are this split's."""
    wanted, own = tuple(map(canonical, words(split))), tuple(map(canonical, _telling_words(name)))
    endings = (own, _without_numbers(own)) if wanted else ()
    return any(ending[-len(wanted) :] == wanted for ending in endings)


def splits_among(siblings: Iterable[str]) -> dict[str, str]:
    """The names in one folder that are splits, and which.

    A name that only holds a split's word, such as `train_station`, is no split by itself. It takes
    a sibling that differs in that word alone, or that all siblings end in such a word.
    """
    found: dict[str, str] = {}
    by_pattern: dict[tuple[Words, Words], dict[str, str]] = defaultdict(dict)
    by_last_word: dict[str, str] = {}
    for name in siblings:
        own = tuple(word for word in _telling_words(name) if not word.isdecimal())
        if own[-2:] in (("test", "dev"), ("test", "challenge")):
            own = own[:-1]
        by_last_word[name] = SPLITS.get(own[-1], "") if own else ""
        if len(own) == 1 and own[0] in SPLITS:
            found[name] = SPLITS[own[0]]
        for place, word in enumerate(own):
            if word in SPLITS:
                by_pattern[own[:place], own[place + 1 :]][name] = SPLITS[word]

    for family in (*by_pattern.values(), by_last_word):
        if all(family.values()) and len(set(family.values())) > 1:
            found.update(family)
    return found


def _telling_words(name: str) -> Words:
    return tuple(word for word in words(name) if word not in _SAYS_NOTHING)


def _without_numbers(own: Words) -> Words:
    while own and own[-1].isdecimal():
        own = own[:-1]
    return own


def is_held_out(name: str) -> bool:
    """Whether it says validation or test."""
    return "train" not in name.lower() and any(map(HELD_OUT.fullmatch, words(name)))


def default_split(known: Collection[str]) -> str:
    """The training split, or else the only one. With neither, it is the missing "train"."""
    usable = [name for name in known if len(known) == 1 and not is_held_out(name)]
    return next((name for name in (*TRAINING, *usable) if name in known), "train")
