"""What the benchmarks run on: the user's data if given, and otherwise synthetic data."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import lagfast

STRIDES = np.array([8, 16, 32], np.float32)
COCO_ANCHORS = np.array(
    [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]], np.float32
).reshape(3, 3, 2)


@dataclass
class Dataset:
    wh: np.ndarray
    image: np.ndarray
    image_wh: np.ndarray
    cls: np.ndarray

    def sizes(self, input_size: int) -> np.ndarray:
        scaled = self.wh * (input_size / self.image_wh.max(1))[self.image, None]
        return scaled[(scaled > 0).all(1)].astype(np.float32)

    def as_trainers_hold_it(self) -> SimpleNamespace:
        order = np.argsort(self.image, kind="stable")
        rows = np.zeros((len(order), 5), np.float32)
        rows[:, 0] = self.cls[order]
        rows[:, 3:] = (self.wh / self.image_wh[self.image])[order]
        cuts = np.searchsorted(self.image[order], np.arange(1, len(self.image_wh)))
        labels = [part.copy() for part in np.split(rows, cuts)]
        return SimpleNamespace(shapes=self.image_wh.astype(float), labels=labels)


def load_dataset(path: Path | None) -> Dataset:
    if path is None:
        count, images, classes = 343_204, 6471, 10  # VisDrone's
        image_wh = np.tile([1360, 765], (images, 1))
        row = np.arange(count)
        return Dataset(aerial_sizes(count) * 3, row % images, image_wh, row % classes)
    if path.suffix == ".npz":
        arrays = np.load(path)
        return Dataset(arrays["wh"], arrays["image"], arrays["image_wh"], arrays["cls"])
    labels = lagfast.load_labels(path)
    return Dataset(labels.wh, labels.image, labels.image_wh, labels.cls)


def aerial_sizes(count: int, seed: int = 0) -> np.ndarray:
    """Distinct sizes, mostly small, as a drone's images give at 416 pixels."""
    rng = np.random.default_rng(seed)
    sizes = rng.standard_normal((count, 2), np.float32)
    sizes *= 0.35
    sizes += 2.1 + 0.85 * rng.standard_normal((count, 1), np.float32)
    return np.exp(sizes, out=sizes)


def dense_scene(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and scores: small objects, one to every 40 x 40 pixels, with ten candidates each."""
    rng = np.random.default_rng(seed)
    objects = -(-count // 10)
    owner = rng.permutation(count) // 10
    sizes = rng.uniform(8, 32, (objects, 2))[owner]
    centres = rng.uniform(0, 40 * objects**0.5, (objects, 2))[owner] + 100
    centres += sizes * rng.normal(0, 0.06, (count, 2))
    sizes *= rng.lognormal(0, 0.08, (count, 2))
    boxes = np.c_[centres - sizes / 2, centres + sizes / 2].astype(np.float32)
    return boxes, ((rng.permutation(count) + 1) / (count + 1)).astype(np.float32)


def load_heads(path: Path | None) -> list[np.ndarray]:
    """YOLOv5's three raw heads for one 640 x 640 image, with the stock anchors."""
    if path is not None:
        arrays = np.load(path)
        return [arrays[f"head{level}"] for level in range(3)]
    rng = np.random.default_rng(0)
    heads = []
    for side in (80, 40, 20):
        head = rng.normal(-6, 1.5, (3, 85, side, side))
        head[:, :4] = rng.normal(0, 0.7, (3, 4, side, side))
        head[:, 4] = rng.normal(-9, 2.2, (3, side, side))
        for anchor, label, y, x in rng.integers(0, (3, 80, side - 1, side - 1), (8, 4)):
            head[anchor, [4, 5 + label], y : y + 2, x : x + 2] = rng.normal(1.5, 1, (2, 2, 2))
        heads.append(head.reshape(1, 255, side, side).astype(np.float32))
    return heads


def few_cells() -> list[np.ndarray]:
    """YOLOv5's heads for a 32 x 32 image with one object, which shows the cost of a call itself."""
    heads = [np.full((1, 255, side, side), -6, np.float32) for side in (4, 2, 1)]
    heads[0][0, :6, 1, 1] = 1
    return heads


def load_split_heads(path: Path | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """YOLOv8's raw box and class arrays for one 640 x 640 image."""
    if path is not None:
        arrays = np.load(path)
        parts = [[arrays[f"{part}{level}"] for part in ("box", "cls")] for level in range(3)]
        return [(box.astype(np.float32), classes.astype(np.float32)) for box, classes in parts]
    rng, levels = np.random.default_rng(0), []
    for side in (80, 40, 20):
        classes = rng.normal(-12, 1.5, (1, 80, side, side))
        for label, y, x in rng.integers(0, (80, side - 1, side - 1), (4, 3)):
            classes[0, label, y : y + 2, x : x + 2] = rng.normal(1.5, 1, (2, 2))
        box = rng.normal(0, 1, (1, 64, side, side))
        levels.append((box.astype(np.float32), classes.astype(np.float32)))
    return levels


def load_decoded(path: Path | None) -> np.ndarray:
    """YOLOv8's (1, 84, 8400) output."""
    if path is not None:
        return next(iter(np.load(path).values())).astype(np.float32)
    rows = lagfast.decode(load_heads(None), COCO_ANCHORS, STRIDES, style="yolov5")[:, ::3]
    rows[..., 5:] *= rows[..., 4:5]
    return np.ascontiguousarray(np.delete(rows, 4, axis=2).transpose(0, 2, 1))


def harbour(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rotated boxes and scores: a ship to every 60 x 60 pixels, with ten candidates each."""
    rng = np.random.default_rng(seed)
    objects = -(-count // 10)
    centres = rng.uniform(0, 60 * objects**0.5, (objects, 2))
    ships = np.c_[centres, rng.uniform((20, 6, -90), (60, 18, 90), (objects, 3))]
    boxes = ships[rng.permutation(count) // 10] + rng.normal(0, (1, 1, 0, 0, 3), (count, 5))
    boxes[:, 2:4] *= rng.lognormal(0, 0.08, (count, 2))
    return boxes.astype(np.float32), ((rng.permutation(count) + 1) / (count + 1)).astype(np.float32)


def moorings(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The same, but the ships lie side by side in slanted rows of 20, so their extents overlap."""
    rng = np.random.default_rng(seed)
    ship = rng.permutation(count) // 10
    row, berth = np.divmod(ship, 20)
    rows = row.max() + 1
    degrees = rng.uniform(-90, 90, rows)[row]
    across = np.c_[np.sin(np.radians(degrees)), np.cos(np.radians(degrees))]
    centres = np.c_[np.divmod(row, int(rows**0.5) + 1)] * 320 + (berth[:, None] - 10) * 14 * across
    boxes = np.c_[centres + 200, np.tile((60, 12), (count, 1)), degrees]
    boxes += rng.normal(0, (1, 1, 0, 0, 2), (count, 5))
    boxes[:, 2:4] *= rng.lognormal(0, 0.08, (count, 2))
    return boxes.astype(np.float32), ((rng.permutation(count) + 1) / (count + 1)).astype(np.float32)
