"""The ops as one would write them in NumPy or PyTorch, to check and to compare with."""

from __future__ import annotations

from typing import Any

import numpy as np


def wh_iou(library: Any, boxes: Any, anchors: Any) -> Any:
    w, h, a, c = boxes[:, :1], boxes[:, 1:], anchors[:, 0], anchors[:, 1]
    shared = library.minimum(w, a) * library.minimum(h, c)
    return shared / (w * h + a * c - shared)


def fitness(library: Any, boxes: Any, population: Any) -> Any:
    bests = (library.amax(wh_iou(library, boxes, anchors), 1) for anchors in population)
    return library.stack([(best * (best > 0.25)).mean() for best in bests])


def ratio_fitness(boxes: np.ndarray, anchors: Any) -> float:
    ratio = boxes[:, None].astype(float) / np.reshape(anchors, (-1, 2))
    best = np.minimum(ratio, 1 / ratio).min(2).max(1)
    return float((best * (best > 0.25)).mean())


def rotated_ratio(boxes: np.ndarray) -> np.ndarray:
    ratio = boxes[:, 0].astype(float) / boxes[:, 1]
    return (ratio - 1 / ratio) / 2**0.5


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first.T[:, :, None], second.T[:, None]
    sides = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    shared = sides.clip(0).prod(0)
    return shared / ((a[2:] - a[:2]).prod(0) + (b[2:] - b[:2]).prod(0) - shared)


def decoder(torch: Any, heads: list[Any], anchors: np.ndarray, strides: np.ndarray) -> Any:
    """YOLOv5-style decoding in PyTorch, with the grids made beforehand."""
    levels = []
    for head, own, stride in zip(heads, anchors, strides.tolist(), strict=True):
        y, x = np.indices(head.shape[2:])
        origins = head.new_tensor((np.stack([x, y], -1).reshape(-1, 2) - 0.5) * stride)
        levels.append((head, origins, 2 * stride, head.new_tensor(4 * own[:, None])))

    def decode() -> Any:
        parts = []
        for head, origins, reach, largest in levels:
            rows = head.view(len(head), len(largest), -1, len(origins)).mT.sigmoid()
            rows[..., :2].mul_(reach).add_(origins)
            rows[..., 2:4].square_().mul_(largest)
            parts.append(rows.flatten(1, 2))
        return torch.cat(parts, 1)

    return decode


def detections(torch: Any, ops: Any, decoded: Any) -> list[Any]:
    """Filtering in PyTorch and suppression in torchvision, at the default thresholds."""
    found = []
    for image in decoded:
        rows = image[image[:, 4] > 0.25]
        scores, labels = (rows[:, 5:] * rows[:, 4:5]).max(1)
        boxes = ops.box_convert(rows[:, :4], "cxcywh", "xyxy")
        table = torch.column_stack([boxes, scores, labels])[scores > 0.25]
        found.append(table[ops.batched_nms(table[:, :4], table[:, 4], table[:, 5], 0.45)[:300]])
    return found
