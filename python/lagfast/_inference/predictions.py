"""Checks a network's output, raw or decoded, and describes it to the engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base import checks
from .._base.anchor_layers import anchor_layers
from .._base.arrays import Array, to_host
from .._base.devices import Device
from .._core import Level, RowFormat

STYLES = ("yolov3", "yolov4", "yolov5")
LAYOUTS = ("yolov5", "yolov8")
MAX_ROWS = 2**30
MAX_CHANNELS = 2**20
MAX_IMAGES = 2**20
FLOAT16, FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)


class Predictions(NamedTuple):
    arrays: list[Array]
    levels: list[Level]
    format: RowFormat
    images: int
    rows: int
    """In each image."""


def head_list(heads: Any) -> Sequence[Array]:
    if not isinstance(heads, (list, tuple)):
        raise TypeError("heads must be a list with one array for each level")
    if not heads:
        raise ValueError("heads is empty")
    return heads


def raw_heads(
    device: Device,
    heads: Sequence[Array],
    anchors: Any,
    strides: Any,
    style: str,
    scale_xy: Any,
    nm: int,
) -> Predictions:
    strides = _strides(strides, anchors)
    layers = _layers_for(strides, anchors)
    if not len(heads) == len(layers) == len(strides):
        counts = f"{len(heads)} heads, {len(layers)} levels of anchors and {len(strides)} strides"
        raise ValueError(f"each level needs a head, anchors and a stride, but there are {counts}")
    scales = _centre_scales(style, scale_xy, len(heads))

    arrays, levels, shapes, grids, rows = [], [], set(), [], 0
    for j, head in enumerate(heads):
        array, n = _readable(device, f"heads[{j}]", head), len(layers[j])
        if array.ndim == 4 and array.shape[1] % n == 0:
            images, channels, height, width = array.shape
            channels //= n
        elif array.ndim == 5 and array.shape[1] == n:
            images, _, height, width, channels = array.shape
        else:
            raise ValueError(
                f"heads[{j}] has shape {array.shape}, but with {n} anchors it must be "
                f"(B, {n} * channels, H, W) or (B, {n}, H, W, channels)"
            )
        shapes.add((images, channels))
        grids.append((height, width))
        rows += n * height * width
        arrays.append(array)
        levels.append(
            Level(
                half=array.itemsize == 2,
                planar=array.ndim == 4,
                rows=height * width,
                grid_width=width,
                stride=strides[j],
                scale_xy=scales[j],
                anchors=layers[j],
            )
        )
    if len(shapes) > 1:
        found = [array.shape for array in arrays]
        raise ValueError(f"heads of shapes {found} differ in batch size or in channels per anchor")
    _require_one_image_size(grids, strides)
    row_format = _row_format("heads", channels, nm, True, style != "yolov5")
    return _within_limits(Predictions(arrays, levels, row_format, images, rows))


def decoded_rows(
    device: Device, prediction: Array, layout: str, nm: int, labels: Any
) -> Predictions:
    planar = checks.choice("layout", layout, LAYOUTS) == "yolov8"
    array = _readable(device, "prediction", prediction)
    if array.ndim != 3:
        expected = "(B, 4 + classes + nm, N)" if planar else "(B, N, 5 + classes + nm)"
        raise ValueError(f"prediction must have shape {expected}, not {array.shape}")
    images, rows, channels = array.shape
    if planar:
        rows, channels = channels, rows
    row_format = _row_format("prediction", channels, nm, not planar, False)
    arrays, levels = [array], [Level(half=array.itemsize == 2, planar=planar, rows=rows)]
    if labels is not None and len(labels):
        given = _label_rows(labels, images, channels, row_format)
        arrays.append(device.take("labels", given))
        levels.append(Level(half=False, planar=False, rows=given.shape[1]))
        rows += given.shape[1]
    return _within_limits(Predictions(arrays, levels, row_format, images, rows))


def _readable(device: Device, name: str, value: Array) -> Array:
    array = device.take(name, value)
    return device.pack(array, FLOAT16 if array.dtype.char == "e" else FLOAT32)


def _knows_its_strides(anchors: Any) -> bool:
    """As a search's result does. An array's `strides` are steps through memory."""
    return isinstance(anchors, Sequence) and hasattr(anchors, "strides")


def _strides(strides: Any, anchors: Any) -> list[float]:
    if strides is None and _knows_its_strides(anchors):
        strides = anchors.strides
    strides = checks.plain(strides)
    if not checks.is_sequence(strides):
        raise TypeError(f"strides must have one number for each head, not {strides!r}")
    return [checks.real("strides", stride, 1e-6, 1e6) for stride in strides]


def _layers_for(strides: list[float], anchors: Any) -> Sequence[Sequence[Sequence[float]]]:
    if not _knows_its_strides(anchors):
        return [layer.tolist() for layer in anchor_layers(anchors)]
    # A search's result knows its strides, so the heads may come in another order.
    by_stride: dict[float, Any] = dict(zip(anchors.strides, anchors.tolist(), strict=True))
    if sorted(strides) != sorted(by_stride):
        raise ValueError(f"these anchors are for strides {anchors.strides}, not {strides}")
    return [by_stride[stride] for stride in strides]


def _centre_scales(style: str, scale_xy: Any, levels: int) -> list[float]:
    """All three styles are YOLOv4's formula for the centre, at some scale."""
    given = checks.one_or_each("scale_xy", scale_xy, levels)
    scales = [checks.real("scale_xy", scale, 0.01, 100) for scale in given]
    if checks.choice("style", style, STYLES) == "yolov4":
        return scales
    if scales != [1] * levels:
        raise ValueError(f'scale_xy belongs to style="yolov4", not to {style!r}')
    return [2.0 if style == "yolov5" else 1.0] * levels


