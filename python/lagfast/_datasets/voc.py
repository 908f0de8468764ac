"""Pascal VOC and DIOR: one XML file per image, with upright or oriented boxes."""

from __future__ import annotations

import codecs
import math
import os
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .._base.files import fault, read_bytes, read_text
from .builder import BAD_IMAGE_SIZE, BAD_SIZE, Builder, is_image_side, is_side
from .folders import Folders, stem
from .images import add_named_image
from .progress import tracked
from .rows import MAX_FILE_BYTES, is_number
from .source import Source
from .splits import canonical, no_such_split

CORNERS = ("left_top", "right_top", "right_bottom", "left_bottom")


def read(source: Source, builder: Builder) -> None:
    with tracked(source.files) as files:
        for path in files:
            _read_file(path, source.folders, builder)


def _read_file(path: str, folders: Folders, builder: Builder) -> None:
    data = read_bytes(path, MAX_FILE_BYTES).removeprefix(codecs.BOM_UTF8)
    root = _parse(path, data)
    objects = [element for element in root.iter() if _tag(element) == "object"]
    if _tag(root) != "annotation" and not objects:
        return

    sizes, names = [], []
    for index, element in enumerate(objects):
        try:
            extents = _extents(element)
        except ValueError as error:
            raise fault(path, _line_of(data, "object", index), str(error)) from None
        sizes += extents
        names += [_text(_children(element).get("name"))] * len(extents)

    top = _children(root)
    size = _children(top.get("size"))
    try:
        width, height = (_number(size, s) if _text(size.get(s)) else 0 for s in ("width", "height"))
        if width and height and not (is_image_side(width) and is_image_side(height)):
            raise ValueError(BAD_IMAGE_SIZE)
    except ValueError as error:
        raise fault(path, _line_of(data, "size", 0), str(error)) from None

    image: int | None = None
    if width and height:
        image = builder.add_image(path, (width, height))
    elif sizes:
        own_name = stem(os.path.basename(path))
        has_namesake = folders.find(folders.image_folders(os.path.dirname(path)), own_name)
        name = own_name if has_namesake else _text(top.get("filename")) or own_name
        image = add_named_image(builder, folders, path, name, shown_as=path, labels=1)
    if image is not None:
        builder.add_boxes(sizes, image, names)


def _parse(path: str, data: bytes) -> Element:
    if b"<!ENTITY" in data:
        raise fault(path, _line_of(data, "!ENTITY", 0), "XML entities are not read")
    document = data.lstrip()
    try:
        return ElementTree.fromstring(document)
    except ElementTree.ParseError as error:
        line = error.position[0] + data.count(b"\n", 0, len(data) - len(document))
        raise fault(path, line, f"not valid XML: {str(error).partition(':')[0]}") from None
    except (ValueError, LookupError):
        raise fault(path, 1, "its encoding is not supported: save the file as UTF-8") from None


def _extents(element: Element) -> list[tuple[float, float]]:
    """Some tools list all the boxes of a class under one object."""
    for kind in ("bndbox", "robndbox"):
        if boxes := [child for child in element if _tag(child) == kind]:
            return [_extent(kind, _children(box)) for box in boxes]
    raise ValueError("this object has no <bndbox> or <robndbox>")


def _extent(kind: str, box: dict[str, Element]) -> tuple[float, float]:
    if kind == "bndbox":
        w, h = (_number(box, f"{axis}max") - _number(box, f"{axis}min") for axis in "xy")
    elif "cx" in box:
        along, across, angle = (_number(box, tag) for tag in ("w", "h", "angle"))
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        w, h = along * cos + across * sin, along * sin + across * cos
    else:
        xs, ys = ([_number(box, f"{axis}_{corner}") for corner in CORNERS] for axis in "xy")
        w, h = max(xs) - min(xs), max(ys) - min(ys)
    if not (is_side(w) and is_side(h)):
        raise ValueError(f"{BAD_SIZE}, not {w:g} x {h:g}")
    return w, h


def _tag(element: Element) -> str:
    """Without its namespace or case."""
    return element.tag.rpartition("}")[2].lower()


def _children(element: Element | None) -> dict[str, Element]:
    return {} if element is None else {_tag(child): child for child in element}


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _number(parts: dict[str, Element], tag: str) -> float:
    text = _text(parts.get(tag))
    if not is_number(text):
        raise ValueError(f"<{tag}> must hold a number, not {text[:40]!r}")
    return float(text)


def _line_of(data: bytes, tag: str, index: int) -> int | None:
    tags = re.finditer(rb"(?is)<!--.*?(?:-->|\Z)|<(%b)[\s/>]" % tag.encode(), data)
    starts = [found.start() for found in tags if found[1]]
    return data.count(b"\n", 0, starts[index]) + 1 if index < len(starts) else None


def without_oriented_twins(units: dict[str, list[str]]) -> dict[str, list[str]]:
    """DIOR ships each object twice, in two folders side by side."""
    return {
        folder: files
        for folder, files in units.items()
        if "Oriented" not in (name := os.path.basename(folder))
        or os.path.join(os.path.dirname(folder), name.replace("Oriented", "Horizontal"))
        not in units
    }


def listed_files(
    folders: Folders, top: str, units: dict[str, list[str]], split: str | None
) -> tuple[list[str], str] | None:
    """A split's files and name by the id lists in ImageSets/Main, or None if no list applies."""
    files: list[str] = []
    for folder, own in units.items():
        root, lists = _id_lists(folders, folder)
        is_root = os.path.join(root, "").startswith(os.path.join(top, ""))
        names = ["train", "trainval"] if split is None else [canonical(split)]
        if not lists or (split is None and not is_root) or names == ["all"]:
            return None
        chosen = next((name for name in names if name in lists), "")
        if not chosen:
            raise no_such_split(root, names[0], (name for name in lists if "_" not in name))
        path = lists[chosen]
        by_id = {stem(os.path.basename(file)): file for file in own}
        for line, text in enumerate(read_text(path).splitlines(), start=1):
            if not (entry := text.strip()):
                continue
            if not (file := by_id.get(entry) or by_id.get(stem(os.path.basename(entry)))):
                raise fault(path, line, f"{entry[:80]!r} has no XML file in {folder}")
            files.append(file)
    return files, chosen


def _id_lists(folders: Folders, folder: str) -> tuple[str, dict[str, str]]:
    root = folder
    for _ in range(2):
        root = os.path.dirname(root)
        main = os.path.join(root, "ImageSets", "Main")
        if names := folders.listing(main)[1]:
            lists = [name for name in names if name.lower().endswith(".txt")]
            return root, {canonical(stem(name)): os.path.join(main, name) for name in lists}
    return root, {}
