"""Prints a hash of the results on fixed inputs, to compare the bits of two machines."""

import hashlib

import numpy as np

import lagfast.ultralytics

rng = np.random.default_rng(0)


def between(low: object, high: object, shape: tuple[int, ...]) -> np.ndarray:
    """From whole numbers, since NumPy's own `exp` and `log` differ between processors."""
    return (low + rng.integers(0, 2**16, shape) / 2**16 * np.subtract(high, low)).astype("f4")


sizes = between(1, 6, (200_000, 2)) * between(1, 6, (200_000, 1)) * between(1, 6, (200_000, 1))
turned = between((0, 0, 5, 5, -180), (400, 400, 60, 30, 180), (5000, 5))
scores = between(0, 1, (5000,))
heads = [between(-6, 2, (2, 75, side, side)) for side in (32, 16, 8)]
anchors = lagfast.layered_anchors(sizes, 640)
rotated = np.c_[turned[:, :4], scores, turned[:, 4] / 60].T[None]

split = [(between(-3, 3, (2, 64, n, n)), between(-6, 2, (2, 21, n, n))) for n in (32, 16, 8)]
integers = [(array * 20).astype("i1") for level in split for array in level]
yolov8 = {"strides": (8, 16, 32), "style": "yolov8"}

results = {
    "layered_anchors": anchors.report.to_dict(),
    "auto": lagfast.layered_anchors(sizes, 640, "auto", metric="ratio").tolist(),
    "kmeans_anchors": lagfast.kmeans_anchors(sizes).tolist(),
    "fitness": lagfast.fitness(sizes, sizes[:90].reshape(10, 9, 2)),
    "wh_iou": lagfast.wh_iou(sizes, sizes[:3]),
    "decode": lagfast.decode(heads, anchors, style="yolov3"),
    "detect": np.concatenate(lagfast.detect(heads, anchors, style="yolov5", multi_label=True)),
    "int8": np.concatenate(lagfast.detect(integers, **yolov8, quantization=(0.05, 3))),
    "oriented": np.concatenate(lagfast.detect(split, **yolov8, rotated=True)),
    "nms": lagfast.nms(turned[:, :4], scores, 0.5, fmt="cxcywh"),
    "rotated nms": lagfast.nms(turned, scores, 0.3, fmt="cxcywhr"),
    "rotated box_iou": lagfast.box_iou(turned[:500].astype(float), turned, "cxcywhr"),
    "merge_tiles": lagfast.merge_tiles(
        np.c_[turned, scores, 0 * scores].astype(float).reshape(10, 500, 7),
        lagfast.tile_windows((1680, 720), 400),
        fmt="cxcywhr",
    ),
    "ProbIoU": lagfast.ultralytics.non_max_suppression(rotated, nc=1, rotated=True)[0],
}
for name, result in results.items():
    data = result.tobytes() if isinstance(result, np.ndarray) else repr(result).encode()
    print(f"{name}: {hashlib.sha256(data).hexdigest()[:16]}")
