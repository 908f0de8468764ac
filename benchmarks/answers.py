"""Checks of what was timed. A wrong answer ends the run."""

from __future__ import annotations

from typing import Any

import numpy as np

import lagfast
import plain

CHUNK = 2**18


def check(condition: Any, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong answer: {what}")


def check_fitness(boxes: np.ndarray, anchors: np.ndarray, claimed: float) -> None:
    chunks = np.split(boxes, range(CHUNK, len(boxes), CHUNK))
    total = sum(len(chunk) * float(plain.fitness(np, chunk, [anchors])[0]) for chunk in chunks)
    check(abs(claimed - total / len(boxes)) < 1e-4, "a fitness")


def check_layers(boxes: np.ndarray, found: lagfast.Anchors) -> None:
    diagonal = np.hypot(*boxes.T)
    for layer, anchors in zip(found.report.layers, found, strict=True):
        low, high = layer.diagonal_range
        if layer.fitness is not None:
            check_fitness(boxes[(low < diagonal) & (diagonal < high)], anchors, layer.fitness)


def check_centres(boxes: np.ndarray, ratios: np.ndarray) -> None:
    """Each centre of a k-means is the mean of the points that are nearest to it."""
    x, centres = plain.rotated_ratio(boxes), plain.rotated_ratio(np.c_[ratios, ratios * 0 + 1])
    nearest = np.searchsorted((centres[1:] + centres[:-1]) / 2, x)
    means = np.bincount(nearest, x) / np.bincount(nearest)
    check(np.allclose(means, centres, atol=2e-3), "the centres of ratio_kmeans")


def check_kept(boxes: Any, scores: Any, labels: Any, threshold: float, kept: np.ndarray) -> None:
    """On a sample: a box is kept exactly if no better kept box of its label suppresses it."""
    rng = np.random.default_rng(0)
    kept_boxes, kept_scores, kept_labels = boxes[kept], scores[kept], labels[kept]
    for i in (*rng.choice(len(boxes), 20), *rng.choice(kept, 20)):
        better = (kept_scores > scores[i]) | ((kept_scores == scores[i]) & (kept < i))
        rivals = kept_boxes[better & (kept_labels == labels[i])]
        suppressed = (plain.box_iou(boxes[i : i + 1], rivals) > threshold).any()
        check(suppressed != (i in kept), f"the fate of box {i}")


def check_detections(found: np.ndarray, expected: np.ndarray) -> str:
    """The peers shift boxes by class, which rounds them and can change a row or so."""
    same = int(np.isclose(found[:, None], expected, rtol=1e-5, atol=1e-3).all(2).any(1).sum())
    check(same >= 0.99 * max(len(found), len(expected)), "the detections differ from the peer's")
    return f"{same} of {len(expected)} rows alike"


def check_same_set(kept: Any, theirs: Any, what: str) -> None:
    """Other libraries round differently, so an IoU next to the threshold may fall the other way."""
    differing = set(np.ravel(kept).tolist()) ^ set(np.asarray(theirs).ravel().tolist())
    check(len(differing) <= len(kept) / 1000, what)
