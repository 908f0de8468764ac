"""Checks of plain arguments. Each returns the value in the form that the engine takes."""

from __future__ import annotations

import reprlib
from collections.abc import Collection
from typing import Any


def plain(value: Any) -> Any:
    """Array scalars and small arrays of any library, as Python numbers and lists."""
    return value.tolist() if hasattr(value, "tolist") else value


def is_sequence(value: Any) -> bool:
    return isinstance(plain(value), (list, tuple, range))


def _number(name: str, value: Any) -> int | float:
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}")
    return value


def integer(name: str, value: Any, low: int, high: int) -> int:
    number = _number(name, value)
    if not low <= number <= high or number != int(number):
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {number}")
    return int(number)


def real(name: str, value: Any, low: float, high: float) -> float:
    number = value if type(value) is float else _number(name, value)
    if not low <= number <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {number}")
    return float(number)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}, not {reprlib.repr(value)}")
    return value


def one_or_each(name: str, value: Any, count: int) -> list[Any]:
    """One value for all strides, or one for each."""
    values = plain(value) if is_sequence(value) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} values for {count} strides")
    return list(values)


def width_and_height(name: str, value: Any, longest: int) -> tuple[int, int]:
    sides = plain(value) if is_sequence(value) else [value, value]
    if len(sides) != 2:
        raise ValueError(f"{name} must be one number or (width, height), not {len(sides)} numbers")
    width, height = (integer(name, side, 1, longest) for side in sides)
    return width, height
