"""lagfast's inference calls as PyTorch operators, which it can compile, export and trace.

Importing this module registers them as `torch.ops.lagfast.*`. A process that loads a saved graph
must import it too. The arguments and results are those of the plain calls, with tensors for arrays.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ._inference import decoder, operators
from ._inference.decoder import CONFIDENCE, IOU_THRESHOLD, MAX_DETECTIONS
from ._inference.outputs import first_output, head_arrays, in_heads_order

__all__ = ["Decoder", "batched_nms", "box_iou", "decode", "detect", "nms", "non_max_suppression"]

if not hasattr(torch.library, "register_fake"):
    raise ImportError(
        f"lagfast.torch needs PyTorch 2.4 or later, and this is {torch.__version__}. "
        "The plain calls, such as lagfast.detect, take its tensors all the same"
    )

_library = operators.register(torch)


class Decoder(decoder.Decoder):
    """A `lagfast.Decoder` whose calls are operators. Build it outside the compiled function."""

    def __call__(self, outputs: Any) -> Any:
        return torch.ops.lagfast.detections(self._job.listed(outputs), self._options)

    def padded(self, outputs: Any) -> Any:
        """Its shapes are static, so it compiles and captures with a model as one graph."""
        return torch.ops.lagfast.padded(self._job.listed(outputs), self._options)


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
    anchors: Any = None,
    strides: Any = None,
    *,
    style: str,
    scale_xy: Any = 1.0,
    bins: int | None = None,
    nm: int = 0,
    rotated: bool = False,
    activated: bool = False,
    channels_last: bool = False,
    quantization: Any = None,
    input_size: Any = None,
) -> Any:
    model = _model(heads, anchors, strides, scale_xy, input_size)
    form = rotated, channels_last, _pairs(quantization), bins, activated, _sides(input_size)
    return torch.ops.lagfast.decode(*model, style, nm, *form)


def detect(
    heads: Sequence[torch.Tensor],
    anchors: Any = None,
    strides: Any = None,
    *,
    style: str,
    scale_xy: Any = 1.0,
    bins: int | None = None,
    nm: int = 0,
    rotated: bool = False,
    activated: bool = False,
    channels_last: bool = False,
    quantization: Any = None,
    input_size: Any = None,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Any = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = MAX_DETECTIONS,
) -> Any:
    model = _model(heads, anchors, strides, scale_xy, input_size)
    keep = conf_thres, iou_thres, _numbers(classes), agnostic, multi_label, max_det
    form = rotated, channels_last, _pairs(quantization), bins, activated, _sides(input_size)
    return torch.ops.lagfast.detect(*model, style, nm, *keep, *form)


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
    rotated: bool = False,
    channels_last: bool = False,
    quantization: Any = None,
) -> Any:
    given = [] if labels is None else [_numbers(rows) for rows in labels]
    settings = conf_thres, iou_thres, _numbers(classes), agnostic, multi_label
    form = layout, rotated, channels_last, _pairs(quantization)
    return torch.ops.lagfast.non_max_suppression(
        first_output(prediction), *settings, given, max_det, nm, *form
    )


def _model(heads: Any, anchors: Any, strides: Any, scale_xy: Any, size: Any) -> tuple[Any, ...]:
    ordered = in_heads_order({"anchors": anchors, "strides": strides})
    anchors, strides = ordered["anchors"], ordered["strides"]
    if strides is None:
        raise TypeError("strides must have one number for each layer, not None")
    if isinstance(anchors, torch.Tensor):
        levels = list(anchors.unbind())
    else:
        levels = [] if anchors is None else [_numbers(level) for level in anchors]
    arrays = head_arrays(heads) if size is None else [first_output(heads)]
    return arrays, levels, _numbers(strides), _numbers(scale_xy)


def _numbers(value: Any) -> Any:
    """A tensor stays an input of the graph, as a model's buffer must. The rest are constants."""
    if value is None or isinstance(value, torch.Tensor):
        return value
    listed = list(value) if isinstance(value, (set, range)) else value
    return torch.asarray(listed, dtype=torch.float64, device="cpu")


def _pairs(quantization: Any) -> Any:
    if not isinstance(quantization, (list, tuple)):
        return _numbers(quantization)
    return _numbers([(0, 0) if pair is None else pair for pair in quantization])


def _sides(size: Any) -> Any:
    return [size, size] if isinstance(size, int) else size
