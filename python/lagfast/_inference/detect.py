"""From a YOLO network's output to detections."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from .._base import checks
from .._base.arrays import MAX_BOXES, Array
from .._base.devices import Device, select
from .predictions import Predictions, decoded_rows, head_list, raw_heads


def decode(
    heads: Sequence[Array],
    anchors: Array,
    strides: Sequence[float] | None = None,
    *,
    style: str,
    scale_xy: float | Sequence[float] = 1.0,
    nm: int = 0,
) -> Array:
    """Raw heads as (B, N, 5 + classes + nm) float32 rows, which run over level, anchor, y and x.

    A row is the centre and size in input pixels, objectness, class probabilities, and masks.

    Args:
        heads: One array per level, of shape (B, n * channels, H, W) or (B, n, H, W, channels).
        anchors: Each level's (n, 2) sizes in pixels; or an `Anchors`, which knows its strides.
        strides: One per level, in the heads' order.
        style: "yolov3", "yolov4", or "yolov5", which is also YOLOv7's and YOLOR's.
        scale_xy: YOLOv4's `scale_x_y`: one number, or one per level.
        nm: How many of the last channels are mask coefficients, which pass through.
    """
    like = head_list(heads)[0]
    with select(like) as device:
        predictions = raw_heads(device, heads, anchors, strides, style, scale_xy, nm)
        return device.give(device.engine.decode(*predictions[:4]), like)


def detect(
    heads: Sequence[Array],
    anchors: Array,
    strides: Sequence[float] | None = None,
    *,
    style: str,
    scale_xy: float | Sequence[float] = 1.0,
    nm: int = 0,
    conf_thres: float = 0.25,
    iou_thres: float = 0.45,
    classes: Sequence[int] | None = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = 300,
) -> list[Array]:
    """Exactly `decode` and then `non_max_suppression`, without making the decoded tensor."""
    like = head_list(heads)[0]
    with select(like) as device:
        predictions = raw_heads(device, heads, anchors, strides, style, scale_xy, nm)
        return _detections(
            device,
            predictions,
            like,
            conf_thres,
            iou_thres,
            classes,
            agnostic,
            multi_label,
            max_det,
        )


def non_max_suppression(
    prediction: Array,
    conf_thres: float = 0.25,
    iou_thres: float = 0.45,
    classes: Sequence[int] | None = None,
    agnostic: bool = False,
    multi_label: bool = False,
    labels: Sequence[Array] = (),
    max_det: int = 300,
    nm: int = 0,
    *,
    layout: str = "yolov5",
) -> list[Array]:
    """A drop-in for YOLOv5's, with no time limit and no cap on candidates.

    Returns, for each image, (n, 6 + nm) float32 rows of xyxy, score, class and mask coefficients.

    Args:
        prediction: Decoded rows, or a tuple that starts with them.
        conf_thres: Objectness and score must both be above it.
        iou_thres: A box goes if its IoU with a kept box of its class is above it.
        classes: Keep only these, after each row's best class is chosen.
        agnostic: Let boxes suppress each other across classes.
        multi_label: Make each class that passes a candidate, not only the best.
        labels: For each image, rows of class and xywh that join with a score of 1.
        max_det: The most detections per image.
        nm: How many of the last channels are mask coefficients.
        layout: "yolov5" for (B, N, 5 + classes + nm); "yolov8" for (B, 4 + classes + nm, N).
    """
    if isinstance(prediction, (list, tuple)) and prediction and hasattr(prediction[0], "ndim"):
        prediction = prediction[0]
    with select(prediction, or_host=True) as device:
        rows = decoded_rows(device, prediction, layout, nm, labels)
        return _detections(
            device, rows, prediction, conf_thres, iou_thres, classes, agnostic, multi_label, max_det
        )


def _detections(
    device: Device,
    predictions: Predictions,
    like: Array,
    conf_thres: float,
    iou_thres: float,
    classes: Any,
    agnostic: bool,
    multi_label: bool,
    max_det: int,
) -> list[Array]:
    class_count = predictions.format.classes
    if multi_label and predictions.rows * class_count > MAX_BOXES:
        raise ValueError(f"with multi_label, rows times classes must be at most {MAX_BOXES:,}")
    rows, counts = device.engine.detect(
        *predictions[:4],
        checks.real("conf_thres", conf_thres, 0, 1),
        checks.real("iou_thres", iou_thres, 0, 1),
        bool(multi_label),
        bool(agnostic),
        _wanted(classes, class_count),
        min(checks.integer("max_det", max_det, 0, 2**63), MAX_BOXES),
    )
    rows = device.give(rows, like)
    if len(counts) == 1:
        return [rows]
    return [rows[end - count : end] for count, end in zip(counts, accumulate(counts), strict=True)]


def _wanted(classes: Any, class_count: int) -> list[int]:
    if classes is None:
        return []
    listed = checks.plain(classes)
    listed = listed if isinstance(listed, (list, tuple, set, range)) else [listed]
    chosen = {checks.integer("classes", label, 0, MAX_BOXES) for label in listed}
    return [int(label in chosen) for label in range(class_count)]
