"""Each op at each size, with its peer and its check, for `scaling` to run on any device."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import lagfast
import plain
from answers import check, check_centres, check_detections, check_fitness, check_kept, check_layers
from harness import peer
from inputs import COCO_ANCHORS, STRIDES, aerial_sizes, dense_scene, load_heads
from report import duration

SIZES = [10**exponent for exponent in range(4, 9)]
BATCHES = (1, 32)
THRESHOLD = 0.5


@dataclass
class Rival:
    name: str
    prepare: Callable[..., Callable[[], Any]]
    """From the inputs as tensors, to the work that is timed."""
    most_on_cpu: int = SIZES[-1]
    most_on_gpu: int = SIZES[-1]
    """Past these counts of boxes it takes minutes, or too much memory."""
    has_a_matrix: bool = False
    """Of a bit for each pair of boxes."""


@dataclass(frozen=True)
class Target:
    """For a GPU. They are set for an H100 beside 16 cores."""

    over_peer: float = 0
    over_cpu: float = 0
    seconds: float = 0

    def notes(
        self, took: float, on_cpu: float = 0, peers: dict[str, float] | None = None
    ) -> list[str]:
        allowed = {}
        if self.over_peer and peers:
            allowed[f"{self.over_peer:g}x the peer"] = min(peers.values()) / self.over_peer
        if self.over_cpu:
            allowed[f"{self.over_cpu:g}x our CPU engine"] = on_cpu / self.over_cpu
        if self.seconds:
            allowed[duration(self.seconds)] = self.seconds
        return [f"target {name}" + " **missed**" * (took > most) for name, most in allowed.items()]


TARGETS = {
    ("`fitness`, 256 x 9 anchors", 10**7): Target(over_peer=50, over_cpu=5),
    ("`layered_anchors`", 10**8): Target(seconds=0.025),
    ("`detect`", 32 * 25_200): Target(over_peer=10),
    **{("`nms`", 10**n): Target(over_peer=1 if n < 4 else 2) for n in range(2, 6)},
}


@dataclass
class Workload:
    work: str
    boxes: int
    inputs: list[np.ndarray]
    ours: Callable[..., Any]
    check: Callable[[Any], Any]
    rival: Rival | None = None

    @property
    def target(self) -> Target:
        return TARGETS.get((self.work, self.boxes), Target())


def workloads(options: Namespace) -> Iterator[Workload]:
    counts = [count for count in SIZES if count <= options.max_boxes]
    sizes = aerial_sizes(max(counts, default=0))
    for make in (wh_iou, ratio_kmeans, fitness, layered_anchors):
        most = 10**7 if make is fitness else SIZES[-1]
        yield from (make(sizes[:count]) for count in counts if count <= most)
    for make in (box_iou, nms, batched_nms):
        yield from (make(*dense_scene(count)) for count in counts if count <= 10**6)
    heads = load_heads(options.heads)
    for make in (decode, non_max_suppression, detect):
        for images in BATCHES:
            if images == 1 or images * 25_200 <= options.max_boxes:
                yield make([np.repeat(head, images, axis=0) for head in heads])


def _in_torch(op: Callable[..., Any], anchors: np.ndarray, *limits: int) -> Rival | None:
    torch = peer("torch")
    return torch and Rival(
        "PyTorch", lambda boxes: partial(op, torch, boxes, boxes.new_tensor(anchors)), *limits
    )


def _in_torchvision(name: str, last: tuple[Any, ...], *limits: int) -> Rival | None:
    ops = peer("torchvision.ops")
    return ops and Rival(
        "torchvision",
        lambda *tensors: partial(getattr(ops, name), *tensors, *last),
        *limits,
        has_a_matrix=bool(last),
    )


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // 1000]


def wh_iou(boxes: np.ndarray) -> Workload:
    anchors = COCO_ANCHORS[0]
    expected = plain.wh_iou(np, _sample(boxes), anchors)
    return Workload(
        "`wh_iou`, 3 anchors",
        len(boxes),
        [boxes],
        partial(lagfast.wh_iou, anchors=anchors),
        lambda ious: check(np.array_equal(_sample(ious), expected), "wh_iou"),
        _in_torch(plain.wh_iou, anchors, 10**7),
    )


def ratio_kmeans(boxes: np.ndarray) -> Workload:
    def prepare(tensor: Any) -> Callable[[], Any]:
        x = plain.rotated_ratio(tensor.numpy())
        return partial(scipy.kmeans2, x, np.array([-1.0, 0, 1]), minit="matrix")

    scipy = peer("scipy.cluster.vq")
    return Workload(
        "`ratio_kmeans`, k = 3",
        len(boxes),
        [boxes],
        partial(lagfast.ratio_kmeans, k=3),
        partial(check_centres, boxes),
        scipy and Rival("SciPy", prepare, 10**6, 0),
    )


def fitness(boxes: np.ndarray) -> Workload:
    population = aerial_sizes(256 * 9, seed=1).reshape(256, 9, 2)
    return Workload(
        "`fitness`, 256 x 9 anchors",
        len(boxes),
        [boxes],
        partial(lagfast.fitness, population=population),
        lambda means: check_fitness(boxes, population[-1], means[-1]),
        _in_torch(plain.fitness, population, 10**5, 10**7),
    )


def layered_anchors(boxes: np.ndarray) -> Workload:
    ours = lagfast.layered_anchors
    return Workload("`layered_anchors`", len(boxes), [boxes], ours, partial(check_layers, boxes))


def box_iou(boxes: np.ndarray, scores: np.ndarray) -> Workload:
    columns = _sample(boxes)[:10].copy()
    expected = plain.box_iou(_sample(boxes), columns)
    return Workload(
        "`box_iou`, with 10 boxes",
        len(boxes),
        [boxes, columns],
        lagfast.box_iou,
        lambda ious: check(np.array_equal(_sample(ious), expected), "box_iou"),
        _in_torchvision("box_iou", (), 10**6),
    )


def nms(boxes: np.ndarray, scores: np.ndarray) -> Workload:
    return Workload(
        "`nms`",
        len(boxes),
        [boxes, scores],
        partial(lagfast.nms, iou_threshold=THRESHOLD),
        partial(check_kept, boxes, scores, np.zeros(len(boxes)), THRESHOLD),
        _in_torchvision("nms", (THRESHOLD,), 10**4, 10**5),
    )


def batched_nms(boxes: np.ndarray, scores: np.ndarray) -> Workload:
    labels = np.arange(len(boxes)) % 3
    return Workload(
        "`batched_nms`, 3 classes",
        len(boxes),
        [boxes, scores, labels],
        partial(lagfast.batched_nms, iou_threshold=THRESHOLD),
        partial(check_kept, boxes, scores, labels, THRESHOLD),
        _in_torchvision("batched_nms", (THRESHOLD,), 10**4, 10**5),
    )


def _decoded(*heads: Any) -> Any:
    return lagfast.decode(heads, COCO_ANCHORS, STRIDES, style="yolov5")


def _torch_decoder(*heads: Any) -> Callable[[], Any]:
    return plain.decoder(peer("torch"), list(heads), COCO_ANCHORS, STRIDES)


def _torch_suppressor(rows: Any) -> Callable[[], Any]:
    return partial(plain.detections, peer("torch"), peer("torchvision.ops"), rows)


def _torch_detector(*heads: Any) -> Callable[[], Any]:
    decoder = _torch_decoder(*heads)
    return lambda: _torch_suppressor(decoder())()


def _on_heads(
    work: str, inputs: list[np.ndarray], ours: Any, theirs: Any, agree: Any, rows: int
) -> Workload:
    def check_with_torch(found: Any) -> None:
        if peer("torchvision.ops"):
            expected = theirs(*map(peer("torch").from_numpy, inputs))()
            for own, other in zip(found, expected, strict=True):
                agree(own, other.numpy())

    rival = peer("torchvision.ops") and Rival("PyTorch", theirs)
    return Workload(work, rows, inputs, ours, check_with_torch, rival)


def _rows(heads: list[np.ndarray]) -> int:
    return sum(3 * head[:, 0].size for head in heads)


def decode(heads: list[np.ndarray]) -> Workload:
    def agree(rows: np.ndarray, expected: np.ndarray) -> None:
        check(np.allclose(rows, expected, rtol=1e-5, atol=1e-4), "decode")

    return _on_heads("`decode`", heads, _decoded, _torch_decoder, agree, _rows(heads))


def non_max_suppression(heads: list[np.ndarray]) -> Workload:
    work, ours = "`non_max_suppression`", lagfast.non_max_suppression
    inputs = [_decoded(*heads)]
    return _on_heads(work, inputs, ours, _torch_suppressor, check_detections, _rows(heads))


def detect(heads: list[np.ndarray]) -> Workload:
    def ours(*arrays: Any) -> Any:
        return lagfast.detect(arrays, COCO_ANCHORS, STRIDES, style="yolov5")

    return _on_heads("`detect`", heads, ours, _torch_detector, check_detections, _rows(heads))
