"""A drop-in for ultralytics' non-maximum suppression. It imports neither that nor PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._base import checks
from ._base.arrays import MAX_BOXES, Array, to_host
from ._base.tracing import run_eagerly
from ._inference.decoder import CONFIDENCE, IOU_THRESHOLD, MAX_DETECTIONS, Job
from ._inference.outputs import first_output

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
    *,
    labels: Sequence[Array] = (),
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
        labels: For each image, rows of class and xywh that join with a score of 1. The validators
            of older versions pass it. As there, rotated and end-to-end heads ignore it.
    """
    prediction = first_output(prediction)
    if not hasattr(prediction, "shape"):
        prediction = to_host("prediction", prediction)
    options: dict[str, Any] = {
        "conf_thres": conf_thres,
        "iou_thres": iou_thres,
        "classes": classes,
        "agnostic": agnostic,
        "multi_label": multi_label,
        "max_det": max_det,
    }
    if end2end or tuple(prediction.shape[2:]) == (6,):
        options["layout"], labels = "end-to-end", ()
    else:
        masks = _extra_channels(prediction, nc) - bool(rotated)
        if masks < 0:
            raise ValueError("with rotated=True, nc must leave the last channel for the angle")
        options |= {"layout": "yolov8", "nm": masks, "rotated": rotated}
    job = Job(options, replaced="ultralytics")
    found, places = job.detect(prediction, () if rotated else labels, bool(return_idxs))
    return (found, places) if return_idxs else found


def _extra_channels(prediction: Array, nc: int) -> int:
    after_the_box = prediction.shape[1] - 4 if prediction.ndim == 3 else MAX_BOXES
    nc = checks.integer("nc", nc, 0, max(after_the_box, 0))
    return after_the_box - nc if nc and prediction.ndim == 3 else 0
