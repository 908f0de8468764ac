"""A copy of a dataset in YOLOv5's layout. Its loader writes caches, and rewrites damaged JPEGs."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image


@dataclass
class Split:
    """What `check_anchors` takes for a dataset. Image `i` is saved under the name `i`."""

    shapes: NDArray[np.float64]
    labels: list[NDArray[np.float64]]


def stage(path: Path, folder: Path) -> tuple[Split, Split]:
    """Writes `folder/data.yaml` and all that it names. Returns the train and val splits."""
    shutil.rmtree(folder, ignore_errors=True)
    source = yaml.safe_load((path / "data.yaml").read_text())
    splits = []
    for name in ("train", "val"):
        for kind in ("images", "labels"):
            (folder / kind / name).mkdir(parents=True)
        shapes, labels = [], []
        for i, image in enumerate(sorted((path / source[name].removeprefix("../")).iterdir())):
            label = Path(str(image).replace("/images/", "/labels/")).with_suffix(".txt")
            shutil.copy(image, folder / "images" / name / f"{i}{image.suffix}")
            shutil.copy(label, folder / "labels" / name / f"{i}.txt")
            shapes.append(Image.open(image).size)
            labels.append(np.array(label.read_text().split(), float).reshape(-1, 5))
        splits.append(Split(np.array(shapes, float), labels))
    description = {"train": "images/train", "val": "images/val", "names": source["names"]}
    (folder / "data.yaml").write_text(yaml.safe_dump({"path": str(folder), **description}))
    return splits[0], splits[1]
