"""`detect`, `decode` and `non_max_suppression`, beside YOLOv5's own head and NMS."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import lagfast
from answers import check, check_detections
from harness import Row, peer, race, timed
from inputs import COCO_ANCHORS, STRIDES, load_heads

# The settings of inference and of validation, and the targets for detect and for NMS alone.
CASES = {
    "confidence 0.25": ({}, 30, 3),
    "0.001, multi-label": ({"conf_thres": 0.001, "iou_thres": 0.6, "multi_label": True}, 15, 15),
}


def run(options: Namespace) -> Iterator[Row]:
    if not (general := peer("yolov5.utils.general")):
        return
    torch = peer("torch")
    heads = [torch.from_numpy(head) for head in load_heads(options.heads)]
    their_decode = partial(stock_head(torch), heads)
    seconds, rows = timed(partial(lagfast.decode, heads, COCO_ANCHORS, STRIDES, style="yolov5"))
    peer_seconds, decoded = timed(their_decode)
    check(torch.allclose(rows, decoded, rtol=1e-5, atol=1e-4), "decode differs from YOLOv5")
    count = rows.shape[1]
    yield Row("`decode`", count, seconds, {"YOLOv5": peer_seconds})

    for name, (settings, detect_target, nms_target) in CASES.items():
        their_nms = partial(general.non_max_suppression, **settings)
        for work, ours, theirs, target in (
            (
                "`detect`",
                partial(lagfast.detect, heads, COCO_ANCHORS, STRIDES, style="yolov5", **settings),
                lambda suppress=their_nms: suppress(their_decode()),
                detect_target,
            ),
            (
                "`non_max_suppression`",
                partial(lagfast.non_max_suppression, decoded, **settings),
                partial(their_nms, decoded),
                nms_target,
            ),
        ):
            peers, answers = race({"": ours, "YOLOv5": theirs})
            note = check_detections(answers[""][0].numpy(), answers["YOLOv5"][0].numpy())
            yield Row(f"{work}, {name}", count, peers.pop(""), peers, target, note=note)


def stock_head(torch: Any) -> Any:
    """YOLOv5's Detect layer without its convolutions."""
    head = peer("yolov5.models.yolo").Detect(80, COCO_ANCHORS.reshape(3, 6).tolist(), [1] * 3)
    head.m = torch.nn.ModuleList([torch.nn.Identity()] * 3)
    head.stride = torch.tensor(STRIDES)
    head.anchors /= head.stride[:, None, None]
    head.eval()
    return torch.inference_mode()(lambda heads: head(list(heads))[0])
