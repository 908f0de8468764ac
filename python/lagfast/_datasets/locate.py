"""From the path that a user gives to the label files that it means."""

from __future__ import annotations

import os
from collections import defaultdict

from .._files import fault, read_text
from .._sizes import warn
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
    for place in data.places("train" if split is None else split):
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
    format = format or recognise.text_format(folder, [path])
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


def _from_folder(
    folders: Folders, top: str, split: str | None, format: str | None, *, whole: bool = False
) -> Source:
    roots = folders.label_folders(top)
    image_of: dict[str, str] = {}
    # For each format: its label files, by the folder or file that is chosen as a whole.
    found: dict[str, dict[str, list[str]]] = defaultdict(dict)
    root_of: dict[str, str] = {}
    for root in roots:
        for folder, names in folders.walk(root):
            for kind, unit, files in _label_files(folders, folder, names, format, image_of):
                found[kind][unit] = files
                root_of[unit] = root
    if format:
        # The caller's word holds even for text files that look like another format.
        others = {unit: files for units in found.values() for unit, files in units.items()}
        found = {format: found.get(format, others)}
        if not others:
            return Source(format, [], roots, folders)
    if not found:
        raise fault(top, None, f"no boxes: found no labels of a known format in {', '.join(roots)}")

    format = min(found, key=PREFERENCE.index)
    if len(found) > 1:
        warn(f"{top} holds {' and '.join(sorted(found))} labels: reading {format}. See `format`")
    units = found[format]
    if format == "voc":
        from . import voc

        units = voc.without_oriented_twins(units)
        if (listed := voc.listed_files(folders, top, units, split)) is not None:
            return Source(format, listed, roots, folders)
    if not whole:
        # Twin folders have the same splits below them, so judge each unit as if under `top`.
        moved = {top + unit[len(root_of[unit]) :]: unit for unit in reversed(units)}
        kept = set(splits.choose(top, moved, split, are_files=format in ("coco", "csv")))
        units = {u: files for u, files in units.items() if top + u[len(root_of[u]) :] in kept}
    files = _once_per_image([file for files in units.values() for file in files], image_of)
    return Source(format, files, roots, folders, image_of)


def _label_files(
    folders: Folders, folder: str, names: list[str], format: str | None, image_of: dict[str, str]
) -> list[tuple[str, str, list[str]]]:
    """One folder's label files, as (format, unit, files). Notes each text file's image."""
    by_suffix = defaultdict(list)
    for name in names:
        by_suffix[suffix(name)].append(name)
    groups = []

    if format in (None, *recognise.TEXT_FORMATS):
        image_folders, texts = folders.image_folders(folder), []
        for name in by_suffix["txt"]:
            path = folder + os.sep + name
            if image := folders.find(image_folders, name[:-4]):
                image_of[path] = image
            if image or recognise.could_be_labels(path):
                texts.append(path)
        in_label_folder = role(os.path.basename(folder)) in (*LABEL_FOLDERS, *IMAGE_FOLDERS)
        if texts and (in_label_folder or any(p in image_of or os.path.getsize(p) for p in texts)):
            groups.append((recognise.text_format(folder, texts), folder, texts))

    for ending, kind in recognise.BY_SUFFIX.items():
        paths = [folder + os.sep + name for name in by_suffix[ending]]
        if format not in (None, kind):
            continue
        if kind != "voc":
            groups += [(kind, path, [path]) for path in paths if recognise.holds_labels(kind, path)]
        elif any(recognise.holds_labels(kind, path) for path in paths[:100]):
            groups.append((kind, folder, paths))
    return groups


def _once_per_image(files: list[str], image_of: dict[str, str]) -> list[str]:
    """A label in the labels folder outranks a copy beside the image."""
    beside = {file for file in files if stem(image_of.get(file, "")) == stem(file)}
    chosen = {
        image_of.get(file, file): file for file in sorted(files, key=beside.__contains__)[::-1]
    }
    return sorted(chosen.values())
