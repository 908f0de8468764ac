"""How each trainer matches boxes to anchors and resizes images, and the anchors it ships with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.anchor_layers import Layer, anchor_layers

RPN_STRIDES = (4, 8, 16, 32, 64)
RETINANET_STRIDES = (8, 16, 32, 64, 128)


@dataclass(frozen=True)
class Trainer:
    """What a target says about the search. None is for what it leaves open."""

    metric: str
    resize: str
    input_size: Sequence[int] | None = None
    strides: Sequence[int] | None = None
    per_layer: Sequence[int] | None = None


TRAINERS = {
    "yolov5": Trainer("ratio", "letterbox"),
    "darknet": Trainer("iou", "stretch"),
    "mmdet": Trainer("iou", "letterbox"),
    "mmyolo": Trainer("ratio", "letterbox"),
    "mmdet-rpn": Trainer("iou", "long-short", (1333, 800), RPN_STRIDES),
    "torchvision": Trainer("iou", "long-short", (1333, 800), RPN_STRIDES),
}

# Those of YOLOv3-tiny, YOLOv3 and v5, and YOLOv5's P6 models.
_COCO_ANCHORS: dict[tuple[int, ...], list[list[int]]] = {
    (16, 32): [[10, 14, 23, 27, 37, 58], [81, 82, 135, 169, 344, 319]],
    (8, 16, 32): [
        [10, 13, 16, 30, 33, 23],
        [30, 61, 62, 45, 59, 119],
        [116, 90, 156, 198, 373, 326],
    ],
    (8, 16, 32, 64): [
        [19, 27, 44, 40, 38, 94],
        [96, 68, 86, 152, 180, 137],
        [140, 301, 303, 264, 238, 542],
        [436, 615, 739, 380, 925, 792],
    ],
}


def stock_anchors(strides: Sequence[int]) -> list[Layer] | None:
    """Fine to coarse, if a well-known model has these strides."""
    levels = tuple(sorted(strides))
    if levels == RPN_STRIDES:
        # Eight strides across, at three aspect ratios.
        shapes = np.sqrt([[2.0, 0.5], [1.0, 1.0], [0.5, 2.0]])
        return anchor_layers([8 * stride * shapes for stride in levels])
    return anchor_layers(_COCO_ANCHORS[levels]) if levels in _COCO_ANCHORS else None
