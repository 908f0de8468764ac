"""The schemas of `torch.ops.lagfast`, what they call, and the shapes that a tracer is told."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from . import box_ops
from . import detect as plain
from .decoder import CONFIDENCE, IOU_THRESHOLD, MAX_DETECTIONS, Job
from .outputs import extra_channels

# New arguments go last, so that a saved graph keeps its meaning.
MODEL = "Tensor[] heads, Tensor[] anchors, Tensor strides, Tensor scale_xy, str style, int nm=0"
KEEP = (
    f"float conf_thres={CONFIDENCE}, float iou_thres={IOU_THRESHOLD}, Tensor? classes=None, "
    "bool agnostic=False, bool multi_label=False"
)
LIMIT = f"int max_det={MAX_DETECTIONS}"
ROWS = "bool rotated=False, bool channels_last=False, Tensor? quantization=None"
HEADS = f"{ROWS}, int? bins=None, bool activated=False, int[]? input_size=None"
SUPPRESSION = "float iou_threshold, str fmt='xyxy'"
SCHEMAS = {
    "box_iou": "(Tensor boxes1, Tensor boxes2, str fmt='xyxy') -> Tensor",
    "nms": f"(Tensor boxes, Tensor scores, {SUPPRESSION}) -> Tensor",
    "batched_nms": f"(Tensor boxes, Tensor scores, Tensor idxs, {SUPPRESSION}) -> Tensor",
    "decode": f"({MODEL}, {HEADS}) -> Tensor",
    "detect": f"({MODEL}, {KEEP}, {LIMIT}, {HEADS}) -> Tensor[]",
    "non_max_suppression": (
        f"(Tensor prediction, {KEEP}, Tensor[]? labels=None, {LIMIT}, int nm=0, "
        f"str layout='yolov5', {ROWS}) -> Tensor[]"
    ),
    # `options` are a Decoder's, as JSON.
    "detections": "(Tensor[] outputs, str options) -> Tensor[]",
    "padded": "(Tensor[] outputs, str options) -> (Tensor, Tensor)",
}
# The others wait for the stream, or read tensors on the host.
CAPTURABLE = ("box_iou", "padded")


@functools.lru_cache(maxsize=64)
def _job(options: str) -> Job:
    # It keeps no memory: what is allocated inside a CUDA graph must belong to that graph.
    return Job(json.loads(options))


CALLS: dict[str, Callable[..., Any]] = {
    "detections": lambda outputs, options: _job(options).detect(outputs)[0],
    "padded": lambda outputs, options: _job(options).padded(outputs),
}


def register(torch: Any) -> Any:
    """The operators last as long as the library that this returns."""
    library = torch.library.Library("lagfast", "DEF")
    shapes = _Shapes(torch)
    for name, schema in SCHEMAS.items():
        tags = [torch.Tag.pt2_compliant_tag]
        if name not in CAPTURABLE and hasattr(torch.Tag, "cudagraph_unsafe"):  # since PyTorch 2.8
            tags.append(torch.Tag.cudagraph_unsafe)
        library.define(name + schema, tags=tuple(tags))
        arguments = getattr(torch.ops.lagfast, name).default._schema.arguments
        names = [argument.name for argument in arguments]
        call = CALLS.get(name) or getattr(box_ops, name, None) or getattr(plain, name)
        library.impl(name, _by_name(call, names), "CompositeExplicitAutograd")
        library.impl(name, torch.library.fallthrough_kernel, "Autograd")  # results have no gradient
        torch.library.register_fake(
            f"lagfast::{name}", _by_name(getattr(shapes, name), names), lib=library
        )
    return library


def _by_name(call: Callable[..., Any], names: list[str]) -> Callable[..., Any]:
    """PyTorch passes arguments by position, and leaves off the last ones if they are defaults."""

    def kernel(*values: Any) -> Any:
        result = call(**dict(zip(names, values, strict=False)))
        # An operator's results may not be views, as a GPU's detections are.
        if isinstance(result, list):
            return [rows.clone() if rows.is_cuda else rows for rows in result]
        return result

    return kernel


class _Shapes:
    """Empty results of the right shape and type. How many boxes are kept depends on the data."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch

    def box_iou(self, boxes1: Any, boxes2: Any, **_: Any) -> Any:
        torch = self._torch
        batch = torch.broadcast_shapes(boxes1.shape[:-2], boxes2.shape[:-2])
        is_narrow = all(b.dtype == torch.float32 or b.itemsize < 4 for b in (boxes1, boxes2))
        rows, columns = (b.shape[-2] if b.ndim > 1 else 0 for b in (boxes1, boxes2))
        return boxes1.new_empty(
            (*batch, rows, columns), dtype=torch.float32 if is_narrow else torch.float64
        )

    def nms(self, boxes: Any, **_: Any) -> Any:
        return boxes.new_empty(self._some(), dtype=self._torch.int64)

    batched_nms = nms

    def decode(self, heads: list[Any], **options: Any) -> Any:
        bins = options.get("bins") or (16 if options["style"] == "yolov8" else 1)
        channels = sum(_channels(heads, options)) - 4 * (bins - 1)
        rows = sum(head.numel() for head in heads) // sum(_channels(heads, options))
        images = _images(heads[0], options)
        shape = images, rows // self._torch.sym_max(images, 1), channels
        return heads[0].new_empty(shape, dtype=self._torch.float32)

    def detect(self, heads: list[Any], **options: Any) -> list[Any]:
        first, columns = heads[0], _columns(heads, options)
        dtype = self._torch.float32
        images = range(_images(first, options))
        return [first.new_empty((self._some(), columns), dtype=dtype) for _ in images]

    def non_max_suppression(self, prediction: Any, **options: Any) -> list[Any]:
        return self.detect([prediction], **options)

    def detections(self, outputs: list[Any], options: str) -> list[Any]:
        return self.detect(outputs, **json.loads(options))

    def padded(self, outputs: list[Any], options: str) -> tuple[Any, Any]:
        first, own = outputs[0], json.loads(options)
        shape = _images(first, own), int(own["max_det"]), _columns(outputs, own)
        rows = first.new_empty(shape, dtype=self._torch.float32)
        return rows, first.new_empty(shape[:1], dtype=self._torch.int32)

    def _some(self) -> Any:
        return self._torch.library.get_ctx().new_dynamic_size()


