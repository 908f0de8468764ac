"""COCO's average precision, with object sizes in pixels of the network's input."""

from __future__ import annotations

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from dataset import Split

MAX_DETECTIONS = 300  # COCO's 100 would cap recall in crowded aerial images


def average_precision(
    detections: dict[str, list[list[float]]], truth: Split, size: int
) -> dict[str, float | None]:
    """In percent. A size that has no objects has None."""
    objects, found = [], []
    for image, (shape, rows) in enumerate(zip(truth.shapes, truth.labels, strict=True)):
        scale = size / shape.max()
        for cls, x, y, w, h in (rows * [1, *shape * scale, *shape * scale]).tolist():
            box = {"bbox": [x - w / 2, y - h / 2, w, h], "area": w * h, "iscrowd": 0}
            objects.append({"id": len(objects) + 1, "image_id": image, "category_id": cls, **box})
        for *corners, score, cls in detections.get(str(image), []):
            x1, y1, x2, y2 = (float(value * scale) for value in corners)
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
            found.append({"image_id": image, "category_id": cls, **box})
    if not found:
        return dict.fromkeys(("AP", "AP50", "small", "medium", "large"), 0.0)

    images = [{"id": image} for image in range(len(truth.shapes))]
    classes = [{"id": cls} for cls in sorted({box["category_id"] for box in objects})]
    known = COCO({"images": images, "categories": classes, "annotations": objects})
    evaluation = COCOeval_faster(known, known.loadRes(found), "bbox")
    evaluation.params.maxDets = [MAX_DETECTIONS]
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
