"""Draws from HIT-UAV the images that docs/accuracy.md trains on."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

import numpy as np
import yaml

import lagfast
from dataset import image_paths

CLASSES = ("Person", "Car", "Bicycle")  # the others are too rare for their AP to mean much
IMAGES = {"train": 500, "val": 400}
SOURCE_SPLITS = {"train": "train", "val": "test"}  # its own val is small


def write_split(source: Path, folder: Path, split: str, names: list[str]) -> None:
    labels = lagfast.load_labels(source, split=SOURCE_SPLITS[split])
    number = {key: names.index(name) for key, name in labels.class_names.items() if name in names}
    is_wanted = np.isin(labels.cls, list(number))
    paths = image_paths(labels)
    for kind in ("images", "labels"):
        (folder / kind / split).mkdir(parents=True)
    holders = np.unique(labels.image[is_wanted])
    for image in np.random.default_rng(0).permutation(holders)[: IMAGES[split]]:
        own = is_wanted & (labels.image == image)
        corners = labels.boxes[own] / np.tile(labels.image_wh[image], 2)
        sides = corners[:, 2:] - corners[:, :2]
        classes = [number[key] for key in labels.cls[own].tolist()]
        rows = np.column_stack([classes, corners[:, :2] + sides / 2, sides])
        shutil.copy(paths[image], folder / "images" / split)
        text = folder / "labels" / split / f"{paths[image].stem}.txt"
        np.savetxt(text, rows, "%d %.6f %.6f %.6f %.6f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="its folder normal_xml")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=list(CLASSES))
    options = parser.parse_args()
    for split in IMAGES:
        write_split(options.source, options.output, split, options.classes)
    description = {"train": "images/train", "val": "images/val", "names": options.classes}
    (options.output / "data.yaml").write_text(yaml.safe_dump(description))


if __name__ == "__main__":
    main()
