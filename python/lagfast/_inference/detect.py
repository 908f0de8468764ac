"""A `Decoder` for one call. Its documentation explains the arguments of these."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._base.arrays import Array
from .._base.tracing import run_eagerly
from .decoder import CONFIDENCE, IOU_THRESHOLD, MAX_DETECTIONS, Job
from .outputs import first_output


@run_eagerly
def decode(
    heads: Sequence[Array],
    anchors: Array | None = None,
    strides: Sequence[float] | None = None,
    *,
    style: str,
    scale_xy: float | Sequence[float] = 1.0,
    bins: int | None = None,
    nm: int = 0,
    rotated: bool = False,
    activated: bool = False,
    channels_last: bool = False,
    quantization: Any = None,
    input_size: int | Sequence[int] | None = None,
) -> Array:
    """Raw heads as (B, N, channels) float32 rows, which run over level, anchor, y and x.

    A row is the centre and size in input pixels, the objectness if the style has one, the class
    probabilities, and the extras. With `rotated`, it ends with radians, clockwise on the screen.
    """
    options = dict(locals())
    del options["heads"]
    return Job(options).decode(heads)


@run_eagerly
def detect(
    heads: Sequence[Array],
    anchors: Array | None = None,
    strides: Sequence[float] | None = None,
    *,
    style: str,
    scale_xy: float | Sequence[float] = 1.0,
    bins: int | None = None,
    nm: int = 0,
    rotated: bool = False,
    activated: bool = False,
    channels_last: bool = False,
    quantization: Any = None,
    input_size: int | Sequence[int] | None = None,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Sequence[int] | None = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = MAX_DETECTIONS,
) -> list[Array]:
    """Exactly `decode` and then `non_max_suppression`, without making the decoded tensor."""
    options = dict(locals())
    del options["heads"]
    return Job(options).detect(heads)[0]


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
    rotated: bool = False,
    channels_last: bool = False,
    quantization: Any = None,
) -> list[Array]:
    """A drop-in for YOLOv5's, with no time limit and no cap on candidates.

    Returns, for each image, (n, 6 + nm) float32 rows of xyxy, score, class and mask coefficients.

    Args:
        prediction: Decoded rows, or a tuple that starts with them.
        labels: For each image, rows of class and xywh that join with a score of 1.
    """
    options = dict(locals())
    del options["prediction"], options["labels"]
    return Job(options, replaced="yolov5").detect(first_output(prediction), labels)[0]
