"""Decoding and NMS on tensors, beside YOLOv5's own head and NMS, and beside ultralytics' NMS."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import lagfast.ultralytics
from answers import check, check_detections
from harness import Row, compared, peer, reading, writing
from inputs import COCO_ANCHORS, STRIDES, load_decoded, load_heads

# The settings of inference and of validation.
CASES: dict[str, dict[str, Any]] = {
    "confidence 0.25": {},
    "0.001, multi-label": {"conf_thres": 0.001, "iou_thres": 0.6, "multi_label": True},
}


def run(options: Namespace) -> Iterator[Row]:
    if general := peer("yolov5.utils.general"):
        yield from yolov5(general.non_max_suppression, load_heads(options.heads))
    if peer("torchvision") and (stock := peer("ultralytics.utils.nms")):
        rows = load_decoded(options.decoded)
        tensor = peer("torch").from_numpy(rows)
        for name, settings in CASES.items():
            works = {
                "": partial(lagfast.ultralytics.non_max_suppression, tensor, **settings),
                "ultralytics": partial(stock.non_max_suppression, tensor, **settings),
            }
            yield detections(
                f"The drop-in for ultralytics, {name}", rows.shape[2], works, reading(rows)
            )


def yolov5(stock_nms: Any, arrays: list[Any]) -> Iterator[Row]:
    torch = peer("torch")
    heads = list(map(torch.from_numpy, arrays))
    model, their_decode = (heads, COCO_ANCHORS, STRIDES), partial(stock_head(torch), heads)
    decoded = their_decode()
    count = decoded.shape[1]
    works = {"": partial(lagfast.decode, *model, style="yolov5"), "YOLOv5": their_decode}
    row, answers = compared("`decode`", count, works, writing(decoded.numpy()))
    check(torch.allclose(answers[""], decoded, rtol=1e-5, atol=1e-4), "decode differs from YOLOv5")
    yield row

    for name, settings in CASES.items():
        their_nms = partial(stock_nms, **settings)
        works = {
            "": partial(lagfast.detect, *model, style="yolov5", **settings),
            "YOLOv5": lambda suppress=their_nms: suppress(their_decode()),
        }
        yield detections(f"`detect`, {name}", count, works, reading(*arrays))
        works = {
            "": partial(lagfast.non_max_suppression, decoded, **settings),
            "YOLOv5": partial(their_nms, decoded),
        }
        yield detections(f"`non_max_suppression`, {name}", count, works, reading(*arrays))


def detections(work: str, count: int, works: dict[str, Any], limit: Any) -> Row:
    row, answers = compared(work, count, works, limit)
    row.note = check_detections(*(images[0].numpy() for images in answers.values()))
    return row


def stock_head(torch: Any) -> Any:
    """YOLOv5's Detect layer without its convolutions."""
    head = peer("yolov5.models.yolo").Detect(80, COCO_ANCHORS.reshape(3, 6).tolist(), [1] * 3)
    head.m = torch.nn.ModuleList([torch.nn.Identity()] * 3)
    head.stride = torch.tensor(STRIDES)
    head.anchors /= head.stride[:, None, None]
    head.eval()
    return torch.inference_mode()(lambda heads: head(list(heads))[0])
