"""A drop-in for ultralytics' non-maximum suppression. It imports neither that nor PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._base import checks
from ._base.arrays import MAX_BOXES, Array
from ._base.devices import select
from ._base.tracing import run_eagerly
from ._inference.detect import (
    CONFIDENCE,
    IOU_THRESHOLD,
    MAX_DETECTIONS,
    Filter,
    find_detections,
    first_output,
)
from ._inference.end_to_end import filter_rows
from ._inference.predictions import decoded_rows

__all__ = ["non_max_suppression"]


@run_eagerly
def non_max_suppression(
    prediction: Array,
    conf_thres: float = CONFIDENCE,
    iou_thres: float = IOU_THRESHOLD,
    classes: Sequence[int] | None = None,
    agnostic: bool = False,
    multi_label: bool = False,
    max_det: int = MAX_DETECTIONS,
    nc: int = 0,
    max_time_img: float = 0.05,
    max_nms: int = 30000,
    max_wh: int = 7680,
    rotated: bool = False,
    end2end: bool = False,
    return_idxs: bool = False,
) -> Any:
    """For each image, float32 rows of box, score, class and the channels past `4 + nc`.

    The first six settings are those of `lagfast.non_max_suppression`. There is no time limit, cap
    on candidates or shift by class, so `max_time_img`, `max_nms` and `max_wh` have no effect.

    Args:
        prediction: (B, 4 + nc + extra, N), or a tuple that starts with it.
        nc: How many classes there are. 0 takes all channels after the box.
        rotated: The last channel is an angle in radians. Boxes stay as centre and size, and one
            goes if its ProbIoU with any better box is above `iou_thres`.
        end2end: The prediction is (B, N, 6 + extra) detections, which are only filtered.
        return_idxs: Also return, for each image, the place among the N of each detection.
    """
    prediction = first_output(prediction)
    keep = Filter(conf_thres, iou_thres, classes, agnostic, multi_label, max_det)
    with select(prediction, or_host=True) as device:
        array = device.take("prediction", prediction)
        if array.ndim == 3 and (end2end or array.shape[2] == 6):
            found, places = filter_rows(array, prediction, keep)
        else:
            extra = _extra_channels(array, nc)
            rows = decoded_rows(device, array, "yolov8", extra, rotated=bool(rotated))
            found, places = find_detections(device, *rows, prediction, keep, bool(return_idxs))
    return (found, places) if return_idxs else found


def _extra_channels(prediction: Array, nc: int) -> int:
    after_the_box = prediction.shape[1] - 4 if prediction.ndim == 3 else MAX_BOXES
    nc = checks.integer("nc", nc, 0, max(after_the_box, 0))
    return after_the_box - nc if nc and prediction.ndim == 3 else 0
