"""From a YOLO network's output to detections."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .._base import checks
from .._base.arrays import MAX_BOXES, Array
from .._base.devices import Device, select
from .._base.tracing import run_eagerly
from .heads import head_list, raw_heads
from .predictions import Layout, decoded_rows

CONFIDENCE = 0.25
IOU_THRESHOLD = 0.45
MAX_DETECTIONS = 300
HIGHEST_SCORE = 1.05  # a dequantised probability can be a little above 1

HAD_SIGMOID = (
    "every objectness is from 0 to 1, so these heads have had their sigmoid, but logits are "
    "needed. Take the output before it, or undo it with log(p / (1 - p))"
)


class Filter(NamedTuple):
    """Which candidates are kept, as the caller gave it."""

    conf_thres: float
    iou_thres: float
    classes: Any
    agnostic: bool
    multi_label: bool
    max_det: int

    def limit(self) -> int:
        return min(checks.integer("max_det", self.max_det, 0, 2**63), MAX_BOXES)

    def wanted_classes(self) -> set[int]:
        listed = checks.plain(self.classes)
        listed = listed if isinstance(listed, (list, tuple, set, range)) else [listed]
        return {checks.integer("classes", label, 0, MAX_BOXES) for label in listed}


@run_eagerly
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
        style: "yolov3", "yolov4", "yolov5" (also YOLOR's) or "yolov7".
        scale_xy: YOLOv4's `scale_x_y`: one number, or one per level.
        nm: How many of the last channels are mask coefficients, which pass through.
    """
    like = head_list(heads)[0]
    with select(like) as device:
        arrays, layout = raw_heads(device, heads, anchors, strides, style, scale_xy, nm)
        rows, had_sigmoid = device.engine.decode(
            arrays, layout.levels, layout.format, layout.images
        )
        if had_sigmoid:
            raise ValueError(HAD_SIGMOID)
        return device.give(rows, like)


@run_eagerly
def detect(
    heads: Sequence[Array],
    anchors: Array,
    strides: Sequence[float] | None = None,
    *,
    style: str,
    scale_xy: float | Sequence[float] = 1.0,
    nm: int = 0,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Sequence[int] | None = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = MAX_DETECTIONS,
) -> list[Array]:
    """Exactly `decode` and then `non_max_suppression`, without making the decoded tensor."""
    like = head_list(heads)[0]
    keep = Filter(conf_thres, iou_thres, classes, agnostic, multi_label, max_det)
    with select(like) as device:
        arrays, layout = raw_heads(device, heads, anchors, strides, style, scale_xy, nm)
        return find_detections(device, arrays, layout, like, keep)[0]


@run_eagerly
def non_max_suppression(
    prediction: Array,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Sequence[int] | None = None,
    agnostic: bool = False,
    multi_label: bool = False,
    labels: Sequence[Array] = (),
    max_det: int = MAX_DETECTIONS,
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
        layout: "yolov5" or "yolov7" for (B, N, 5 + classes + nm); "yolov8" for
            (B, 4 + classes + nm, N). With one class, YOLOv7's score is objectness alone.
    """
    prediction = first_output(prediction)
    keep = Filter(conf_thres, iou_thres, classes, agnostic, multi_label, max_det)
    with select(prediction, or_host=True) as device:
        rows = decoded_rows(device, prediction, layout, nm, labels)
        return find_detections(device, *rows, prediction, keep)[0]


def first_output(prediction: Any) -> Array:
    """A model in validation mode returns its raw heads too."""
    is_several = isinstance(prediction, (list, tuple)) and prediction
    return prediction[0] if is_several and hasattr(prediction[0], "ndim") else prediction


def find_detections(
    device: Device,
    arrays: list[Array],
    layout: Layout,
    like: Array,
    keep: Filter,
    with_rows: bool = False,
) -> tuple[list[Array], list[Array]]:
    """Each image's detections; and, if asked for, the rows that they came from."""
    classes = layout.format.classes
    if keep.multi_label and layout.rows * classes > MAX_BOXES:
        raise ValueError(f"with multi_label, rows times classes must be at most {MAX_BOXES:,}")
    wanted = []
    if keep.classes is not None:
        chosen = keep.wanted_classes()
        wanted = [int(label in chosen) for label in range(classes)]
    found, rows, counts, best_score, had_sigmoid = device.engine.detect(
        arrays,
        layout.levels,
        layout.format,
        layout.images,
        checks.real("conf_thres", keep.conf_thres, 0, 1),
        checks.real("iou_thres", keep.iou_thres, 0, 1),
        bool(keep.multi_label),
        bool(keep.agnostic),
        wanted,
        keep.limit(),
        with_rows,
    )
    if had_sigmoid:
        raise ValueError(HAD_SIGMOID)
    if best_score > HIGHEST_SCORE:
        raise ValueError(_cause_of_high_score(best_score, layout, tuple(arrays[0].shape)))
    sources = _by_image(device.give(rows, like), counts) if with_rows else []
    return _by_image(device.give(found, like), counts), sources


def _by_image(rows: Array, counts: list[int]) -> list[Array]:
    if len(counts) == 1:
        return [rows]
    return [rows[end - count : end] for count, end in zip(counts, accumulate(counts), strict=True)]


def _cause_of_high_score(score: float, layout: Layout, shape: tuple[int, ...]) -> str:
    if layout.format.classes <= layout.rows:
        cause = (
            "it holds logits or quantised values, or channels such as masks are taken for classes"
        )
    elif layout.format.has_objectness:
        cause = 'it is (B, 4 + classes, N), from YOLOv8 or later: pass layout="yolov8"'
    else:
        cause = 'it is (B, N, 5 + classes), from YOLOv5 or its kin, which is layout="yolov5"'
    return (
        f"prediction, of shape {shape}, gives a score of {score:,.1f}, above 1. Most likely {cause}"
    )
