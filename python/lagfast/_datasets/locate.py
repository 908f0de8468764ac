"""From the path that a user gives to the label files that it means."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .._base.files import fault, read_text
from .._base.warn import warn
from . import data_yaml, recognise, splits
from .folders import IMAGE_FOLDERS, LABEL_FOLDERS, Folders, role, stem, suffix
from .source import Source

# Where a folder holds the same labels twice, the original outranks what was converted from it.
PREFERENCE = (*recognise.TEXT_FORMATS, "voc", "coco", "csv")
TEXT = frozenset(["txt"])


def locate(path: str, split: str | None, format: str | None) -> Source:
    folders = Folders()
    is_folder = os.path.isdir(path)
    if not is_folder and not os.path.isfile(path):
        raise fault(path, None, "not a regular file")
    if format in (None, *recognise.TEXT_FORMATS):
        if not is_folder and suffix(path) in data_yaml.SUFFIXES:
            return _from_yaml(folders, path, split, format)
        if is_folder and format in (None, "yolo") and (found := data_yaml.in_folder(folders, path)):
            if len(found) > 1:
                raise fault(path, None, f"holds several datasets: name one of {', '.join(found)}")
            return _from_yaml(folders, found[0], split, format)

    source = (_from_folder if is_folder else _from_file)(folders, path, split, format)
    if source.format == "yolo" and (data := data_yaml.describing(folders, path)):
        source.class_names, source.keypoint_values = data.class_names, data.keypoint_values
    return source


def _from_yaml(folders: Folders, path: str, split: str | None, format: str | None) -> Source:
    data = data_yaml.DataYaml(path)
    source = Source(format or "yolo", [], [], folders, {}, data.class_names, data.keypoint_values)
    source.split = "train" if split is None else splits.canonical(split)
    for place in data.places(source.split):
        if os.path.isdir(place):
            part = _from_folder(folders, place, None, source.format, whole=True)
        else:
            part = _from_image_list(folders, place, source.format)
        source.files += part.files
        source.searched += part.searched
        source.missing_images += part.missing_images
        source.image_of.update(part.image_of)
    return source


def _from_file(folders: Folders, path: str, split: str | None, format: str | None) -> Source:
    folder, name = os.path.split(path)
    if split is not None and splits.canonical(split) != splits.split_of(name):
        raise splits.no_such_split(path, split)
    if suffix(name) == "txt" and os.path.basename(os.path.dirname(folder)).lower() == "imagesets":
        return _from_folder(folders, os.path.dirname(os.path.dirname(folder)), stem(name), "voc")

    format = format or recognise.BY_SUFFIX.get(suffix(name))
    if format and format not in recognise.TEXT_FORMATS:
        return Source(format, [path], [path], folders)
    if recognise.is_image_list(path):
        return _from_image_list(folders, path, format or "yolo")
    if suffix(name) != "txt" and not format:
        raise fault(path, None, "not a known kind of label file: say which format it has")
    if not format and recognise.holds_labels("csv", path):
        return Source("csv", [path], [path], folders)
    image = folders.find(folders.image_folders(folder), stem(name))
    format = format or recognise.text_format(folder, [path])[0]
    return Source(format, [path], [path], folders, {path: image} if image else {})


def _from_image_list(folders: Folders, path: str, format: str) -> Source:
    source = Source(format, [], [path], folders)
    home = os.path.dirname(path)
    # Lists are written from wherever the trainer runs: often a folder or two above.
    bases = [home, os.getcwd(), os.path.dirname(home), os.path.dirname(os.path.dirname(home))]
    for line in read_text(path).splitlines():
        if not (entry := line.strip().strip('"').replace("\\", "/")):
            continue
        starts = [home] if entry.startswith("./") else bases
        tried = (os.path.normpath(os.path.join(base, entry)) for base in starts)
        image = next(filter(os.path.isfile, tried), None)
        folder, name = os.path.split(image or os.path.normpath(os.path.join(home, entry)))
        label = folders.find(folders.label_folders(folder), stem(name), TEXT)
        if label:
            source.files.append(label)
        if label and image:
            source.image_of[label] = image
        if not label and not image:
            source.missing_images.append(entry)
    return source


class Unit(NamedTuple):
    """A folder or file that is chosen as a whole."""

    format: str
    path: str
    files: list[str]
    certain: bool
    """Or else empty or garbled: to be read with its format, but no evidence for it."""


def _from_folder(
    folders: Folders, top: str, split: str | None, format: str | None, *, whole: bool = False
) -> Source:
    roots = folders.label_folders(top)
    image_of: dict[str, str] = {}
    found: list[Unit] = []
    # Twin folders have the same splits below them, so each unit is named from its own root.
    names: dict[str, str] = {}
    for root in roots:
        for folder, files in folders.walk(root):
            for unit in _units(folders, root, folder, files, format, image_of):
                found.append(unit)
                named = unit.path if unit.path == folder else stem(unit.path)
                names[unit.path] = os.path.relpath(named, root)

    if not format:
        kinds = {unit.format for unit in found if unit.certain}
        if not found:
            places = ", ".join(roots)
            raise fault(top, None, f"no boxes: found no labels of a known format in {places}")
        format = min(kinds or {unit.format for unit in found}, key=PREFERENCE.index)
        if len(kinds) > 1:
            held = " and ".join(sorted(kinds))
            warn(f"{top} holds {held} labels: reading {format}. See `format`")
    # The caller's word holds even for text files that look like another format.
    found = [unit for unit in found if unit.format == format] or found
    units = {unit.path: unit.files for unit in found}
    if format == "voc" and units:
        from . import voc

        units = voc.without_oriented_twins(units)
        if listed := voc.listed_files(folders, top, units, split):
            return Source(format, listed[0], roots, folders, split=listed[1])
    chosen = list(units)
    if units and not whole:
        doubtful = {unit.path for unit in found if not unit.certain}
        chosen, split = splits.choose(top, {path: names[path] for path in units}, split, doubtful)
    files = _once_per_image([file for path in chosen for file in units[path]], image_of)
    return Source(format, files, roots, folders, image_of, split=split)


def _units(
    folders: Folders,
    root: str,
    folder: str,
    names: list[str],
    format: str | None,
    image_of: dict[str, str],
) -> Iterator[Unit]:
    """One folder's label files. Notes each text file's image."""
    by_suffix = defaultdict(list)
    for name in names:
        by_suffix[suffix(name)].append(name)

    if format in (None, *recognise.TEXT_FORMATS):
        image_folders, texts = folders.image_folders(folder), []
        # Trainers leave their logs and predictions in `runs`.
        is_output = "runs" in folder[len(root) :].split(os.sep)
        for name in by_suffix["txt"]:
            path = folder + os.sep + name
            if image := folders.find(image_folders, name[:-4]):
                image_of[path] = image
            if image or (not is_output and recognise.could_be_labels(path)):
                texts.append(path)
        in_label_folder = role(os.path.basename(folder)) in (*LABEL_FOLDERS, *IMAGE_FOLDERS)
        if texts and (in_label_folder or any(p in image_of or os.path.getsize(p) for p in texts)):
            kind, certain = recognise.text_format(folder, texts)
            yield Unit(kind, folder, texts, certain)

    for ending, kind in recognise.BY_SUFFIX.items():
        if format not in (None, kind):
            continue
        paths = [folder + os.sep + name for name in by_suffix[ending]]
        for unit, files in [(folder, paths)] if kind == "voc" else [(p, [p]) for p in paths]:
            certain = any(recognise.holds_labels(kind, path) for path in files[:100])
            # A split whose labels are damaged must not pass for a split that is not there.
            in_split = splits.split_of(unit[len(root) :])
            if certain or (in_split and any(map(recognise.is_garbled, files[:100]))):
                yield Unit(kind, unit, files, certain)


def _once_per_image(files: list[str], image_of: dict[str, str]) -> list[str]:
    """A label in the labels folder outranks a copy beside the image."""
    beside = {file for file in files if stem(image_of.get(file, "")) == stem(file)}
    chosen = {
        image_of.get(file, file): file for file in sorted(files, key=beside.__contains__)[::-1]
    }
    return sorted(chosen.values())
