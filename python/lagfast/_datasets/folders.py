"""Walks a dataset's folders, and finds the images that go with its labels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from .._base.files import fault

MAX_FILES = 20_000_000
MAX_DEPTH = 64

IMAGE_FOLDERS = ("images", "jpegimages")
LABEL_FOLDERS = ("labels", "labeltxt", "annotations")
IMAGE_SUFFIXES = frozenset(
    "avif bmp dng gif heic heif jp2 jpeg jpg mpo pgm png ppm tif tiff webp".split()  # noqa: SIM905
)
# What editors and operating systems leave behind.
STRAY_PREFIXES = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def suffix(name: str) -> str:
    _, dot, ending = name.rpartition(".")
    return ending.lower() if dot else ""


def stem(name: str) -> str:
    return name.rpartition(".")[0] or name


class Folders:
    """Lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[str, tuple[list[str], list[str]]] = {}
        self._by_stem: dict[tuple[str, frozenset[str]], dict[str, str]] = {}
        self._twins: dict[tuple[str, Sequence[str], Sequence[str]], list[str]] = {}

    def listing(self, folder: str) -> tuple[list[str], list[str]]:
        """The sorted names of its subfolders and of its files."""
        if folder not in self._listings:
            subfolders, files = [], []
            if os.path.isdir(folder):
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.name.startswith(STRAY_PREFIXES):
                            continue
                        if entry.is_dir():
                            subfolders.append(entry.name)
                        # A broken link stays, to be reported. A pipe would block whoever read it.
                        elif entry.is_file() or not os.path.exists(entry.path):
                            files.append(entry.name)
            self._listings[folder] = sorted(subfolders), sorted(files)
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
            subfolders, files = self.listing(folder)
            count += len(files) + 1
            if count > MAX_FILES or depth > MAX_DEPTH:
                raise fault(top, None, f"over {MAX_FILES:,} files or {MAX_DEPTH} levels of folders")
            yield folder, files
            pending += [(os.path.join(folder, name), depth + 1) for name in reversed(subfolders)]

    def twins(self, folder: str, old: Sequence[str], new: Sequence[str]) -> list[str]:
        """The existing folders that have one of `new` in place of this path's last `old`."""
        if (folder, old, new) not in self._twins:
            parts = folder.split(os.sep)
            found = []
            places = [i for i, part in enumerate(parts) if role(part) in old]
            if places:
                parent = os.sep.join(parts[: places[-1]]) + os.sep
                names = [name for name in self.listing(parent)[0] if role(name) in new]
                for name in sorted(names, key=lambda name: new.index(role(name))):
                    found.append(os.path.join(parent, name, *parts[places[-1] + 1 :]))
            self._twins[folder, old, new] = list(filter(os.path.isdir, found))
        return self._twins[folder, old, new]

    def image_folders(self, label_folder: str) -> list[str]:
        return [*self.twins(label_folder, LABEL_FOLDERS, IMAGE_FOLDERS), label_folder]

    def label_folders(self, image_folder: str) -> list[str]:
        return [*self.twins(image_folder, IMAGE_FOLDERS, LABEL_FOLDERS), image_folder]

    def find(
        self, folders: Sequence[str], name: str, suffixes: frozenset[str] = IMAGE_SUFFIXES
    ) -> str | None:
        """The first file in these folders that is `name` plus one of the suffixes."""
        for folder in folders:
            index = self._by_stem.get((folder, suffixes))
            if index is None:
                files = [file for file in self.listing(folder)[1] if suffix(file) in suffixes]
                index = self._by_stem[folder, suffixes] = {stem(f): f for f in reversed(files)}
            if name in index:
                return folder + os.sep + index[name]
        return None


def role(folder_name: str) -> str:
    """A folder's name without its case or DOTA's version, as in `labelTxt-v1.5`."""
    return re.sub(r"-v\d.*", "", folder_name.lower())
