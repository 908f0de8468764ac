"""torchvision's box ops, with the results of its CPU kernels, for upright and rotated boxes."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._base import checks
from .._base.arrays import MAX_BOXES, Array, dtype_of
from .._base.box_formats import COLUMNS, FLOAT32, FLOAT64, precision_for, to_corners
from .._base.devices import Device, select
from .._base.runtime import cpu_setup
from .._base.tracing import run_eagerly


@run_eagerly
def box_iou(boxes1: Array, boxes2: Array, fmt: str = "xyxy") -> Array:
    """The (..., N, M) IoU of every pair from (..., N, K) and (..., M, K) boxes.

    `fmt` is "xyxy", "xywh" (from the corner) or "cxcywh"; or, for rotated boxes, "cxcywhr", "xywhr"
    or "xyxyxyxy". Angles are degrees, counter-clockwise on the screen. "obb" is ultralytics'
    form: centre, size, and radians clockwise.
    """
    with select(boxes1) as device:
        rows = _boxes(device, "boxes1", boxes1, fmt, batched=True)
        columns = _boxes(device, "boxes2", boxes2, fmt, batched=True)
        if rows.itemsize != columns.itemsize:
            rows, columns = device.pack(rows, FLOAT64), device.pack(columns, FLOAT64)
        batch: tuple[int, ...] = ()
        if rows.ndim > 2 or columns.ndim > 2:
            batch = np.broadcast_shapes(rows.shape[:-2], columns.shape[:-2])
            rows, columns = (_repeated(device, boxes, batch) for boxes in (rows, columns))
        shape = (*batch, rows.shape[-2], columns.shape[-2])
        ious = device.engine.box_iou(rows, columns, fmt, rows.itemsize == 8, shape)
        return device.give(ious, boxes1)


@run_eagerly
def nms(boxes: Array, scores: Array, iou_threshold: float, *, fmt: str = "xyxy") -> Array:
    """The int64 indices of the boxes that survive, by falling score, then index.

    A box goes if its IoU with a kept one is above the threshold. A row whose box or score has a
    NaN or an infinity is left out. `fmt` is any format of `box_iou`.
    """
    if fmt == "xyxy" and _need_no_work(boxes, scores, iou_threshold):
        cpu_setup()
        return _core.nms(boxes, scores, None, fmt, False, False, iou_threshold)
    return _suppress(boxes, scores, None, iou_threshold, fmt)


@run_eagerly
def batched_nms(
    boxes: Array, scores: Array, idxs: Array, iou_threshold: float, *, fmt: str = "xyxy"
) -> Array:
    """`nms` in which only boxes with equal `idxs`, such as a class or an image, compete."""
    if idxs is None:
        raise TypeError("idxs must hold a category for each box")
    return _suppress(boxes, scores, idxs, iou_threshold, fmt)


def _need_no_work(boxes: Any, scores: Any, threshold: Any) -> bool:
    """For a few boxes, the general checks take longer than the suppression."""
    return (
        type(boxes) is type(scores) is np.ndarray
        and boxes.dtype is scores.dtype is FLOAT32
        and scores.ndim == 1
        and boxes.shape == (len(scores), 4)
        and len(scores) <= MAX_BOXES
        and boxes.flags.carray
        and scores.flags.carray
        and type(threshold) is float
        and 0 <= threshold <= 1
    )


def _suppress(boxes: Array, scores: Array, idxs: Array, iou_threshold: float, fmt: str) -> Array:
    with select(boxes) as device:
        shapes = _boxes(device, "boxes", boxes, fmt)
        ranks = _one_per_box(device, "scores", scores, shapes)
        ranks = device.pack(ranks, precision_for(dtype_of(ranks)))
        labels = None if idxs is None else _labels(device, idxs, shapes)
        threshold = checks.real("iou_threshold", iou_threshold, 0, 1)
        kept = device.engine.nms(
            shapes, ranks, labels, fmt, shapes.itemsize == 8, ranks.itemsize == 8, threshold
        )
        return device.give(kept, boxes)


def _boxes(device: Device, name: str, value: Any, fmt: str, batched: bool = False) -> Array:
    """Packed, and as corners if they are upright."""
    columns = COLUMNS[checks.choice("fmt", fmt, COLUMNS)]
    array = device.take(name, value)
    shape = array.shape
    has_rows = len(shape) == 2 or (batched and len(shape) > 2)
    if not (has_rows and shape[-1] == columns and shape[-2] <= MAX_BOXES):
        if shape != (0,):
            expected = f"(N, {columns}) for fmt={fmt!r}, with N below 2**31"
            raise ValueError(f"{name} must have shape {expected}, not {tuple(shape)}")
        array = array.reshape(0, columns)
    precision = precision_for(dtype_of(array))
    return device.pack(to_corners(device.xp, device.pack(array, precision), fmt), precision)


def _repeated(device: Device, boxes: Array, batch: tuple[int, ...]) -> Array:
    return device.pack(device.xp.broadcast_to(boxes, (*batch, *boxes.shape[-2:])), dtype_of(boxes))


def _one_per_box(device: Device, name: str, value: Array, boxes: Array) -> Array:
    array = device.take(name, value)
    if array.shape != (len(boxes),):
        expected = f"({len(boxes)},), one per box"
        raise ValueError(f"{name} must have shape {expected}, not {tuple(array.shape)}")
    return array


def _labels(device: Device, idxs: Array, boxes: Array) -> Array:
    """Any eight bytes that are equal for equal categories."""
    if str(getattr(idxs, "dtype", "")).endswith("bool"):
        idxs = idxs + 0
    labels = _one_per_box(device, "idxs", idxs, boxes)
    if dtype_of(labels).kind == "f":
        return device.pack(labels, FLOAT64) + 0.0  # which turns -0 into 0
    return device.pack(labels, np.int64)
