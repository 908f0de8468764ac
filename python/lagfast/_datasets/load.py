"""`load_labels`: finds a dataset's label files, reads them, and checks the whole."""

from __future__ import annotations

import dataclasses
import os

import numpy as np

from .._base import checks
from .._base.files import FileContentError, fault
from .._base.text import printable
from .find.candidates import Candidate
from .find.folders import Folders
from .find.names import stem
from .find.recognition import Recogniser
from .find.selection import Selection, select
from .find.splits import TRAINING, choose_split, is_held_out, no_such_split
from .format import Format, Match
from .labels import Labels, skipped_text
from .read import plausibility, rivals
from .read.fields import checked_fields
from .read.part import Part
from .read.request import Request

ROW_KINDS = ("box", "polygon")

Path = str | os.PathLike[str]


class NoBoxes(FileContentError):
    """The path is sound, but nothing in it is a usable box."""


def formats() -> dict[str, Format]:
    from .formats import FORMATS  # on use, as are the libraries behind the readers

    return FORMATS


def load_labels(
    path: Path,
    *,
    split: str | None = None,
    format: str | None = None,
    rows: str | None = None,
    images: Path | None = None,
) -> Labels:
    """Read a dataset's boxes. Nothing in it is written, executed, fetched or decoded to pixels.

    Args:
        path: A dataset's root, a folder of labels or images, a data.yaml, a list or a label file.
        split: Such as "train" or "val"; or "all", for everything under a folder. By default, the
            training split of a root or a data.yaml, and everything under any other path.
        format: Such as "yolo" or "coco". By default it is recognised.
        rows: What YOLO rows of more than five numbers are: a "box" and then anything, or a
            "polygon". By default the rows tell.
        images: The folder of the images, if they are not where the format usually has them.
    """
    known = formats()
    wanted = None if format is None else known[checks.choice("format", format, known)]
    if rows is not None:
        checks.choice("rows", rows, ROW_KINDS)
    if not isinstance(split, (str, type(None))):
        raise TypeError(f"split must be a name such as 'val', not {split!r}")
    place = _existing(path)
    folders = Folders(None if images is None else _image_folder(images))

    recogniser = Recogniser(known.values(), wanted)
    selection = select(folders, recogniser, place, split, wanted)
    unknown = f"no labels of {format or 'a known format'}. {recogniser.advice}"
    if not selection.chosen:
        raise NoBoxes(f"{place}: no boxes: found {unknown}")
    request = Request(folders, selection.chosen, selection.description, rows)
    advice = "" if wanted else recogniser.advice
    parts = _of_the_split(_read_all(selection, request, advice), selection, place)
    found, whole = rivals.join(parts, list(known.values()), selection.left_out)
    del parts

    if not len(whole.columns.wh):
        if not (wanted or any(one.match is Match.YES for one in selection.chosen)):
            raise _no_boxes(selection, whole, unknown)
        files = sum(len(one.files) for one in selection.chosen)
        counts = f"{files:,} {found.name} label files{skipped_text(dict(+whole.skipped))}"
        raise _no_boxes(selection, whole, counts)
    places = dict.fromkeys(one.place for one in selection.chosen)
    return Labels(
        **checked_fields(whole, place, found.name),
        split=selection.split,
        read=tuple(place for place in places if place not in selection.left_out),
        left_out=selection.left_out,
        images=folders.images,
    )


def _existing(path: Path) -> str:
    given = os.path.expanduser(os.fsdecode(path))
    if not os.path.exists(given):
        raise FileNotFoundError(f"{printable(given)}: no such file or folder")
    place = os.path.abspath(given)
    if not (os.path.isdir(place) or os.path.isfile(place)):
        raise fault(place, None, "not a regular file")
    return place


def _image_folder(images: Path) -> str:
    if not isinstance(images, (str, bytes, os.PathLike)):
        raise TypeError(f"images must be the path of a folder, not {type(images).__name__}")
    given = os.path.expanduser(os.fsdecode(images))
    if not os.path.isdir(given):
        raise FileNotFoundError(f"images: {printable(given)} is not a folder")
    return os.path.abspath(given)


def _read_all(selection: Selection, request: Request, advice: str) -> dict[Candidate, Part]:
    """But for the labels that those in another format were converted from."""
    parts = {
        one: _read(one, request, advice) for one in selection.chosen if not one.format.gives_way
    }
    sources = [one for one in selection.chosen if one.format.gives_way]
    converted = set().union(*map(_image_stems, parts.values())) if sources else set()
    for one in sources:
        try:
            part = _read(one, request, advice)
        except FileContentError:
            if not converted:
                raise
            reason = "cannot be read"
        else:
            own = set().union(*map(_image_stems, (part, *part.splits.values())))
            if not converted or 2 * len(own & converted) < len(own):
                parts[one] = part
                continue
            reason = "converted"
        is_shared = any(one.place == other.place for other in parts)
        place = f"the {one.format.name} files in {one.place}" if is_shared else one.place
        selection.left_out[place] = f"{one.format.name}, {reason}"
    return parts


def _image_stems(part: Part) -> set[str]:
    images = np.flatnonzero(np.bincount(part.columns.image)).tolist()
    return {stem(os.path.basename(part.files[image])) for image in images}


def _read(candidate: Candidate, request: Request, advice: str) -> Part:
    if links := candidate.dangling:
        more = f", as are {len(links) - 1:,} more label files" if len(links) > 1 else ""
        raise fault(links[0], None, f"is a link to a file that is not there{more}")
    part = Part()
    try:
        candidate.format.read(candidate, request, part)
    except FileContentError as error:
        if candidate.match is Match.YES or not advice:
            raise
        raise FileContentError(f"{error}. It may be in another format. {advice}") from None
    for own in (part, *part.splits.values()):
        plausibility.drop_empty_boxes(own)
    return part


def _of_the_split(
    parts: dict[Candidate, Part], selection: Selection, place: str
) -> dict[Candidate, Part]:
    """Some files hold several splits, which are known only once they are read."""
    known = {name for part in parts.values() for name in part.splits}
    wanted = selection.split or selection.asked
    split = (wanted or "all") if selection.is_by_name else choose_split(place, wanted, known)
    chosen = {}
    for one, part in parts.items():
        is_in_no_split = selection.is_by_name or wanted in (None, "all")
        if not part.splits or (part.files and is_in_no_split):
            chosen[one] = part
        for name, own in part.splits.items():
            # A file in the folder `train` may call its only split `default`.
            is_renamed = selection.is_by_name and len(part.splits) == 1
            is_renamed &= not (split in TRAINING and is_held_out(name))
            if split in ("all", name) or is_renamed:
                chosen[dataclasses.replace(one, split=name)] = own
            else:
                selection.left_out[f"its {name} split"] = "not selected"
    if not chosen:
        raise no_such_split(place, split, known)
    if known and split != "all":
        selection.split = split
    return chosen


def _no_boxes(selection: Selection, whole: Part, found: str) -> NoBoxes:
    places = ", ".join(one.place for one in selection.chosen[:5])
    hint = f". {whole.first_orphan}" if whole.first_orphan else ""
    return NoBoxes(f"no boxes in {places}: found {found}{hint}")
