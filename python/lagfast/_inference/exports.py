"""What an exported model says about itself, and the options of a `Decoder` that follow from it."""

from __future__ import annotations

import ast
import errno
import io
import json
import os
import reprlib
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.files import MAX_CONFIG_BYTES, fault, parse_yaml, read_bytes, read_text
from . import tflite
from .outputs import extra_channels
from .tflite import Port

ULTRALYTICS_IOU = 0.7
USUAL_MASKS = 32
TASKS = ("detect", "segment", "pose", "obb")
BESIDE_THE_MODEL = "metadata.yaml"
DESCRIBING = ("style", "layout", "num_classes", "names")


@dataclass(frozen=True)
class Export:
    source: str
    """What messages call it."""
    metadata: Mapping[str, Any]
    inputs: Sequence[Port] = ()
    outputs: Sequence[Port] = ()

    def fact(self, key: str, kind: Any) -> Any:
        """ONNX holds each value as the text of a Python literal, and our YAML holds only text."""
        given = self.metadata.get(key)
        value = given if kind is str else _literal(given)
        if value is not None and not isinstance(value, kind):
            message = f"its metadata has a wrong {key}: {reprlib.repr(given)}"
            raise fault(self.source, None, message)
        return value

    def sides(self, key: str) -> list[Any] | None:
        values = self.fact(key, (list, tuple, int))
        return [values] * 2 if isinstance(values, int) else values and list(map(_literal, values))

    @property
    def has_channels_last(self) -> bool:
        return bool(self.inputs) and self.inputs[0].shape[3:] in ((1,), (3,))

    def decoder_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """`given` goes before what the export says."""
        names, task = self.fact("names", (dict, list, tuple)), self.fact("task", str)
        if not names and not any(given.get(key) for key in DESCRIBING):
            raise fault(
                self.source,
                None,
                'has no metadata with the names of its classes. Pass layout, such as "yolov8", and '
                "num_classes; and masks, keypoints or rotated, if the model has them",
            )
        if not task and any(key in self.metadata for key in ("end2end", "args", "kpt_shape")):
            task = "pose" if "kpt_shape" in self.metadata else "detect"
        head = self.fact("head", str) or ""
        if (task and task not in TASKS) or head.startswith("RTDETR"):
            message = f"is a model for {task!r} with the head {head!r}, and no YOLO detector"
            raise fault(self.source, None, message.replace(" with the head ''", ""))

        options: dict[str, Any] = {"names": names or None}
        if not any(key in given for key in ("masks", "keypoints", "rotated", "nm")):
            options |= self._extras(task)
        if task:
            options["iou_thres"] = ULTRALYTICS_IOU
        if names and not given.get("style"):
            options |= self._layout(task, len(names), extra_channels({**options, **given}))
        pairs = [port.quantization for port in self.outputs]
        if any(pairs):
            reads_all = given.get("style") or {**options, **given}.get("masks")
            options["quantization"] = pairs if reads_all else pairs[:1]
        return options | dict(given)

    def _extras(self, task: str | None) -> dict[str, Any]:
        grids = [port.shape for port in self.outputs if len(port.shape) == 4]
        if task == "segment" or (not task and len(grids) == 1 and len(self.outputs) == 2):
            count = grids[-1][3 if self.has_channels_last else 1] if grids else None
            return {"masks": count or USUAL_MASKS}
        if task == "pose":
            if not (keypoints := self.sides("kpt_shape")):
                message = "its metadata has no kpt_shape: pass keypoints, such as (17, 3)"
                raise fault(self.source, None, message)
            return {"keypoints": keypoints}
        return {"rotated": task == "obb"}

    def _layout(self, task: str | None, classes: int, extras: int) -> dict[str, Any]:
        if not task:  # YOLOv5 writes only its stride and names
            return {"layout": "yolov5"}
        has_nms = _literal((self.fact("args", dict) or {}).get("nms"))
        is_final = self.fact("end2end", bool) or has_nms is True
        shape = next((port.shape for port in self.outputs if len(port.shape) == 3), None)
        if not is_final and "end2end" not in self.metadata:
            if not (shape and shape[1] and shape[2]):
                return {}  # the outputs' shapes will tell
            # Older files do not say, and all of them have their other rows as planes.
            is_final = shape[2] == 6 + extras and shape[1] != 4 + classes + extras
        layout = "end-to-end" if is_final else "yolov8"
        return {"layout": layout, "channels_last": self.has_channels_last}


def open_export(model: Any) -> Export:
    if isinstance(model, Mapping):
        return Export("the model", model)
    if not isinstance(model, (str, os.PathLike)):
        raise TypeError(
            f"model must be a path, or its metadata as a dict, not {type(model).__name__}"
        )
    path = os.path.expanduser(model)
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, "no such file or folder", path)
    suffix = "" if os.path.isdir(path) else os.path.splitext(path)[1].lower()
    if suffix == ".onnx":
        return of_session(path, onnx_session(path, only_to_read=True))
    if suffix == ".tflite":
        return _tflite_export(path)
    if suffix in (".pt", ".pth"):
        raise fault(path, None, "is a checkpoint. Export it first: yolo export format=onnx")
    return Export(path, _yaml_metadata(path) if suffix in (".yaml", ".yml") else _beside(path))


def onnx_session(path: str, providers: Any = None, only_to_read: bool = False) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise RuntimeError(
            'ONNX models need onnxruntime: install lagfast\'s "onnx" extra'
        ) from None
    settings = onnxruntime.SessionOptions()
    if only_to_read:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Its threads would otherwise spin after each run, on the cores that decode the outputs.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(path, settings, providers or ["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise fault(path, None, f"onnxruntime cannot load it: {error}") from None


def of_session(path: str, session: Any) -> Export:
    def port(node: Any) -> Port:
        return Port(tuple(side if isinstance(side, int) else None for side in node.shape))

    metadata = session.get_modelmeta().custom_metadata_map
    ports = (list(map(port, nodes)) for nodes in (session.get_inputs(), session.get_outputs()))
    return Export(path, metadata if "names" in metadata else _beside(path), *ports)


def _tflite_export(path: str) -> Export:
    import zipfile

    data, metadata = read_bytes(path), None
    try:
        ports = tflite.ports(data)
        if zipfile.is_zipfile(io.BytesIO(data)):
            archive = zipfile.ZipFile(io.BytesIO(data))
            for name in {"metadata.json", "temp_meta.txt"} & set(archive.namelist()):
                text = archive.open(name).read(MAX_CONFIG_BYTES).decode()
                metadata = json.loads(text) if name.endswith("json") else _literal(text)
    except (struct.error, zipfile.BadZipFile, ValueError, RecursionError):
        raise fault(path, None, "is no TFLite model, or is damaged") from None
    return Export(path, metadata if isinstance(metadata, dict) else _beside(path), *ports)


def _beside(path: str) -> Mapping[str, Any]:
    file = os.path.join(path if os.path.isdir(path) else os.path.dirname(path), BESIDE_THE_MODEL)
    return _yaml_metadata(file) if os.path.isfile(file) else {}


def _yaml_metadata(path: str) -> Mapping[str, Any]:
    metadata = parse_yaml(path, read_text(path, MAX_CONFIG_BYTES))
    return metadata if isinstance(metadata, dict) else {}


def _literal(value: Any) -> Any:
    """Text that is no literal stays text. Nothing in it is run."""
    if not isinstance(value, str) or len(value) > MAX_CONFIG_BYTES:
        return value
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value
