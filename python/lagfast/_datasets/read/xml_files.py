"""XML, with errors that name the line. Tags are compared without their namespace or case."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..._base.files import FileContentError, fault
from .part import BAD_IMAGE_SIZE, is_image_side

CAPITAL_IN_A_TAG = re.compile(r"<[a-z0-9_.-]*[A-Z]")

Item = TypeVar("Item")


def parse(path: str, text: str) -> Element:
    if "<!ENTITY" in text:
        raise fault_at(path, text, "!ENTITY", 0, "XML entities are not read")
    document = text.lstrip()
    try:
        root = ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(document))
        raise fault(path, line, f"not valid XML: {str(error).partition(':')[0]}") from None
    if "xmlns" in text or CAPITAL_IN_A_TAG.search(text):
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2].lower()
    return root


def fault_at(path: str, text: str, tag: str, index: int, message: object) -> FileContentError:
    """For the element of this tag that has this index in the file."""
    tags = re.finditer(rf"(?is)<!--.*?(?:-->|\Z)|<({tag})[\s/>]", text)
    starts = [found.start() for found in tags if found[1]]
    line = text.count("\n", 0, starts[index]) + 1 if index < len(starts) else None
    return fault(path, line, str(message))


def read_each(
    path: str, text: str, root: Element, tag: str, read: Callable[[Element], Item]
) -> list[Item]:
    """`read` for each element of this tag. Its errors get that element's line."""
    items = []
    for element in root.iter(tag):
        try:
            items.append(read(element))
        except ValueError as error:
            raise fault_at(path, text, tag, len(items), error) from None
    return items


def text_in(element: Element, tag: str) -> str:
    return element.findtext(tag, "").strip()


def number(text: str | None, name: str) -> float:
    try:
        if math.isfinite(value := float(text or "")):
            return value
    except ValueError:
        pass
    raise ValueError(f"{name} must hold a number, not {(text or '').strip()[:40]!r}")


def number_in(element: Element, tag: str) -> float:
    return number(element.findtext(tag), f"<{tag}>")


def point(text: str | None) -> tuple[float, float]:
    """From "x,y"."""
    x, _, y = (text or "").partition(",")
    return number(x, "a point's x"), number(y, "a point's y")


def stated_size(width: str, height: str) -> tuple[float, float] | None:
    """Tools write nothing, or 0, for a size that they do not know."""
    size = number(width or "0", "the width"), number(height or "0", "the height")
    if all(size) and not all(map(is_image_side, size)):
        raise ValueError(BAD_IMAGE_SIZE)
    return size if all(size) else None


def size_element(path: str, text: str, root: Element) -> tuple[float, float] | None:
    if (size := root.find("size")) is None:
        return None
    try:
        return stated_size(text_in(size, "width"), text_in(size, "height"))
    except ValueError as error:
        raise fault_at(path, text, "size", 0, error) from None
