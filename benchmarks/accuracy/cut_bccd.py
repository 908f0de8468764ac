"""Shrinks BCCD's photos of blood cells, which docs/accuracy.md trains on."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

import lagfast
from cut_dota import save_labels
from dataset import image_paths

CLASSES = ["RBC", "WBC", "Platelets"]


def write_split(source: Path, folder: Path, split: str, scale: float) -> None:
    labels = lagfast.load_labels(source, split=split)
    classes = [CLASSES.index(labels.class_names[key]) for key in labels.cls.tolist()]
    rows = np.column_stack([classes, labels.boxes])
    for kind in ("images", "labels"):
        (folder / kind / split).mkdir(parents=True)
    for image, path in enumerate(image_paths(labels)):
        photo = Image.open(path)
        shrunk = photo.resize([round(side * scale) for side in photo.size])
        shrunk.save(folder / "images" / split / path.name, quality=95)
        text = folder / "labels" / split / f"{path.stem}.txt"
        save_labels(text, rows[labels.image == image], path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="its folder BCCD")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--scale", type=float, default=0.75, help="cells must fit in a crop")
    options = parser.parse_args()
    for split in ("train", "val"):
        write_split(options.source, options.output, split, options.scale)
    description = {"train": "images/train", "val": "images/val", "names": CLASSES}
    (options.output / "data.yaml").write_text(yaml.safe_dump(description))


if __name__ == "__main__":
    main()
