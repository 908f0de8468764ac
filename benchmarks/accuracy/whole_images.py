"""Runs a trained model on whole images, in the way that an option of a plan prescribes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

import lagfast
from scoring import MAX_DETECTIONS

VALIDATION = {"conf_thres": 0.001, "iou_thres": 0.6, "multi_label": True, "max_det": MAX_DETECTIONS}


def detections(model: Any, folder: str, size: int, scale: float | None) -> dict[str, Any]:
    """By the image's name. With no `scale`, each image is shrunk to be one tile."""
    model = model.float().eval()

    @torch.no_grad()
    def detect(batch: np.ndarray) -> list[torch.Tensor]:
        images = torch.from_numpy(batch).to(next(model.parameters()).device)
        return lagfast.non_max_suppression(model(images.permute(0, 3, 1, 2) / 255)[0], **VALIDATION)

    found = {}
    for path in Path(folder).iterdir():
        image = Image.open(path)
        own_scale = scale or min(size / max(image.size), 1)
        rows = lagfast.detect_by_tiles(image, detect, size, scale=own_scale)
        found[path.stem] = rows[:MAX_DETECTIONS].tolist()
    return found
