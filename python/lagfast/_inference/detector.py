"""`letterbox`, onnxruntime and a `Decoder`, as one call."""

from __future__ import annotations

import errno
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.files import fault
from .decoder import Decoder
from .detections import Detections
from .exports import of_session, onnx_session
from .frame import MAX_INPUT_SIDE, letterbox

USUAL_SIZE = 640
USUAL_STRIDE = 32
INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(uint8)": np.uint8,
}
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Detector:
    """Runs an ONNX export of a YOLO model on photos. It needs onnxruntime.

    Args:
        model: The path of the export.
        size: For a dynamic export: the input's size, or (width, height). By default, its own.
        providers: onnxruntime's, such as `["CUDAExecutionProvider"]`. By default, the CPU.
        options: Those of `Decoder`, such as `conf_thres`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        size: int | Sequence[int] | None = None,
        providers: Sequence[Any] | None = None,
        **options: Any,
    ) -> None:
        path = os.path.expanduser(model)
        if not os.path.exists(path):
            raise FileNotFoundError(errno.ENOENT, "no such file", path)
        if not path.lower().endswith((".onnx", ".ort")):
            raise fault(path, None, "is no ONNX file. Export one with: yolo export format=onnx")
        self.session = onnx_session(path, providers)
        export = of_session(path, self.session)
        self.decoder = Decoder(**(settings := export.decoder_options(options)))
        self.fmt = "cxcywhr" if settings.get("rotated") else "xyxy"
        """The format of its boxes."""

        first, *others = self.session.get_inputs()
        shape, self._channels_last = export.inputs[0].shape, export.has_channels_last
        if others or len(shape) != 4 or first.type not in INPUT_TYPES:
            raise fault(path, None, "its input is not one batch of images")
        self._name, self._dtype, self._batch_size = first.name, INPUT_TYPES[first.type], shape[0]
        channels, height, width = (shape[3], *shape[1:3]) if self._channels_last else shape[1:]
        if channels not in (1, 3, None):
            raise fault(path, None, f"its input has {channels} channels, and a photo has 3")
        self._is_grey = channels == 1

        fixed = (width, height) if width and height else None
        self._stride = None if fixed else export.fact("stride", int) or USUAL_STRIDE
        usual = fixed or (export.sides("imgsz") or [USUAL_SIZE] * 2)[::-1]
        self.size = checks.width_and_height("size", usual if size is None else size, MAX_INPUT_SIDE)
        """The input's width and height."""
        if fixed and self.size != fixed:
            raise fault(path, None, "takes only {} x {}: export it for this size".format(*fixed))

    def __call__(self, photo: Any) -> Detections:
        """`photo` is a path, a Pillow image, or a uint8 RGB array."""
        batch, frame = letterbox(
            photo,
            self.size,
            stride=self._stride,
            channels_last=self._channels_last,
            dtype=self._dtype,
        )
        return self.decoder.in_photo(self._run(batch), frame)[0]

    def _run(self, batch: NDArray[Any]) -> list[NDArray[Any]]:
        if self._is_grey:
            axis = 3 if self._channels_last else 1
            grey = np.expand_dims(np.tensordot(batch, LUMA, (axis, 0)), axis)
            batch = grey.astype(self._dtype)
        if (self._batch_size or 1) > 1:
            batch = batch.repeat(self._batch_size or 1, axis=0)
        return [output[:1] for output in self.session.run(None, {self._name: batch})]
