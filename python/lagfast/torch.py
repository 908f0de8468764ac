"""lagfast's inference calls as PyTorch operators, which it can compile, export and trace.

Importing this module registers them as `torch.ops.lagfast.*`. A process that loads a saved graph
must import it too. The arguments and results are those of the plain calls, with tensors for arrays.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ._inference import operators
from ._inference.detect import CONFIDENCE, IOU_THRESHOLD, MAX_DETECTIONS, first_output
from ._inference.heads import head_list, in_heads_order

__all__ = ["batched_nms", "box_iou", "decode", "detect", "nms", "non_max_suppression"]

_library = operators.register(torch)


def box_iou(boxes1: torch.Tensor, boxes2: torch.Tensor, fmt: str = "xyxy") -> Any:
    return torch.ops.lagfast.box_iou(boxes1, boxes2, fmt)


def nms(
    boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, *, fmt: str = "xyxy"
) -> Any:
    return torch.ops.lagfast.nms(boxes, scores, iou_threshold, fmt)


def batched_nms(
    boxes: torch.Tensor,
    scores: torch.Tensor,
    idxs: torch.Tensor,
    iou_threshold: float,
    *,
    fmt: str = "xyxy",
) -> Any:
    return torch.ops.lagfast.batched_nms(boxes, scores, idxs, iou_threshold, fmt)


def decode(
    heads: Sequence[torch.Tensor],
    anchors: Any,
    strides: Any = None,
    *,
    style: str,
    scale_xy: Any = 1.0,
    nm: int = 0,
) -> Any:
    return torch.ops.lagfast.decode(*_model(heads, anchors, strides, scale_xy), style, nm)


def detect(
    heads: Sequence[torch.Tensor],
    anchors: Any,
    strides: Any = None,
    *,
    style: str,
    scale_xy: Any = 1.0,
    nm: int = 0,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Any = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = MAX_DETECTIONS,
) -> Any:
    keep = conf_thres, iou_thres, _numbers(classes), agnostic, multi_label, max_det
    return torch.ops.lagfast.detect(*_model(heads, anchors, strides, scale_xy), style, nm, *keep)


def non_max_suppression(
    prediction: Any,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Any = None,
    agnostic: bool = False,
    multi_label: bool = False,
    labels: Sequence[Any] = (),
    max_det: int = MAX_DETECTIONS,
    nm: int = 0,
    *,
    layout: str = "yolov5",
) -> Any:
    given = [] if labels is None else [_numbers(rows) for rows in labels]
    settings = conf_thres, iou_thres, _numbers(classes), agnostic, multi_label
    return torch.ops.lagfast.non_max_suppression(
        first_output(prediction), *settings, given, max_det, nm, layout
    )


def _model(heads: Any, anchors: Any, strides: Any, scale_xy: Any) -> tuple[Any, ...]:
    anchors, strides = in_heads_order(anchors, strides)
    if strides is None:
        raise TypeError("strides must have one number for each head, not None")
    levels = anchors.unbind() if isinstance(anchors, torch.Tensor) else map(_numbers, anchors)
    return list(head_list(heads)), list(levels), _numbers(strides), _numbers(scale_xy)


def _numbers(value: Any) -> Any:
    """A tensor stays an input of the graph, as a model's buffer must. The rest are constants."""
    if value is None or isinstance(value, torch.Tensor):
        return value
    listed = list(value) if isinstance(value, (set, range)) else value
    return torch.asarray(listed, dtype=torch.float64, device="cpu")
