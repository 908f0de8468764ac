"""Reading users' files, with errors that say where."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from .text import printable

MAX_TEXT_BYTES = 2**32
MAX_CONFIG_BYTES = 2**20
NOT_UTF8 = "not UTF-8 text: save the file as UTF-8"


class FileContentError(ValueError):
    """A label, image or config file that cannot be used as it is."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def fault(path: str, line: int | None, message: str) -> FileContentError:
    return FileContentError(f"{path}{'' if line is None else f', line {line}'}: {message}")


def _require_readable(path: str, limit: int) -> None:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise fault(path, None, "not a regular file")
    if status.st_size > limit:
        raise fault(path, None, f"larger than the limit of {limit >> 20:,} MiB")


def read_bytes(path: str, limit: int = MAX_TEXT_BYTES) -> bytes:
    _require_readable(path, limit)
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def read_text(path: str, limit: int = MAX_TEXT_BYTES, keep_mark: bool = False) -> str:
    """With `keep_mark`, a byte-order mark stays in the text."""
    try:
        text = read_bytes(path, limit).decode()
    except UnicodeDecodeError as error:
        raise fault(path, error.object.count(b"\n", 0, error.start) + 1, NOT_UTF8) from None
    if "\0" in text:
        raise fault(path, text.count("\n", 0, text.index("\0")) + 1, NOT_UTF8)
    return text if keep_mark else text.removeprefix("\ufeff")


@contextmanager
def open_text(path: str, limit: int) -> Iterator[TextIO]:
    """For a file that is too large to hold."""
    _require_readable(path, limit)
    if "\0" in peek(path):
        raise fault(path, None, NOT_UTF8)
    try:
        with open(path, encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise fault(path, None, NOT_UTF8) from None


def peek(path: str, size: int = 4096) -> str:
    """The start of a file, to recognise it by."""
    with open(path, "rb", buffering=0) as file:
        text = file.read(size).decode(errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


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


def replace_atomically(path: str, data: bytes, expected: bytes | None = None) -> None:
    """The file keeps its mode and group, and its owner if we may give it away.

    With `expected`, the file is replaced only if that is what it holds at the last moment.
    """
    target = os.path.realpath(path)
    old = os.stat(target) if os.path.exists(target) else None
    if old and not stat.S_ISREG(old.st_mode):
        raise fault(path, None, "not a regular file")
    # Root may write to anything, but a file with no write permission is meant to stay.
    if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", path)
    draft = os.path.join(os.path.dirname(target), f".lagfast-{os.urandom(8).hex()}")
    mode = 0o600 if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            if hasattr(os, "chown"):  # Windows has none
                _give_to_owners(draft, old, path)
            os.chmod(draft, stat.S_IMODE(old.st_mode))
        if expected is not None and read_bytes(target) != expected:
            raise fault(path, None, "changed while it was being written, so it was left alone")
        try:
            os.replace(draft, target)
        except PermissionError:
            cause = "cannot be replaced. On Windows, another program may have it open"
            raise PermissionError(errno.EACCES, cause, path) from None
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        raise


def _give_to_owners(draft: str, old: os.stat_result, path: str) -> None:
    new = os.stat(draft)
    if new.st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except PermissionError:
            cause = "you are not in the file's group, so a new version could not keep it"
            raise PermissionError(errno.EPERM, cause, path) from None
    if new.st_uid != old.st_uid:
        with suppress(PermissionError):
            os.chown(draft, old.st_uid, -1)
