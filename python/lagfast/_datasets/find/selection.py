"""From the path, split and format that a user gives, to the candidates that they select."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from ..._base.files import FileContentError, fault
from ..format import Format, Layout, Match
from . import candidates, descriptions, lists, names
from .candidates import Candidate
from .descriptions import Description
from .folders import Folders, is_inside
from .names import TRAINING, default_split, is_held_out
from .recognition import Recogniser

IN_NO_SPLIT = "in no split"

Paths = dict[Candidate, list[str]]
"""Each candidate, with the names that lead to it from its root."""
Subsets = Callable[[Candidate], list[str | None]]
"""The splits that a file names for its images. None stands for the images that have none."""


class NoSuchSplit(FileContentError):
    pass


def no_such_split(path: str, split: str, known: Iterable[str] = ()) -> NoSuchSplit:
    listed = ", ".join(sorted(known))
    others = f", only {listed}. Name one with split= (--split)" if listed else ""
    return NoSuchSplit(f"{path}: has no split {split!r}{others}")


@dataclass
class Selection:
    chosen: list[Candidate]
    split: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Places, and why."""
    description: Description | None = None
    described_images: list[str] = field(default_factory=list)
    """All images in the folders that the description names."""


def select(
    folders: Folders,
    formats: Recogniser,
    path: str,
    split: str | None,
    format: Format | None,
    subsets: Subsets,
) -> Selection:
    selector = _Selector(folders, formats, format, subsets)
    split = None if split is None else names.canonical(split)
    if description := selector.description_at(path):
        return selector.described(description, split)
    return (selector.from_folder if os.path.isdir(path) else selector.from_file)(path, split)


