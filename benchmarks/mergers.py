"""Ways to merge the detections of tiles, and how wrong their results are."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

import lagfast
from harness import peer

THRESHOLD = 0.5


def mergers(tiles: list[np.ndarray], windows: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    """lagfast's is named "". The others are given their rows already in the scene's pixels."""
    shifts = np.pad(np.tile(windows[:, :2], 2), ((0, 0), (0, 2))).astype(np.float32)
    rows = np.concatenate([own + shift for own, shift in zip(tiles, shifts, strict=True)])
    ways = {
        "": partial(lagfast.merge_tiles, tiles, windows),
        "plain NMS": lambda: rows[
            lagfast.batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], THRESHOLD)
        ],
    }
    if peer("sahi.postprocess.combine"):
        ways["SAHI"] = lambda: sahi_unions(rows, sahi_groups(rows))
        ways["SAHI's grouping"] = partial(sahi_groups, rows)
    return ways


def sahi_groups(rows: np.ndarray) -> dict[int, list[int]]:
    return (
        peer("sahi.postprocess.combine").batched_greedy_nmm(rows, "IOS", THRESHOLD)
        if len(rows)
        else {}
    )


def sahi_unions(rows: np.ndarray, groups: dict[int, list[int]]) -> np.ndarray:
    merged = rows[list(groups)]
    for row, (best, others) in zip(merged, groups.items(), strict=True):
        members = rows[[best, *others]]
        row[:4] = *members[:, :2].min(axis=0), *members[:, 2:4].max(axis=0)
    return merged[np.argsort(-merged[:, 4], kind="stable")]


def errors(found: np.ndarray, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """False and missed objects. Best first, each detection takes its best free match of IoU 0.5."""
    if not len(found) or not len(boxes):
        return np.array([len(found), len(boxes)])
    ious = lagfast.box_iou(found[:, :4], boxes) * (found[:, 5:] == classes)
    matched = 0
    for row in ious:
        if row.max() >= THRESHOLD:
            ious[:, row.argmax()] = 0
            matched += 1
    return np.array([len(found), len(boxes)]) - matched
