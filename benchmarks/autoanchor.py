"""The drop-in functions beside YOLOv5's own, from the dataset object onwards."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

import lagfast.autoanchor
import plain
from answers import check
from harness import Row, peer, quiet, timed
from inputs import COCO_ANCHORS, STRIDES, load_dataset


def run(options: Namespace) -> Iterator[Row]:
    if not (yolov5 := peer("yolov5.utils.autoanchor")):
        return
    torch = peer("torch")
    source = load_dataset(options.dataset)
    dataset, boxes = source.as_trainers_hold_it(), source.sizes(640)

    def check_anchors(module: Any) -> np.ndarray:
        head = SimpleNamespace(
            anchors=torch.tensor(COCO_ANCHORS / STRIDES[:, None, None]),
            stride=torch.tensor(STRIDES),
        )
        module.check_anchors(dataset, model=SimpleNamespace(model=[head]), thr=4.0, imgsz=640)
        return head.anchors.numpy() * STRIDES[:, None, None]

    def both(work: Any) -> tuple[float, float, np.ndarray, np.ndarray]:
        np.random.seed(0)
        with quiet():
            seconds, ours = timed(lambda: work(lagfast.autoanchor))
            peer_seconds, theirs = timed(lambda: work(yolov5))
        return seconds, peer_seconds, ours, theirs

    seconds, peer_seconds, *answers = both(check_anchors)
    stock, ours, theirs = (lagfast.evaluate(boxes, a, 640).bpr for a in (COCO_ANCHORS, *answers))
    check(ours > stock or stock > 0.98, "check_anchors did not raise the recall")
    note = f"recall {stock:.4f} to {ours:.4f}, peer {theirs:.4f}"
    target = 500 if stock <= 0.98 else None  # otherwise neither has searched
    yield Row("`check_anchors`", len(boxes), seconds, {"YOLOv5": peer_seconds}, target, note=note)

    seconds, peer_seconds, *answers = both(lambda module: module.kmean_anchors(dataset, 9, 640))
    ours, theirs = (plain.ratio_fitness(boxes[boxes.max(1) >= 2], a) for a in answers)
    check(ours >= theirs, "kmean_anchors is less fit than the peer")
    note = f"fitness {ours:.4f}, peer {theirs:.4f}"
    yield Row("`kmean_anchors`", len(boxes), seconds, {"YOLOv5": peer_seconds}, 500, note=note)
