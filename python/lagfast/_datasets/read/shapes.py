"""The objects of the formats that draw each as a shape: a box, an ellipse or a polygon."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base import outlines
from ..geometry import upright_corners
from .part import BAD_SIZE, Part, is_side

Point = tuple[float, float]


class Shape(NamedTuple):
    extent: tuple[float, float, float, float]
    corners: Sequence[Point] | None = None
    """Four points, if it is oriented."""
    pieces: Sequence[Sequence[Point]] = ()
    """The points of each, if it is an outline."""

    def rings(self) -> Sequence[Sequence[Point]]:
        x1, y1, x2, y2 = self.extent
        return self.pieces or [self.corners or [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]]


def box(x1: float, y1: float, x2: float, y2: float) -> Shape:
    if not (is_side(x2 - x1) and is_side(y2 - y1)):
        raise ValueError(f"{BAD_SIZE}, not {x2 - x1:g} x {y2 - y1:g}")
    return Shape((x1, y1, x2, y2))


def turned(shape: Shape, radians: float) -> Shape:
    """A box that is turned clockwise about its centre."""
    x1, y1, x2, y2 = shape.extent
    centre, turn = complex(x1 + x2, y1 + y2) / 2, complex(math.cos(radians), math.sin(radians))
    corners = (complex(x, y) for x, y in ((x1, y1), (x2, y1), (x2, y2), (x1, y2)))
    points = (centre + (corner - centre) * turn for corner in corners)
    return polygon([(point.real, point.imag) for point in points])


def ellipse(x: float, y: float, across: float, down: float, radians: float = 0) -> Shape:
    """From its centre and its two radii."""
    cos, sin = math.cos(radians), math.sin(radians)
    half_w, half_h = math.hypot(across * cos, down * sin), math.hypot(across * sin, down * cos)
    return box(x - half_w, y - half_h, x + half_w, y + half_h)


def polygon(points: Sequence[Point]) -> Shape:
    """Four points are an oriented box. The last may repeat the first."""
    if len(points) < 3:
        raise ValueError("a polygon needs three points or more")
    if len(points) == 5 and points[0] == points[4]:
        points = points[:4]
    xs, ys = zip(*points, strict=True)
    extent = box(min(xs), min(ys), max(xs), max(ys)).extent
    return Shape(extent, points) if len(points) == 4 else Shape(extent, None, [points])


def union(pieces: Sequence[Shape]) -> Shape:
    """Of the polygons of one object, which something in front has cut apart."""
    if len(pieces) == 1:
        return pieces[0]
    x1, y1, x2, y2 = zip(*(piece.extent for piece in pieces), strict=True)
    rings = [ring for piece in pieces for ring in piece.rings()]
    return Shape(box(min(x1), min(y1), max(x2), max(y2)).extent, None, rings)


class Shapes:
    """Collects the objects of a part's images."""

    def __init__(self) -> None:
        self._shapes: list[Shape] = []
        self._classes: list[str] = []
        self._images: list[int] = []

    def add(self, image: int, objects: Sequence[tuple[str, Shape]]) -> None:
        self._classes += [name for name, _ in objects]
        self._shapes += [shape for _, shape in objects]
        self._images += [image] * len(objects)

    def add_to(self, part: Part) -> None:
        shapes, corners, drawn = self._shapes, None, None
        boxes = np.array([shape.extent for shape in shapes]).reshape(-1, 4)
        if oriented := {row: own.corners for row, own in enumerate(shapes) if own.corners}:
            corners = upright_corners(boxes)
            corners[list(oriented)] = list(oriented.values())
        if any(shape.pieces for shape in shapes):
            drawn = np.array(
                [outlines.from_pieces(own.pieces) if own.pieces else None for own in shapes]
            )
        part.add_boxes(boxes, self._images, self._classes, corners, drawn)
