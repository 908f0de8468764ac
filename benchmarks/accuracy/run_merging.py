"""Runs a trained model over whole scenes by tiles, and gives the AP of each way to merge."""

from __future__ import annotations

import argparse
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import detectors
import lagfast
from dataset import image_paths
from lagfast._inference.scene import Sweep
from lagfast._scenes.scene import Look, open_scene
from mergers import four_points, mergers, upright_extents
from offline import OFFLINE
from scoring import as_coco, coco_figures

CONFIDENCES = (0.25, detectors.LEAST_SCORE)  # for use, and for validation
MOST_DETECTIONS = 10_000  # of a class in a scene

Scene = tuple[list[np.ndarray], np.ndarray]
"""The rows of each window, and the windows."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a YOLOv5 checkpoint, or YOLO26 as TFLite")
    parser.add_argument("scenes", type=Path, help="a dataset of large images")
    parser.add_argument("--tile", type=int, default=640)
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="N=NAME",
        help="the model's class numbers, and their names in the labels (default: equal numbers)",
    )
    return parser.parse_args()


def class_numbers(pairs: list[str] | None, labels: lagfast.Labels) -> dict[int, int]:
    """From the model's classes to those of the labels."""
    if pairs is None:
        return {number: number for number in labels.class_names}
    numbers = {name: number for number, name in labels.class_names.items()}
    return {int(own): numbers[name] for own, name in (pair.split("=") for pair in pairs)}


def detected(path: Path, model: detectors.Detector, tile: int, classes: dict[int, int]) -> Scene:
    sweep = Sweep.checked(model.detect, tile, fmt=model.fmt, batch_size=8, iou_thres=1)
    with open_scene(path, Look()) as scene:
        seen = list(sweep.over(scene))
    tiles, windows = [own.rows for own in seen], np.array([own.window for own in seen])
    tiles = [rows[np.isin(rows[:, -1], list(classes))] for rows in tiles]
    for rows in tiles:
        rows[:, -1] = [classes[number] for number in rows[:, -1]]
    return tiles, windows


def scores_of(
    scenes: list[Scene], labels: lagfast.Labels, fmt: str, confidence: float
) -> dict[str, dict[str, Any]]:
    """Oriented boxes are scored by their upright extents, unless the labels are oriented too."""
    is_oriented = fmt != "xyxy" and labels.corners is not None
    truth = labels.corners.reshape(-1, 8) if is_oriented else labels.boxes
    objects = list(map(as_coco, labels.image.tolist(), labels.cls.tolist(), truth.tolist()))
    found = defaultdict(list)
    for image, (tiles, windows) in enumerate(scenes):
        confident = [rows[rows[:, -2] > confidence] for rows in tiles]
        for name, merge in mergers(confident, windows, fmt, confidence).items():
            rows = merge()
            shapes = four_points(rows).reshape(-1, 8) if is_oriented else upright_extents(rows, fmt)
            for points, (score, cls) in zip(shapes.tolist(), rows[:, -2:].tolist(), strict=True):
                found[name].append(as_coco(image, cls, points, score))
    return {
        name: coco_figures(objects, own, labels.image_wh, MOST_DETECTIONS)
        for name, own in found.items()
    }


def main() -> None:
    options = parse()
    os.environ.update(OFFLINE)
    labels, model = lagfast.load_labels(options.scenes), detectors.load(options.model)
    classes = class_numbers(options.classes, labels)
    labels = labels.select(classes.values())
    scenes = [detected(path, model, options.tile, classes) for path in image_paths(labels)]

    print(f"{labels.summary}\n\n| Scores over | Merged by | AP | AP50 |\n|--:|---|--:|--:|")
    for confidence in CONFIDENCES:
        for name, scores in scores_of(scenes, labels, model.fmt, confidence).items():
            print(f"| {confidence} | {name} | {scores['AP']:.1f} | {scores['AP50']:.1f} |")


if __name__ == "__main__":
    main()
