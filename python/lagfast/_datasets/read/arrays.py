"""Boxes that another loader has read."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._base.arrays import Array, to_host
from ..geometry import extents
from .part import BAD_IMAGE_SIZE, BAD_SIZE, Numbers, Part, bad_boxes, is_image_side


def read_arrays(
    boxes: Array, image: Array, image_wh: Array, cls: Any, class_names: Any, files: Any
) -> Part:
    given = to_host("boxes", boxes).astype(np.float64)
    if given.shape[1:] not in ((4,), (4, 2)):
        raise ValueError(f"boxes must have shape (N, 4) or (N, 4, 2), not {given.shape}")
    corners = given if given.ndim == 3 else None
    upright = given if corners is None else extents(corners)
    _refuse("boxes", given, bad_boxes(upright), f"{BAD_SIZE}. A box is x1, y1, x2, y2")

    sizes = to_host("image_wh", image_wh).astype(np.float64)
    if sizes.shape[1:] != (2,):
        raise ValueError(
            f"image_wh must have shape (M, 2), a row for each image, not {sizes.shape}"
        )
    _refuse(
        "image_wh", sizes, [not all(map(is_image_side, size)) for size in sizes], BAD_IMAGE_SIZE
    )
    images = _whole_numbers("image", image, len(given), len(sizes), "an index into image_wh")

    paths = [] if files is None else [os.path.abspath(os.path.expanduser(one)) for one in files]
    if files is not None and len(paths) != len(sizes):
        raise ValueError(f"files must have a path for each of the {len(sizes):,} images")

    part = Part()
    for index, (width, height) in enumerate(sizes.tolist()):
        path = paths[index] if paths else ""
        part.add_image(path or f"image {index}", (width, height), index, (path, path))
    part.class_names = _names(class_names)
    part.add_boxes(upright, images, _classes(cls, len(given), part.class_names), corners)
    return part


def _classes(cls: Any, count: int, names: dict[str, str]) -> Any:
    if cls is None:
        return np.zeros(count, np.int64)
    values = np.asarray(cls.tolist() if hasattr(cls, "tolist") else cls, object)
    if not any(isinstance(value, str) for value in values.ravel()):
        return _whole_numbers("cls", values.tolist(), count, 2**31, "a name or a number")
    _require_one_for_each_box("cls", values, count)
    _refuse("cls", values, [not isinstance(value, str) for value in values], "not a name")
    number_of = {name: number for number, name in names.items()}
    return [number_of.get(name, name) for name in map(str.strip, values)]


def _names(class_names: Any) -> dict[str, str]:
    if isinstance(class_names, str):
        raise TypeError("class_names must be a list, or a dict from numbers to names")
    if class_names is None:
        return {}
    pairs = class_names.items() if isinstance(class_names, Mapping) else enumerate(class_names)
    names = {str(number): str(name) for number, name in pairs}
    if wrong := next((key for key in names if not key.isdecimal()), None):
        raise ValueError(f"class_names must go from numbers to names, but has the key {wrong!r}")
    return names


def _whole_numbers(name: str, given: Array, count: int, limit: int, meaning: str) -> Any:
    values = to_host(name, given)
    _require_one_for_each_box(name, values, count)
    is_sound = (values >= 0) & (values < limit) & (values == np.floor(values))
    _refuse(name, values, ~is_sound, f"it must be {meaning}, from 0 to {limit - 1}")
    return values.astype(np.int64)


def _require_one_for_each_box(name: str, values: Numbers, count: int) -> None:
    if values.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), one for each box, not {values.shape}")


def _refuse(name: str, values: Numbers, is_bad: Any, cause: str) -> None:
    for row in np.flatnonzero(is_bad)[:1]:
        raise ValueError(f"{name}[{row}] is {values[row : row + 1].tolist()[0]!r}: {cause}")
