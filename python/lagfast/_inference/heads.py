"""Checks a network's raw heads against their anchors, and describes them to the engine."""

from __future__ import annotations

import marshal
from collections.abc import Sequence
from typing import Any

from .._base import checks
from .._base.anchor_layers import anchor_layers
from .._base.arrays import Array, dtype_of
from .._base.devices import Device
from .._core import Level
from .predictions import Layout, checked_layout, readable_floats, row_format

STYLES = ("yolov3", "yolov4", "yolov5", "yolov7")
MOST_REMEMBERED = 64

_layouts: dict[bytes, Layout] = {}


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
) -> tuple[list[Array], Layout]:
    arrays = [_logits(device, index, head) for index, head in enumerate(heads)]
    anchors, strides = in_heads_order(anchors, strides)
    forms = [(tuple(array.shape), array.itemsize) for array in arrays]
    if isinstance(anchors, (list, tuple)):
        anchors = [checks.plain(layer) for layer in anchors]
    arguments = (
        forms,
        checks.plain(anchors),
        checks.plain(strides),
        style,
        checks.plain(scale_xy),
        checks.plain(nm),
    )

    # A model passes the same values for every image, and checking them takes longer than detecting.
    try:
        key = marshal.dumps(arguments, 2)
    except ValueError:
        return arrays, _layout(*arguments)
    if (layout := _layouts.get(key)) is None:
        if len(_layouts) >= MOST_REMEMBERED:
            _layouts.clear()
        layout = _layouts[key] = _layout(*arguments)
    return arrays, layout


def in_heads_order(anchors: Any, strides: Any) -> tuple[Any, Any]:
    """A search's result knows its strides, so the heads may come in another order."""
    # An array has `strides` too, but those are steps through memory.
    if not (hasattr(anchors, "strides") and isinstance(anchors, Sequence)):
        return anchors, strides
    result: Any = anchors
    by_stride = dict(zip(result.strides, result.tolist(), strict=True))
    strides = _strides(result.strides if strides is None else strides)
    if sorted(strides) != sorted(by_stride):
        raise ValueError(f"these anchors are for strides {result.strides}, not {strides}")
    return [by_stride[stride] for stride in strides], strides


def _logits(device: Device, index: int, head: Array) -> Array:
    array = device.take(f"heads[{index}]", head)
    if dtype_of(array).kind != "f" and hasattr(head, "dtype"):
        raise ValueError(
            f"heads[{index}] holds {array.dtype}, as a quantised model gives, but logits are "
            "needed: dequantise it with (head - zero_point) * scale"
        )
    return readable_floats(device, array)


def _layout(
    forms: list[tuple[tuple[int, ...], int]],
    anchors: Any,
    strides: Any,
    style: str,
    scale_xy: Any,
    nm: int,
) -> Layout:
    strides, layers = _strides(strides), anchor_layers(anchors)
    if not len(forms) == len(layers) == len(strides):
        counts = f"{len(forms)} heads, {len(layers)} levels of anchors and {len(strides)} strides"
        raise ValueError(f"each level needs a head, anchors and a stride, but there are {counts}")
    scales = _centre_scales(style, scale_xy, len(forms))

    levels, batches, grids, rows = [], set(), [], 0
    for j, (shape, itemsize) in enumerate(forms):
        images, height, width, channels = _dimensions(j, shape, len(layers[j]))
        batches.add((images, channels))
        grids.append((height, width))
        rows += len(layers[j]) * height * width
        levels.append(
            Level(
                half=itemsize == 2,
                planar=len(shape) == 4,
                rows=height * width,
                grid_width=width,
                stride=strides[j],
                scale_xy=scales[j],
                anchors=layers[j].tolist(),
            )
        )
    if len(batches) > 1:
        found = [shape for shape, _ in forms]
        raise ValueError(f"heads of shapes {found} differ in batch size or in channels per anchor")
    _require_one_image_size(grids, strides)
    return checked_layout(levels, row_format("heads", channels, nm, style), images, rows)


def _dimensions(index: int, shape: tuple[int, ...], anchors: int) -> tuple[int, int, int, int]:
    """Images, height, width, and channels per anchor."""
    if len(shape) == 4 and shape[1] % anchors == 0:
        return shape[0], shape[2], shape[3], shape[1] // anchors
    if len(shape) == 5 and shape[1] == anchors:
        return shape[0], shape[2], shape[3], shape[4]
    hint = ". Rows that are already decoded go to non_max_suppression" if len(shape) == 3 else ""
    raise ValueError(
        f"heads[{index}] has shape {shape}, but with {anchors} anchors it must be "
        f"(B, {anchors} * channels, H, W) or (B, {anchors}, H, W, channels){hint}"
    )


def _strides(strides: Any) -> list[float]:
    strides = checks.plain(strides)
    if not checks.is_sequence(strides):
        raise TypeError(f"strides must have one number for each head, not {strides!r}")
    return [checks.real("strides", stride, 1e-6, 1e6) for stride in strides]


def _centre_scales(style: str, scale_xy: Any, levels: int) -> list[float]:
    """All the styles are YOLOv4's formula for the centre, at some scale."""
    given = checks.one_or_each("scale_xy", scale_xy, levels)
    scales = [checks.real("scale_xy", scale, 0.01, 100) for scale in given]
    if checks.choice("style", style, STYLES) == "yolov4":
        return scales
    if scales != [1] * levels:
        raise ValueError(f'scale_xy belongs to style="yolov4", not to {style!r}')
    return [1.0 if style == "yolov3" else 2.0] * levels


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