def _require_one_image_size(grids: list[tuple[int, int]], strides: list[float]) -> None:
    for cells in zip(*grids, strict=True):
        # A network may round a grid's size up or down.
        least = max([(n - 1) * stride for n, stride in zip(cells, strides, strict=True)])
        most = min([(n + 1) * stride for n, stride in zip(cells, strides, strict=True)])
        if least >= most:
            raise ValueError(
                f"grids of {grids} cells at strides {strides} do not cover one image: "
                "heads, anchors and strides must list the levels in the same order"
            )


def _row_format(
    name: str, channels: int, nm: int, has_objectness: bool, exponential_size: bool
) -> RowFormat:
    masks = checks.integer("nm", nm, 0, MAX_CHANNELS)
    classes = channels - 4 - has_objectness - masks
    if classes < 1 or channels > MAX_CHANNELS:
        raise ValueError(
            f"{name}: with nm={masks}, a row needs from {channels - classes + 1} to "
            f"{MAX_CHANNELS:,} channels, not {channels}"
        )
    return RowFormat(
        classes=classes,
        masks=masks,
        has_objectness=has_objectness,
        exponential_size=exponential_size,
    )


def _within_limits(predictions: Predictions) -> Predictions:
    if predictions.images > MAX_IMAGES or predictions.rows > MAX_ROWS:
        raise ValueError(f"the limits are {MAX_IMAGES:,} images and {MAX_ROWS:,} rows in each")
    return predictions


def _label_rows(labels: Any, images: int, channels: int, row_format: RowFormat) -> Array:
    """Given boxes as further predictions with a score of 1, padded with rows of score 0."""
    if len(labels) != images:
        raise ValueError(f"labels has {len(labels)} entries for {images} images")
    rows = np.zeros((images, max(map(len, labels)), channels), np.float32)
    first_class = 4 + row_format.has_objectness
    for image, own in enumerate(labels):
        if not len(own):
            continue
        given = to_host(f"labels[{image}]", own)
        known = given.ndim == 2 and np.isin(given[:, 0], np.arange(row_format.classes)).all()
        if not known or given.shape[1] < 5:
            last = row_format.classes - 1
            raise ValueError(f"labels[{image}] must have rows of class (0 to {last}), x, y, w, h")
        rows[image, : len(given), :4] = given[:, 1:5]
        rows[image, : len(given), 4:first_class] = 1
        rows[image, np.arange(len(given)), first_class + given[:, 0].astype(int)] = 1
    return rows
