"""A prepared `Decoder` on one image, beside each model's own code and beside EdgeFirst's."""

from __future__ import annotations

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import lagfast
from answers import check, check_detections
from detection import CASES, detections, stock_head
from harness import Row, compared, path_of, peer, reading, timed
from inputs import COCO_ANCHORS, STRIDES, few_cells, load_decoded, load_heads, load_split_heads

PREVIOUS = """
import lagfast
from harness import timed
from inputs import COCO_ANCHORS, STRIDES, few_cells
heads = few_cells()
seconds, [found] = timed(lambda: lagfast.detect(heads, COCO_ANCHORS, STRIDES, style="yolov5"))
print(lagfast.__version__, seconds, found.tobytes().hex())
"""


def run(options: Namespace) -> Iterator[Row]:
    if peer("torchvision") and peer("ultralytics.utils.nms"):
        yield from yolov8(load_split_heads(options.split_heads))
    if peer("yolov5.utils.general"):
        yield from yolov5(load_heads(options.heads))
    if peer("edgefirst.decoder"):
        yield from decoded_rows(load_decoded(options.decoded))
    yield tiny_call(options.previous)


def yolov8(levels: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[Row]:
    torch, stock_nms = peer("torch"), peer("ultralytics.utils.nms").non_max_suppression
    tensors = [tuple(map(torch.from_numpy, level)) for level in levels]
    head = peer("ultralytics.nn.modules").Detect(80, ch=(16,) * 3).eval()
    head.stride = torch.tensor(STRIDES)

    @torch.inference_mode()
    def theirs(**settings: Any) -> Any:
        boxes, scores = (torch.cat([level[n].flatten(2) for level in tensors], 2) for n in (0, 1))
        features = [box for box, _ in tensors]
        rows = head._inference({"boxes": boxes, "scores": scores, "feats": features})
        return stock_nms(rows, **settings)

    scores = [classes for _, classes in levels]
    for name, settings in CASES.items():
        decoder = lagfast.Decoder(strides=STRIDES, style="yolov8", **settings)
        works = {"": partial(decoder, tensors), "ultralytics": partial(theirs, **settings)}
        count = sum(level[0, 0].size for level in scores)
        yield detections(f"Raw YOLOv8 heads, {name}", count, works, reading(*scores, of="scores"))


def yolov5(arrays: list[np.ndarray]) -> Iterator[Row]:
    torch, stock_nms = peer("torch"), peer("yolov5.utils.general").non_max_suppression
    heads, their_head = list(map(torch.from_numpy, arrays)), stock_head(torch)
    objectness = [np.ascontiguousarray(array[:, 4::85]) for array in arrays]
    for name, settings in CASES.items():
        works = {
            "": partial(lagfast.Decoder(COCO_ANCHORS, STRIDES, style="yolov5", **settings), heads),
            "YOLOv5": lambda own=settings: stock_nms(their_head(heads), **own),
        }
        count, limit = sum(a.size for a in objectness), reading(*objectness, of="objectness")
        yield detections(f"Raw YOLOv5 heads, {name}", count, works, limit)


def decoded_rows(rows: np.ndarray) -> Iterator[Row]:
    """As a TFLite export gives them: boxes as shares of the input, and one scale for all."""
    edgefirst, tensors = peer("edgefirst.decoder"), peer("edgefirst.tensor")
    shares = np.concatenate([rows[:, :4] / 640, rows[:, 4:]], axis=1)
    integers = (shares * 255 - 128).round().clip(-128, 127).astype(np.int8)
    for array, quantization in ((integers, (1 / 255, -128)), (shares, None)):
        output = edgefirst.Output.detection(shape=list(array.shape))
        output = output.with_quantization(*quantization) if quantization else output
        tensor = tensors.Tensor(list(array.shape), array.dtype.name, tensors.TensorMemory.MEM)
        tensor.from_numpy(array)
        works = {
            "": partial(lagfast.Decoder(layout="yolov8", quantization=quantization), array),
            "EdgeFirst": partial(
                edgefirst.Decoder.new_from_outputs([output]).decode, [tensor], 300
            ),
        }
        work, limit = f"Decoded YOLOv8 rows in {array.dtype}", reading(array[:, 4:], of="scores")
        row, answers = compared(work, array.shape[2], works, limit)
        # Equal scores are common in int8, and the peer breaks their ties in another way.
        [found], expected = answers[""], np.column_stack(answers["EdgeFirst"][:3])
        check_detections(found[:, 4:], expected[:, 4:])
        overlaps = lagfast.box_iou(found[:, :4], expected[:, :4]).max(axis=1)
        check((overlaps > 0.8).all(), "the boxes differ from EdgeFirst's")
        row.note = f"{len(found)} of {len(expected)} objects alike"
        yield row


def tiny_call(previous: Path | None) -> Row:
    decoder = lagfast.Decoder(COCO_ANCHORS, STRIDES, style="yolov5")
    seconds, [found] = timed(partial(decoder, few_cells()))
    row = Row("Heads of a few cells", 63, seconds, note=f"{len(found)} detections")
    if previous:
        paths = path_of(previous)
        command = [sys.executable, "-S", "-c", PREVIOUS]
        version, took, answer = subprocess.check_output(command, env=os.environ | paths).split()
        check(answer.decode() == found.tobytes().hex(), "the detections differ from the release's")
        row.peers = {f"`detect` of lagfast {version.decode()}": float(took)}
    return row
