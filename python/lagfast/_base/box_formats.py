"""The formats of a box. Each function takes rows that start with one, and keeps the rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrays import Array

COLUMNS = {"xyxy": 4, "xywh": 4, "cxcywh": 4, "cxcywhr": 5, "xywhr": 5, "xyxyxyxy": 8, "obb": 5}
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_UPRIGHT_WITH_A_SIZE = ("xywh", "cxcywh")


def precision_for(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float32 where that holds every value of the type, and otherwise float64."""
    return FLOAT32 if dtype.char in "febBhH" else FLOAT64


def to_corners(xp: Any, rows: Array, fmt: str) -> Array:
    """Upright boxes as "xyxy", which the engine takes. Rotated boxes stay as they are."""
    if fmt not in _UPRIGHT_WITH_A_SIZE:
        return rows
    point, size = rows[..., :2], rows[..., 2:4]
    with np.errstate(over="ignore", invalid="ignore"):
        ends = (point, point + size) if fmt == "xywh" else (point - size / 2, point + size / 2)
    return xp.concatenate([*ends, rows[..., 4:]], axis=-1)


def from_corners(rows: Array, fmt: str) -> Array:
    """The reverse of `to_corners`."""
    if fmt not in _UPRIGHT_WITH_A_SIZE:
        return rows
    low, high = rows[..., :2], rows[..., 2:4]
    with np.errstate(over="ignore", invalid="ignore"):
        point = low if fmt == "xywh" else low / 2 + high / 2
        return np.concatenate([point, high - low, rows[..., 4:]], axis=-1)


def upright_sides(rows: Array, fmt: str) -> Array:
    """The width and height of the upright box around each rotated one."""
    rows = rows.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if fmt == "xyxyxyxy":
            return np.ptp(rows.reshape(-1, 4, 2), axis=1)
        own, radians = rows[:, 2:4], _radians(rows, fmt)[:, None]
        around = own * np.abs(np.cos(radians)) + own[:, ::-1] * np.abs(np.sin(radians))
        return np.where((own > 0).all(axis=1, keepdims=True), around, own)


def corner_points(rows: Array, fmt: str) -> Array:
    """(n, 4, 2) for "xyxy" or "cxcywhr" boxes, clockwise on the screen."""
    rows = np.asarray(rows, np.float64)
    if fmt == "xyxy":
        return rows[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    offsets = (rows[:, 2:3] * [-1, 1, 1, -1] + 1j * rows[:, 3:4] * [-1, -1, 1, 1]) / 2
    turned = offsets * np.exp(-1j * _radians(rows, fmt))[:, None]
    return rows[:, None, :2] + np.stack([turned.real, turned.imag], axis=-1)


def _radians(rows: Array, fmt: str) -> Array:
    return rows[..., 4] if fmt == "obb" else np.radians(rows[..., 4])


def clipped(rows: Array, fmt: str, size: Array) -> Array:
    """Upright boxes within an image. Rotated ones stay as they are, since that would bend them."""
    if COLUMNS[fmt] != 4:
        return rows
    corners = to_corners(np, rows, fmt).copy()
    corners[..., :4] = corners[..., :4].clip(0, np.tile(size, 2))
    return from_corners(corners, fmt)


def scaled(rows: Array, fmt: str, factors: Array) -> Array:
    """By a factor for x and one for y. They differ only by rounding, so an angle stays."""
    result = rows.copy()
    if COLUMNS[fmt] == 5:
        radians = _radians(rows, fmt)
        cos, sin = np.cos(radians), np.sin(radians)
        result[..., :2] *= factors
        result[..., 2] *= np.hypot(factors[0] * cos, factors[1] * sin)
        result[..., 3] *= np.hypot(factors[0] * sin, factors[1] * cos)
    else:
        result[..., : COLUMNS[fmt]] *= np.tile(factors, COLUMNS[fmt] // 2)
    return result