def _channels(heads: list[Any], options: dict[str, Any]) -> list[Any]:
    """For each anchor, in each array of the first level."""
    level = heads[: max(len(heads) // len(options["strides"]), 1)]
    anchors = int(np.prod(np.shape(options["anchors"][0]))) // 2 if options.get("anchors") else 1
    if options.get("input_size") or heads[0].ndim == 5:
        return [head.shape[-1] for head in level]
    return [head.shape[-1 if options.get("channels_last") else -3] // anchors for head in level]


def _columns(outputs: list[Any], options: dict[str, Any]) -> Any:
    declared = extra_channels(options)
    if declared or options.get("num_classes"):
        return 6 + declared
    if options.get("layout") == "end-to-end":
        return outputs[0].shape[-1]
    parts = _channels(outputs, options) if options.get("style") else []
    if parts[:2] == [4, 1] and options["style"] not in ("yolov8", "yolo26"):
        del parts[1]  # an array of objectness
    elif parts[2:3] == [1] and _has_probabilities(options):
        del parts[2]  # the sum of the classes
    return 6 + (parts[2] if len(parts) > 2 else 0)


def _has_probabilities(options: dict[str, Any]) -> bool:
    parts = options.get("activated") or ()
    is_named = not isinstance(parts, (str, list, tuple)) or "classes" in parts
    return is_named and options["style"] in ("yolov8", "yolo26")


def _images(first: Any, options: dict[str, Any]) -> Any:
    """An array may lack that axis."""
    is_a_grid = options.get("style") and not options.get("input_size")
    return 1 if first.ndim == (3 if is_a_grid else 2) else first.shape[0]
