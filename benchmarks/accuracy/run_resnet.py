"""Trains a detector that assigns by IoU with several sets of anchors. A rerun resumes."""

from __future__ import annotations

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from torchvision.models.detection import faster_rcnn, retinanet

import lagfast
import records
import resnet_trainer
import training
from dataset import Split
from scoring import average_precision

TARGETS = {"faster-rcnn": "torchvision", "retinanet": "retinanet", "yolov3": "darknet"}
ARMS = ("stock", "kmeans", "lag", "default")
PAPERS_SIZE = {"I": 416, "b": 0.05}  # default diagonals of 29, 59 and 118 at strides 8 to 32
CHOICES = {"kmeans": {"method": "kmeans"}, "lag": PAPERS_SIZE, "default-9": {"per_layer": 9}}
RECIPE = ("detector", "steps", "batch_size", "crop", "pretrained")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("dataset", type=Path, help="in YOLO's format, at the scale to train at, with train and val")
    add("detector", choices=TARGETS)
    arms = "default-9 has 9 anchors in a cell"
    add("--anchors", nargs="+", choices=(*ARMS, "default-9"), default=ARMS, help=arms)
    add("--seeds", nargs="+", type=int, default=[0, 1])
    add("--steps", type=int, default=2100)
    add("--batch-size", type=int, default=8)
    add("--crop", type=int, default=224, help="the side of a training crop, a multiple of 32")
    add("--scratch", dest="pretrained", action="store_false", help="no weights from ImageNet")
    add("--records", type=Path, default=Path("resnet.jsonl"), help="the finished runs")
    options = parser.parse_args()
    options.name = f"{options.detector}, {options.dataset.absolute().name}"
    return options


def comparison_for(arm: str, train: lagfast.Labels, detector: str, crop: int) -> lagfast.Comparison:
    """The arm's anchors beside the stock ones."""
    choices: dict[str, Any] = {"I": crop, "resize": "none"} | CHOICES.get(arm, {})
    return lagfast.compare_anchors(train, TARGETS[detector], **choices)


def anchors_of(arm: str, train: lagfast.Labels, detector: str, crop: int) -> list[list[float]]:
    """Pixels, one flat list for each layer."""
    owners = {"faster-rcnn": faster_rcnn, "retinanet": retinanet}
    if arm == "stock" and detector in owners:
        corners = owners[detector]._default_anchorgen().cell_anchors
        return [(own[:, 2:] - own[:, :2]).ravel().tolist() for own in corners]
    found = comparison_for(arm, train, detector, crop)
    layers = (found.compared if arm == "stock" else found.report).fine_to_coarse
    return [layer.astype(float).round(2).ravel().tolist() for layer in layers]


def as_truth(labels: lagfast.Labels) -> Split:
    corners = labels.boxes / np.tile(labels.image_wh[labels.image], 2)
    sides = corners[:, 2:] - corners[:, :2]
    rows = np.column_stack([labels.cls, corners[:, :2] + sides / 2, sides])
    by_image = [rows[labels.image == image] for image in range(len(labels.image_wh))]
    return Split(labels.image_wh.astype(float), by_image)


def compare(options: argparse.Namespace) -> None:
    train, val = (lagfast.load_labels(options.dataset, split=name) for name in ("train", "val"))
    recipe = {key: getattr(options, key) for key in RECIPE} | {"boxes": [len(train), len(val)]}
    done = training.finished(options, recipe)
    for seed in options.seeds:
        for arm in options.anchors:
            job = {"setting": options.name, "arm": arm, "seed": seed}
            anchors = anchors_of(arm, train, options.detector, options.crop)
            job.update(anchors=anchors, recipe=recipe)
            if any(job.items() <= run.items() for run in done):
                continue
            start = time.process_time()
            classes = max(train.class_names) + 1
            model = resnet_trainer.train(job, resnet_trainer.Photos(train), classes)
            found = resnet_trainer.detections(model, resnet_trainer.Photos(val))
            job["scores"] = average_precision(found, as_truth(val), int(val.image_wh.max()))
            records.append(options.records, job | {"seconds": round(time.process_time() - start)})


if __name__ == "__main__":
    training.print_comparison(compare, parse())
