"""Tells label files from the rest, and one format from another."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from .._base.files import peek
from .folders import IMAGE_SUFFIXES, role, suffix
from .rows import split_fields

TEXT_FORMATS = ("visdrone", "dota", "yolo")
BY_SUFFIX = {"json": "coco", "xml": "voc", "csv": "csv", "tsv": "csv"}
DOTA_HEADER = re.compile(r"\s*(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
NUMBER = re.compile(r"[-+]?\.?\d")


def first_line(path: str) -> str:
    return peek(path).lstrip().partition("\n")[0].strip()


def format_of_row(line: str) -> str | None:
    if DOTA_HEADER.match(line):
        return "dota"
    numeric = [bool(NUMBER.match(field)) for field in split_fields(line)]
    if len(numeric) < 4 or not all(numeric[:4]):
        return None
    if len(numeric) > 8 and all(numeric[:8]) and not numeric[8]:
        return "dota"
    whole_numbers = "." not in line
    return "visdrone" if len(numeric) == 8 and whole_numbers else "yolo"


def could_be_labels(path: str) -> bool:
    """For a text file with no image: not a list of classes or images, and not a README."""
    line = first_line(path)
    return not line or format_of_row(line) is not None


def is_image_list(path: str) -> bool:
    return suffix(first_line(path).strip('"')) in IMAGE_SUFFIXES


def is_garbled(path: str) -> bool:
    """Empty, or in an encoding such as UTF-16."""
    start = peek(path)
    return not start.strip() or "\0" in start


def text_format(folder: str, files: Iterable[str]) -> tuple[str, bool]:
    """By a vote of the first few files, so that a damaged one is reported as what it should be.

    The second value tells whether any of them looked like labels.
    """
    lines = filter(None, map(first_line, files))
    votes = Counter(filter(None, map(format_of_row, islice(lines, 7))))
    certain = bool(votes)
    by_folder = {"labeltxt": "dota", "labels": "yolo", "annotations": "visdrone"}
    if usual := by_folder.get(role(os.path.basename(folder))):
        votes[usual] += usual in votes or not votes
    return votes.most_common(1)[0][0] if votes else "yolo", certain


def holds_labels(format: str, path: str) -> bool:
    """For a file that a folder merely contains: is it labels, or something else?"""
    if format == "voc":
        return "<annotation" in peek(path).lower()
    if format == "csv":
        from .table import find_header

        return find_header(peek(path, 1 << 16)) is not None
    name = os.path.basename(path).lower()
    if name.startswith(("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_")):
        return False  # COCO's other tasks, which lie beside its boxes
    return bool(re.search(r'"(images|annotations|categories)"\s*:\s*\[', peek(path, 1 << 20)))
