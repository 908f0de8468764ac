"""Tells a file's format from its start, by asking each format."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from ..._base.files import NOT_UTF8, FileContentError, fault, peek
from ..format import Format, Layout, Match
from .names import suffix, words

SHORT_LOOK, LONG_LOOK = 2**12, 2**20
VOTING_FILES = 7

Verdict = tuple[Format, Match]
"""With no match, the format is the one whose reader can best say what is wrong."""


class Recogniser:
    def __init__(self, formats: Iterable[Format], preferred: Format | None = None) -> None:
        self._all = list(formats)
        self._first = [*filter(None, [preferred]), *self._all]
        self._rows = [one for one in self._all if one.layout is Layout.ROWS]
        self._documents = [one for one in self._all if one not in self._rows]
        self.suffixes = {ending for one in self._all for ending in one.suffixes}

    @property
    def advice(self) -> str:
        """For labels that are in none of the formats."""
        names = ", ".join(one.name for one in self._all)
        return (
            f"lagfast reads these formats: {names}. For any other, load the boxes yourself, and "
            "pass them to Labels.from_arrays"
        )

    def default_for(self, ending: str) -> Format:
        return next(one for one in self._first if ending in one.suffixes)

    def of_any_file(self, path: str) -> Verdict:
        if suffix(path) not in self.suffixes:
            raise self._unknown(path)
        if self.default_for(suffix(path)) not in self._rows:
            return self.of_document(path)
        # Spreadsheets save their tables as .txt too.
        start = peek(path, LONG_LOOK)
        if "\0" in start:
            raise fault(path, None, NOT_UTF8)
        table = _best(self._documents, start)
        return table if table[1] is Match.YES else self.of_rows(os.path.dirname(path), [path])

    def of_document(self, path: str) -> Verdict:
        ending, name = suffix(path), os.path.basename(path).lower()
        default = self.default_for(ending)
        if name.startswith(default.other_tasks):
            return default, Match.NO
        formats = [one for one in self._documents if ending in one.suffixes]
        for size in (SHORT_LOOK, LONG_LOOK):
            start = peek(path, size)
            format, match = _best(formats, start.replace("\0", ""))
            if match is Match.YES or os.path.getsize(path) <= size:
                break
        # A file in an encoding such as UTF-16 cannot be ruled out.
        return (format, match) if match else (default, Match.of(False, "\0" in start))

    def of_rows(self, folder: str, files: list[str]) -> Verdict:
        """By a vote of the first few files, so that a damaged one is reported as its format."""
        lines = list(islice(filter(None, map(first_line, files)), VOTING_FILES))
        names = words(" ".join(folder.split(os.sep)[-2:]))
        usual = [one for word in reversed(names) for one in self._rows if one.folder == word]
        votes = Counter(_best([*usual, *self._rows], line) for line in lines)
        if matches := [verdict for verdict in votes if verdict[1]]:
            return max(matches, key=lambda own: (own[1], votes[own], own[0] in usual))
        # The loosest format takes any row of numbers. `annotations` is everyone's folder.
        format = usual[0] if usual else _best(self._rows, "0 0 0 0")[0]
        is_labels_folder = bool(usual) and format.folder != "annotations"
        is_damaged = any("\0" in line for line in lines) or (bool(lines) and is_labels_folder)
        return format, Match.of(False, is_damaged)

    def may_be_rows(self, path: str) -> bool:
        line = first_line(path)
        return not line or bool(_best(self._rows, line)[1])

    def _unknown(self, path: str) -> FileContentError:
        cause = "not a known kind of label file: say which format it has"
        return fault(path, None, f"{cause}. {self.advice}")


def first_line(path: str) -> str:
    return peek(path).lstrip().partition("\n")[0].strip()


def _best(formats: list[Format], text: str) -> Verdict:
    return max(((one, one.recognise(text)) for one in formats), key=lambda verdict: verdict[1])
