"""torchvision's box ops, with the results of its CPU kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import checks
from .._base.arrays import MAX_BOXES, Array
from .._base.devices import Device, select

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def box_iou(boxes1: Array, boxes2: Array, fmt: str = "xyxy") -> Array:
    """The (..., N, M) IoU of every pair from (..., N, 4) and (..., M, 4) boxes.

    `fmt` is "xyxy", "xywh" (from the corner) or "cxcywh".
    """
    checks.choice("fmt", fmt, ("xyxy", "xywh", "cxcywh"))
    with select(boxes1) as device:
        pair = _boxes(device, "boxes1", boxes1, True), _boxes(device, "boxes2", boxes2, True)
        dtype = np.result_type(pair[0].dtype, pair[1].dtype)
        rows, columns = (device.pack(_corners(device, boxes, fmt), dtype) for boxes in pair)
        return device.give(_all_pairs(device, rows, columns), boxes1)


def _all_pairs(device: Device, rows: Array, columns: Array) -> Array:
    is_double = rows.itemsize == 8
    if rows.ndim == columns.ndim == 2:
        return device.engine.box_iou(rows, columns, is_double)
    batch = np.broadcast_shapes(rows.shape[:-2], columns.shape[:-2])
    rows, columns = (device.xp.broadcast_to(a, batch + a.shape[-2:]) for a in (rows, columns))
    ious = device.xp.empty((*batch, rows.shape[-2], columns.shape[-2]), rows.dtype)
    for index in np.ndindex(batch) if all(ious.shape) else ():
        ious[index] = device.engine.box_iou(rows[index], columns[index], is_double)
    return ious


def nms(boxes: Array, scores: Array, iou_threshold: float) -> Array:
    """The int64 indices of the (N, 4) xyxy boxes that survive, by falling score, then index.

    A box goes if its IoU with a kept one is above the threshold. A row whose box or score has a
    NaN or an infinity is left out.
    """
    return _suppress(boxes, scores, None, iou_threshold)


def batched_nms(boxes: Array, scores: Array, idxs: Array, iou_threshold: float) -> Array:
    """`nms` in which only boxes with equal `idxs`, such as a class or an image, compete."""
    if idxs is None:
        raise TypeError("idxs must hold a category for each box")
    return _suppress(boxes, scores, idxs, iou_threshold)


def _suppress(boxes: Array, scores: Array, idxs: Array, iou_threshold: float) -> Array:
    threshold = checks.real("iou_threshold", iou_threshold, 0, 1)
    with select(boxes) as device:
        corners = _boxes(device, "boxes", boxes)
        ranks = _one_per_box(device, "scores", scores, corners)
        ranks = device.pack(ranks, FLOAT32 if ranks.dtype.char in "ef" else FLOAT64)
        labels = None if idxs is None else _labels(device, idxs, corners)
        kept = device.engine.nms(
            corners, ranks, labels, corners.itemsize == 8, ranks.itemsize == 8, threshold
        )
        return device.give(kept, boxes)


def _boxes(device: Device, name: str, value: Any, batched: bool = False) -> Array:
    array = device.take(name, value)
    shape = array.shape
    if (
        not (len(shape) == 2 or (batched and len(shape) > 2))
        or shape[-1] != 4
        or shape[-2] > MAX_BOXES
    ):
        if shape != (0,):
            raise ValueError(f"{name} must have shape (N, 4) with N below 2**31, not {shape}")
        array = array.reshape(0, 4)
    # As in torchvision, float64 is computed as such. A list is float32, as torch.tensor makes it.
    is_double = array.dtype.char in "dg" and hasattr(value, "dtype")
    return device.pack(array, FLOAT64 if is_double else FLOAT32)


def _one_per_box(device: Device, name: str, value: Array, boxes: Array) -> Array:
    array = device.take(name, value)
    if array.shape != (len(boxes),):
        raise ValueError(f"{name} must have shape ({len(boxes)},), one per box, not {array.shape}")
    return array


def _labels(device: Device, idxs: Array, boxes: Array) -> Array:
    if str(getattr(idxs, "dtype", "")).endswith("bool"):
        idxs = idxs + 0
    labels = _one_per_box(device, "idxs", idxs, boxes)
    if labels.dtype.kind == "f":
        # Equal floats have equal bits, once -0 has become 0.
        return (device.pack(labels, FLOAT64) + 0.0).view(np.int64)
    return device.pack(labels, np.int64)


def _corners(device: Device, boxes: Array, fmt: str) -> Array:
    if fmt == "xyxy":
        return boxes
    point, size = boxes[..., :2], boxes[..., 2:]
    ends = (point, point + size) if fmt == "xywh" else (point - size / 2, point + size / 2)
    return device.xp.concatenate(ends, axis=-1)
