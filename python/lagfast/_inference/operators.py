"""The schemas of `torch.ops.lagfast`, what they call, and the shapes that a tracer is told."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import box_ops
from . import detect as plain
from .detect import CONFIDENCE, IOU_THRESHOLD, MAX_DETECTIONS

MODEL = "Tensor[] heads, Tensor[] anchors, Tensor strides, Tensor scale_xy, str style, int nm=0"
KEEP = (
    f"float conf_thres={CONFIDENCE}, float iou_thres={IOU_THRESHOLD}, Tensor? classes=None, "
    "bool agnostic=False, bool multi_label=False"
)
LIMIT = f"int max_det={MAX_DETECTIONS}"
SUPPRESSION = "float iou_threshold, str fmt='xyxy'"
SCHEMAS = {
    "box_iou": "(Tensor boxes1, Tensor boxes2, str fmt='xyxy') -> Tensor",
    "nms": f"(Tensor boxes, Tensor scores, {SUPPRESSION}) -> Tensor",
    "batched_nms": f"(Tensor boxes, Tensor scores, Tensor idxs, {SUPPRESSION}) -> Tensor",
    "decode": f"({MODEL}) -> Tensor",
    "detect": f"({MODEL}, {KEEP}, {LIMIT}) -> Tensor[]",
    "non_max_suppression": (
        f"(Tensor prediction, {KEEP}, Tensor[]? labels=None, {LIMIT}, int nm=0, "
        "str layout='yolov5') -> Tensor[]"
    ),
}


def register(torch: Any) -> Any:
    """The operators last as long as the library that this returns."""
    library = torch.library.Library("lagfast", "DEF")
    shapes = _Shapes(torch)
    for name, schema in SCHEMAS.items():
        library.define(name + schema, tags=torch.Tag.pt2_compliant_tag)
        arguments = getattr(torch.ops.lagfast, name).default._schema.arguments
        names = [argument.name for argument in arguments]
        call = getattr(box_ops, name, None) or getattr(plain, name)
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
        # An operator's results may not share memory, as those of a batch do.
        if isinstance(result, list) and len(result) > 1:
            return [rows.clone() for rows in result]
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

    def decode(self, heads: list[Any], anchors: list[Any], **_: Any) -> Any:
        first, counts = heads[0], [level.numel() // 2 for level in anchors]
        channels = first.shape[4] if first.ndim == 5 else first.shape[1] // counts[0]
        rows = sum(n * head.shape[2] * head.shape[3] for head, n in zip(heads, counts, strict=True))
        return first.new_empty((first.shape[0], rows, channels), dtype=self._torch.float32)

    def detect(self, heads: list[Any], nm: int = 0, **_: Any) -> list[Any]:
        return self.non_max_suppression(heads[0], nm)

    def non_max_suppression(self, prediction: Any, nm: int = 0, **_: Any) -> list[Any]:
        images, dtype = range(prediction.shape[0]), self._torch.float32
        return [prediction.new_empty((self._some(), 6 + nm), dtype=dtype) for _ in images]

    def _some(self) -> Any:
        return self._torch.library.get_ctx().new_dynamic_size()
