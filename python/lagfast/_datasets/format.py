"""The record that says what a format of labels is. Each file in `formats` has one."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


class Layout(enum.Enum):
    ROWS = enum.auto()
    """A text file for each image, of the same name. Only the image has its size."""
    DOCUMENT_FOR_EACH_IMAGE = enum.auto()
    ONE_DOCUMENT = enum.auto()


class Match(enum.IntEnum):
    NO = 0
    MAYBE = 1
    """Enough to try the format's reader, but not to call the file by its name."""
    YES = 2

    @classmethod
    def of(cls, is_sure: object, is_possible: object = False) -> Match:
        return cls.YES if is_sure else cls.MAYBE if is_possible else cls.NO


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    layout: Layout
    suffixes: tuple[str, ...]
    recognise: Callable[[str], Match]
    """From the start of a document, or the first row of a text file."""
    read: Callable[[Any, Any, Any], None]
    """From a `Candidate` and the `Request`, into a `Part`."""
    folder: str = ""
    """The usual name of its folder, which decides for files that do not tell."""
    other_tasks: tuple[str, ...] = ()
    """How the names start of files that look like it, but hold no boxes to train on."""
    has_splits: bool = False
    """Whether a file says which split each image is in."""
