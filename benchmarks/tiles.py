"""Cutting labels into tiles, and merging the detections of tiles."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

import lagfast
from answers import check
from harness import Row, compared, in_new_process, reading
from inputs import dense_scene
from mergers import errors, mergers

SCENE = 20_000
JITTER = 0.03  # of a side
MISSED = 0.05  # of each tile's pieces
LEAST_SIDE_FOUND = 3


def run(options: Namespace) -> Iterator[Row]:
    yield from (cutting(count) for count in (10**5, 10**6) if count <= options.max_boxes)
    yield merging()
    if options.dataset and options.dataset.is_dir():
        yield simulated(lagfast.load_labels(options.dataset))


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
    row, answers = compared(work, count, {"": lambda: labels.tiled(640)}, reading(labels.boxes))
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


def detections(
    boxes: np.ndarray, classes: np.ndarray, windows: np.ndarray, seed: int
) -> list[np.ndarray]:
    """What a good detector might find in each window."""
    rng, tiles = np.random.default_rng(seed), []
    for window in windows:
        index, pieces = seen_by(window, boxes)
        sides = pieces[:, 2:] - pieces[:, :2]
        pieces += rng.normal(0, JITTER, pieces.shape) * np.tile(sides, 2)
        found = (sides.min(axis=1) >= LEAST_SIDE_FOUND) & (rng.random(len(index)) > MISSED)
        rows = np.c_[pieces, rng.uniform(0.3, 1, len(index)), classes[index]]
        tiles.append(rows[found].astype(np.float32))
    return tiles


def merging() -> Row:
    boxes = dense_scene(66_000)[0][:6600] * 2
    classes = np.arange(len(boxes)) % 5
    windows = lagfast.tile_windows(int(boxes.max()) + 1, 640)
    tiles = detections(boxes, classes, windows, 0)
    ways = mergers(tiles, windows)
    # SAHI then builds each union from objects, which is not counted against it.
    works = {name: ways[name] for name in ("", "SAHI's grouping") if name in ways}
    row, answers = compared("`merge_tiles`", sum(map(len, tiles)), works)
    wrong = errors(answers[""], boxes, classes).sum()
    check(wrong < 0.1 * len(boxes), "merge_tiles lost or split many objects")
    row.note = f"{len(windows)} tiles"
    return row


def simulated(labels: lagfast.Labels) -> Row:
    """On the first 500 images, with tiles of 320 pixels."""
    wrong: dict[str, int] = defaultdict(int)
    scenes, objects, never_found = [], 0, 0
    for image in range(min(500, len(labels.files))):
        boxes, classes = labels.boxes[labels.image == image], labels.cls[labels.image == image]
        windows = lagfast.tile_windows(labels.image_wh[image], 320)
        scenes.append((detections(boxes, classes, windows, image), windows))
        numbered = np.concatenate(detections(boxes, np.arange(len(boxes)), windows, image))
        never_found += len(boxes) - len(np.unique(numbered[:, 5]))
        objects += len(boxes)
        ways = mergers(*scenes[-1])
        for name in ways.keys() - {"SAHI's grouping"}:
            wrong[name or "lagfast"] += errors(ways[name](), boxes, classes).sum()
    works = {"": lambda: [lagfast.merge_tiles(*scene) for scene in scenes]}
    row, _ = compared("`merge_tiles`, **simulated** detections of real labels", objects, works)
    counts = ", ".join(
        f"{name} {count:,}" for name, count in sorted(wrong.items(), key=lambda i: i[1])
    )
    row.note = f"false plus missed: {counts}. Each includes {never_found:,} that no tile found"
    return row
