"""Reading users' files, with errors that say where."""

from __future__ import annotations

import os
import stat
from typing import Any

MAX_TEXT_BYTES = 2**32
MAX_CONFIG_BYTES = 2**20


class FileContentError(ValueError):
    """A label, image or config file that cannot be used as it is."""


def fault(path: str, line: int | None, message: str) -> FileContentError:
    return FileContentError(f"{path}{'' if line is None else f', line {line}'}: {message}")


def read_bytes(path: str, limit: int = MAX_TEXT_BYTES) -> bytes:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise fault(path, None, "not a regular file")
    if status.st_size > limit:
        raise fault(path, None, f"larger than the limit of {limit >> 20:,} MiB")
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def read_text(path: str, limit: int = MAX_TEXT_BYTES, encoding: str = "utf-8-sig") -> str:
    try:
        return read_bytes(path, limit).decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise fault(path, line, "not UTF-8 text: save the file as UTF-8") from None


def peek(path: str, size: int = 4096) -> str:
    """The start of a file, to recognise it by."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(size)


def parse_yaml(path: str, text: str, *, nodes: bool = False) -> Any:
    """Strings, lists and mappings only: no tag builds an object, and a class named `no` stays so.

    With `nodes`, the tree that knows each value's place in the text.
    """
    import yaml

    # YAML forbids tabs as spacing, but people type them. A space keeps every position.
    spaced = text.replace("\t", " ")
    try:
        return (yaml.compose if nodes else yaml.load)(spaced, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise fault(path, line, f"not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise fault(path, None, "not valid YAML: it has characters that YAML forbids") from None
    except RecursionError:
        raise fault(path, None, "nested too deeply") from None
