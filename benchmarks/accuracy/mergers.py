"""Ways to merge the detections of tiles, with each one's default settings."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import lagfast
from lagfast._datasets.geometry import extents, turned_corners
from lagfast._inference.scene import unrepeated

THRESHOLD = 0.5  # the default of every merger
SAHI_LOW_CONFIDENCE = 0.1

Merge = Callable[[], np.ndarray]


def mergers(
    tiles: list[np.ndarray], windows: np.ndarray, fmt: str, confidence: float
) -> dict[str, Merge]:
    """`fmt` is "xyxy" or "cxcywhr"."""
    rows = np.concatenate(tiles)
    corner = np.repeat(windows[:, :2], list(map(len, tiles)), axis=0)
    rows[:, :2] += corner
    if fmt == "xyxy":
        rows[:, 2:4] += corner
    boxes, scores, classes = rows[:, :-2], rows[:, -2], rows[:, -1]
    return {
        "No merging": lambda: rows,
        "Plain NMS": lambda: rows[lagfast.batched_nms(boxes, scores, classes, THRESHOLD, fmt=fmt)],
        "SAHI's default": lambda: sahi_default(rows, fmt, confidence) if len(rows) else rows,
        "`merge_tiles`": lambda: lagfast.merge_tiles(tiles, windows, fmt=fmt),
        "`detect_by_tiles`": lambda: lagfast.merge_tiles(
            [own[unrepeated(own, fmt)] for own in tiles], windows, fmt=fmt
        ),
    }


def sahi_default(rows: np.ndarray, fmt: str, confidence: float) -> np.ndarray:
    """What `get_sliced_prediction` does. It merges greedily, but suppresses in two cases."""
    from sahi.postprocess import combine
    from sahi.prediction import ObjectPrediction

    upright = np.c_[upright_extents(rows, fmt).clip(0), rows[:, -2:]]
    if confidence < SAHI_LOW_CONFIDENCE:
        return rows[combine.batched_nms(upright, match_metric="IOU", match_threshold=THRESHOLD)]
    if fmt != "xyxy":
        return rows[combine.batched_nms(upright, match_metric="IOS", match_threshold=THRESHOLD)]
    given = [
        ObjectPrediction(box, category_id=int(cls), category_name="", score=score)
        for *box, score, cls in upright.tolist()
    ]
    merged = combine.GreedyNMMPostprocess(THRESHOLD, "IOS", class_agnostic=False)(given)
    return np.array([[*one.bbox.to_xyxy(), one.score.value, one.category.id] for one in merged])


def four_points(rows: np.ndarray) -> np.ndarray:
    """(N, 4, 2), of "cxcywhr" boxes."""
    centres, halves = rows[:, :2], rows[:, 2:4] / 2
    return turned_corners(np.c_[centres - halves, centres + halves], -np.radians(rows[:, 4]))


def upright_extents(rows: np.ndarray, fmt: str) -> np.ndarray:
    return rows[:, :4] if fmt == "xyxy" else extents(four_points(rows))
