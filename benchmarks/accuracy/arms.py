"""The sets of anchors that are compared. Each comes from the call that a trainer would make."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

from dataset import Split
from lagfast.autoanchor import check_anchors
from models import model_config

SETTLED = ("stock", "autoanchor", "lag")  # the others can change with lagfast's defaults
NAMED = (*SETTLED, "auto", "default")


def anchors_of(arm: str, train: Split, model_name: str, size: int, seed: int) -> list[list[float]]:
    """Pixels, one flat list for each level. An arm that has no name here is a JSON file of them."""
    if arm not in NAMED:
        return json.loads(Path(arm).read_text())

    from yolov5.models.yolo import Model
    from yolov5.utils import autoanchor, general

    checks = {
        "autoanchor": autoanchor.check_anchors,
        "lag": partial(check_anchors, b=0.05, force=True),
        "auto": partial(check_anchors, b="auto", force=True),
        "default": check_anchors,
    }
    model = Model(model_config(model_name))
    general.init_seeds(seed)
    if arm != "stock":
        checks[arm](train, model=model, thr=4.0, imgsz=size)
    head = model.model[-1]
    pixels = (head.anchors * head.stride[:, None, None]).flatten(1)
    return pixels.double().round(decimals=2).tolist()
