"""The models that can be trained, and the checkpoints that they start from."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

Config = dict[str, Any]


def packaged(relative: str) -> Config:
    import yolov5

    return yaml.safe_load((Path(yolov5.__file__).parent / relative).read_text())


def nano_with_p2() -> Config:
    """YOLOv5's P2 model has no anchors, so its stock ones are COCO's, and half of their finest."""
    nano = packaged("models/yolov5n.yaml")
    finest = [side / 2 for side in nano["anchors"][0]]
    head = packaged("models/hub/yolov5-p2.yaml")["head"]
    return {**nano, "head": head, "anchors": [finest, *nano["anchors"]]}


def nano_with_two_levels() -> Config:
    """Strides 16 and 32, with YOLOv3-tiny's anchors. COCO's weights fit all but its last layer."""
    nano = packaged("models/yolov5n.yaml")
    *neck, (levels, *detect) = nano["head"]
    anchors = packaged("models/hub/yolov3-tiny.yaml")["anchors"]
    return {**nano, "head": [*neck, [levels[1:], *detect]], "anchors": anchors}


VARIANTS = {"yolov5n-p2": nano_with_p2, "yolov5n-two-levels": nano_with_two_levels}


def own_yaml(model: str) -> Path | None:
    return Path(model) if Path(model).suffix else None


def model_config(model: str) -> Config:
    """From the user's own yaml, or from the model of this name."""
    if file := own_yaml(model):
        return yaml.safe_load(file.read_bytes())
    return VARIANTS[model]() if model in VARIANTS else packaged(f"models/{model}.yaml")


def allow_only_layers_in_checkpoints() -> None:
    """A checkpoint is a pickle, which could otherwise run any code."""
    import torch
    from yolov5.models import common, yolo

    allowed: list[Any] = []
    for module, prefix in ((torch.nn, None), (common, "models.common"), (yolo, "models.yolo")):
        for name, value in vars(module).items():
            if isinstance(value, type) and issubclass(value, torch.nn.Module):
                allowed += [value, (value, f"{prefix}.{name}")] if prefix else [value]
    torch.serialization.add_safe_globals(allowed)


def classes_of(checkpoint: Path) -> int:
    """A file's name does not say what it was trained on. COCO has 80 classes."""
    import torch

    allow_only_layers_in_checkpoints()
    return torch.load(checkpoint, "cpu", weights_only=True)["model"].model[-1].nc
