"""Runs a YOLOv5 checkpoint of your own over whole scenes by tiles, and scores each way to merge."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import lagfast
from harness import peer
from mergers import errors, mergers


def detect_by_tiles(model: Any, path: Path, tile: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Not yet merged, unlike the result of `lagfast.detect_by_tiles`."""
    torch, image = peer("torch"), Image.open(path).convert("RGB")
    windows = lagfast.tile_windows(image.size, tile)
    batch = np.full((len(windows), tile, tile, 3), 114, np.uint8)
    for canvas, (x1, y1, x2, y2) in zip(batch, windows, strict=True):
        canvas[: y2 - y1, : x2 - x1] = image.crop((x1, y1, x2, y2))
    with torch.inference_mode():
        rows = model(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255)[0]
    return lagfast.non_max_suppression(rows.numpy()), windows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a pickle, which is run as code")
    parser.add_argument("scenes", help="a folder of .jpg images, with YOLO labels beside them")
    parser.add_argument("--tile", type=int, default=640)
    options = parser.parse_args()

    peer("yolov5.models.yolo")
    model = peer("torch").load(options.checkpoint, weights_only=False)["ema"].float().eval()
    labels = lagfast.load_labels(options.scenes)
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    for index, file in enumerate(labels.files):
        ways = mergers(*detect_by_tiles(model, Path(file).with_suffix(".jpg"), options.tile))
        ways.pop("SAHI's grouping", None)
        own = labels.image == index
        for name, merge in ways.items():
            totals[name or "merge_tiles"] += errors(merge(), labels.boxes[own], labels.cls[own])
    print(labels.summary)
    for name, (false, missed) in totals.items():
        print(f"{name}: {false:,} false and {missed:,} missed")


if __name__ == "__main__":
    main()
