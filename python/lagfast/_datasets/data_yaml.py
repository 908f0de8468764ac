"""YOLO's data.yaml: where each split lies, and what its rows mean."""

from __future__ import annotations

import os
import re
from typing import Any

from .._base.files import MAX_CONFIG_BYTES, fault, parse_yaml, peek, read_text
from .folders import Folders, stem, suffix
from .splits import SYNONYMS, canonical, no_such_split

SUFFIXES = ("yaml", "yml")
EMPTY: tuple[object, ...] = ("", "null", "~", [])


class DataYaml:
    def __init__(self, path: str) -> None:
        document = parse_yaml(path, read_text(path, MAX_CONFIG_BYTES))
        if not isinstance(document, dict):
            raise fault(
                path, None, "not a data.yaml: it needs a line such as `train: images/train`"
            )
        self.path = path
        self._values: dict[str, Any] = {
            canonical(key): value for key, value in document.items() if value not in EMPTY
        }

    @property
    def splits(self) -> list[str]:
        return [key for key in self._values if key in SYNONYMS]

    def places(self, split: str) -> list[str]:
        """The folders and list files of a split."""
        entries = self._values.get(canonical(split))
        if entries is None:
            raise no_such_split(self.path, split, self.splits)
        entries = entries if isinstance(entries, list) else [entries]
        base = self._values.get("path", ".")
        if not all(isinstance(entry, str) for entry in (base, *entries)):
            raise fault(self.path, None, f"`path` and `{split}` must be paths")
        return [self._resolve(base, entry, split) for entry in entries]

    def _resolve(self, base: str, entry: str, split: str) -> str:
        base, entry = (os.path.expanduser(text.replace("\\", "/")) for text in (base, entry))
        home = os.path.dirname(self.path)
        spellings = [entry, entry.removeprefix("../")]
        if "roboflow" in self._values:
            spellings.reverse()
        candidates: list[tuple[str, ...]] = [(home, base, name) for name in spellings]
        # Trainers start from their own root: the one above their `data` folder, or the working one.
        if os.path.basename(home) == "data" or os.path.normpath(base) != ".":
            candidates.append((home, "..", base, entry))
        candidates.append((".", base, entry))
        # A dataset that has moved, with the yaml inside it, still names its old place.
        own_name = stem(os.path.basename(self.path)).lower()
        same_folder = os.path.basename(os.path.normpath(base)) == os.path.basename(home)
        if same_folder or own_name in ("data", "dataset"):
            candidates += [(home, name) for name in spellings]
        tried = [os.path.abspath(os.path.join(*parts)) for parts in candidates]
        if found := next(filter(os.path.exists, tried), None):
            return found
        places = ", ".join(dict.fromkeys(tried))
        raise FileNotFoundError(f"{self.path}: the {split} split is not at {places}")

    @property
    def class_names(self) -> dict[str, str]:
        names = self._values.get("names")
        if isinstance(names, list):
            names = dict(enumerate(names))
        pairs = names.items() if isinstance(names, dict) else ()
        return {str(k): name for k, name in pairs if isinstance(name, str) and str(k).isdecimal()}

    @property
    def keypoint_values(self) -> int:
        match self._values.get("kpt_shape"):
            case None:
                return 0
            case [str(points), "2" | "3" as dimensions] if re.fullmatch(r"\d{1,6}", points):
                return int(points) * int(dimensions)
        raise fault(self.path, None, "kpt_shape must be [keypoints, 2 or 3]")


def in_folder(folders: Folders, folder: str) -> list[str]:
    """The dataset descriptions that lie in a folder. One named data.yaml outranks the rest."""
    names = [name for name in folders.listing(folder)[1] if suffix(name) in SUFFIXES]
    paths = [os.path.join(folder, name) for name in names]
    usual = [path for path in paths if os.path.basename(path).lower().startswith("data.y")]
    return usual or [
        path for path in paths if re.search(r"(?im)^(train|val)\s*:", peek(path, MAX_CONFIG_BYTES))
    ]


def describing(folders: Folders, path: str) -> DataYaml | None:
    """A data.yaml above `path` that has a split there. Only it can tell poses from polygons."""
    own = [os.path.join(place, "") for place in folders.image_folders(path)]
    folder = path
    for _ in range(3):
        folder = os.path.dirname(folder)
        try:
            candidates = [DataYaml(found) for found in in_folder(folders, folder)]
        except (OSError, ValueError):
            continue  # the user did not ask for this file
        for candidate in candidates:
            for place in _existing_places(candidate):
                if any(a.startswith(place) or place.startswith(a) for a in own):
                    return candidate
    return None


def _existing_places(data: DataYaml) -> list[str]:
    places = []
    for split in data.splits:
        try:
            found = data.places(split)
        except (OSError, ValueError):
            continue
        # A list file stands for the folder it lies in.
        places += [os.path.join(p if os.path.isdir(p) else os.path.dirname(p), "") for p in found]
    return places
