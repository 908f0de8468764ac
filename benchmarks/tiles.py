"""Cutting labels into tiles, and merging the detections of tiles."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

import lagfast
from answers import check
from harness import Row, compared, in_new_process, peer, reading
from inputs import dense_scene

SCENE = 20_000
JITTER = 0.03  # of a side
MISSED = 0.05  # of each tile's pieces
LEAST_SIDE_FOUND = 3


def run(options: Namespace) -> Iterator[Row]:
    yield from (cutting(count) for count in (10**5, 10**6) if count <= options.max_boxes)
    yield merging(640, objects=10_000, spread=2)
    yield merging(128, objects=6_000, spread=1.5)
    yield merging(128, objects=4_000, spread=3)


def satellite_labels(count: int) -> lagfast.Labels:
    """20,000 boxes to a scene."""
    rng, scenes = np.random.default_rng(0), count // 20_000
    wh = rng.uniform(8, 100, (count, 2)).astype(np.float32)
    corners = rng.uniform(0, SCENE - 100, (count, 2)).astype(np.float32)
    return lagfast.Labels(
        wh=wh,
        boxes=np.c_[corners, corners + wh],
        cls=np.zeros(count, int),
        image=np.arange(count) % scenes,
        image_wh=np.full((scenes, 2), SCENE),
        files=("",) * scenes,
        class_names={0: "ship"},
        skipped={},
        format="csv",
    )


def cutting(count: int) -> Row:
    labels = satellite_labels(count)
    work = f"`Labels.tiled`, {SCENE:,} px scenes"
    row, answers = compared(
        work, count, {"": lambda: labels.tiled(640, min_visible=0.7)}, reading(labels.boxes)
    )
    tiles, windows = answers[""], lagfast.tile_windows(SCENE, 640)
    first = labels.boxes[labels.image == 0].astype(float)
    pieces = (seen_by(window, first) for window in windows)
    expected = sum(int((area(own) >= 0.7 * area(first[index])).sum()) for index, own in pieces)
    check(abs(expected - (tiles.image < len(windows)).sum()) <= 2, "the first scene's pieces")
    row.note = f"{len(tiles):,} boxes in {len(tiles.files):,} tiles"
    if sys.platform == "linux":
        setup = f"import tiles; labels = tiles.satellite_labels({count})"
        row.note += f"; {in_new_process(setup, 'labels.tiled(640)')[1]:.0f} MB"
    return row


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def seen_by(window: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which boxes it sees, and their pieces, counted from its corner."""
    low, high = np.tile(window[:2], 2), np.tile(window[2:], 2)
    pieces = boxes.clip(low, high) - low
    index = np.flatnonzero(area(pieces) > 0)
    return index, pieces[index]


def detections(boxes: np.ndarray, classes: np.ndarray, windows: np.ndarray) -> list[np.ndarray]:
    """What a good detector might find in each window."""
    rng, tiles = np.random.default_rng(0), []
    for window in windows:
        index, pieces = seen_by(window, boxes)
        sides = pieces[:, 2:] - pieces[:, :2]
        pieces += rng.normal(0, JITTER, pieces.shape) * np.tile(sides, 2)
        found = (sides.min(axis=1) >= LEAST_SIDE_FOUND) & (rng.random(len(index)) > MISSED)
        rows = np.c_[pieces, rng.uniform(0.3, 1, len(index)), classes[index]]
        tiles.append(rows[found].astype(np.float32))
    return tiles


def merging(tile: int, objects: int, spread: float) -> Row:
    boxes = dense_scene(10 * objects)[0][:objects]
    boxes += np.tile(boxes[:, :2], 2) * (spread - 1)
    boxes = boxes[lagfast.nms(boxes, np.ones(objects), 0)]  # so that the right answer is clear
    classes = np.arange(len(boxes)) % 5
    windows = lagfast.tile_windows(int(boxes.max()) + 1, tile)
    tiles = detections(boxes, classes, windows)
    counts = list(map(len, tiles))
    works = {"": partial(lagfast.merge_tiles, tiles, windows)}
    # The peers are given rows in the scene's pixels. SAHI's building of each union is not counted.
    rows = np.concatenate(tiles)
    rows[:, :4] += np.tile(np.repeat(windows[:, :2], counts, axis=0), 2)
    if combine := peer("sahi.postprocess.combine"):
        works["SAHI's grouping"] = partial(combine.batched_greedy_nmm, rows, "IOS", 0.5)
    if edgefirst := peer("edgefirst.decoder"):
        columns = rows[:, :4].copy(), rows[:, 4].copy(), rows[:, 5].astype(np.uintp)
        settings = edgefirst.MergeConfig(max_det=len(rows))
        works["EdgeFirst"] = partial(edgefirst.merge_tiled_detections, *columns, settings)
    row, answers = compared(f"`merge_tiles`, {len(windows):,} tiles of {tile}", sum(counts), works)
    found = (lagfast.box_iou(boxes, answers[""][:, :4]) > 0.5).sum(axis=1)
    is_right = (found == 1).mean() > 0.9 and len(answers[""]) < 1.02 * len(boxes)
    check(is_right, "merge_tiles lost or split many objects")
    if "EdgeFirst" in answers:
        check(abs(len(answers["EdgeFirst"][0]) / len(boxes) - 1) < 0.2, "EdgeFirst's objects")
    return row
