"""Rotated boxes, beside every CPU library that we know to have them."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import lagfast.ultralytics
from answers import check, check_detections, check_same_set
from harness import Row, compared, in_new_process, peer, writing
from inputs import harbour, moorings
from nms import THRESHOLD, sorting

FORMAT = "cxcywhr"
SCENES = {harbour: "scattered ships", moorings: "ships moored in rows"}
COUNTS = (10_000, 100_000, 1_000_000)
MOST_FOR_QUADRATIC = 10_000  # at 100,000, OpenCV takes minutes

Scene = Callable[..., tuple[np.ndarray, np.ndarray]]


def run(options: Namespace) -> Iterator[Row]:
    for scene in SCENES:
        yield from (suppress(scene, count) for count in COUNTS if count <= options.max_boxes)
    yield box_iou()
    yield from probiou()
    yield specks(min(40_000, options.max_boxes))


def clockwise(boxes: np.ndarray) -> np.ndarray:
    return boxes.astype(float) * (1, 1, 1, 1, -1)


def seed_that_powerboxes_survives(scene: Scene, count: int) -> int | None:
    """It panics on rare pairs, and so on most large scenes."""
    for seed in range(30 if count <= 100_000 and peer("powerboxes") else 0):
        boxes, scores = scene(count, seed)
        try:
            peer("powerboxes").rtree_rotated_nms(
                clockwise(boxes), scores.astype(float), THRESHOLD, 0
            )
        except BaseException as error:
            if type(error).__name__ != "PanicException":
                raise
        else:
            return seed
    return None


def suppress(scene: Scene, count: int) -> Row:
    seed = seed_that_powerboxes_survives(scene, count)
    boxes, scores = scene(count, seed or 0)
    works = {"": partial(lagfast.nms, boxes, scores, THRESHOLD, fmt=FORMAT)}
    if seed is not None and (powerboxes := peer("powerboxes")):
        arguments = clockwise(boxes), scores.astype(float), THRESHOLD, 0
        works["powerboxes R-tree"] = partial(powerboxes.rtree_rotated_nms, *arguments)
        if count <= MOST_FOR_QUADRATIC:
            works["powerboxes"] = partial(powerboxes.rotated_nms, *arguments)
    if count <= MOST_FOR_QUADRATIC and (cv2 := peer("cv2")):
        rects = [((x, y), (w, h), angle) for x, y, w, h, angle in clockwise(boxes).tolist()]
        works["OpenCV"] = partial(cv2.dnn.NMSBoxesRotated, rects, scores, 0, THRESHOLD)
    limit = sorting(scores)
    if count == COUNTS[-1]:
        tenth = partial(lagfast.nms, *scene(count // 10), THRESHOLD, fmt=FORMAT)
        limit = "ten calls on a tenth as many", lambda: [tenth() for _ in range(10)]
    row, answers = compared(f"Rotated `nms`, {SCENES[scene]}", count, works, limit)
    for name, theirs in answers.items():
        check_same_set(answers[""], theirs, f"rotated nms differs from {name}")
    if count >= 100_000 and sys.platform == "linux":
        setup = f"import inputs, lagfast; scene = inputs.{scene.__name__}({count})"
        _, megabytes = in_new_process(setup, f"lagfast.nms(*scene, {THRESHOLD}, fmt={FORMAT!r})")
        row.note = f"{megabytes:.0f} MB"
    if seed:
        row.note += f"; powerboxes panicked on {seed} earlier scenes"
    return row


def box_iou() -> Row:
    first, second = np.split(harbour(6000)[0], 2)
    works = {"": partial(lagfast.box_iou, first, second, FORMAT)}
    if ops := peer("torchvision.ops"):
        tensors = map(peer("torch").from_numpy, (first, second))
        works["torchvision"] = partial(ops.box_iou, *tensors, FORMAT)
    if powerboxes := peer("powerboxes"):
        pair = clockwise(first), clockwise(second)
        works["powerboxes"] = partial(powerboxes.rotated_iou_distance, *pair)
        works["powerboxes, parallel"] = partial(powerboxes.parallel_rotated_iou_distance, *pair)
    row, answers = compared("Rotated `box_iou`, 3,000 x 3,000", 3000, works, writing(works[""]()))
    ious = answers.pop("")
    for name, theirs in answers.items():
        theirs = np.asarray(theirs) if name == "torchvision" else 1 - theirs
        check(np.allclose(ious, theirs, atol=1e-3), f"rotated box_iou differs from {name}")
    return row


def probiou() -> Iterator[Row]:
    if not (stock := peer("ultralytics.utils.nms")):
        return
    boxes, scores = harbour(2000)
    rows = np.c_[boxes[:, :4], 0.3 + 0.7 * scores, np.radians(-boxes[:, 4])]
    prediction = peer("torch").from_numpy(np.ascontiguousarray(rows.T[None], np.float32))
    settings = {"iou_thres": 0.7, "nc": 1, "rotated": True}
    works = {
        "": partial(lagfast.ultralytics.non_max_suppression, prediction, **settings),
        "ultralytics": partial(stock.non_max_suppression, prediction, **settings),
    }
    row, answers = compared(
        "The drop-in for ultralytics, `rotated=True`", 2000, works, sorting(scores)
    )
    row.note = check_detections(*(images[0].numpy() for images in answers.values()))
    yield row


def specks(count: int) -> Row:
    """Boxes under a pixel, between which ProbIoU's epsilon counts."""

    def suppression(boxes: int) -> Callable[[], list[np.ndarray]]:
        rng = np.random.default_rng(0)
        rows = rng.uniform((0, 0, 0.1, 0.1, 0.3, 0), (0.4, 0.4, 0.5, 0.5, 1, 3), (boxes // 2, 6))
        rows[:, :2] += np.c_[np.divmod(np.arange(boxes // 2), 200)] * 5
        twins = np.ascontiguousarray(np.r_[rows, rows].T[None], np.float32)
        settings = {"iou_thres": 0.7, "nc": 1, "rotated": True, "max_det": boxes}
        return partial(lagfast.ultralytics.non_max_suppression, twins, **settings)

    tenth = suppression(count // 10)
    limit = "ten calls on a tenth as many", lambda: [tenth() for _ in range(10)]
    work = "The drop-in for ultralytics, `rotated=True`, boxes under a pixel"
    row, answers = compared(work, count, {"": suppression(count)}, limit)
    check(len(answers[""][0]) == count // 2, "one of each pair of twins should survive")
    return row
