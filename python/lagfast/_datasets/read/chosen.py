"""Reads each set of labels that was selected."""

from __future__ import annotations

import dataclasses

from ..._base.files import FileContentError, fault
from ..find.candidates import Candidate
from ..find.selection import Selection
from ..find.splits import TRAINING, choose_split, is_held_out, no_such_split
from ..format import Match
from . import plausibility
from .conversions import Conversions
from .part import Part
from .request import Request


def read_all(selection: Selection, request: Request, advice: str) -> dict[Candidate, Part]:
    """Leaves out the labels that others were converted from. `advice` is for an unknown format."""
    parts = {
        one: _read(one, request, advice) for one in selection.chosen if not one.format.gives_way
    }
    sources = [one for one in selection.chosen if one.format.gives_way]
    conversions = Conversions(parts.values() if sources else ())
    places = {one.place for one in parts}
    for one in sources:
        try:
            part = _read(one, request, advice)
        except FileContentError:
            if not conversions:
                raise
            reason = "cannot be read"
        else:
            if not (conversions and conversions.come_from(part)):
                parts[one] = part
                continue
            reason = "converted"
        is_shared = one.place in places
        place = f"the {one.format.name} files in {one.place}" if is_shared else one.place
        selection.left_out[place] = f"{one.format.name}, {reason}"
    return parts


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


def of_the_split(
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
