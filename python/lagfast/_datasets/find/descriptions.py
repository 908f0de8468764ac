"""YOLO's data.yaml and darknet's obj.data: where each split lies, and what its rows mean."""

from __future__ import annotations

import os
import re
from typing import Any

from ..._base.files import MAX_CONFIG_BYTES, fault, parse_yaml, peek, read_text
from ..._base.text import printable
from .folders import Folders, is_inside
from .images import NO_IMAGE_ADVICE
from .names import IMAGES, LABELS, SPLITS, canonical, has_role, stem, suffix

SUFFIXES = ("yaml", "yml", "data")
EMPTY: tuple[object, ...] = ("", "null", "~", [])
NO_SPLITS = ("path", "names", "download", "backup", "results", "labels", "masks_dir")
NAMES_A_SPLIT = re.compile(r"""(?im)(^|[{,])\s*["']?(train|val|valid)["']?\s*[:=]""")


class Description:
    def __init__(self, folders: Folders, path: str) -> None:
        text = read_text(path, MAX_CONFIG_BYTES)
        if suffix(path) == "data":
            document = dict(re.findall(r"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*(.*?)\s*$", text))
        else:
            document = parse_yaml(path, text)
        if not isinstance(document, dict):
            example = "`train: images/train`"
            raise fault(path, None, f"not a data.yaml: it needs a line such as {example}")
        self.path = path
        self._folders = folders
        self._has_a_training_key = "train" in map(canonical, document)  # even an empty one
        self._values: dict[str, Any] = {
            canonical(key): value for key, value in document.items() if value not in EMPTY
        }

    @property
    def splits(self) -> list[str]:
        """One with an unusual name, such as CVAT's `default`, is known by naming a place."""
        usual = [key for key in self._values if key in SPLITS]
        others = (key for key in self._values if key not in (*SPLITS, *NO_SPLITS))
        return (
            usual
            if usual or self._has_a_training_key
            else [key for key in others if self._names_places(key)]
        )

    @property
    def is_darknets(self) -> bool:
        return suffix(self.path) == "data"

    def has(self, key: str) -> bool:
        return key in self._values

    def places(self, split: str) -> list[str]:
        """The folders and list files of a split that it has."""
        entries = self._values[split]
        entries = entries if isinstance(entries, list) else [entries]
        if not all(isinstance(entry, str) for entry in (self._values.get("path", ""), *entries)):
            raise fault(self.path, None, f"`path` and `{split}` must be paths")
        return [self._resolve(entry, f"the {split} split") for entry in entries]

    @property
    def class_names(self) -> dict[str, str]:
        names = self._values.get("names")
        if self.is_darknets and names:
            return listed_classes(self._resolve(names, "the list of names"))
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

    def covers(self, label_place: str) -> bool:
        own = self._folders.image_folders(label_place)
        for split in self.splits:
            try:
                places = self.places(split)
            except (OSError, ValueError):
                continue
            # A list file stands for the folder that it lies in.
            for place in (p if os.path.isdir(p) else os.path.dirname(p) for p in places):
                if any(is_inside(one, place) or is_inside(place, one) for one in own):
                    return True
        return False

    def _names_places(self, key: str) -> bool:
        try:
            places = self.places(key)
        except (OSError, ValueError):
            return False
        is_a_root = any(is_inside(self.path, place) for place in places)
        return not is_a_root and all(os.path.isdir(one) or suffix(one) == "txt" for one in places)

    def _exists(self, place: str) -> bool:
        """If the images are elsewhere, the folder of their labels will do."""
        folders = self._folders
        return os.path.exists(place) or bool(folders.images and folders.label_folders(place)[:-1])

    def _resolve(self, entry: str, what: str) -> str:
        base = _native(self._values.get("path", "."))
        home, entry = os.path.dirname(self.path), _native(entry)
        spellings = [entry, without_export_prefix(entry)]
        if "roboflow" in self._values:
            spellings.reverse()
        tried = [os.path.join(home, base, spelling) for spelling in spellings]
        if self._lies_in_its_dataset() or os.path.basename(base) == os.path.basename(home):
            # A dataset that has moved still names its old place.
            tried += [os.path.join(home, spelling) for spelling in spellings]
        for root in trainers_roots(home):
            # From there, a plain `images` would be some other dataset's.
            if not self._lies_in_its_dataset() or base != "." or is_inside(f"{root}/{entry}", home):
                tried.append(os.path.join(root, base, entry))
        tried = list(dict.fromkeys(map(os.path.abspath, tried)))
        if found := next(filter(self._exists, tried), None):
            return found
        advice = f". If only its images have moved, {NO_IMAGE_ADVICE}" if "split" in what else ""
        message = f"{self.path}: {what} is not at {', '.join(tried)}{advice}"
        raise FileNotFoundError(printable(message))

    def _lies_in_its_dataset(self) -> bool:
        home, name = os.path.split(self.path)
        beside = self._folders.listing(home).folders
        has_data = any(has_role(n, LABELS) or has_role(n, IMAGES) or n in SPLITS for n in beside)
        return has_data and (stem(name).lower() in ("data", "dataset") or not self.has("path"))


def trainers_roots(home: str) -> list[str]:
    """Where a trainer that reads a file in `home` may run."""
    roots = [os.getcwd()] if is_inside(home, os.getcwd()) else []
    return [os.path.dirname(home), *roots] if os.path.basename(home) in ("data", "cfg") else roots


def without_export_prefix(entry: str) -> str:
    """Roboflow and CVAT start their paths with a step that their exports do not have."""
    return re.sub(r"^(\.\.|data)[/\\]", "", entry)


def listed_classes(path: str) -> dict[str, str]:
    names = filter(None, map(str.strip, read_text(path, MAX_CONFIG_BYTES).splitlines()))
    return {str(number): name for number, name in enumerate(names)}


def in_folder(folders: Folders, folder: str) -> list[str]:
    """The descriptions that lie in a folder. One named data.yaml outranks the rest."""
    if folder not in folders.descriptions:
        names = [name for name in folders.listing(folder).files if suffix(name) in SUFFIXES]
        usual = [name for name in names if name.lower() in ("data.yaml", "data.yml")]
        paths = [os.path.join(folder, name) for name in usual or names]
        folders.descriptions[folder] = paths if usual else list(filter(_may_describe, paths))
    return folders.descriptions[folder]


def _may_describe(path: str) -> bool:
    start = peek(path, MAX_CONFIG_BYTES)
    return bool(NAMES_A_SPLIT.search(start.replace("\0", "")))


def _native(path: str) -> str:
    return os.path.normpath(os.path.expanduser(path.replace("\\", "/")))


def mentions_keypoints(path: str) -> bool:
    return "kpt_shape" in peek(path, MAX_CONFIG_BYTES).replace("\0", "")
