"""A perfect detector: the box around whatever a window shows of each "cxcywhr" object."""

import numpy as np

from . import rotated_reference as reference

UPRIGHT = ("xyxy", "xywh", "cxcywh")


def as_format(objects, fmt):
    points = reference.corners(objects)
    (x1, y1), (x2, y2) = points.min(axis=1).T, points.max(axis=1).T
    return {
        "xyxy": np.c_[x1, y1, x2, y2],
        "xywh": np.c_[x1, y1, x2 - x1, y2 - y1],
        "cxcywh": np.c_[(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1],
        "cxcywhr": objects,
        "xywhr": np.c_[points[:, 0], objects[:, 2:]],
        "obb": np.c_[objects[:, :4], -np.radians(objects[:, 4])],
        "xyxyxyxy": points.reshape(-1, 8),
    }[fmt]


def box_around(points, fmt, angles):
    """The smallest that has one of these angles, if the format has an angle."""
    boxes = []
    for degrees in [0] if fmt in UPRIGHT else angles:
        turn = np.exp(1j * np.radians(degrees))
        level = points @ [1, 1j] * turn
        low, high = (end(level.real) + 1j * end(level.imag) for end in (np.min, np.max))
        centre, size = (low + high) / 2 / turn, high - low
        boxes.append([centre.real, centre.imag, size.real, size.imag, degrees])
    return as_format(np.array([min(boxes, key=lambda box: box[2] * box[3])]), fmt)[0]


def seen_by(windows, objects, fmt, seed):
    """The rows of each window, with scores that say nothing."""
    rng, outlines, tiles = np.random.default_rng(seed), reference.corners(objects), []
    for x1, y1, x2, y2 in windows:
        frame = list(np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], float))
        is_near = ((outlines.max(1) > (x1, y1)) & (outlines.min(1) < (x2, y2))).all(axis=1)
        pieces = (reference.clipped(list(outline), frame) for outline in outlines[is_near])
        rows = []
        for piece in (np.array(own) - (x1, y1) for own in pieces if reference.area(own) > 0.5):
            sides = (np.roll(piece, -1, axis=0) - piece) @ [1, 1j]
            rows.append([*box_around(piece, fmt, -np.angle(sides, True)), rng.uniform(0.3, 1), 0])
        tiles.append(rows)
    return tiles
