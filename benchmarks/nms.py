"""`nms` and `box_iou`, beside every CPU library that we know to be fast."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import lagfast
from answers import check, check_same_set
from harness import Row, compared, in_new_process, peer, writing
from inputs import dense_scene
from lagfast import _core

THRESHOLD = 0.5
COUNTS = (10, 100, 1000, 10_000, 100_000, 1_000_000)
WORST_CASE_COUNTS = (1000, 30_000)
MOST_FOR_QUADRATIC = 100_000  # beyond which they take many minutes


def run(options: Namespace) -> Iterator[Row]:
    for count in (count for count in COUNTS if count <= options.max_boxes):
        row = compare("`nms`, dense scene", *dense_scene(count))
        if count > MOST_FOR_QUADRATIC and sys.platform == "linux":
            setup = f"import inputs, lagfast; scene = inputs.dense_scene({count})"
            _, megabytes = in_new_process(setup, f"lagfast.nms(*scene, {THRESHOLD})")
            row.note = f"{megabytes:.0f} MB"
        yield row
    if "avx2" in lagfast.info()["simd_available"][:-1]:
        _core.set_simd_level("avx2")
        yield compare("`nms`, dense scene, with AVX2", *dense_scene(10_000))
        _core.set_simd_level(lagfast.info()["simd"])
    for count in (count for count in WORST_CASE_COUNTS if count <= options.max_boxes):
        for name, scene in worst_cases(count):
            yield compare(f"`nms`, {name}", *scene)
    yield box_iou()


def worst_cases(count: int) -> Iterator[tuple[str, tuple[np.ndarray, np.ndarray]]]:
    rng = np.random.default_rng(1)
    boxes, scores = dense_scene(count)
    spot = np.float32([100, 100, 150, 150]) + rng.normal(0, 5, (count, 4)).astype(np.float32)
    yield "all on one spot", (spot, scores)
    centres = rng.uniform(0, 10_000, (count, 2))
    sizes = 10 ** rng.uniform(0, 4, (count, 1)) * rng.lognormal(0, 0.3, (count, 2))
    decades = np.c_[centres - sizes / 2, centres + sizes / 2].astype("f4")
    yield "sizes over four decades", (decades, scores)
    left, top = rng.uniform(0, 500, count), np.arange(count) * 4
    column = np.c_[left, top, left + rng.uniform(500, 1000, count), top + 3].astype("f4")
    yield "a column of long thin boxes", (column, scores)
    boxes[:2] = [[-1e6, -1e6, 1e6, 1e6], [1e9, 1e9, 1.1e9, 1.1e9]]
    yield "a giant and a far-away box", (boxes, scores)


def compare(work: str, boxes: np.ndarray, scores: np.ndarray) -> Row:
    works = {"": partial(lagfast.nms, boxes, scores, THRESHOLD), **other_libraries(boxes, scores)}
    row, answers = compared(work, len(boxes), works, sorting(scores))
    kept = answers.pop("").tolist()
    for name, theirs in answers.items():
        check(name != "torchvision" or kept == theirs.tolist(), f"{work} differs from {name}")
        check_same_set(kept, theirs, f"{work} differs from {name}")
    return row


def sorting(scores: np.ndarray) -> tuple[str, Callable[[], Any]]:
    return "NumPy's argsort of the scores", scores.argsort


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
        if ops := peer("torchvision.ops"):
            tensors = map(peer("torch").from_numpy, (boxes, scores))
            rivals["torchvision"] = partial(ops.nms, *tensors, THRESHOLD)
        if powerboxes:
            rivals["powerboxes"] = partial(powerboxes.nms, boxes, wide_scores, THRESHOLD, 0)
        if peer("onnx") and peer("onnxruntime"):
            rivals["ONNX Runtime"] = onnx_nms(boxes, scores)
        if cv2 := peer("cv2"):
            rects = np.c_[wide_boxes[:, :2], wide_boxes[:, 2:] - wide_boxes[:, :2]]
            rivals["OpenCV"] = partial(cv2.dnn.NMSBoxes, rects, scores, 0, THRESHOLD)
    return rivals


def onnx_nms(boxes: np.ndarray, scores: np.ndarray) -> Callable[[], Any]:
    model = peer("onnx.parser").parse_model(
        f"""<ir_version: 8, opset_import: ["": 13]>
        nms (float[1, N, 4] boxes, float[1, 1, N] scores) => (int64[K, 3] kept)
        <int64[1] most = {{{len(boxes)}}}, float[1] iou = {{{THRESHOLD}}}>
        {{ kept = NonMaxSuppression(boxes, scores, most, iou) }}"""
    )
    session = peer("onnxruntime").InferenceSession(model.SerializeToString())
    inputs = {"boxes": boxes[None], "scores": scores[None, None]}
    return lambda: session.run(None, inputs)[0][:, 2]


def box_iou() -> Row:
    boxes, _ = dense_scene(6000)
    first, second = boxes[:3000], boxes[3000:]
    works = {"": partial(lagfast.box_iou, first, second)}
    if ops := peer("torchvision.ops"):
        works["torchvision"] = partial(ops.box_iou, *map(peer("torch").from_numpy, (first, second)))
    if powerboxes := peer("powerboxes"):
        works["powerboxes"] = partial(powerboxes.iou_distance, first, second)
        works["powerboxes, parallel"] = partial(powerboxes.parallel_iou_distance, first, second)
    row, answers = compared("`box_iou`, 3,000 x 3,000", 3000, works, writing(works[""]()))
    ious = answers.pop("")
    for name, theirs in answers.items():
        same = (
            np.array_equal(ious, theirs)
            if name == "torchvision"
            else np.allclose(ious, 1 - theirs, atol=1e-4)
        )
        check(same, f"box_iou differs from {name}")
    return row
