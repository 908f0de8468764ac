"""`load_labels`: finds a dataset's label files, reads them, and checks the whole."""

from __future__ import annotations

import os

from .._base import checks
from .._base.files import FileContentError, fault
from .._base.text import printable
from .find.folders import Folders
from .find.recognition import Recogniser
from .find.selection import Selection, select
from .format import Format, Match
from .labels import Labels, skipped_text
from .read import rivals
from .read.chosen import of_the_split, read_all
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
    parts = of_the_split(read_all(selection, request, advice), selection, place)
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


def _no_boxes(selection: Selection, whole: Part, found: str) -> NoBoxes:
    places = ", ".join(one.place for one in selection.chosen[:5])
    hint = f". {whole.first_orphan}" if whole.first_orphan else ""
    return NoBoxes(f"no boxes in {places}: found {found}{hint}")
