"""Walks a dataset's folders, and pairs those of labels with those of images."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._base.files import fault
from .names import IMAGE_SUFFIXES, IMAGES, LABELS, Words, has_role, qualifier, stem, suffix

MAX_FILES = 20_000_000
MAX_DEPTH = 64
# What editors and operating systems leave behind.
STRAY_PREFIXES = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume")


class Listing(NamedTuple):
    """Sorted names. Dangling links and pipes are neither."""

    folders: list[str]
    files: list[str]
    error: OSError | None = None


class Folders:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}
        self._by_stem: dict[tuple[str, frozenset[str]], dict[str, str]] = {}
        self._with_role: dict[tuple[str, Words], dict[Words, list[str]]] = {}

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = _list(folder)
        return self._listings[folder]

    def walk(self, top: str) -> Iterator[tuple[str, list[str]]]:
        """Each folder under `top` with its files. Links are followed, but not back or twice."""
        seen, count, pending = set(), 0, [(top, 0)]
        above = os.path.realpath(top) + os.sep
        while pending:
            folder, depth = pending.pop()
            real = os.path.realpath(folder)
            if real in seen or (depth and above.startswith(os.path.join(real, ""))):
                continue
            seen.add(real)
            subfolders, files, error = self.listing(folder)
            if error:
                raise error
            count += len(files) + 1
            if count > MAX_FILES or depth > MAX_DEPTH:
                raise fault(top, None, f"over {MAX_FILES:,} files or {MAX_DEPTH} levels of folders")
            yield folder, files
            pending += [(os.path.join(folder, name), depth + 1) for name in reversed(subfolders)]

    def image_folders(self, label_folder: str) -> list[str]:
        """Where its labels' images may be: in a twin folder, or beside them."""
        return [*self._twins(label_folder, LABELS), label_folder]

    def label_folders(self, image_folder: str) -> list[str]:
        return [*self._twins(image_folder, IMAGES), image_folder]

    def by_stem(self, folder: str, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> dict[str, str]:
        if (folder, suffixes) not in self._by_stem:
            files = [file for file in self.listing(folder).files if suffix(file) in suffixes]
            self._by_stem[folder, suffixes] = {stem(file): file for file in reversed(files)}
        return self._by_stem[folder, suffixes]

    def find(
        self, folders: Sequence[str], name: str, suffixes: frozenset[str] = IMAGE_SUFFIXES
    ) -> str | None:
        """The first file in these folders that is `name` plus one of the suffixes."""
        for folder in folders:
            if file := self.by_stem(folder, suffixes).get(name):
                return folder + os.sep + file
        return None

    def _twins(self, folder: str, role: Words) -> list[str]:
        """The folders whose path has the other role in place of this one's last."""
        parts = folder.split(os.sep)
        for place in reversed(range(len(parts))):
            if not has_role(parts[place], role):
                continue
            parent, own = os.sep.join(parts[:place]) + os.sep, qualifier(parts[place])
            images, labels = self._by_qualifier(parent, IMAGES), self._by_qualifier(parent, LABELS)
            # `labels-val` goes with `images-val`; if there is none, it is a version of `labels`.
            if role == LABELS:
                names = images.get(own) or images.get((), [])
            else:
                paired = [key for key in labels if key == own or not (own or key in images)]
                names = [name for key in paired for name in labels[key]]
            paths = (os.path.join(parent, name, *parts[place + 1 :]) for name in names)
            if twins := [path for path in paths if path != folder and os.path.isdir(path)]:
                return twins
        return []

    def _by_qualifier(self, parent: str, role: Words) -> dict[Words, list[str]]:
        if (parent, role) not in self._with_role:
            groups = self._with_role[parent, role] = {}
            for name in self.listing(parent).folders:
                if has_role(name, role):
                    groups.setdefault(qualifier(name), []).append(name)
        return self._with_role[parent, role]


def home_of(label_folder: str) -> str:
    """The path without its `labels` or `images`. Labels that share it are of the same pictures."""
    parts = label_folder.split(os.sep)
    for place in reversed(range(len(parts))):
        if has_role(parts[place], LABELS) or parts[place].lower() in IMAGES:
            return os.sep.join(parts[:place] + parts[place + 1 :])
    return label_folder


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _list(folder: str) -> Listing:
    subfolders, files = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(STRAY_PREFIXES):
                    continue
                if entry.is_symlink() and not os.path.exists(entry.path):
                    continue
                if entry.is_file():
                    files.append(entry.name)
                elif entry.is_dir():
                    subfolders.append(entry.name)
    except OSError as error:
        return Listing([], [], error)
    return Listing(sorted(subfolders), sorted(files))
