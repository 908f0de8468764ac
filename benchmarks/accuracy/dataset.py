"""A copy of a dataset in YOLOv5's layout. Its loader writes caches, and rewrites damaged JPEGs."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray

import lagfast
from lagfast._training_set.images import image_paths as paths_of


@dataclass
class Split:
    """What `check_anchors` takes for a dataset. Image `i` is saved under the name `i`."""

    shapes: NDArray[np.float64]
    labels: list[NDArray[np.float64]]


def stage(path: Path, folder: Path) -> tuple[Split, Split]:
    """Writes `folder/data.yaml` and all that it names. Returns the train and val splits."""
    train, val = (lagfast.load_labels(path, split=name) for name in ("train", "val"))
    names = list(dict.fromkeys([*train.class_names.values(), *val.class_names.values()]))
    splits = _copy(train, names, folder, "train"), _copy(val, names, folder, "val")
    description = {"path": str(folder), "train": "images/train", "val": "images/val"}
    (folder / "data.yaml").write_text(yaml.safe_dump({**description, "names": names}))
    return splits


def image_paths(labels: lagfast.Labels) -> list[Path]:
    return [Path(path) for path in paths_of(labels)]


def _copy(labels: lagfast.Labels, names: list[str], folder: Path, split: str) -> Split:
    images, texts = folder / "images" / split, folder / "labels" / split
    for own in (images, texts):
        shutil.rmtree(own, ignore_errors=True)
        own.mkdir(parents=True)
    corners = (labels.boxes / np.tile(labels.image_wh[labels.image], 2)).clip(0, 1)
    number = {key: names.index(name) for key, name in labels.class_names.items()}
    classes = [number[key] for key in labels.cls.tolist()]
    sides = corners[:, 2:] - corners[:, :2]
    rows = np.column_stack([classes, corners[:, :2] + sides / 2, sides]).round(6)
    order = np.argsort(labels.image, kind="stable")
    by_image = np.split(
        rows[order], np.searchsorted(labels.image[order], range(1, len(labels.files)))
    )
    for index, (image, own_rows) in enumerate(zip(image_paths(labels), by_image, strict=True)):
        shutil.copyfile(image, images / f"{index}{image.suffix}")
        np.savetxt(texts / f"{index}.txt", own_rows, "%d %.6f %.6f %.6f %.6f")
    return Split(labels.image_wh.astype(float), by_image)
