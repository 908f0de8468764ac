"""Walks a dataset's folders, and pairs those of labels with those of images."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._base.files import fault
from .names import (
    IMAGE_SUFFIXES,
    IMAGES,
    LABELS,
    SPLITS,
    Words,
    canonical,
    has_role,
    qualifier,
    words,
)

MAX_FILES = 20_000_000
MAX_DEPTH = 64
# What editors and operating systems leave behind.
STRAY_PREFIXES = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found", "System Volume")


class Listing(NamedTuple):
    """Sorted names. Pipes and the like are left out."""

    folders: list[str]
    files: list[str]
    dangling: list[str]
    error: OSError | None = None


class Folders:
    """Lists each folder once."""

    def __init__(self, images: str | None = None) -> None:
        self.images = images
        """Where the caller says that the images are."""
        self._listings: dict[str, Listing] = {}
        self._by_stem: dict[tuple[str, frozenset[str]], dict[str, str]] = {}
        self._with_role: dict[tuple[str, Words], dict[Words, list[str]]] = {}
        self._by_words: dict[str, dict[Words, list[str]]] = {}
        self.descriptions: dict[str, list[str]] = {}
        """Those in each folder, once they were looked for."""

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = _list(folder)
        return self._listings[folder]

    def walk(self, top: str) -> Iterator[tuple[str, Listing]]:
        """Each folder under `top`. Links are followed, but not back, and twice only for a split."""
        seen: dict[str, set[str]] = {}
        count, pending = 0, deque([(top, 0, "")])
        above = os.path.realpath(top) + os.sep
        while pending:
            folder, depth, split = pending.pop()
            real = os.path.realpath(folder)
            is_seen = real in seen and (not split or split in seen[real])
            if is_seen or (depth and above.startswith(os.path.join(real, ""))):
                continue
            seen.setdefault(real, set()).add(split)
            listing = self.listing(folder)
            if listing.error:
                raise listing.error
            count += len(listing.files) + 1
            if count > MAX_FILES or depth > MAX_DEPTH:
                raise fault(top, None, f"over {MAX_FILES:,} files or {MAX_DEPTH} levels of folders")
            yield folder, listing
            for name in reversed(listing.folders):
                path = os.path.join(folder, name)
                # A link such as `train` goes last, so that it does not hide the real folder.
                goes_last = _split_in(name) and os.path.islink(path)
                add = pending.appendleft if goes_last else pending.append
                add((path, depth + 1, _split_in(name) or split))

    def image_folders(self, label_folder: str) -> list[str]:
        """Where its labels' images may be: in a twin folder, or beside them."""
        if self.images:
            return _mirrors(label_folder, self.images)
        return [*self._twins(label_folder, LABELS), label_folder]

    def label_folders(self, image_folder: str) -> list[str]:
        return [*self._twins(image_folder, IMAGES), image_folder]

    def of_images(self, parent: str) -> list[str]:
        """Its folders whose names say that they hold images."""
        groups = self._by_qualifier(parent, IMAGES).values()
        return [os.path.join(parent, name) for names in groups for name in names]

    def by_words(self, parent: str) -> dict[Words, list[str]]:
        """Its folders, by what their names say besides a role."""
        if parent not in self._by_words:
            groups = self._by_words[parent] = {}
            for name in self.listing(parent).folders:
                groups.setdefault(tuple(map(canonical, qualifier(name))), []).append(name)
        return self._by_words[parent]

    def by_stem(self, folder: str, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> dict[str, str]:
        if (folder, suffixes) not in self._by_stem:
            names = ((file.rpartition("."), file) for file in reversed(self.listing(folder).files))
            self._by_stem[folder, suffixes] = {
                stem: file
                for (stem, _, ending), file in names
                if stem and ending.lower() in suffixes
            }
        return self._by_stem[folder, suffixes]

    def images_in(self, folder: str) -> list[str]:
        return [folder + os.sep + name for name in sorted(self.by_stem(folder).values())]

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


def _split_in(name: str) -> str:
    return next((SPLITS[word] for word in words(name) if word in SPLITS), "")


def _mirrors(label_folder: str, images: str) -> list[str]:
    """The folders in `images` that repeat the end of the label folder's path, the longest first."""
    parts = label_folder.split(os.sep)[1:]
    without_role = [name for name in parts if not has_role(name, LABELS)]
    with_other_role = [IMAGES[0] if has_role(name, LABELS) else name for name in parts]
    tails = [own[start:] for own in (with_other_role, without_role) for start in range(len(own))]
    tails += [[IMAGES[0], *without_role[start:]] for start in range(len(without_role))]
    paths = (os.path.join(images, *tail) for tail in sorted(tails, key=len, reverse=True))
    return [*dict.fromkeys(filter(os.path.isdir, paths)), images]


def _list(folder: str) -> Listing:
    subfolders, files, dangling = [], [], []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(STRAY_PREFIXES):
                    continue
                if entry.is_symlink() and not os.path.exists(entry.path):
                    dangling.append(entry.name)
                elif entry.is_file():
                    files.append(entry.name)
                elif entry.is_dir():
                    subfolders.append(entry.name)
    except ValueError:  # a name in a label file may have a NUL
        return Listing([], [], [])
    except OSError as error:
        return Listing([], [], [], error)
    return Listing(sorted(subfolders), sorted(files), sorted(dangling))
