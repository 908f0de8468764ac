"""Anchors as text to paste into a detector's config."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .._base import checks
from .._base.anchor_layers import Layer, areas_ascend, dealt_by_area
from .._base.text import pairs
from .._base.warn import warn
from .trainers import RETINANET_STRIDES, RPN_STRIDES

# Each writer takes layers and strides that run fine to coarse.
Layers = Sequence[Layer]
Strides = Sequence[int]


def export(target: str, layers: Layers, strides: Strides) -> str:
    require_can_hold(target, [len(layer) for layer in layers])
    return "\n".join(TARGETS[target](as_written(target, layers), strides)) + "\n"


def as_written(target: str, layers: Layers) -> list[Layer]:
    """The anchors in a form that the target's trainer uses unchanged."""
    if target == "darknet":  # whose PyTorch ports read only whole numbers
        return [np.maximum(layer.round(), 1) for layer in layers]
    if target == "yolov5" and not areas_ascend([layers[0], layers[-1]]):
        warn("dealt the anchors to the layers by area, since YOLOv5 would reverse the layers")
        return dealt_by_area(layers)
    return list(layers)


def require_can_hold(target: str, counts: Sequence[int]) -> None:
    if checks.choice("target", target, TARGETS) != "darknet":
        require_equal_counts(target, counts)


def require_equal_counts(holder: str, counts: Sequence[int]) -> None:
    if len(set(counts)) > 1:
        raise ValueError(
            f"{holder} needs the same number of anchors on every layer, not {list(counts)}; "
            "only darknet holds uneven counts"
        )


def yolov5_rows(layers: Layers, strides: Strides) -> list[str]:
    return [
        f"  - [{pairs(layer)}]  # stride {stride}"
        for layer, stride in zip(layers, strides, strict=True)
    ]


def _yolov5(layers: Layers, strides: Strides) -> list[str]:
    return ["anchors:", *yolov5_rows(layers, strides)]


def _darknet(layers: Layers, strides: Strides) -> list[str]:
    lines, total = [], 0
    for layer, stride in zip(layers, strides, strict=True):
        mask = ",".join(map(str, range(total, total + len(layer))))
        lines.append(f"# stride {stride}: mask = {mask}")
        total += len(layer)
    return [f"anchors = {', '.join(map(pairs, layers))}", f"num = {total}", *lines]


def _tuples(layer: Layer) -> str:
    return f"[({pairs(layer, inside=', ', between='), (')})]"


def _generator(key: str, settings: list[str], layers: Layers, strides: Strides) -> list[str]:
    return [
        f"{key}=dict(",
        *(f"    {setting}," for setting in settings),
        "    base_sizes=[",
        *(f"        {_tuples(layer)}," for layer in layers),
        "    ],",
        f"    strides={list(strides)},",
        ")",
    ]


def _mmdet(layers: Layers, strides: Strides) -> list[str]:
    settings = ["type='YOLOAnchorGenerator'"]
    return _generator("anchor_generator", settings, layers[::-1], strides[::-1])


def _mmyolo(layers: Layers, strides: Strides) -> list[str]:
    return _generator("prior_generator", ["type='mmdet.YOLOAnchorGenerator'"], layers, strides)


def _mmdet_rpn(layers: Layers, strides: Strides) -> list[str]:
    if tuple(strides) != RPN_STRIDES:
        warn(f"these anchors are for strides {tuple(strides)}; the stock RPN has {RPN_STRIDES}")
    settings = ["_delete_=True", "type='YOLOAnchorGenerator'"]
    return _generator("anchor_generator", settings, layers, strides)


def _torchvision(layers: Layers, strides: Strides) -> list[str]:
    if tuple(strides) not in (RPN_STRIDES, RETINANET_STRIDES):
        warn(
            f"these anchors are for strides {tuple(strides)}; torchvision's Faster R-CNN has "
            f"{RPN_STRIDES}, and its RetinaNet has {RETINANET_STRIDES}"
        )
    return [
        "import torch",
        "from torchvision.models.detection.anchor_utils import AnchorGenerator",
        "",
        "anchor_sizes = [",
        *(f"    {_tuples(a)},  # stride {s}" for a, s in zip(layers, strides, strict=True)),
        "]",
        "# These arguments only set the counts: cell_anchors holds the shapes.",
        "anchor_generator = AnchorGenerator(",
        "    sizes=[[1] * len(level) for level in anchor_sizes],",
        "    aspect_ratios=[[1.0] for level in anchor_sizes],",
        ")",
        "anchor_generator.cell_anchors = [",
        "    torch.tensor([[-w, -h, w, h] for w, h in level]) / 2 for level in anchor_sizes",
        "]",
        "# Faster and Mask R-CNN take it as rpn_anchor_generator=anchor_generator.",
        "# RetinaNet takes it as anchor_generator=anchor_generator.",
    ]


TARGETS: dict[str, Callable[[Layers, Strides], list[str]]] = {
    "yolov5": _yolov5,
    "darknet": _darknet,
    "mmdet": _mmdet,
    "mmyolo": _mmyolo,
    "mmdet-rpn": _mmdet_rpn,
    "torchvision": _torchvision,
    "retinanet": _torchvision,
}
