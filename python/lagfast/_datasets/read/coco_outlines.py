"""COCO's `segmentation`: lists of points, or runs of pixels."""

from __future__ import annotations

import msgspec
import numpy as np

from ..._base import outlines
from . import json_files

MOST_RUNS = 2**24


class Runs(msgspec.Struct, gc=False):
    """The lengths of background and of object in turn, down one column after another."""

    size: tuple[int, int]
    counts: list[int] | str


class Annotation(msgspec.Struct, gc=False):
    segmentation: list[list[float]] | Runs | None = None


class Document(msgspec.Struct, gc=False):
    annotations: list[Annotation] = []


def read_outlines(path: str, is_wanted: list[bool]) -> outlines.Outlines | None:
    """For the wanted annotations. One that has no outline gets None."""
    data = json_files.contents(path)
    annotations, found = json_files.decode(path, data, Document).annotations, []
    for row in np.flatnonzero(is_wanted).tolist():
        try:
            found.append(_outline(annotations[row].segmentation))
        except (ValueError, OverflowError) as error:
            raise json_files.record_fault(path, data, "annotations", row, error) from None
    return np.array(found, object) if any(one is not None for one in found) else None


def _outline(given: list[list[float]] | Runs | None) -> object:
    if isinstance(given, Runs):
        return _from_runs(given)
    if any(len(piece) % 2 for piece in given or ()):
        raise ValueError("each point of a segmentation needs an x and a y")
    pieces = [np.reshape(piece, (-1, 2)) for piece in given or () if len(piece) >= 6]
    return outlines.from_pieces(pieces) if pieces else None


def _from_runs(runs: Runs) -> object:
    counts = _unpacked(runs.counts) if isinstance(runs.counts, str) else runs.counts
    height, width = runs.size
    if min(counts, default=0) < 0 or sum(counts) != height * width or not 0 < width < MOST_RUNS:
        raise ValueError("the counts of a segmentation must add up to its size")
    ends = np.cumsum(np.array(counts[: len(counts) // 2 * 2], np.int64))
    # A run that goes on into the next column is cut there.
    cuts = np.union1d(ends, np.arange(width) * height)
    is_object = np.searchsorted(ends, cuts[:-1], "right") % 2 == 1
    x, y = np.divmod(cuts[:-1][is_object], height)
    lengths = np.diff(cuts)[is_object]
    return outlines.from_runs(np.c_[x, y], np.c_[x + 1, y + lengths]) if len(x) else None


def _unpacked(text: str) -> list[int]:
    """A character holds five bits of a signed number, lowest first, and a bit for "more follow"."""
    counts: list[int] = []
    value = bits = 0
    for code in (ord(character) - ord("0") for character in text):
        value, bits = value | (code & 31) << bits, bits + 5
        if bits > 60:
            raise ValueError("the counts of a segmentation are damaged")
        if not code & 32:
            signed = value - (1 << bits if code & 16 else 0)
            # From the fourth on, a number is the change from the last run of its kind.
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            value = bits = 0
    return counts
