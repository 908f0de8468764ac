"""Numbers and tables as text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#000000")
"""For plots. People who are colour-blind can tell them apart too."""


def figure(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def side(value: float, digits: int | None = None) -> str:
    """With no exponent. By default, the shortest text that reads back as the same float32."""
    if digits is not None and value > 0:
        value = round(value, max(0, digits - 1 - math.floor(math.log10(value))))
    return np.format_float_positional(np.float32(value), trim="-")


def pairs(
    sizes: Iterable[Iterable[float]],
    *,
    digits: int | None = None,
    inside: str = ",",
    between: str = ", ",
) -> str:
    return between.join(inside.join(side(float(s), digits) for s in size) for size in sizes)


def table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join(
            f"{cell:{align}{width}}"
            for cell, align, width in zip(row, alignments, widths, strict=True)
        ).rstrip()
        for row in rows
    )


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that a terminal only shows it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def listed(items: Sequence[str], most: int = 5) -> str:
    """The first few of some users' texts."""
    rest = f", and {len(items) - most:,} more" if len(items) > most else ""
    return printable(", ".join(items[:most])) + rest
