"""From the path, split and format that a user gives, to the candidates that they select."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._base.files import FileContentError, fault
from . import candidates, descriptions, lists, names
from .candidates import TEXT_FORMATS, Candidate
from .descriptions import Description
from .folders import Folders, is_inside

TRAINING = ("train", "trainval")


class NoSuchSplit(FileContentError):
    pass


@dataclass
class Selection:
    chosen: list[Candidate]
    split: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Places, and why."""
    description: Description | None = None


def select(folders: Folders, path: str, split: str | None, format: str | None) -> Selection:
    split = None if split is None else names.canonical(split)
    if description := _description_at(folders, path, format):
        return _described(folders, description, split, format)
    if not os.path.isdir(path):
        return _from_file(folders, path, split, format)
    return _from_folder(folders, path, split, format)


def _description_at(folders: Folders, path: str, format: str | None) -> Description | None:
    if not os.path.isdir(path):
        is_one = names.suffix(path) in descriptions.SUFFIXES and format in (None, *TEXT_FORMATS)
        return Description(folders, path) if is_one else None
    found = descriptions.in_folder(folders, path) if format in (None, "yolo") else []
    if len(found) > 1:
        raise fault(path, None, f"holds several datasets: name one of {', '.join(found)}")
    return Description(folders, found[0]) if found else None


def _described(
    folders: Folders, description: Description, split: str | None, format: str | None
) -> Selection:
    split = "train" if split is None else split
    if split != "all" and not description.has(split):
        raise _no_such_split(description.path, split, description.splits)
    selection = Selection([], None if split == "all" else split, description=description)
    for name in description.splits if split == "all" else [split]:
        try:
            places = description.places(name)
        except FileNotFoundError:
            # Exports name a test split whether or not they have one.
            if split != "all" or name != "test":
                raise
            selection.left_out["its test split"] = "not there"
            continue
        for place in places:
            if os.path.isdir(place):
                roots = folders.label_folders(place)
                found = _under(folders, roots if format else lists.trainers_choice(roots))
                texts = [one for one in found if one.format in TEXT_FORMATS]
                selection.chosen += _sure(_in_format(texts or list(found), format))
            else:
                selection.chosen += _in_format([lists.listed_images(folders, place)], format)
    return selection


def _from_file(folders: Folders, path: str, split: str | None, format: str | None) -> Selection:
    folder, name = os.path.split(path)
    if split not in (None, "all") and not names.ends_with(names.stem(name), split or ""):
        raise _no_such_split(path, split or "")
    image_sets = os.path.dirname(folder)
    if names.suffix(name) == "txt" and os.path.basename(image_sets).lower() == "imagesets":
        root, listed = os.path.dirname(image_sets), names.canonical(names.stem(name))
        return _from_folder(folders, root, listed, "voc")
    if format in (None, *TEXT_FORMATS) and candidates.is_image_list(path):
        return Selection(_in_format([lists.listed_images(folders, path)], format))
    return Selection([candidates.one_file(folders, path, format)])


def _from_folder(folders: Folders, top: str, split: str | None, format: str | None) -> Selection:
    paths = _under(folders, folders.label_folders(top))
    _name_splits(paths)
    found = _in_format(list(paths), format)
    if split is None:
        name = os.path.basename(top)
        is_root = bool(names.qualifier(name)) or not names.words(name)
        split = _training_split(folders, top, found) if is_root else "all"

    chosen = found if split == "all" else _in_split(folders, top, found, paths, split)
    selection = Selection(_sure(chosen), None if split == "all" else split)
    places = {one.place for one in selection.chosen}
    for one in paths:
        if one.sure and one.place not in places:
            in_other_split = one.split and split not in ("all", one.split)
            selection.left_out[one.place] = f"{one.split} split" if in_other_split else one.format
    return selection


def _under(folders: Folders, roots: list[str]) -> dict[Candidate, list[str]]:
    """Each candidate, with the names that lead to it from its root."""
    paths = {}
    for root in roots:
        for one in candidates.under(folders, root):
            named = one.place if os.path.isdir(one.place) else names.stem(one.place)
            paths[one] = named[len(root) :].strip(os.sep).split(os.sep)
    return paths


def _name_splits(paths: dict[Candidate, list[str]]) -> None:
    """A candidate's split is the innermost name on its path that is one."""
    siblings = defaultdict(set)
    for path in paths.values():
        for depth, name in enumerate(path):
            siblings[tuple(path[:depth])].add(name)
    splits = {parent: names.splits_among(own) for parent, own in siblings.items()}
    for one, path in paths.items():
        for depth, name in enumerate(path):
            one.split = splits[tuple(path[:depth])].get(name, one.split)


def _training_split(folders: Folders, top: str, found: list[Candidate]) -> str:
    """The training split of a root, or "all" if the folder is not divided into splits."""
    usable = [one for one in found if one.sure and one.has_images]
    known = {one.split for one in usable if one.split}
    if known or not usable:
        known |= {one.split for one in found if one.split}
    for one in usable:
        if one.format == "voc":
            root, listed = lists.id_lists(folders, one.place)
            if listed and is_inside(root, top):
                return next((name for name in TRAINING if name in listed), "train")
    training = next((name for name in TRAINING if name in known), None)
    if not training:
        return "train" if len(known) > 1 else "all"
    # With no other split beside it, `train` may as well be a class of vehicle.
    if len(known) == 1 and (others := [one.place for one in usable if not one.split]):
        message = f"has labels for {training!r}, and others, as in {others[0]}"
        raise fault(top, None, f"{message}: set the split to {training!r} or to 'all'")
    return training


def _in_split(
    folders: Folders,
    top: str,
    found: list[Candidate],
    paths: dict[Candidate, list[str]],
    split: str,
) -> list[Candidate]:
    chosen, known = [], {one.split for one in found if one.split}
    for one in found:
        listed = lists.id_lists(folders, one.place)[1] if one.format == "voc" else {}
        known |= {name for name in listed if "_" not in name}
        if split in listed and one.sure:
            chosen.append(lists.listed_ids(one, listed[split], split))
        elif one.split == split:
            chosen.append(one)
    if chosen:
        return chosen
    # Asked for by name, a split needs no siblings to show that it is one.
    chosen = [one for one in found if any(names.ends_with(name, split) for name in paths[one])]
    if not chosen and not known and any(names.ends_with(n, split) for n in top.split(os.sep)[-2:]):
        return found
    if found and not chosen:
        raise _no_such_split(top, split, known)
    return chosen


def _in_format(found: list[Candidate], format: str | None) -> list[Candidate]:
    own = [one for one in found if format in (None, one.format)]
    if not own and format in TEXT_FORMATS:
        # The caller's word holds even for text files that look like another format.
        own = [one for one in found if one.format in TEXT_FORMATS]
        for one in own:
            one.format = format
    return own


def _sure(found: list[Candidate]) -> list[Candidate]:
    """With them go the empty files of their formats, which are backgrounds or damaged."""
    formats = {one.format for one in found if one.sure}
    beside = [one for one in found if one.sure or (one.format in formats and one.image_of)]
    return beside or found


def _no_such_split(path: str, split: str, known: Iterable[str] = ()) -> ValueError:
    listed = ", ".join(sorted(known))
    return NoSuchSplit(f"{path}: has no split {split!r}" + (f", only {listed}" if listed else ""))
