"""`nms` and `box_iou`, beside every CPU library that we know to be fast."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import lagfast
from answers import check
from harness import Row, in_new_process, peer, race, timed
from inputs import dense_scene

THRESHOLD = 0.5
TARGETS = {10: 1, 100: 1, 1000: 5, 10_000: 10, 100_000: 10, 1_000_000: None}
MOST_FOR_QUADRATIC = 100_000


def run(options: Namespace) -> Iterator[Row]:
    for count, target in TARGETS.items():
        if count <= options.max_boxes:
            row = compare("`nms`, dense scene", *dense_scene(count), target, everyone=count >= 1000)
            if count > MOST_FOR_QUADRATIC and sys.platform == "linux":
                setup = f"import inputs, lagfast; scene = inputs.dense_scene({count})"
                _, megabytes = in_new_process(setup, f"lagfast.nms(*scene, {THRESHOLD})")
                row.note = f"{megabytes:.0f} MB"
            yield row
    for count in (1000, min(MOST_FOR_QUADRATIC, options.max_boxes)):
        for name, scene in worst_cases(count):
            yield compare(f"`nms`, {name}", *scene, 1, everyone=False)
    yield box_iou()


def worst_cases(count: int) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    rng = np.random.default_rng(1)
    boxes, scores = dense_scene(count)
    spot = np.float32([100, 100, 150, 150]) + rng.normal(0, 5, (count, 4)).astype(np.float32)
    yield "all on one spot", (spot, scores)
    centres = rng.uniform(0, 10_000, (count, 2))
    sizes = 10 ** rng.uniform(0, 4, (count, 1)) * rng.lognormal(0, 0.3, (count, 2))
    yield (
        "sizes over four decades",
        (np.c_[centres - sizes / 2, centres + sizes / 2].astype("f4"), scores),
    )
    boxes[:2] = [[-1e6, -1e6, 1e6, 1e6], [1e9, 1e9, 1.1e9, 1.1e9]]
    yield "a giant and a far-away box", (boxes, scores)


def compare(work: str, boxes: Any, scores: Any, target: float | None, *, everyone: bool) -> Row:
    rivals = other_libraries(boxes, scores) if everyone else {}
    exact = {}
    if ops := peer("torchvision.ops"):
        boxes, scores = map(peer("torch").from_numpy, (boxes, scores))
        if len(boxes) <= MOST_FOR_QUADRATIC:
            exact["torchvision"] = partial(ops.nms, boxes, scores, THRESHOLD)
    peers, answers = race({"": partial(lagfast.nms, boxes, scores, THRESHOLD), **exact, **rivals})
    seconds, kept = peers.pop(""), answers.pop("").tolist()
    for name, theirs in answers.items():
        check(name not in exact or kept == theirs.tolist(), f"{work} differs from {name}")
        # The others round differently, so an IoU next to the threshold may fall the other way.
        differing = set(kept) ^ set(np.asarray(theirs).ravel().tolist())
        check(len(differing) <= len(kept) / 1000, f"{work} differs from {name}")
    return Row(work, len(boxes), seconds, peers, target)


def other_libraries(boxes: np.ndarray, scores: np.ndarray) -> dict[str, Callable[[], Any]]:
    """Each gets its input ready in the form that it wants."""
    rivals = {}
    wide_boxes, wide_scores = boxes.astype(float), scores.astype(float)
    if lsnms := peer("lsnms"):
        rivals["lsnms"] = partial(lsnms.nms, wide_boxes, wide_scores, THRESHOLD)
    if powerboxes := peer("powerboxes"):
        rivals["powerboxes R-tree"] = partial(
            powerboxes.rtree_nms, boxes, wide_scores, THRESHOLD, 0
        )
    if len(boxes) <= MOST_FOR_QUADRATIC:
        if powerboxes:
            rivals["powerboxes"] = partial(powerboxes.nms, boxes, wide_scores, THRESHOLD, 0)
        if cv2 := peer("cv2"):
            rects = np.c_[wide_boxes[:, :2], wide_boxes[:, 2:] - wide_boxes[:, :2]]
            rivals["OpenCV"] = partial(cv2.dnn.NMSBoxes, rects, scores, 0, THRESHOLD)
    return rivals


def box_iou() -> Row:
    boxes, _ = dense_scene(6000)
    first, second = boxes[:3000], boxes[3000:]
    seconds, ious = timed(partial(lagfast.box_iou, first, second))
    peers = {}
    if ops := peer("torchvision.ops"):
        tensors = map(peer("torch").from_numpy, (first, second))
        peers["torchvision"], theirs = timed(partial(ops.box_iou, *tensors))
        check(np.array_equal(ious, theirs.numpy()), "box_iou differs from torchvision")
    if powerboxes := peer("powerboxes"):
        for name in ("iou_distance", "parallel_iou_distance"):
            took, theirs = timed(partial(getattr(powerboxes, name), first, second))
            check(np.allclose(ious, 1 - theirs, atol=1e-4), "box_iou differs from powerboxes")
            peers["powerboxes"] = min(took, peers.get("powerboxes", took))
    return Row("`box_iou`, 3,000 x 3,000", 3000, seconds, peers, 5)
