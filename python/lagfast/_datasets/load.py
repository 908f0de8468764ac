"""`load_labels`: finds a dataset's label files, reads them, and checks the whole."""

from __future__ import annotations

import os

from .._base import checks
from .._base.files import FileContentError, fault
from .._base.text import printable
from .find.candidates import Candidate
from .find.folders import Folders
from .find.recognition import Recogniser
from .find.selection import Selection, select
from .format import Format, Match
from .labels import Labels, skipped_text
from .read import backgrounds, rivals
from .read.fields import checked_fields, drop_empty_boxes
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
    class_field: str | None = None,
    outlines: bool = False,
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
        class_field: For shapes in map coordinates, the field that holds the class.
        outlines: Read COCO's outlines too. The other formats always give theirs.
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
    request = Request(folders, [], None, rows, class_field, bool(outlines))
    reader = _Reader(request, "" if wanted else recogniser.advice)
    selection = select(folders, recogniser, place, split, wanted, reader.subsets)
    unknown = f"no labels of {format or 'a known format'}. {recogniser.advice}"
    if not selection.chosen:
        raise NoBoxes(f"{place}: no boxes: found {unknown}")
    request.chosen, request.description = selection.chosen, selection.description
    parts = {one: reader.part(one) for one in selection.chosen}
    found, whole = rivals.join(parts, list(known.values()), selection.left_out)
    del parts, reader

    if not len(whole.columns.wh):
        if not (wanted or any(one.match is Match.YES for one in selection.chosen)):
            raise _no_boxes(selection, whole, unknown)
        files = sum(len(one.files) for one in selection.chosen)
        counts = f"{files:,} {found.name} label files{skipped_text(dict(+whole.skipped))}"
        raise _no_boxes(selection, whole, counts)
    if found.name == "yolo":
        own = [one for one in selection.chosen if one.format is found]
        unlabelled = [*selection.described_images, *backgrounds.beside(own, folders)]
        backgrounds.add_to(whole, unlabelled, folders)
    places = dict.fromkeys(one.place for one in selection.chosen)
    return Labels(
        **checked_fields(whole, place, found.name),
        split=selection.split,
        read=tuple(place for place in places if place not in selection.left_out),
        left_out=selection.left_out,
        images=folders.images,
    )


class _Reader:
    def __init__(self, request: Request, advice: str) -> None:
        """`advice` is for a file that may be in an unknown format."""
        self._request, self._advice = request, advice
        self._with_splits: dict[str, Part] = {}

    def subsets(self, candidate: Candidate) -> list[str | None]:
        part = self._with_splits[candidate.place] = self._read(candidate)
        return [*part.splits, *[None] * (bool(part.files) or not part.splits)]

    def part(self, candidate: Candidate) -> Part:
        whole = self._with_splits.get(candidate.place) or self._read(candidate)
        return whole if candidate.subset is None else whole.splits[candidate.subset]

    def _read(self, candidate: Candidate) -> Part:
        if links := candidate.dangling:
            more = f", as are {len(links) - 1:,} more label files" if len(links) > 1 else ""
            raise fault(links[0], None, f"is a link to a file that is not there{more}")
        part = Part()
        try:
            candidate.format.read(candidate, self._request, part)
        except FileContentError as error:
            if candidate.match is Match.YES or not self._advice:
                raise
            raise FileContentError(
                f"{error}. It may be in another format. {self._advice}"
            ) from None
        for own in (part, *part.splits.values()):
            drop_empty_boxes(own)
        return part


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
