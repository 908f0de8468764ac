"""How good detections are, with object sizes in pixels of the network's input."""

from __future__ import annotations

from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

import lagfast
from dataset import Split

MAX_DETECTIONS = 300  # COCO's 100 would cap recall in crowded aerial images
SIZES = (0, 4, 6, 8, 12, 16, 24, 32, 48)
OVERLAPS = np.linspace(0.5, 0.95, 10)
CONFIDENT = 0.1


def average_precision(
    detections: dict[str, list[list[float]]], truth: Split, size: int
) -> dict[str, float | None]:
    """COCO's, in percent. A size that has no objects has None."""
    objects, found = [], []
    for image, (shape, rows) in enumerate(zip(truth.shapes, truth.labels, strict=True)):
        scale = size / shape.max()
        for cls, x, y, w, h in (rows * [1, *shape * scale, *shape * scale]).tolist():
            objects.append(as_coco(image, cls, [x - w / 2, y - h / 2, x + w / 2, y + h / 2]))
        for *corners, score, cls in detections.get(str(image), []):
            found.append(as_coco(image, cls, [float(value * scale) for value in corners], score))
    return coco_figures(objects, found, truth.shapes)


def as_coco(image: int, cls: float, points: list[float], score: float = 1) -> dict[str, Any]:
    """From two corners, or from the four points of an oriented box."""
    xs, ys = points[::2], points[1::2]
    width, height = max(xs) - min(xs), max(ys) - min(ys)
    record = {"image_id": image, "category_id": int(cls), "score": score, "iscrowd": 0}
    record |= {"bbox": [min(xs), min(ys), width, height], "area": width * height}
    return record | {"segmentation": [points]} if len(points) > 4 else record


def coco_figures(
    objects: list[dict[str, Any]],
    found: list[dict[str, Any]],
    image_wh: np.ndarray,
    most_detections: int = MAX_DETECTIONS,
) -> dict[str, float | None]:
    """Oriented boxes are compared as masks."""
    if not found:
        return dict.fromkeys(("AP", "AP50", "small", "medium", "large"), 0.0)
    sizes = enumerate(image_wh.astype(int).tolist())
    known = COCO(
        {
            "images": [{"id": image, "width": w, "height": h} for image, (w, h) in sizes],
            "categories": [{"id": cls} for cls in sorted({box["category_id"] for box in objects})],
            "annotations": [box | {"id": number} for number, box in enumerate(objects, 1)],
        }
    )
    kind = "segm" if "segmentation" in objects[0] else "bbox"
    evaluation = COCOeval_faster(known, known.loadRes(found), kind)
    evaluation.params.maxDets = [most_detections]
    evaluation.evaluate()
    evaluation.accumulate()
    # By IoU threshold, recall, class and size. A class with no object of a size has -1.
    precision = evaluation.eval["precision"][..., 0]
    parts = {
        "AP": precision[..., 0],
        "AP50": precision[0, ..., 0],
        "small": precision[..., 1],
        "medium": precision[..., 2],
        "large": precision[..., 3],
    }
    return {
        name: round(100 * float(np.mean(part[part >= 0])), 2) if (part >= 0).any() else None
        for name, part in parts.items()
    }


def found_by_size(
    detections: dict[str, list[list[float]]], truth: Split, size: int, scale: float | None
) -> list[tuple[int, int, float]]:
    """What `findable` predicts: for each range, its least size, its objects, and the share found.

    An object is found at an IoU if a confident detection of its class reaches that IoU.
    """
    sizes, shares = [], []
    for image, (shape, rows) in enumerate(zip(truth.shapes, truth.labels, strict=True)):
        found = np.reshape(detections[str(image)], (-1, 6))
        found = found[found[:, 4] >= CONFIDENT]
        centres, sides = rows[:, 1:3] * shape, rows[:, 3:] * shape
        overlaps = lagfast.box_iou(np.c_[centres - sides / 2, centres + sides / 2], found[:, :4])
        best = (overlaps * (rows[:, :1] == found[:, 5])).max(axis=1, initial=0)
        shares.append((best[:, None] >= OVERLAPS).mean(axis=1))
        sizes.append(np.sqrt(sides.prod(axis=1)) * (scale or min(size / shape.max(), 1)))
    ranges = np.digitize(np.concatenate(sizes), SIZES) - 1
    counts, totals = np.bincount(ranges), np.bincount(ranges, np.concatenate(shares))
    return [(SIZES[i], int(n), round(totals[i] / n, 3)) for i, n in enumerate(counts) if n]
