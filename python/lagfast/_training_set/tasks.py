"""What a model is trained to give, and the rows of labels that train it."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from .._base import checks, outlines
from .._base.tiles import Whole
from .._datasets.geometry import extents, upright_corners
from .._datasets.labels import Labels
from .._datasets.pieces import Objects

TASKS = ("detect", "obb", "segment")


def chosen_task(task: str | None, splits: Collection[Labels]) -> str:
    """By default, the one that keeps all that the labels of any split know."""
    has_outlines = any(labels.outlines is not None for labels in splits)
    has_corners = any(labels.corners is not None for labels in splits)
    if task is None:
        if any(labels.has_keypoints for labels in splits):
            raise ValueError(
                "these labels have keypoints, which tiles do not keep. To cut only the boxes, pass "
                "--task detect (task='detect')"
            )
        return "segment" if has_outlines else "obb" if has_corners else "detect"
    if checks.choice("task", task, TASKS) == "segment" and not (has_outlines or has_corners):
        advice = "For COCO's, pass the dataset's path, or load it with outlines=True"
        raise ValueError(f"the task segment needs outlines, and these labels are boxes. {advice}")
    return task


def shaped_for(task: str, objects: Objects) -> Objects:
    """For boxes, an object keeps its shape, since the box around its piece is then tight."""
    boxes, corners, drawn, image = objects
    if task == "detect":
        return objects
    if drawn is None:
        corners = upright_corners(boxes) if corners is None else corners
        if task == "segment":
            return Objects(boxes, None, outlines.from_corners(corners), image)
    elif task == "segment":
        return objects
    else:
        import shapely

        corners = upright_corners(boxes)
        around = shapely.oriented_envelope(drawn)
        has_area = shapely.get_num_coordinates(around) == 5
        corners[has_area] = shapely.get_coordinates(around[has_area]).reshape(-1, 5, 2)[:, :4]
    return Objects(extents(corners), corners, None, image)


def label_text(task: str, objects: Objects, classes: Whole, tile: Whole) -> str:
    boxes, corners, drawn, _ = objects
    if task == "segment" and drawn is not None:
        rings = (outlines.as_one_ring(own) / tile for own in outlines.sound(drawn))
        return "".join(
            _lines(number, ring.reshape(1, -1)) for number, ring in zip(classes, rings, strict=True)
        )
    if task == "obb" and corners is not None:
        return _lines(classes, (corners / tile).reshape(-1, 8))
    low, high = boxes[:, :2] / tile, boxes[:, 2:] / tile
    return _lines(classes, np.hstack([(low + high) / 2, high - low]))


def _lines(classes: Whole, shares: np.typing.NDArray[np.float64]) -> str:
    rows = np.column_stack([classes, shares.clip(0, 1)])
    line: str = "%d" + " %.6f" * shares.shape[1] + "\n"
    return line * len(rows) % tuple(rows.ravel().tolist())
