"""Boxes laid out to strain suppression."""

import numpy as np


def scene_of(kind, count=2600):
    """Large enough to fill a grid; several kinds crowd it, and so reach the tree."""
    rng = np.random.default_rng(0)
    centres, sizes = rng.uniform(0, 500, (count, 2)), rng.uniform(8, 40, (count, 2))
    if kind == "one spot":
        centres /= 200
        sizes = 10 ** rng.uniform(0, 3, (count, 2))
    elif kind == "four decades":
        sizes = 10 ** rng.uniform(-1, 3, (count, 1)) * sizes / 20
    elif kind == "crossing slivers":
        sizes = rng.permuted(sizes * (30, 0.05), axis=1)
    elif kind == "giant and far":
        centres[:3], sizes[:3] = [[0, 0], [1e9, -1e9], [0, 0]], [[1e7, 1e7], [1e4, 1e4], [6e38, 9]]
    elif kind == "two towns":
        centres[::2] += 3e6
    elif kind == "a line":
        centres *= (10, 0)
    elif kind == "a column":
        sizes = np.c_[rng.uniform(500, 1000, count), np.full(count, 3)]
        centres = np.c_[centres[:, 0] + sizes[:, 0] / 2, np.arange(count) * 2]
    elif kind == "two specks":
        centres[:2], sizes[:2] = [[0, 0], [1e-23, 0]], 5e-23
    elif kind == "whole pixels":
        centres, sizes = centres // 8, sizes // 8 * 2 - 2
    elif kind == "underflowing":
        centres, sizes = centres * 3e-23, sizes * 3e-23
    boxes = np.c_[centres - sizes / 2, centres + sizes / 2].astype(np.float32)
    return boxes, rng.random(count).round(3).astype(np.float32), rng.integers(0, 3, count)


KINDS = ["spread", "one spot", "four decades", "crossing slivers", "giant and far", "two towns"]
KINDS += ["a line", "whole pixels", "underflowing", "a column", "two specks"]
