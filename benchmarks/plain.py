"""The anchor ops as one would write them in NumPy or PyTorch, to check and to compare with."""

from __future__ import annotations

from typing import Any

import numpy as np


def wh_iou(library: Any, boxes: Any, anchors: Any) -> Any:
    w, h, a, c = boxes[:, :1], boxes[:, 1:], anchors[:, 0], anchors[:, 1]
    shared = library.minimum(w, a) * library.minimum(h, c)
    return shared / (w * h + a * c - shared)


def fitness(library: Any, boxes: Any, population: Any) -> list[float]:
    bests = (library.amax(wh_iou(library, boxes, anchors), 1) for anchors in population)
    return [float((best * (best > 0.25)).mean()) for best in bests]


def ratio_fitness(boxes: np.ndarray, anchors: Any) -> float:
    ratio = boxes[:, None].astype(float) / np.reshape(anchors, (-1, 2))
    best = np.minimum(ratio, 1 / ratio).min(2).max(1)
    return float((best * (best > 0.25)).mean())
