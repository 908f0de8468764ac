"""JSON, decoded into only the fields that a format needs, with errors that name the line."""

from __future__ import annotations

import codecs
import json
import re
import typing
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from ..._base.files import FileContentError, fault, open_text, read_bytes

MAX_FILE_BYTES = 2**34
STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"?'
# NaN and Infinity are not JSON, but Python's own json.dump writes them.
SOUND_OR_NOT_FINITE = re.compile(rb'((?:[^"NI-]+|-(?!I)|%b){1,256})|NaN|-?Infinity' % STRING)

Document = TypeVar("Document")


class OtherJson(FileContentError):
    """The file is sound JSON, but its top level is not that of the format."""


def contents(path: str) -> bytes:
    data = read_bytes(path, MAX_FILE_BYTES).removeprefix(codecs.BOM_UTF8)
    if not data.isascii() or b"\0" in data[:4]:
        # Only to refuse other encodings: the decoder does not look at the text that it skips.
        with open_text(path, MAX_FILE_BYTES) as file:
            while file.read(1 << 20):
                pass
    return data


def decode(path: str, data: bytes, kind: type[Document], first_line: int = 1) -> Document:
    try:
        return msgspec.json.decode(data, type=kind, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error)
    except msgspec.DecodeError as error:
        if (mended := _without_nan(data)) != data:
            return decode(path, mended, kind, first_line)
        raise _syntax_fault(path, data, first_line) or fault(
            path, first_line, f"not valid JSON: {error}"
        ) from None
    except RecursionError:
        raise fault(path, first_line, "nested too deeply") from None
    raise (
        _syntax_fault(path, data, first_line)
        or _first_bad_record(path, _without_nan(data), kind, first_line)
        or OtherJson(f"{path}, line {first_line}: {cause}")
    )


def record_fault(
    path: str, data: bytes, section: str, index: int, message: object, first_line: int = 1
) -> FileContentError:
    """For one record of a list at the top level. The fast path does not track its line."""
    data, line = _without_nan(data), None
    with suppress(msgspec.DecodeError, LookupError, RecursionError):
        whole = msgspec.json.decode(data, type=dict[str, msgspec.Raw])[section]
        record = msgspec.json.decode(whole, type=list[msgspec.Raw])[index]
        line = data.count(b"\n", 0, data.find(record, data.find(whole))) + first_line
    return fault(path, line, f"{section}[{index}]: {message}")


def _without_nan(data: bytes) -> bytes:
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    return SOUND_OR_NOT_FINITE.sub(lambda found: found[1] or b"null", data)


def _syntax_fault(path: str, data: bytes, first_line: int) -> FileContentError | None:
    """Python's own parser knows the line. The hook keeps it from building the document."""
    try:
        json.loads(data.decode(errors="replace"), object_pairs_hook=lambda _: None, parse_int=len)
    except json.JSONDecodeError as error:
        return fault(path, error.lineno + first_line - 1, f"not valid JSON: {error.msg}")
    except RecursionError:
        return fault(path, first_line, "nested too deeply")
    return None


def _first_bad_record(
    path: str, data: bytes, kind: Any, first_line: int
) -> FileContentError | None:
    with suppress(msgspec.DecodeError, RecursionError):
        sections = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        for field in msgspec.structs.fields(kind):
            if typing.get_origin(field.type) is not list or field.name not in sections:
                continue
            decoder = msgspec.json.Decoder(typing.get_args(field.type)[0], strict=False)
            records = msgspec.json.decode(sections[field.name], type=list[msgspec.Raw])
            for index, record in enumerate(records):
                try:
                    decoder.decode(record)
                except msgspec.ValidationError as error:
                    return record_fault(path, data, field.name, index, error, first_line)
    return None
