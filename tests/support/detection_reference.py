"""Suppression and decoding as a textbook has them."""

import numpy as np
from numpy.testing import assert_array_equal


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


def box_iou(first, second):
    """In the boxes' own precision, and with the operations in torchvision's order."""
    a, b = first[:, None], second[None]
    with np.errstate(all="ignore"):
        shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
        areas = [(boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (a, b)]
        return shared.prod(-1) / (areas[0] + areas[1] - shared.prod(-1))


def nms(boxes, scores, threshold, labels=None, limit=None):
    labels = np.zeros(len(boxes)) if labels is None else labels
    order = np.argsort(-scores, kind="stable")
    waiting = order[(np.isfinite(boxes).all(1) & np.isfinite(scores))[order]]
    kept = []
    while len(waiting) and len(kept) != limit:
        best, waiting = waiting[0], waiting[1:]
        kept.append(int(best))
        overlaps = box_iou(boxes[[best]], boxes[waiting])[0].astype(float) > threshold
        waiting = waiting[~(overlaps & (labels[waiting] == labels[best]))]
    return kept


def decode(heads, anchors, strides, style, scale_xy=1.0, nm=0):
    """In float64, from (B, n * channels, H, W) heads."""
    levels = []
    scales = np.broadcast_to(scale_xy, len(heads))
    for head, sizes, stride, k in zip(heads, anchors, strides, scales, strict=True):
        images, _, height, width = head.shape
        raw = head.astype(float).reshape(images, len(sizes), -1, height, width)
        raw = raw.transpose(0, 1, 3, 4, 2)
        rows = 1 / (1 + np.exp(-raw))
        cell = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
        centre, anchor = rows[..., :2], np.reshape(sizes, (-1, 1, 1, 2))
        if style == "yolov5":
            rows[..., :2] = (2 * centre - 0.5 + cell) * stride
            rows[..., 2:4] = (2 * rows[..., 2:4]) ** 2 * anchor
        else:
            rows[..., :2] = (k * centre - (k - 1) / 2 + cell) * stride
            rows[..., 2:4] = np.exp(raw[..., 2:4]) * anchor
        if nm:
            rows[..., -nm:] = raw[..., -nm:]
        levels.append(rows.reshape(images, -1, rows.shape[-1]))
    return np.concatenate(levels, axis=1)


def detections(
    rows,
    conf_thres=0.25,
    iou_thres=0.45,
    classes=None,
    agnostic=False,
    multi_label=False,
    max_det=300,
    nm=0,
):
    """For one image's decoded float32 rows."""
    rows = rows[rows[:, 4] > np.float32(conf_thres)]
    weighted = rows[:, 5:] * rows[:, 4:5]
    scores, masks = np.split(weighted, [weighted.shape[1] - nm], axis=1)
    passes = scores > np.float32(conf_thres)
    every_class = np.arange(scores.shape[1])
    if not multi_label:
        passes &= every_class == scores.argmax(1)[:, None]
    if classes is not None:
        passes &= np.isin(every_class, classes)
    row, label = np.nonzero(passes)
    centre, half = rows[row, :2], rows[row, 2:4] / 2
    boxes, score = np.c_[centre - half, centre + half], scores[row, label]
    kept = nms(boxes, score, iou_thres, None if agnostic else label, max_det)
    return np.c_[boxes, score, label, masks[row]].astype(np.float32)[kept]
