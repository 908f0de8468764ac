"""Reads datasets: `selection` finds the label files, and one module per format reads them."""

from __future__ import annotations

import importlib
import os
import re
from itertools import count

import numpy as np

from .. import _core
from .._base import checks
from .._base.files import FileContentError, fault
from .._base.text import printable
from . import plausibility, rivals
from .candidates import FORMATS, Candidate
from .folders import Folders
from .labels import Labels, skipped_text
from .part import Part
from .request import Request
from .selection import Selection, select

__all__ = ["FORMATS", "ROW_KINDS", "NoBoxes", "load_labels"]

ROW_KINDS = ("box", "polygon")


class NoBoxes(FileContentError):
    """The path is sound, but nothing in it is a usable box."""


def load_labels(
    path: str | os.PathLike[str],
    *,
    split: str | None = None,
    format: str | None = None,
    rows: str | None = None,
) -> Labels:
    """Read a dataset's boxes. Nothing in it is written, executed or decoded to pixels.

    Args:
        path: A dataset's root, a folder of labels or images, a data.yaml, a list or a label file.
        split: Such as "train" or "val"; or "all", for everything under a folder. By default, the
            training split of a root or a data.yaml, and everything under any other path.
        format: "yolo", "coco", "voc", "visdrone", "dota" or "csv". By default it is recognised.
        rows: What YOLO rows of more than five numbers are: a "box" and then anything, or a
            "polygon". By default the rows tell.
    """
    if format is not None:
        checks.choice("format", format, FORMATS)
    if rows is not None:
        checks.choice("rows", rows, ROW_KINDS)
    if not isinstance(split, (str, type(None))):
        raise TypeError(f"split must be a name such as 'val', not {split!r}")
    given = os.path.expanduser(os.fsdecode(path))
    if not os.path.exists(given):
        raise FileNotFoundError(f"{printable(given)}: no such file or folder")
    place = os.path.abspath(given)
    if not (os.path.isdir(place) or os.path.isfile(place)):
        raise fault(place, None, "not a regular file")

    folders = Folders()
    selection = select(folders, place, split, format)
    if not selection.chosen:
        raise NoBoxes(f"{place}: no boxes: found no labels of {format or 'a known format'}")
    request = Request(folders, selection.chosen, selection.description, rows)
    parts = {one: _read(one, request) for one in selection.chosen}
    format, whole = rivals.join(parts, selection.left_out)
    del parts

    if not len(whole.columns.wh):
        raise _no_boxes(selection, format, whole)
    plausibility.require_images(whole, place)
    plausibility.require_pixels(whole, place, format)
    plausibility.drop_boxes_outside(whole, place)
    return _labels(whole, format, selection)


def _read(candidate: Candidate, request: Request) -> Part:
    # Imported on use, as are the libraries behind them.
    name = "table" if candidate.format == "csv" else candidate.format
    part = Part()
    importlib.import_module(f".{name}", __name__).read(candidate, request, part)
    plausibility.drop_empty_boxes(part)
    return part


def _no_boxes(selection: Selection, format: str, whole: Part) -> FileContentError:
    places = ", ".join(one.place for one in selection.chosen[:5])
    files = sum(len(one.files) for one in selection.chosen)
    found = f"{files:,} {format} label files{skipped_text(dict(+whole.skipped))}"
    hint = f". {whole.first_orphan}" if whole.first_orphan else ""
    return NoBoxes(f"no boxes in {places}: found {found}{hint}")


def _labels(whole: Part, format: str, selection: Selection) -> Labels:
    # Classes that are numbers keep them. The rest follow, alphabetically.
    keys = sorted({*map(str, whole.code_of), *whole.class_names})
    numerals = filter(None, (re.fullmatch(r"(\d{1,18})(\.0*)?", key) for key in keys))
    number = {numeral[0]: int(numeral[1]) for numeral in numerals}
    rest = [key for key in keys if key not in number]
    number.update(zip(rest, count(max(number.values(), default=-1) + 1)))

    boxes, wh, image, code, corners = whole.columns
    ignored, ignored_image = whole.ignored
    places = dict.fromkeys(one.place for one in selection.chosen)
    return Labels(
        wh=wh,
        boxes=boxes,
        cls=np.array([number[str(key)] for key in whole.code_of], np.int64)[code],
        image=image.astype(np.int64),
        image_wh=np.array(whole.image_wh, np.int64).reshape(-1, 2),
        files=tuple(whole.files),
        class_names=dict(sorted((number[k], whole.class_names.get(k, k)) for k in keys)),
        skipped=dict(+whole.skipped),
        format=format,
        split=selection.split,
        read=tuple(place for place in places if place not in selection.left_out),
        left_out=selection.left_out,
        corners=None if whole.has_outlines else corners,
        ignored=ignored.clip(-_core.MAX_SIDE, _core.MAX_SIDE).astype(np.float32),
        ignored_image=ignored_image,
        image_names=tuple(whole.image_names),
    )
