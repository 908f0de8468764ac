"""Files that list a split: YOLO's paths of images, and VOC's ids."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable

from ..._base.files import fault, read_text
from ..format import Match
from .candidates import Candidate
from .descriptions import trainers_roots, without_export_prefix
from .folders import Folders
from .names import IMAGE_SUFFIXES, canonical, stem, suffix
from .recognition import Recogniser, first_line

TEXT = frozenset(["txt"])


def is_image_list(path: str) -> bool:
    return suffix(first_line(path).strip('"')) in IMAGE_SUFFIXES


def listed_images(
    folders: Folders, formats: Recogniser, path: str, as_darknet: bool = False
) -> Candidate:
    """darknet looks for a label beside its image first, and ultralytics in `labels`."""

    @functools.cache
    def label_folders(folder: str) -> list[str]:
        places = folders.label_folders(folder)
        return [folder, *places[:-1]] if as_darknet else trainers_choice(places)

    @functools.cache
    def dangling_in(folder: str) -> set[str]:
        return set(folders.listing(folder).dangling)

    def label_of(image: str) -> str | None:
        folder, name = os.path.split(os.path.normpath(image))
        return folders.find(label_folders(folder), stem(name), TEXT)

    lines = (line.strip().strip('"').replace("\\", "/") for line in read_text(path).splitlines())
    entries = list(dict.fromkeys(filter(None, lines)))
    locate = _locator(
        os.path.dirname(path), entries, label_of if folders.images else os.path.isfile
    )
    image_folders = functools.cache(folders.image_folders)
    images: dict[str, str | None] = {}
    missing, dangling, unlabelled = [], [], []
    for entry in entries:
        image = os.path.normpath(locate(entry))
        folder, name = os.path.split(image)
        if not (label := label_of(image)):
            link = f"{stem(name)}.txt"
            dangling += [
                os.path.join(f, link) for f in label_folders(folder) if link in dangling_in(f)
            ]
            if os.path.isfile(image):
                unlabelled.append(image)
            elif not folders.images:
                missing.append(entry)
        elif folders.images:
            images[label] = folders.find(image_folders(os.path.dirname(label)), stem(name))
        elif not images.get(label):
            images[label] = image if os.path.isfile(image) else None

    files, image_of = list(images), {label: image for label, image in images.items() if image}
    format, match = formats.of_rows(os.path.dirname(files[0] if files else path), files)
    if not files:
        match, missing = (
            Match.YES,
            missing or [one for one in entries if not os.path.isfile(locate(one))],
        )
    return Candidate(
        format,
        path,
        files,
        image_of,
        match,
        unlabelled=unlabelled,
        missing=missing,
        dangling=dangling,
    )


def trainers_choice(label_folders: list[str]) -> list[str]:
    """Of an image folder's twins, and itself last: `labels` alone, if it is one of them."""
    *twins, own = label_folders
    plain = [
        twin for twin in twins if set(twin.split(os.sep)) - set(own.split(os.sep)) == {"labels"}
    ]
    return plain or label_folders


def _locator(
    home: str, entries: list[str], is_there: Callable[[str], object]
) -> Callable[[str], str]:
    """A list is written from one place: its own folder, a folder or two above, or the trainer's."""

    def starting_at(base: str) -> Callable[[str], str]:
        return lambda entry: os.path.join(home if entry.startswith("./") else base, entry)

    def as_exported(entry: str) -> str:
        return os.path.join(home, without_export_prefix(entry))

    above = os.path.dirname(home)
    ways = [starting_at(home), as_exported]
    ways += map(starting_at, (*trainers_roots(home), above, os.path.dirname(above), os.getcwd()))
    relative = [e for e in entries if not (os.path.isabs(e) or e.startswith("./"))]
    sample = relative[:: len(relative) // 100 + 1]
    return max(ways, key=lambda way: sum(bool(is_there(way(entry))) for entry in sample))


def id_lists(folders: Folders, annotations: str) -> tuple[str, dict[str, str]]:
    """The VOC root above a folder of annotations, and its lists by split."""
    root = annotations
    for _ in range(2):
        root = os.path.dirname(root)
        main = os.path.join(root, "ImageSets", "Main")
        if names := [name for name in folders.listing(main).files if suffix(name) == "txt"]:
            return root, {canonical(stem(name)): os.path.join(main, name) for name in names}
    return root, {}


def listed_ids(candidate: Candidate, path: str, split: str) -> Candidate:
    by_id = {stem(os.path.basename(file)): file for file in candidate.files}
    files = []
    for line, text in enumerate(read_text(path).splitlines(), start=1):
        if not (entry := text.strip()):
            continue
        if not (file := by_id.get(entry) or by_id.get(stem(os.path.basename(entry)))):
            raise fault(path, line, f"{entry[:80]!r} has no XML file in {candidate.place}")
        files.append(file)
    return dataclasses.replace(
        candidate, files=list(dict.fromkeys(files)), split=split, dangling=[]
    )
