"""Files that list a split: YOLO's paths of images, and VOC's ids."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable

from .._base.files import fault, read_text
from .candidates import Candidate, text_format
from .descriptions import trainers_roots, without_export_prefix
from .folders import Folders
from .names import canonical, stem, suffix

TEXT = frozenset(["txt"])


def listed_images(folders: Folders, path: str) -> Candidate:
    lines = (line.strip().strip('"').replace("\\", "/") for line in read_text(path).splitlines())
    entries = list(dict.fromkeys(filter(None, lines)))
    locate = _locator(os.path.dirname(path), entries)
    listed = Candidate("yolo", path, [])
    label_folders: dict[str, list[str]] = {}
    for entry in entries:
        image = os.path.normpath(locate(entry))
        folder, name = os.path.split(image)
        if folder not in label_folders:
            label_folders[folder] = trainers_choice(folders.label_folders(folder))
        label = folders.find(label_folders[folder], stem(name), TEXT)
        if not label and not os.path.isfile(image):
            listed.missing.append(entry)
        if label and label not in listed.image_of:
            listed.files.append(label)
            if os.path.isfile(image):
                listed.image_of[label] = image
    if listed.files:
        listed.format = text_format(os.path.dirname(listed.files[0]), listed.files)[0]
    return listed


def trainers_choice(label_folders: list[str]) -> list[str]:
    """Of an image folder's twins, and itself last: `labels` alone, if it is one of them."""
    *twins, own = label_folders
    plain = [
        twin for twin in twins if set(twin.split(os.sep)) - set(own.split(os.sep)) == {"labels"}
    ]
    return plain or label_folders


def _locator(home: str, entries: list[str]) -> Callable[[str], str]:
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
    return max(ways, key=lambda way: sum(os.path.isfile(way(entry)) for entry in sample))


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
    return dataclasses.replace(candidate, files=list(dict.fromkeys(files)), split=split)
