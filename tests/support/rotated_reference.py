"""Rotated boxes as a textbook has them, in float64."""

import numpy as np


def corners(boxes):
    """(N, 4, 2) from centres, sizes and degrees counter-clockwise on the screen."""
    x, y, w, h, degrees = boxes.astype(float).T[..., None]
    offsets = np.array([-1, 1, 1, -1]) * w / 2 + 1j * np.array([-1, -1, 1, 1]) * h / 2
    points = x + 1j * y + offsets * np.exp(-1j * np.radians(degrees))
    return np.stack([points.real, points.imag], axis=-1)


def _cross(a, b):
    return a[0] * b[1] - a[1] * b[0]


def _edges(polygon):
    return zip(polygon, [*polygon[1:], *polygon[:1]], strict=True)


def area(polygon):
    return abs(sum(_cross(a, b) for a, b in _edges(polygon))) / 2


def clipped(polygon, window):
    for start, end in _edges(window):
        inside = []
        for a, b in _edges(polygon):
            side_a, side_b = _cross(end - start, a - start), _cross(end - start, b - start)
            if side_a >= 0:
                inside.append(a)
            if side_a * side_b < 0:
                inside.append(a + (b - a) * side_a / (side_a - side_b))
        polygon = inside
    return polygon


def iou(first, second):
    """For the winding that `corners` gives."""
    ious = np.zeros((len(first), len(second)))
    for i, j in np.ndindex(ious.shape):
        a, b = list(first[i] - first[i, 0]), list(second[j] - first[i, 0])
        shared = area(clipped(a, b))
        ious[i, j] = shared / (area(a) + area(list(second[j] - second[j, 0])) - shared)
    return ious
