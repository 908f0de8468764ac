"""Describes a network's output to the engine, and checks rows that are already decoded."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base import checks
from .._base.arrays import Array, dtype_of, to_host
from .._base.devices import Device
from .._core import Level, RowFormat

LAYOUTS = ("yolov5", "yolov7", "yolov8")
MAX_ROWS = 2**30
MAX_CHANNELS = 2**20
MAX_IMAGES = 2**20
FLOAT16, FLOAT32 = np.dtype(np.float16), np.dtype(np.float32)


class Layout(NamedTuple):
    levels: list[Level]
    format: RowFormat
    images: int
    rows: int
    """In each image."""


def decoded_rows(
    device: Device, prediction: Array, layout: str, nm: int, labels: Any = (), rotated: bool = False
) -> tuple[list[Array], Layout]:
    planar = checks.choice("layout", layout, LAYOUTS) == "yolov8"
    array = readable_floats(device, device.take("prediction", prediction))
    if array.ndim != 3:
        expected = "(B, 4 + classes + nm, N)" if planar else "(B, N, 5 + classes + nm)"
        raise ValueError(f"prediction must have shape {expected}, not {tuple(array.shape)}")
    images, rows, channels = array.shape
    if planar:
        rows, channels = channels, rows
    if rotated and not nm:
        raise ValueError("with rotated=True, nc must leave the last channel for the angle")
    format = row_format("prediction", channels, nm, layout, rotated)
    arrays, levels = [array], [Level(half=array.itemsize == 2, planar=planar, rows=rows)]
    if labels is not None and len(labels):
        given = _label_rows(labels, images, channels, format)
        arrays.append(device.take("labels", given))
        levels.append(Level(half=False, planar=False, rows=given.shape[1]))
        rows += given.shape[1]
    return arrays, checked_layout(levels, format, images, rows)


def readable_floats(device: Device, array: Array) -> Array:
    return device.pack(array, FLOAT16 if dtype_of(array).char == "e" else FLOAT32)


def row_format(name: str, channels: int, nm: int, family: str, rotated: bool = False) -> RowFormat:
    """`family` is a style or a layout."""
    masks = checks.integer("nm", nm, 0, MAX_CHANNELS)
    has_objectness = family != "yolov8"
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
        exponential_size=family in ("yolov3", "yolov4"),
        ignores_class=family == "yolov7" and classes == 1,
        rotated=rotated,
    )


def checked_layout(levels: list[Level], format: RowFormat, images: int, rows: int) -> Layout:
    if images > MAX_IMAGES or rows > MAX_ROWS:
        raise ValueError(f"the limits are {MAX_IMAGES:,} images and {MAX_ROWS:,} rows in each")
    return Layout(levels, format, images, rows)


def _label_rows(labels: Any, images: int, channels: int, format: RowFormat) -> Array:
    """Given boxes as further predictions with a score of 1, padded with rows of score 0."""
    if len(labels) != images:
        raise ValueError(f"labels has {len(labels)} entries for {images} images")
    rows = np.zeros((images, max(map(len, labels)), channels), np.float32)
    first_class = 4 + format.has_objectness
    for image, own in enumerate(labels):
        if not len(own):
            continue
        given = to_host(f"labels[{image}]", own)
        known = given.ndim == 2 and np.isin(given[:, 0], np.arange(format.classes)).all()
        if not known or given.shape[1] < 5:
            last = format.classes - 1
            raise ValueError(f"labels[{image}] must have rows of class (0 to {last}), x, y, w, h")
        rows[image, : len(given), :4] = given[:, 1:5]
        rows[image, : len(given), 4:first_class] = 1
        rows[image, np.arange(len(given)), first_class + given[:, 0].astype(int)] = 1
    return rows
