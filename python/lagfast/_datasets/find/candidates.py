"""Lists the sets of labels under a path."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..format import Format, Layout, Match
from .folders import Folders
from .names import LABELS, has_role, stem, suffix
from .recognition import Recogniser, first_line


@dataclass(eq=False)
class Candidate:
    """A folder of label files, or one file that labels many images. It is read whole or not."""

    format: Format
    place: str
    files: list[str]
    image_of: dict[str, str] = field(default_factory=dict)
    """For the formats of rows: each file's image, where it has one."""
    match: Match = Match.YES
    sure: bool = True
    """Or else empty or unlike labels: read only to say what is wrong, if nothing else is there."""
    split: str | None = None
    subset: str | None = None
    """The part of its file that it stands for, if the file names a split for each image."""
    unlabelled: list[str] = field(default_factory=list)
    """Images of a list that have no label."""
    missing: list[str] = field(default_factory=list)
    """Entries of a list for which there is neither an image nor a label."""
    dangling: list[str] = field(default_factory=list)
    """Label files that are links to nothing."""

    @property
    def is_rows(self) -> bool:
        return self.format.layout is Layout.ROWS

    @property
    def has_images(self) -> bool:
        return bool(self.image_of) or not self.is_rows


def under(folders: Folders, formats: Recogniser, top: str) -> list[Candidate]:
    found: list[Candidate] = []
    for folder, listing in folders.walk(top):
        paths = _by_suffix(folder, listing.files, formats)
        dangling = _by_suffix(folder, listing.dangling, formats)
        here = []
        for ending in sorted({*paths, *dangling}):
            if formats.default_for(ending).layout is Layout.ROWS:
                own = list(_rows(folders, formats, folder, paths[ending]))
            else:
                own = list(_documents(formats, folder, paths[ending]))
            if lost := _lost_labels(folders, folder, dangling[ending], len(paths[ending])):
                own = own or [Candidate(formats.default_for(ending), folder, [], sure=False)]
                own[0].dangling = lost
                own[0].sure |= _is_for_labels(folder) or bool(_images_of(folders, folder, lost))
            here += own
        # Trainers leave their logs and predictions in `runs`.
        if "runs" in folder[len(top) :].split(os.sep):
            here = [one for one in here if one.sure and one.has_images]
        found += here
    return found


def one_file(folders: Folders, formats: Recogniser, path: str, format: Format | None) -> Candidate:
    folder, match = os.path.dirname(path), Match.YES
    if format is None:
        format, match = formats.of_any_file(path)
    images = _images_of(folders, folder, [path]) if format.layout is Layout.ROWS else {}
    return Candidate(format, path, [path], images, match)


def _by_suffix(folder: str, names: list[str], formats: Recogniser) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for name in names:
        if (ending := suffix(name)) in formats.suffixes:
            paths[ending].append(folder + os.sep + name)
    return paths


def _rows(
    folders: Folders, formats: Recogniser, folder: str, paths: list[str]
) -> Iterator[Candidate]:
    image_of = _images_of(folders, folder, paths)
    # A text file with no image may be a list of classes or images, or a README.
    if files := [path for path in paths if path in image_of or formats.may_be_rows(path)]:
        format, match = formats.of_rows(folder, [*image_of] or files)
        belongs = bool(image_of) or _is_for_labels(folder)
        yield Candidate(format, folder, files, image_of, match, sure=bool(match) and belongs)


def _documents(formats: Recogniser, folder: str, paths: list[str]) -> Iterator[Candidate]:
    for_each_image: dict[Format, list[str]] = defaultdict(list)
    unclear = {}
    for path in paths:
        format, match = formats.of_document(path)
        if match is not Match.YES:
            unclear[path] = format, match
        elif format.layout is Layout.ONE_DOCUMENT:
            yield Candidate(format, path, [path])
        else:
            for_each_image[format].append(path)

    if for_each_image:
        # The unclear files are its empty or damaged ones, or strangers that its reader passes over.
        max(for_each_image.values(), key=len).extend(unclear)
        yield from (
            Candidate(format, folder, sorted(own)) for format, own in for_each_image.items()
        )
        return
    sets = defaultdict(list)
    for path, (format, _) in unclear.items():
        sets[format, path if format.layout is Layout.ONE_DOCUMENT else folder].append(path)
    for (format, place), files in sets.items():
        match = max(unclear[path][1] for path in files)
        if match or not all(map(first_line, files)):
            yield Candidate(format, place, files, match=match, sure=bool(match))


def _images_of(folders: Folders, folder: str, paths: list[str]) -> dict[str, str]:
    images: dict[str, str] = {}
    start = len(folder) + 1
    for place in folders.image_folders(folder) if paths else ():
        if len(images) < len(paths) and (names := folders.by_stem(place)):
            found = ((path, names.get(stem(path[start:]))) for path in paths if path not in images)
            images |= {path: f"{place}{os.sep}{name}" for path, name in found if name}
    return {path: images[path] for path in paths if path in images}


def _lost_labels(folders: Folders, folder: str, dangling: list[str], real: int) -> list[str]:
    """A stray link is passed over, but not one that has an image, nor a folder of links."""
    return dangling if len(dangling) > real else list(_images_of(folders, folder, dangling))


def _is_for_labels(folder: str) -> bool:
    return any(has_role(name, LABELS) for name in folder.split(os.sep)[-2:])
