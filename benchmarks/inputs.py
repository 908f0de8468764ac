"""What the benchmarks run on: the user's data if given, and otherwise synthetic data."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import lagfast

COCO_ANCHORS = np.array(
    [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]], np.float32
).reshape(3, 3, 2)


@dataclass
class Dataset:
    wh: np.ndarray
    image: np.ndarray
    image_wh: np.ndarray

    def sizes(self, input_size: int) -> np.ndarray:
        scaled = self.wh * (input_size / self.image_wh.max(1))[self.image, None]
        return scaled[(scaled > 0).all(1)].astype(np.float32)

    def as_trainers_hold_it(self) -> SimpleNamespace:
        order = np.argsort(self.image, kind="stable")
        rows = np.zeros((len(order), 5), np.float32)
        rows[:, 3:] = (self.wh / self.image_wh[self.image])[order]
        cuts = np.searchsorted(self.image[order], np.arange(1, len(self.image_wh)))
        labels = [part.copy() for part in np.split(rows, cuts)]
        return SimpleNamespace(shapes=self.image_wh.astype(float), labels=labels)


def load_dataset(path: Path | None) -> Dataset:
    if path is None:
        count, images = 343_204, 6471  # VisDrone's
        image_wh = np.tile([1360, 765], (images, 1))
        return Dataset(aerial_sizes(count) * 3, np.arange(count) % images, image_wh)
    if path.suffix == ".npz":
        arrays = np.load(path)
        return Dataset(arrays["wh"], arrays["image"], arrays["image_wh"])
    labels = lagfast.load_labels(path)
    return Dataset(labels.wh, labels.image, labels.image_wh)


def aerial_sizes(count: int, seed: int = 0) -> np.ndarray:
    """Distinct sizes, mostly small, as a drone's images give at 416 pixels."""
    rng = np.random.default_rng(seed)
    sizes = rng.standard_normal((count, 2), np.float32)
    sizes *= 0.35
    sizes += 2.1 + 0.85 * rng.standard_normal((count, 1), np.float32)
    return np.exp(sizes, out=sizes)
