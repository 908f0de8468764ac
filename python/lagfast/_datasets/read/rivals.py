"""Joins the candidates that were read, unless they are rivals: each image has one set of labels."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from ..._base.files import FileContentError
from ..find.candidates import Candidate
from ..format import Format
from .part import Numbers, Part

# Converters round, and some count pixels from 1.
COPY_TOLERANCE = 1.01


def join(
    parts: dict[Candidate, Part], formats: list[Format], left_out: dict[str, str]
) -> tuple[Format, Part]:
    """The format that was read, and all of it as one part. Adds to `left_out`."""
    usable = {one: part for one, part in parts.items() if len(part.columns.wh)} or parts
    by_format: dict[Format, dict[Candidate, Part]] = {}
    for one in sorted(usable, key=lambda one: formats.index(one.format)):
        by_format.setdefault(one.format, {})[one] = usable[one]
    joined = [(format, _join_alike(own, left_out)) for format, own in by_format.items()]
    (format, whole), *others = sorted(joined, key=lambda pair: _lacks(pair[1]))
    if not all(_are_copies(whole, other) for _, other in others):
        choices = [f"format={f.name!r} for {next(iter(own)).place}" for f, own in by_format.items()]
        raise FileContentError(f"these labels are not copies. Pass {', or '.join(choices)}")

    unusable = {one: part for one, part in parts.items() if one not in usable}
    stems = {os.path.basename(file) for file in whole.files} if unusable else set()
    for one, part in parts.items():
        if one in usable and one.format != format:
            left_out[_named(one, parts)] = f"a copy, as {one.format.name}"
        elif one in unusable:
            left_out[one.place] = "no images" if part.first_orphan else "no boxes"
            is_a_spare = all(os.path.basename(file) in stems for file in one.files)
            if one.format == format and part.first_orphan and not is_a_spare:
                whole.absorb_counts(part)
    return format, whole


def _join_alike(parts: dict[Candidate, Part], left_out: dict[str, str]) -> Part:
    if len(parts) == 1:
        return next(iter(parts.values()))
    whole, uses = Part(), Counter(one.place for one in parts)
    seen: dict[Hashable, list[tuple[Candidate, Numbers]]] = {}
    for one, part in parts.items():
        is_new = np.ones(len(part.files), bool)
        for index, own in enumerate(_fingerprints(part)):
            earlier = seen.setdefault(part.identities[index], [])
            for other, theirs in earlier:
                if other is one:
                    continue
                if own[0] == theirs[0] and np.abs(own - theirs).max() <= COPY_TOLERANCE:
                    is_new[index] = False
                elif _may_share_images(one, other):
                    raise FileContentError(
                        f"{other.place} and {one.place} label the same images differently, as in "
                        f"{os.path.basename(part.files[index])}: pass one of them as the path"
                    )
            if is_new[index]:
                earlier.append((one, own))
        if is_new.any():
            whole.absorb(part, is_new)
        elif uses[one.place] == 1:
            left_out[one.place] = "a copy"
    return whole


def _may_share_images(one: Candidate, other: Candidate) -> bool:
    """Where images are known only by name, two splits may each have their own 0001.jpg."""
    if one.subset and other.subset and one.subset != other.subset:
        return False
    splits = {one.split, other.split}
    return one.is_rows or len(splits) == 1 or bool(splits & {None, "trainval"})


def _fingerprints(part: Part) -> Numbers:
    """For each image, how many boxes it has, and their mean corners."""
    boxes, image = part.columns.boxes, part.columns.image
    counts = np.bincount(image, minlength=len(part.files))
    sums = [np.bincount(image, column, len(part.files)) for column in boxes.T]
    return np.column_stack([counts, *(sums / np.maximum(counts, 1))])


def _named(one: Candidate, all_read: Iterable[Candidate]) -> str:
    is_shared = any(other.place == one.place and other.format != one.format for other in all_read)
    return f"the {one.format.name} files in {one.place}" if is_shared else one.place


def _lacks(part: Part) -> tuple[bool, bool]:
    """Of two copies, the one that knows the objects' shapes is read."""
    return part.columns.outlines is None, part.columns.corners is None


def _are_copies(first: Part, second: Part) -> bool:
    """Formats name their classes differently, so only the sizes of the classes are compared."""
    a, b = (np.sort(part.columns.boxes, axis=0) for part in (first, second))
    classes = [
        sorted(np.unique(part.columns.code, return_counts=True)[1]) for part in (first, second)
    ]
    return classes[0] == classes[1] and bool((np.abs(a - b) <= COPY_TOLERANCE).all())
