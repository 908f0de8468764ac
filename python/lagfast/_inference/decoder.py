"""From a YOLO network's outputs to detections. The engine holds the contract and its checks."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._base.arrays import Array, from_host, numpy_views
from .._base.devices import Device, select
from .._base.runtime import cpu_setup
from .._base.tracing import run_eagerly
from .outputs import first_output, has_labels, head_arrays, in_heads_order, label_rows, packed

CONFIDENCE = 0.25
IOU_THRESHOLD = 0.45
MAX_DETECTIONS = 300


class Decoder:
    """Turns one model's outputs into detections. Build it once, and call it for each batch.

    Give `style` for raw heads, or `layout` for rows that the model has already decoded.

    Args:
        anchors: Each level's (n, 2) sizes in pixels; or an `Anchors`, which knows its strides.
            The anchor-free styles have none.
        strides: One for each level, in the order of the heads.
        style: "yolov3", "yolov4", "yolov5" (also YOLOR's), "yolov7", "yolov8" (also YOLO11's),
            "yolo26" or "yolox". A level is one array, or a tuple of box, class and extra arrays.
        layout: "yolov5" or "yolov7" for (B, N, 5 + classes + nm); "yolov8" for
            (B, 4 + classes + nm, N); "end-to-end" for (B, N, 6) rows, which are only filtered.
        scale_xy: YOLOv4's `scale_x_y`: one number, or one for each level.
        bins: For each side of a box. It is 16 for "yolov8", and 1 for "yolo26".
        nm: How many of the last channels are extras, such as mask coefficients, which pass through.
        rotated: The last channel is an angle. Detections are cx, cy, w, h, degrees, score, class.
        activated: The sigmoid has been applied wherever the style has one.
        channels_last: Heads are (B, H, W, C), and "yolov8" rows are (B, N, C).
        quantization: `(scale, zero_point)` of int8 or uint8 outputs, or a list with one for each.
        input_size: Width and height, if all levels come as the rows of one (B, N, C) array.
        conf_thres: Objectness and score must both be above it.
        iou_thres: A box goes if its IoU with a kept box of its class is above it.
        classes: Keep only these, after each row's best class is chosen.
        agnostic: Let boxes suppress each other across classes.
        multi_label: Make each class that passes a candidate, and not only the best.
        max_det: The most detections in an image.
    """

    def __init__(
        self,
        anchors: Array | None = None,
        strides: Sequence[float] | None = None,
        *,
        style: str | None = None,
        layout: str | None = None,
        scale_xy: float | Sequence[float] = 1.0,
        bins: int | None = None,
        nm: int = 0,
        rotated: bool = False,
        activated: bool = False,
        channels_last: bool = False,
        quantization: Any = None,
        input_size: int | Sequence[int] | None = None,
        conf_thres: float = CONFIDENCE,
        iou_thres: float = IOU_THRESHOLD,
        classes: Sequence[int] | None = None,
        agnostic: bool = False,
        multi_label: bool = False,
        max_det: int = MAX_DETECTIONS,
    ) -> None:
        options = {name: value for name, value in locals().items() if name != "self"}
        self._job = Job(options, reused=True)
        self._options = json.dumps(self._job.options, default=_as_json)  # no later edit reaches it
        self._detect_if_readable = self._job.on_cpu.detect_if_readable

    @run_eagerly
    def __call__(self, outputs: Any) -> list[Array]:
        """For each image, float32 rows of x1, y1, x2, y2, score, class and extras, best first."""
        found = self._detect_if_readable(outputs)
        return self._job.detect(outputs)[0] if found is None else found

    @run_eagerly
    def padded(self, outputs: Any) -> tuple[Array, Array]:
        """The same as (B, max_det, columns) rows with zeros past each count, and (B,) int32 counts.

        On a GPU it never waits. So it cannot raise for an image's values: that count is then -1.
        """
        return self._job.padded(outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), self._options)


def _rebuilt(kind: type[Decoder], options: str) -> Decoder:
    return kind(**json.loads(options))


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


class Job:
    """Takes arrays of any library to the engine of their device, and gives the results back."""

    def __init__(
        self, options: dict[str, Any], reused: bool = False, like_ultralytics: bool = False
    ) -> None:
        cpu_setup()
        self.options = in_heads_order(options)
        self._reused = reused
        self._description = _core.Description(self.options, like_ultralytics)
        self.on_cpu = _core.Decoder(self._description, reused)
        self._engines = {_core: self.on_cpu}

    def detect(
        self, outputs: Any, labels: Any = (), with_sources: bool = False
    ) -> tuple[list[Array], list[Array]]:
        """Each image's detections; and, if asked for, the rows that they came from."""
        given = self.listed(outputs)
        like = given[0]
        if not (with_sources or has_labels(labels)) and (views := numpy_views(given)):
            found = self.on_cpu.detect_if_readable(views)
            if found is not None:
                return [from_host(rows, like) for rows in found], []
        with select(like, or_host=self.options.get("layout") is not None) as device:
            arrays = packed(device, given, self.options)
            further = label_rows(device, labels, arrays[0].shape, self.options)
            found, sources = self._engine(device).detect(arrays, further, with_sources)
            return [device.give(a, like) for a in found], [device.give(a, like) for a in sources]

    def padded(self, outputs: Any) -> tuple[Array, Array]:
        given = self.listed(outputs)
        with select(given[0]) as device:
            rows, counts = self._engine(device).padded(packed(device, given, self.options))
            return device.give(rows, given[0]), device.give(counts, given[0])

    def decode(self, outputs: Any) -> Array:
        given = self.listed(outputs)
        with select(given[0]) as device:
            rows = self._engine(device).decode(packed(device, given, self.options))
            return device.give(rows, given[0])

    def listed(self, outputs: Any) -> list[Array]:
        if self.options.get("layout") or self.options.get("input_size") is not None:
            return [first_output(outputs)]
        return head_arrays(outputs)

    def _engine(self, device: Device) -> _core.Decoder:
        module: Any = device.engine
        if module not in self._engines:
            self._engines.setdefault(module, module.Decoder(self._description, self._reused))
        return self._engines[module]
