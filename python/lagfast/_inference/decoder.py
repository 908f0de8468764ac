"""From a YOLO network's outputs to detections. The engine holds the contract and its checks."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._base import checks
from .._base.arrays import Array, from_host, numpy_views
from .._base.devices import CPU, Device, select
from .._base.runtime import cpu_setup
from .._base.tracing import run_eagerly
from .detections import Detections, Masks
from .exports import open_export
from .frame import Frame
from .outputs import has_labels, in_heads_order, label_rows, listed, packed

CONFIDENCE = 0.25
IOU_THRESHOLD = 0.45
MAX_DETECTIONS = 300

AnyDecoder = TypeVar("AnyDecoder", bound="Decoder")


class Decoder:
    """Turns one model's outputs into detections. Build it once, and call it for each batch.

    `Decoder.from_model` builds it from an export. By hand, give `style` for raw heads, or `layout`
    for rows that the model has already decoded; and `num_classes`, so that mistakes are refused.

    Args:
        anchors: Each level's (n, 2) sizes in pixels; or an `Anchors`, which knows its strides.
            The anchor-free styles have none.
        strides: One for each level, in the order of the heads.
        style: "yolov3", "yolov4", "yolov5" (also YOLOR's), "yolov7", "yolov8" (also YOLO11's),
            "yolo26" or "yolox". A level is one array, or a tuple of box, class and extra arrays.
        layout: "yolov5" or "yolov7" for (B, N, 5 + classes + nm); "yolov8" for
            (B, 4 + classes + nm, N); "end-to-end" for (B, N, 6) rows, which are only filtered.
        num_classes: With it, every channel must be accounted for. The shapes then tell the order
            of the axes, and the layout if none is given.
        names: The classes' names, as a list or by number. They imply `num_classes`.
        masks: How many coefficients follow the classes. The prototypes are the last output.
        keypoints: How many follow the classes, and the length of each, such as (17, 3).
        scale_xy: YOLOv4's `scale_x_y`: one number, or one for each level.
        bins: For each side of a box. It is 16 for "yolov8", and 1 for "yolo26".
        nm: How many of the last channels are extras, which only pass through.
        rotated: The last channel is an angle. Detections are cx, cy, w, h, degrees, score, class.
        activated: The sigmoid has been applied wherever the style has one; or only to the parts
            that this names, of "boxes", "classes", "angle" and "keypoints".
        channels_last: Heads are (B, H, W, C), and "yolov8" rows are (B, N, C).
        quantization: `(scale, zero_point)` of integer outputs, or a list with one for each.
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
        num_classes: int | None = None,
        names: Sequence[str] | Mapping[int, str] | None = None,
        masks: int | None = None,
        keypoints: Sequence[int] | None = None,
        scale_xy: float | Sequence[float] = 1.0,
        bins: int | None = None,
        nm: int = 0,
        rotated: bool = False,
        activated: bool | str | Sequence[str] = False,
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
        self.names = options["names"] = None if names is None else _by_number(names)
        """The classes' names by number, if they are known."""
        if self.names and num_classes is None:
            options["num_classes"] = max(self.names) + 1
        self._job = Job(options, reused=True)
        self._options = json.dumps(self._job.options, default=_as_json)  # no later edit reaches it
        self._detect_if_readable = self._job.on_cpu.detect_if_readable

    @classmethod
    def from_model(cls: type[AnyDecoder], model: Any, **options: Any) -> AnyDecoder:
        """The decoder for an export of YOLOv5 or ultralytics, from its metadata.

        Args:
            model: An ONNX or TFLite file, a folder with a `metadata.yaml`, or a dict of metadata.
            options: Those of `Decoder`. They go before the metadata.
        """
        return cls(**open_export(model).decoder_options(options))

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

    @run_eagerly
    def in_photo(self, outputs: Any, frame: Frame | Sequence[Frame]) -> list[Detections]:
        """For each image, its boxes, keypoints and masks in the photo's pixels, as NumPy arrays.

        `frame` is what `letterbox` gave; or a list, with one for each image of a batch.
        """
        frames: list[Any] = list(frame) if isinstance(frame, (list, tuple)) else [frame]
        if not all(isinstance(own, Frame) for own in frames):
            raise TypeError("frame must be the Frame that letterbox gave, or a list of them")
        job, numbers = self._job, [own._numbers for own in frames]
        images = job.on_cpu.in_photo(outputs, numbers, False)
        if images is None:
            images = job.on_cpu.in_photo(
                packed(CPU, job.listed(outputs), job.options), numbers, True
            )
        assert images is not None
        return [self._finished(*own, frames[i % len(frames)]) for i, own in enumerate(images)]

    def _finished(
        self,
        boxes: Array,
        scores: Array,
        classes: Array,
        keypoints: Array,
        places: Array,
        pixels: Array,
        frame: Frame,
    ) -> Detections:
        options, known = self._job.options, self.names
        names = [known.get(own) or str(own) for own in classes.tolist()] if known else None
        shape = options["keypoints"]
        keypoints = None if shape is None else keypoints.reshape(-1, *map(int, shape))
        if not options["masks"]:
            return Detections(boxes, scores, classes, names, keypoints)
        if places is None:
            places, pixels = np.empty((0, 5), np.int64), np.empty(0, bool)
        return Detections(
            boxes, scores, classes, names, None, Masks(places, pixels, frame.image_size)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self), self._options)


def _rebuilt(kind: type[Decoder], options: str) -> Decoder:
    return kind(**json.loads(options))


def _by_number(names: Sequence[str] | Mapping[int, str]) -> dict[int, str]:
    """JSON and YAML may hold the numbers as text."""
    if not isinstance(names, Mapping) and not checks.is_sequence(names):
        raise TypeError(f"names must be a list or a dict, not {type(names).__name__}")
    pairs = list(names.items() if isinstance(names, Mapping) else enumerate(names))
    if not all(str(number).isdecimal() for number, _ in pairs):
        raise ValueError("names must have the classes' numbers as its keys")
    return {int(number): str(name) for number, name in pairs}


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


class Job:
    """Takes arrays of any library to the engine of their device, and gives the results back."""

    def __init__(self, options: dict[str, Any], reused: bool = False, replaced: str = "") -> None:
        """`replaced` is "yolov5" or "ultralytics", for the drop-in for that one's function."""
        cpu_setup()
        self.options = in_heads_order(options)
        self._reused = reused
        self._description = _core.Description(self.options, replaced)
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
        with select(like, or_host=not self.options.get("style")) as device:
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
        return listed(outputs, self.options)

    def _engine(self, device: Device) -> _core.Decoder:
        module: Any = device.engine
        if module not in self._engines:
            self._engines.setdefault(module, module.Decoder(self._description, self._reused))
        return self._engines[module]
