"""How each trainer matches boxes to anchors and resizes images, and the anchors it ships with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base.anchor_layers import Layer, anchor_layers

RPN_STRIDES = (4, 8, 16, 32, 64)
RETINANET_STRIDES = (8, 16, 32, 64, 128)


@dataclass(frozen=True)
class Rule:
    """How a trainer gives a box to an anchor."""

    metric: str
    text: str
    """For the report. `{factor}` is one over the threshold."""
    grid_iou: float | None = None
    """The IoU that a box must reach with an anchor, where the two really lie."""
    least_iou: float | None = None
    """Below this IoU, a box does not even get its best anchor."""


BY_RATIO = Rule(
    "ratio",
    "YOLOv5 matches a box with each anchor whose sides are within a factor of {factor:g} of its "
    "own.\nThe recall is the share of such boxes. YOLOv5 never learns from the others.",
)
BEST_ANCHOR = Rule(
    "iou", "This trainer gives every box its best anchor, however low their IoU. So all match."
)
_ON_THE_GRID = "A box is matched if it reaches an IoU of {} with an anchor, at their real places.\n"
_OTHERS_GET_THE_BEST = "The trainer gives each other box the anchors that it overlaps best"
TORCHVISION_RPN = Rule("iou", f"{_ON_THE_GRID.format(0.7)}{_OTHERS_GET_THE_BEST}.", 0.7)
RETINANET = Rule("iou", f"{_ON_THE_GRID.format(0.5)}{_OTHERS_GET_THE_BEST}.", 0.5)
MMDET_RPN = Rule(
    "iou", f"{_ON_THE_GRID.format(0.7)}{_OTHERS_GET_THE_BEST}, from an IoU of 0.3.", 0.7, 0.3
)


class Stock(NamedTuple):
    """The anchors that a well-known model ships with, fine to coarse."""

    name: str
    layers: list[Layer]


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


def _coco_stock(strides: Sequence[int]) -> Stock | None:
    listed = _COCO_ANCHORS.get(tuple(strides))
    return Stock("stock COCO", anchor_layers(listed)) if listed else None


def _in_three_shapes(sides: Sequence[float]) -> Layer:
    shapes = np.sqrt([[2.0, 0.5], [1.0, 1.0], [0.5, 2.0]])
    return np.array([side * shape for side in sides for shape in shapes], np.float32)


def _with_whole_corners(layer: Layer) -> Layer:
    return np.array(2 * np.round(layer / 2), np.float32)


def _mmdet_rpn_stock(strides: Sequence[int]) -> Stock:
    return Stock("stock RPN", [_in_three_shapes([8 * stride]) for stride in strides])


def _torchvision_rpn_stock(strides: Sequence[int]) -> Stock:
    name, layers = _mmdet_rpn_stock(strides)
    return Stock(name, list(map(_with_whole_corners, layers)))


def _retinanet_stock(strides: Sequence[int]) -> Stock:
    sides = [[int(4 * stride * 2 ** (step / 3)) for step in range(3)] for stride in strides]
    return Stock("stock RetinaNet", [_with_whole_corners(_in_three_shapes(own)) for own in sides])


def usual_stock(strides: Sequence[int]) -> Stock | None:
    """For strides alone, with no target."""
    levels = tuple(sorted(strides))
    return _mmdet_rpn_stock(levels) if levels == RPN_STRIDES else _coco_stock(levels)


@dataclass(frozen=True)
class Trainer:
    """What a target says about the search and the verdict. None is for what it leaves open."""

    target: str
    rule: Rule
    stock: Callable[[Sequence[int]], Stock | None]
    """For ascending strides."""
    resize: str
    input_size: Sequence[int] | None = None
    strides: Sequence[int] | None = None
    per_layer: Sequence[int] | None = None

    @property
    def metric(self) -> str:
        return self.rule.metric


_LONG_SHORT = ("long-short", (1333, 800))
TRAINERS = {
    trainer.target: trainer
    for trainer in (
        Trainer("yolov5", BY_RATIO, _coco_stock, "letterbox"),
        Trainer("darknet", BEST_ANCHOR, _coco_stock, "stretch"),
        Trainer("mmdet", BEST_ANCHOR, _coco_stock, "letterbox"),
        Trainer("mmyolo", BY_RATIO, _coco_stock, "letterbox"),
        Trainer("mmdet-rpn", MMDET_RPN, _mmdet_rpn_stock, *_LONG_SHORT, RPN_STRIDES),
        Trainer("torchvision", TORCHVISION_RPN, _torchvision_rpn_stock, *_LONG_SHORT, RPN_STRIDES),
        Trainer("retinanet", RETINANET, _retinanet_stock, *_LONG_SHORT, RETINANET_STRIDES),
    )
}


def target_meant(target: str, strides: Sequence[int], metric: str) -> str:
    """Two trainers read another one's kind of config, and their settings tell them apart."""
    if target == "torchvision" and tuple(sorted(strides)) == RETINANET_STRIDES:
        return "retinanet"
    if target == "darknet" and metric == "ratio":  # YOLOR's PyTorch trainer
        return "yolov5"
    return target
