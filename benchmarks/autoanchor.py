"""The drop-ins and the command, each beside YOLOv5 doing the same work."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import lagfast.autoanchor
import plain
from answers import check
from harness import Row, compared, peer, quiet
from inputs import COCO_ANCHORS, STRIDES, load_dataset

STOCK_PROGRAM = """
import sys
from yolov5.utils.autoanchor import kmean_anchors
from yolov5.utils.dataloaders import LoadImagesAndLabels

dataset = LoadImagesAndLabels(sys.argv[1], augment=True, rect=True)
print(kmean_anchors(dataset, 9, 640, verbose=False).tolist())
"""


def run(options: Namespace) -> Iterator[Row]:
    if not (yolov5 := peer("yolov5.utils.autoanchor")):
        return
    source = load_dataset(options.dataset)
    np.random.seed(0)
    yield check_anchors(yolov5, source.as_trainers_hold_it(), source.sizes(640))
    yield from verdicts(source.as_trainers_hold_it())
    with tempfile.TemporaryDirectory() as folder:
        yield whole_command(Path(folder), source.as_trainers_hold_it(), source.sizes(640))


def check_anchors(yolov5: Any, dataset: Any, boxes: np.ndarray) -> Row:
    torch = peer("torch")

    def anchors_from(function: Any) -> np.ndarray:
        anchors = torch.tensor(COCO_ANCHORS / STRIDES[:, None, None])
        head = SimpleNamespace(anchors=anchors, stride=torch.tensor(STRIDES))
        function(dataset, model=SimpleNamespace(model=[head]), thr=4.0, imgsz=640)
        return anchors.numpy() * STRIDES[:, None, None]

    # With force=True, ours searches whatever the recall, so it never does less than the peer.
    works = {
        "": partial(anchors_from, partial(lagfast.autoanchor.check_anchors, force=True)),
        "YOLOv5": partial(anchors_from, yolov5.check_anchors),
    }
    with quiet():
        row, answers = compared("`check_anchors`", len(boxes), works)
    stock, ours, theirs = (
        lagfast.evaluate(boxes, a, 640).bpr for a in (COCO_ANCHORS, *answers.values())
    )
    check(ours > stock or stock > 0.98, "check_anchors did not raise the recall")
    row.note = f"recall {stock:.4f} to {ours:.4f}, peer {theirs:.4f}"
    return row


def verdicts(dataset: Any) -> Iterator[Row]:
    """No peer judges by other trainers' rules, so these stand beside our own `check_anchors`."""
    torch, rows = peer("torch"), np.concatenate(dataset.labels)
    image = np.repeat(range(len(dataset.labels)), list(map(len, dataset.labels)))
    sides = rows[:, 3:] * dataset.shapes[image]
    labels = lagfast.Labels.from_arrays(
        np.c_[0 * sides, sides], image=image, image_wh=dataset.shapes, cls=rows[:, 0].astype(int)
    )

    def checked() -> None:
        anchors = torch.tensor(COCO_ANCHORS / STRIDES[:, None, None])
        head = SimpleNamespace(anchors=anchors, stride=torch.tensor(STRIDES))
        lagfast.autoanchor.check_anchors(dataset, SimpleNamespace(model=[head]), force=True)

    for target in ("yolov5", "darknet", "mmdet-rpn", "torchvision", "retinanet"):
        size = 640 if target in ("yolov5", "darknet") else None
        ours = partial(lagfast.compare_anchors, labels, target, I=size)
        with quiet(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of boxes with no area
            works = {"": ours, "our `check_anchors`": checked}
            row, answers = compared(f"`compare_anchors` for {target}", len(labels), works)
        found = answers[""]
        check(found.report.boxes == len(labels), "compare_anchors left boxes out")
        row.note = f"matched {found.compared.matched:.2f} to {found.report.matched:.2f}"
        yield row


def whole_command(root: Path, dataset: Any, boxes: np.ndarray) -> Row:
    """New processes, from a folder of YOLO labels and blank images to the classic nine anchors."""
    images, labels, blanks = root / "images", root / "labels", {}
    images.mkdir()
    labels.mkdir()
    for index, (shape, rows) in enumerate(zip(dataset.shapes, dataset.labels, strict=True)):
        size, path = tuple(map(int, shape)), images / f"{index}.jpg"
        if size in blanks:
            shutil.copy(blanks[size], path)
        else:
            peer("PIL.Image").new("L", size).save(blanks.setdefault(size, path))
        # The peer drops repeated rows, so each box gets a centre of its own.
        centres = np.random.default_rng(index).uniform(0.49, 0.51, (len(rows), 2))
        np.savetxt(labels / f"{index}.txt", np.c_[rows[:, 0], centres, rows[:, 3:]], "%g")

    def last_line(*arguments: Any) -> Any:
        (root / "labels.cache").unlink(missing_ok=True)
        output = subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
        return json.loads(output.stdout.splitlines()[-1])

    flags = ("--img-size", "640", "--method", "kmeans", "--metric", "ratio", "--json")
    works = {
        "": lambda: last_line("-m", "lagfast", "anchors", images, *flags)["anchors"],
        "YOLOv5": partial(last_line, "-c", STOCK_PROGRAM, images),
    }
    row, answers = compared(
        "The whole command, from a folder to k-means anchors", len(boxes), works
    )
    ours, theirs = (plain.ratio_fitness(boxes, anchors) for anchors in answers.values())
    check(ours >= theirs - 0.001, "the command's anchors are less fit than the peer's")
    row.note = f"fitness {ours:.4f}, peer {theirs:.4f}"
    return row
