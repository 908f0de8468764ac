"""On a GPU only: the sizes and settings that users have, and `padded` in a CUDA graph."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import lagfast.ultralytics
import workloads
from answers import check, check_detections
from detection import CASES
from device import check_as_on_the_cpu, profiled, profiled_loads, synchronise
from harness import Row, peer, race
from inputs import (
    COCO_ANCHORS,
    STRIDES,
    dense_scene,
    harbour,
    load_decoded,
    load_heads,
    load_split_heads,
)
from scaling import on_each_device
from workloads import BATCHES, THRESHOLD, Rival, Target, Workload

# For an H100, at confidence 0.25, by the number of images.
GRAPH_TARGETS = {1: Target(seconds=25e-6), 32: Target(seconds=100e-6)}
LAUNCHES_AT_ONCE = 20


def run(options: Namespace) -> Iterator[Row]:
    if lagfast.info()["cuda_missing"]:
        return
    batches = [images for images in BATCHES if images == 1 or images * 25_200 <= options.max_boxes]
    split = [array for level in load_split_heads(options.split_heads) for array in level]
    models = {
        "YOLOv5": (load_heads(options.heads), {"anchors": COCO_ANCHORS, "style": "yolov5"}),
        "YOLOv8": (split, {"style": "yolov8"}),
    }
    for name, (heads, model) in models.items():
        for images in batches:
            for dtype, case in [("float32", 0), ("float16", 0), ("float16", 1)]:
                case_name, settings = list(CASES.items())[case]
                inputs = [np.repeat(head.astype(dtype), images, axis=0) for head in heads]
                decoder = lagfast.Decoder(strides=STRIDES, **model, **settings)
                target = Target() if settings else GRAPH_TARGETS[images]
                yield from padded(
                    f"{name}, {dtype}, {case_name}", decoder, inputs, target, options.profile
                )

    measure = profiled_loads if options.profile else on_each_device
    counts = [10**n for n in range(2, 6) if 10**n <= options.max_boxes]
    yield from measure(workloads.nms(*dense_scene(n)) for n in counts if n < workloads.SIZES[0])
    yield from measure(rotated_nms(*harbour(count)) for count in counts)
    rows = load_decoded(options.decoded)
    yield from measure(drop_in(rows, images, case) for images in batches for case in CASES)


def padded(
    name: str, decoder: Any, inputs: list[np.ndarray], target: Target, profile: bool
) -> Iterator[Row]:
    cupy, expected = peer("cupy"), decoder.padded(inputs)
    rows = len(inputs[0]) * (25_200 if name.startswith("YOLOv5") else 8400)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        resident = list(map(cupy.asarray, inputs))
        if profile:
            work = partial(decoder.padded, resident)
            yield from profiled(f"`padded`, {len(inputs[0])} x {name}", rows, work, inputs)
            return
        decoder.padded(resident)
        stream.begin_capture()
        captured = decoder.padded(resident)
        graph = stream.end_capture()

        def replay() -> Any:
            # In a pipeline, the host does not wait after each frame.
            for _ in range(LAUNCHES_AT_ONCE):
                graph.launch()
            return captured

        works = {
            "`padded` in a graph": replay,
            "`padded`": partial(decoder.padded, resident),
            "`Decoder`": partial(decoder, resident),
        }
        seconds, answers = race(works, synchronise)
        seconds["`padded` in a graph"] /= LAUNCHES_AT_ONCE
        for work, answer in answers.items():
            check_as_on_the_cpu(answer, decoder(inputs) if work == "`Decoder`" else expected, name)
            is_graph = works[work] is replay
            notes = target.notes(seconds[work]) if is_graph else []
            yield Row(
                f"{work}, {len(inputs[0])} x {name}",
                rows,
                seconds[work],
                {},
                "cuda",
                "".join(notes),
            )


def rotated_nms(boxes: np.ndarray, scores: np.ndarray) -> Workload:
    def check_kept(kept: np.ndarray) -> None:
        ious = lagfast.box_iou(boxes[kept[:500]], boxes[kept], "cxcywhr")
        check((ious > THRESHOLD).sum() == len(ious), "kept rotated boxes overlap")

    ours = partial(lagfast.nms, iou_threshold=THRESHOLD, fmt="cxcywhr")
    return Workload("Rotated `nms`", len(boxes), [boxes, scores], ours, check_kept)


def drop_in(rows: np.ndarray, images: int, case: str) -> Workload:
    stock, settings = peer("torchvision") and peer("ultralytics.utils.nms"), CASES[case]

    def theirs(tensor: Any) -> Any:
        return partial(stock.non_max_suppression, tensor, **settings, max_time_img=60)

    def check_first(found: list[np.ndarray]) -> None:
        if stock:
            check_detections(found[0], theirs(peer("torch").tensor(rows))()[0].numpy())

    ours = partial(lagfast.ultralytics.non_max_suppression, **settings)
    work, inputs = f"The drop-in for ultralytics, {case}", [np.repeat(rows, images, axis=0)]
    rival = stock and Rival("ultralytics", theirs)
    return Workload(work, images * rows.shape[2], inputs, ours, check_first, rival)