@dataclass
class _Selector:
    folders: Folders
    formats: Recogniser
    format: Format | None
    subsets: Subsets

    @property
    def may_be_rows(self) -> bool:
        return self.format is None or self.format.layout is Layout.ROWS

    def description_at(self, path: str) -> Description | None:
        if not os.path.isdir(path):
            is_one = names.suffix(path) in descriptions.SUFFIXES and self.may_be_rows
            return Description(self.folders, path) if is_one else None
        may_be_yolo = self.format is None or self.format.name == "yolo"
        found = descriptions.in_folder(self.folders, path) if may_be_yolo else []
        if len(found) > 1:
            raise fault(path, None, f"holds several datasets: name one of {', '.join(found)}")
        return Description(self.folders, found[0]) if found else None

    def described(self, description: Description, split: str | None) -> Selection:
        split = default_split(description.splits) if split is None else split
        if split != "all" and not description.has(split):
            raise no_such_split(description.path, split, description.splits)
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
                found = self._divided({one: [] for one in self._at(place, description)})
                selection.chosen += [one for one in found if one.split in (None, name)]
                for folder, _ in self.folders.walk(place) if os.path.isdir(place) else ():
                    selection.described_images += self.folders.images_in(folder)
        return selection

    def from_file(self, path: str, split: str | None) -> Selection:
        folder, name = os.path.split(path)
        image_sets = os.path.dirname(folder)
        is_named = split in (None, "all") or names.ends_with(names.stem(name), split or "")
        if names.suffix(name) == "txt" and os.path.basename(image_sets).lower() == "imagesets":
            root, listed = os.path.dirname(image_sets), names.canonical(names.stem(name))
            of_voc = replace(self, format=self.formats.default_for("xml"))
            selection = of_voc.from_folder(root, listed)
        elif self.may_be_rows and lists.is_image_list(path):
            selection = Selection(
                self._in_format([lists.listed_images(self.folders, self.formats, path)])
            )
        else:
            one = candidates.one_file(self.folders, self.formats, path, self.format)
            if one.format.has_splits:
                return self._choose(path, {one: [names.stem(name)]}, split)
            selection = Selection([one])
        if not is_named:
            raise no_such_split(path, split or "")
        return selection

    def from_folder(self, top: str, asked: str | None) -> Selection:
        paths = self._under(self.folders.label_folders(top))
        _name_splits(paths)
        return self._choose(top, paths, asked)

    def _choose(self, top: str, paths: Paths, split: str | None) -> Selection:
        found = _without_aliases(self._in_format(list(paths)))
        others = sorted(paths.keys() - set(found), key=lambda one: one.place)
        paths = self._divided({one: paths[one] for one in found})
        found = list(paths)
        if split is None:
            name = os.path.basename(top)
            is_root = bool(names.qualifier(name)) or not names.words(name)
            is_divided = is_root or any(one.subset for one in found)
            split = self._training_split(top, found) if is_divided else "all"

        chosen = _sure(found if split == "all" else self._in_split(top, paths, split))
        if found and not chosen:
            raise no_such_split(top, split, self._known_splits(found))
        selection = Selection(chosen, None if split == "all" else split)
        taken = {(one.place, one.subset) for one in chosen}
        for own, reason in ((others, None), (found, IN_NO_SPLIT)):
            for one in own:
                if one.sure and (one.place, one.subset) not in taken:
                    place = f"{one.subset} in {one.place}" if one.subset else one.place
                    why = reason if reason and one.has_images else one.format.name
                    is_elsewhere = one.split and split not in ("all", one.split)
                    selection.left_out[place] = f"{one.split} split" if is_elsewhere else why
        return selection

    def _divided(self, paths: Paths) -> Paths:
        """A file that names a split for each image becomes one candidate for each split."""
        divided = {}
        for one, path in paths.items():
            subsets = self.subsets(one) if one.format.has_splits else [None]
            for name in subsets:
                if name is None:
                    divided[one] = path
                    continue
                is_a_split = name in names.SPLITS or is_held_out(name)
                # The export of one task may lie in `val`, and call its only subset "Train".
                is_placed = len(subsets) == 1 and bool(one.split)
                is_placed &= not (one.split in TRAINING and is_held_out(name))
                split = name if is_a_split and not is_placed else one.split
                divided[replace(one, subset=name, split=split)] = [*path, name]
        return divided

    def _at(self, place: str, description: Description) -> list[Candidate]:
        """The labels of a folder or list of images."""
        if os.path.isfile(place):
            listed = lists.listed_images(self.folders, self.formats, place, description.is_darknets)
            return self._in_format([listed])
        roots = self.folders.label_folders(place)
        found = self._under(roots if self.format else lists.trainers_choice(roots))
        rows = [one for one in found if one.is_rows]
        return _sure(self._in_format(rows or list(found)))

    def _under(self, roots: list[str]) -> Paths:
        paths = {}
        for root in filter(os.path.isdir, roots):
            for one in candidates.under(self.folders, self.formats, root):
                named = one.place if os.path.isdir(one.place) else names.stem(one.place)
                paths[one] = named[len(root) :].strip(os.sep).split(os.sep)
        return paths

    def _id_lists(self, one: Candidate) -> tuple[str, dict[str, str]]:
        has_pages = one.format.layout is Layout.DOCUMENT_FOR_EACH_IMAGE
        return lists.id_lists(self.folders, one.place) if has_pages else ("", {})

    def _known_splits(self, found: list[Candidate]) -> set[str]:
        listed = {name for one in found for name in self._id_lists(one)[1] if "_" not in name}
        return listed | {one.split for one in found if one.split}

    def _training_split(self, top: str, found: list[Candidate]) -> str:
        """The training split of a root, or "all" if the folder is not divided into splits."""
        usable = [one for one in found if one.sure and one.has_images]
        known = {one.split for one in usable if one.split}
        if known or not usable:
            known |= {one.split for one in found if one.split}
        for root, listed in map(self._id_lists, usable):
            if listed and is_inside(root, top):
                return default_split(listed)
        others = [one.place for one in usable if not one.split]
        if not known:
            return "all"
        if others and not known & {*TRAINING}:
            return "train"
        split = default_split(known)
        # With no other split beside it, `train` may as well be a class of vehicle.
        if len(known) == 1 and others:
            message = f"has labels for {split!r}, and others, as in {others[0]}"
            raise fault(top, None, f"{message}: set the split to {split!r} or to 'all'")
        return split

    def _in_split(self, top: str, paths: Paths, split: str) -> list[Candidate]:
        chosen, found = [], list(paths)
        for one in found:
            listed = self._id_lists(one)[1]
            if split in listed and one.sure:
                chosen.append(lists.listed_ids(one, listed[split], split))
            elif one.split == split:
                chosen.append(one)
        # Asked for by name, a split needs no siblings to show that it is one.
        chosen = chosen or [
            one for one in found if any(names.ends_with(n, split) for n in paths[one])
        ]
        known = self._known_splits(found)
        if not chosen and split == "train" and known and not known & {*TRAINING}:
            # Beside val or test, the sets that have no split are what is trained on.
            return [one for one in found if not (one.split or any(map(is_held_out, paths[one])))]
        is_the_top = any(names.ends_with(name, split) for name in top.split(os.sep)[-2:])
        return chosen or (found if is_the_top and not known else [])

    def _in_format(self, found: list[Candidate]) -> list[Candidate]:
        format = self.format
        own = [one for one in found if format in (None, one.format)]
        if format and not own:
            # The caller's word holds even for rows that look like another format.
            alike = [one for one in found if one.format.layout is format.layout]
            own = [one for one in alike if one.is_rows or one.match is not Match.YES]
            for one in own:
                one.format = format
        return own


def _name_splits(paths: Paths) -> None:
    """A candidate's split is the innermost name on its path that is one."""
    siblings = defaultdict(set)
    for path in paths.values():
        for depth, name in enumerate(path):
            siblings[tuple(path[:depth])].add(name)
    splits = {parent: names.splits_among(own) for parent, own in siblings.items()}
    for one, path in paths.items():
        for depth, name in enumerate(path):
            one.split = splits[tuple(path[:depth])].get(name, one.split)


def _without_aliases(found: list[Candidate]) -> list[Candidate]:
    """If `train` is a link to `all`, then `all` is no further set of labels."""
    of_splits = {os.path.realpath(one.place) for one in found if one.split}
    return [
        one
        for one in found
        if one.split or not (of_splits and os.path.realpath(one.place) in of_splits)
    ]


def _sure(found: list[Candidate]) -> list[Candidate]:
    """With them go the empty files of their formats, which are backgrounds or damaged."""
    formats = {one.format for one in found if one.sure}
    beside = [one for one in found if one.sure or (one.format in formats and one.image_of)]
    return beside or found
