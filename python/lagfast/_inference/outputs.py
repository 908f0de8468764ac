"""A network's outputs, as callers hold them, to the arrays that the engine reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._base import checks
from .._base.arrays import Array, dtype_of, to_host
from .._base.devices import Device

FLOAT32 = np.dtype(np.float32)


def listed(outputs: Any, options: dict[str, Any]) -> list[Array]:
    """The arrays that a decoder with these options reads."""
    if isinstance(outputs, Mapping):  # as OpenVINO gives them
        outputs = list(outputs.values())
    if options.get("style") and options.get("input_size") is None:
        return head_arrays(outputs)
    if (first := first_output(outputs)) is outputs:
        return [first]
    others = [own for own in outputs[1:] if hasattr(own, "ndim")]
    return [first, *others[-1:]] if options.get("masks") else [first]


def extra_channels(options: Mapping[str, Any]) -> int:
    """How many follow the classes, by a decoder's options."""
    keypoints = options.get("keypoints")
    counts = options.get("nm"), options.get("masks"), bool(options.get("rotated"))
    return int(sum(filter(None, counts)) + (0 if keypoints is None else np.prod(keypoints)))


def first_output(prediction: Any) -> Array:
    """A model may return its raw heads or its mask prototypes too."""
    is_several = isinstance(prediction, (list, tuple)) and prediction
    if not (is_several and hasattr(prediction[0], "ndim")):
        return prediction
    first, *others = prediction
    shape = getattr(others[0], "shape", None) if others else None
    if isinstance(shape, tuple) and shape == first.shape:  # a tracer's stand-in has no real one
        raise ValueError(
            f"there are two outputs of shape {tuple(first.shape)}: pass the one to read. "
            "In YOLOv9, that is the second"
        )
    return first


def head_arrays(heads: Any) -> list[Array]:
    """Every layer's arrays, one after another."""
    if not isinstance(heads, (list, tuple)):
        raise TypeError(
            "heads must be a list with one array, or one tuple of arrays, for each layer. "
            "If all layers are the rows of one array, pass input_size"
        )
    if not heads:
        raise ValueError("heads is empty")
    return [array for level in heads for array in (level if _is_split(level) else [level])]


def _is_split(level: Any) -> bool:
    return isinstance(level, (list, tuple)) and bool(level) and getattr(level[0], "ndim", 0) > 2


def in_heads_order(options: dict[str, Any]) -> dict[str, Any]:
    """A search's result knows its strides, so the heads may come in another order."""
    found: Any = options.get("anchors")
    # An array has `strides` too, but those are steps through memory.
    if not (hasattr(found, "strides") and isinstance(found, Sequence)):
        return options
    found = options["anchors"]
    by_stride = dict(zip(found.strides, found.tolist(), strict=True))
    strides = found.strides if options["strides"] is None else checks.plain(options["strides"])
    if not checks.is_sequence(strides) or sorted(strides) != sorted(by_stride):
        raise ValueError(f"these anchors are for strides {found.strides}, not {strides}")
    return options | {"anchors": [by_stride[stride] for stride in strides], "strides": strides}


def packed(device: Device, outputs: list[Array], options: dict[str, Any]) -> list[Array]:
    """Contiguous, and in a type that the engine reads. One that is so already is not copied."""
    is_raw = bool(options.get("style"))
    # Decoded rows may be whole numbers. Heads of integers are always quantised.
    keeps_integers = is_raw or options.get("quantization") is not None
    name, arrays = "heads" if is_raw else "prediction", []
    for index, output in enumerate(outputs):
        array = device.take(name, output)
        dtype = dtype_of(array)
        is_integer = dtype.kind != "f" and keeps_integers and hasattr(output, "dtype")
        if is_integer and dtype.char not in "bBH":
            raise ValueError(
                f"{f'heads[{index}]' if is_raw else name} holds {dtype}, but only int8, uint8 and "
                "uint16 are read as they are: dequantise it with (q - zero_point) * scale"
            )
        kept = is_integer or dtype.char == "e"
        arrays.append(device.pack(array, dtype.newbyteorder("=") if kept else FLOAT32))
    return arrays


def has_labels(labels: Any) -> bool:
    return labels is not None and len(labels) > 0


def label_rows(device: Device, labels: Any, shape: Sequence[int], options: dict[str, Any]) -> Array:
    """Given boxes as further predictions with a score of 1, padded with rows of score 0."""
    if not has_labels(labels) or len(shape) != 3:
        return None
    if options["layout"] == "end-to-end" or options.get("rotated"):
        raise ValueError("labels cannot join end-to-end or rotated detections")
    if len(labels) != shape[0]:
        raise ValueError(f"labels has {len(labels)} entries for {shape[0]} images")
    first_class = 4 if options["layout"] == "yolov8" else 5
    channels = shape[1] if first_class == 4 and not options.get("channels_last") else shape[2]
    classes = channels - first_class - int(options["nm"])
    rows = np.zeros((shape[0], max(map(len, labels)), channels), np.float32)
    for image, own in enumerate(labels):
        if not len(own):
            continue
        given = to_host(f"labels[{image}]", own)
        if given.ndim != 2 or given.shape[1] < 5 or not np.isin(given[:, 0], range(classes)).all():
            message = f"must have rows of class (0 to {classes - 1}), x, y, w, h"
            raise ValueError(f"labels[{image}] {message}")
        rows[image, : len(given), :4] = given[:, 1:5]
        rows[image, : len(given), 4:first_class] = 1
        rows[image, np.arange(len(given)), first_class + given[:, 0].astype(int)] = 1
    return device.take("labels", rows)
