"""Lists the sets of labels under a path, and tells their formats."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from .._base.files import fault, peek
from .folders import Folders
from .names import IMAGE_SUFFIXES, LABELS, has_role, stem, suffix, words
from .rows import split_fields
from .table_header import find_header

# Of two copies, the original is read, and not what was converted from it.
FORMATS = ("visdrone", "dota", "yolo", "voc", "coco", "csv")
TEXT_FORMATS = FORMATS[:3]
BY_SUFFIX = {"json": "coco", "xml": "voc", "csv": "csv", "tsv": "csv"}
BY_FOLDER = {"labels": "yolo", "labeltxt": "dota", "annotations": "visdrone"}
COCO_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_")
DOTA_HEADER = re.compile(r"\s*(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
NUMBER = re.compile(r"[-+]?\.?\d")


@dataclass(eq=False)
class Candidate:
    """A folder of label files, or one file that labels many images. It is read whole or not."""

    format: str
    place: str
    files: list[str]
    image_of: dict[str, str] = field(default_factory=dict)
    """For the text formats: each file's image, where it has one."""
    sure: bool = True
    """Or else empty or unlike labels: read only to say what is wrong, if nothing else is there."""
    split: str | None = None
    missing: list[str] = field(default_factory=list)
    """Entries of a list for which there is neither an image nor a label."""

    @property
    def has_images(self) -> bool:
        return bool(self.image_of) or self.format not in TEXT_FORMATS


def under(folders: Folders, top: str) -> list[Candidate]:
    found: list[Candidate] = []
    for folder, names in folders.walk(top):
        paths = defaultdict(list)
        for name in names:
            paths[suffix(name)].append(folder + os.sep + name)
        here = [*_documents(folder, paths), *_texts(folders, folder, paths["txt"])]
        # Trainers leave their logs and predictions in `runs`.
        if "runs" in folder[len(top) :].split(os.sep):
            here = [one for one in here if one.sure and one.has_images]
        found += here
    return found


def one_file(folders: Folders, path: str, format: str | None) -> Candidate:
    format = format or BY_SUFFIX.get(suffix(path))
    if not format and suffix(path) != "txt":
        raise fault(path, None, "not a known kind of label file: say which format it has")
    if not format and _holds_labels("csv", path):
        format = "csv"
    if format and format not in TEXT_FORMATS:
        return Candidate(format, path, [path])
    folder = os.path.dirname(path)
    format = format or text_format(folder, [path])[0]
    return Candidate(format, path, [path], _images_of(folders, folder, [path]))


def is_image_list(path: str) -> bool:
    return suffix(_first_line(path).strip('"')) in IMAGE_SUFFIXES


def text_format(folder: str, files: list[str]) -> tuple[str, bool]:
    """By a vote of the first few files, so that a damaged one is reported as what it should be.

    The second value tells whether any of them may be labels.
    """
    lines = list(islice(filter(None, map(_first_line, files)), 7))
    votes = Counter(filter(None, map(_format_of_row, lines)))
    innermost_first = reversed(words(" ".join(folder.split(os.sep)[-2:])))
    usual = next((BY_FOLDER[word] for word in innermost_first if word in BY_FOLDER), None)
    if votes:
        return max(votes, key=lambda format: (votes[format], format == usual)), True
    is_damaged = any("\0" in line for line in lines) or (bool(lines) and usual in ("yolo", "dota"))
    return usual or "yolo", is_damaged


def _texts(folders: Folders, folder: str, paths: list[str]) -> Iterator[Candidate]:
    image_of = _images_of(folders, folder, paths) if paths else {}
    files = [path for path in paths if path in image_of or _is_lost_label(path)]
    if files:
        format, sure = text_format(folder, [*image_of] or files)
        belongs = bool(image_of) or any(has_role(n, LABELS) for n in folder.split(os.sep)[-2:])
        yield Candidate(format, folder, files, image_of, sure and belongs)


def _images_of(folders: Folders, folder: str, paths: list[str]) -> dict[str, str]:
    places, start = folders.image_folders(folder), len(folder) + 1
    images = ((path, folders.find(places, stem(path[start:]))) for path in paths)
    return {path: image for path, image in images if image}


def _documents(folder: str, paths: dict[str, list[str]]) -> Iterator[Candidate]:
    for ending, format in BY_SUFFIX.items():
        own = paths[ending]
        sets = {folder: own} if format == "voc" else {path: [path] for path in own}
        for place, files in sets.items():
            if any(_holds_labels(format, path) for path in files):
                yield Candidate(format, place, files)
            elif any(not _first_line(path) for path in files):
                yield Candidate(format, place, files, sure=False)


def _holds_labels(format: str, path: str) -> bool:
    """Whether it may. Of a file in an encoding such as UTF-16, that cannot be ruled out."""
    if os.path.basename(path).lower().startswith(COCO_OTHER_TASKS) and format == "coco":
        return False
    start = peek(path, 4096 if format == "voc" else 1 << 20)
    if "\0" in start:
        return True
    if format == "voc":
        return "<annotation" in start.lower()
    if format == "csv":
        return find_header(start) is not None
    return bool(re.search(r'"(images|annotations|categories)"\s*:\s*\[', start))


def _is_lost_label(path: str) -> bool:
    """For a text file with no image: not a list of classes or images, and not a README."""
    line = _first_line(path)
    return not line or _format_of_row(line) is not None


def _first_line(path: str) -> str:
    return peek(path).lstrip().partition("\n")[0].strip()


def _format_of_row(line: str) -> str | None:
    if DOTA_HEADER.match(line):
        return "dota"
    numeric = [bool(NUMBER.match(field)) for field in split_fields(line)]
    if len(numeric) < 4 or not all(numeric[:4]):
        return None
    if len(numeric) > 8 and all(numeric[:8]) and not numeric[8]:
        return "dota"
    whole_numbers = "." not in line
    return "visdrone" if len(numeric) == 8 and whole_numbers else "yolo"
