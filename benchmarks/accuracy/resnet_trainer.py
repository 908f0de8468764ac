"""Trains one of `resnet_detectors` on random crops, and runs it on whole images."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

import lagfast
from dataset import image_paths
from resnet_detectors import BUILDERS

LEARNING_RATE = 1e-3
BACKBONE_RATE = 5e-4
WARM_UP = 0.05  # of the steps
MIN_VISIBLE = 0.5
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Photos:
    """A split in memory. Classes count from 1, since torchvision keeps 0 for the background."""

    def __init__(self, labels: lagfast.Labels) -> None:
        self.pixels = [_read(path) for path in image_paths(labels)]
        owned = [labels.image == image for image in range(len(self.pixels))]
        self.boxes = [labels.boxes[own].astype(np.float32) for own in owned]
        self.classes = [labels.cls[own].astype(np.int64) + 1 for own in owned]

    def crops(self, side: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, dict[str, Any]]]:
        """Without end. Each lies around a random object, and half are mirrored."""
        holders = [image for image, boxes in enumerate(self.boxes) if len(boxes)]
        while True:
            for image in rng.permutation(holders):
                yield self._crop(image, side, rng)

    def _crop(self, image: int, side: int, rng: np.random.Generator) -> tuple[Tensor, Any]:
        pixels, whole = self.pixels[image], self.boxes[image]
        centre = rng.choice(whole).reshape(2, 2).mean(axis=0)
        room = np.maximum(np.subtract(pixels.shape[1::-1], side), 0)
        x, y = (centre - side * rng.uniform(0.1, 0.9, 2)).clip(0, room).astype(int)
        crop = np.zeros((side, side, 3), np.uint8)
        part = pixels[y : y + side, x : x + side]
        crop[: len(part), : part.shape[1]] = part
        boxes = (whole - np.float32([x, y, x, y])).clip(0, side)
        is_kept = _areas(boxes) > MIN_VISIBLE * _areas(whole)
        if rng.random() < 0.5:
            crop, boxes[:, ::2] = crop[:, ::-1].copy(), side - boxes[:, 2::-2]
        target = {"boxes": boxes[is_kept], "labels": self.classes[image][is_kept]}
        return _as_input(crop), {key: torch.tensor(own).to(DEVICE) for key, own in target.items()}


def train(job: dict[str, Any], photos: Photos, classes: int) -> torch.nn.Module:
    recipe = job["recipe"]
    steps = recipe["steps"]
    torch.manual_seed(job["seed"])
    model = BUILDERS[recipe["detector"]](job["anchors"], classes, recipe["pretrained"])
    model = model.to(DEVICE, memory_format=torch.channels_last).train()
    body = set(model.backbone.body.parameters())
    learned = [weights for weights in model.parameters() if weights.requires_grad]
    groups = [
        {"params": [weights for weights in learned if weights in body], "lr": BACKBONE_RATE},
        {"params": [weights for weights in learned if weights not in body]},
    ]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate((step + 1) / steps))
    crops = photos.crops(recipe["crop"], np.random.default_rng(job["seed"]))
    for step in range(steps):
        images, targets = zip(*(next(crops) for _ in range(recipe["batch_size"])), strict=True)
        loss = sum(model(list(images), list(targets)).values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", file=sys.stderr)
    return model.eval()


@torch.no_grad()
def detections(model: torch.nn.Module, photos: Photos) -> dict[str, list[list[float]]]:
    """Rows of corners, score and class, by the image's number."""
    found = {}
    for image, pixels in enumerate(photos.pixels):
        to_whole_cells = [(0, -side % 32) for side in pixels.shape[:2]]
        [own] = model([_as_input(np.pad(pixels, [*to_whole_cells, (0, 0)]))])
        rows = torch.column_stack([own["boxes"], own["scores"], own["labels"] - 1])
        found[str(image)] = rows.tolist()
    return found


def _rate(progress: float) -> float:
    return min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)


def _read(path: Path) -> NDArray[np.uint8]:
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))


def _as_input(pixels: NDArray[np.uint8]) -> Tensor:
    return torch.from_numpy(pixels).to(DEVICE).permute(2, 0, 1) / 255


def _areas(corners: NDArray[np.float32]) -> NDArray[np.float32]:
    return (corners[:, 2:] - corners[:, :2]).prod(axis=1)
