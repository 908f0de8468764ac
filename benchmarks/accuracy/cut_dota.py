"""Cuts DOTA scenes with YOLO labels into the crops that docs/accuracy.md trains on."""

from __future__ import annotations

import argparse
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

VALIDATION_CROPS = 600
VALIDATION_SCENES = 200
VALIDATION_SHARE = 0.3
MIN_VISIBLE = 0.5
MIN_BOXES_OF_A_CLASS = 100  # the AP of a rarer class is mostly noise
SCENE_NAME_LENGTH = 5

Rows = NDArray[np.float64]
"""Class, then corners in pixels."""


def read_scenes(source: Path) -> dict[Path, Rows]:
    scenes = {}
    for image in sorted(source.glob("images/*/*.jpg")):
        text = (source / "labels" / image.parent.name / f"{image.stem}.txt").read_text()
        rows = np.array(text.split(), float).reshape(-1, 5)
        size = Image.open(image).size
        centre, half = rows[:, 1:3] * size, rows[:, 3:5] * size / 2
        scenes[image] = np.column_stack([rows[:, 0], centre - half, centre + half])
    return scenes


def without_rare_classes(scenes: dict[Path, Rows]) -> tuple[dict[Path, Rows], list[int]]:
    counts = np.bincount(np.concatenate(list(scenes.values()))[:, 0].astype(int))
    common = np.flatnonzero(counts >= MIN_BOXES_OF_A_CLASS)
    kept = {image: rows[np.isin(rows[:, 0], common)] for image, rows in scenes.items()}
    for rows in kept.values():
        rows[:, 0] = np.searchsorted(common, rows[:, 0])
    return kept, common.tolist()


def draw_centres(
    scenes: dict[Path, Rows], count: int, rng: np.random.Generator
) -> dict[Path, list[NDArray[np.float64]]]:
    """Objects to cut around. A class is drawn by the square root of how many images hold it."""
    holders = [
        (image, cls) for image, rows in scenes.items() for cls in np.unique(rows[:, 0]).astype(int)
    ]
    classes = [cls for _, cls in holders]
    weights = np.bincount(classes)[classes] ** -0.5
    centres = defaultdict(list)
    for index in rng.choice(len(holders), count, p=weights / weights.sum()):
        image, cls = holders[index]
        row = rng.choice(scenes[image][scenes[image][:, 0] == cls])
        centres[image].append((row[1:3] + row[3:5]) / 2)
    return centres


def labels_in(rows: Rows, corner: NDArray[np.int64], crop: int) -> Rows:
    whole = rows[:, 1:] - np.tile(corner, 2)
    clipped = whole.clip(0, crop)
    sides = clipped[:, 2:] - clipped[:, :2]
    visible = sides.prod(axis=1) > MIN_VISIBLE * (whole[:, 2:] - whole[:, :2]).prod(axis=1)
    centres = clipped[:, :2] + sides / 2
    return np.column_stack([rows[:, 0], centres / crop, sides / crop])[visible]


def write_split(scenes: dict[Path, Rows], split: str, options: argparse.Namespace) -> None:
    folder, crop, side = options.output, options.crop, options.img_size
    count = options.train_crops if split == "train" else VALIDATION_CROPS
    rng = np.random.default_rng(0)
    for kind in ("images", "labels"):
        (folder / kind / split).mkdir(parents=True)
    for path, centres in draw_centres(scenes, count, rng).items():
        image = Image.open(path).convert("RGB")
        for number, centre in enumerate(centres):
            corner = centre - crop * rng.uniform(0.2, 0.8, 2)
            corner = corner.clip(0, np.maximum(np.subtract(image.size, crop), 0)).astype(int)
            piece = image.crop((*corner, *(corner + crop))).resize((side, side))
            name = f"{path.parent.name}_{path.stem}_{number}"
            piece.save(folder / "images" / split / f"{name}.jpg", quality=95)
            labels = labels_in(scenes[path], corner, crop)
            np.savetxt(folder / "labels" / split / f"{name}.txt", labels, "%d %.6f %.6f %.6f %.6f")


def write_uncut(scenes: dict[Path, Rows], split: str, options: argparse.Namespace) -> None:
    count = options.train_crops if split == "train" else VALIDATION_SCENES
    for kind in ("images", "labels"):
        (options.output / kind / split).mkdir(parents=True)
    for path in np.random.default_rng(0).permutation(list(scenes))[:count]:
        name = f"{path.parent.name}_{path.stem}"
        shutil.copyfile(path, options.output / "images" / split / f"{name}.jpg")
        save_labels(options.output / "labels" / split / f"{name}.txt", scenes[path], path)


def save_labels(file: Path, rows: Rows, image: Path) -> None:
    size = Image.open(image).size
    sides = (rows[:, 3:] - rows[:, 1:3]) / size
    labels = np.column_stack([rows[:, 0], rows[:, 1:3] / size + sides / 2, sides])
    np.savetxt(file, labels, "%d %.6f %.6f %.6f %.6f")


def write_whole(scenes: dict[Path, Rows], folder: Path, scale: float) -> None:
    """At the crops' scale, for a detector to be run on by tiles."""
    folder.mkdir()
    for path, rows in scenes.items():
        image = Image.open(path).convert("RGB")
        name = folder / f"{path.parent.name}_{path.name}"
        image.resize([round(side * scale) for side in image.size]).save(name, quality=95)
        save_labels(name.with_suffix(".txt"), rows, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder with images/*/ and labels/*/")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--crop", type=int, help="a crop's side in the source (whole images)")
    parser.add_argument("--img-size", type=int, default=320, help="that side after scaling")
    parser.add_argument("--train-crops", type=int, default=1000)
    parser.add_argument("--one-class", action="store_true", help="give all objects one label")
    options = parser.parse_args()

    scenes, classes = without_rare_classes(read_scenes(options.source))
    if options.one_class:
        classes = [0]
        for rows in scenes.values():
            rows[:, 0] = 0
    # Several images come from one scene, and no scene may be on both sides.
    names = sorted({image.name[:SCENE_NAME_LENGTH] for image in scenes})
    held = set(np.random.default_rng(0).permutation(names)[: int(len(names) * VALIDATION_SHARE)])
    for split in ("train", "val"):
        own = {
            image: rows
            for image, rows in scenes.items()
            if (image.name[:SCENE_NAME_LENGTH] in held) == (split == "val")
        }
        (write_split if options.crop else write_uncut)(own, split, options)
        if options.crop and split == "val":
            write_whole(own, options.output / "scenes", options.img_size / options.crop)
    description = {"train": "images/train", "val": "images/val", "names": list(map(str, classes))}
    (options.output / "data.yaml").write_text(yaml.safe_dump(description))


if __name__ == "__main__":
    main()
