"""One training with PyPI's YOLOv5, in a process of its own: `python trainer.py JOB.json`."""

from __future__ import annotations

import contextlib
import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from models import allow_only_layers_in_checkpoints, model_config, packaged
from offline import go_offline

# The trainer's values suit SGD. These are the ones that its makers give AdamW in later versions.
ADAMW = {"lr0": 0.002, "warmup_bias_lr": 0.0}
BACKBONE_LAYERS = 10
IMAGES_PER_STEP = 64


class Saved(Exception):
    """Ends the trainer, which would go on to reload and validate the same weights again."""


def train_channels_last(model_class: Any, bfloat16: bool) -> None:
    """The CPU's fastest layout, and its mixed precision. Loss and validation stay float32."""
    import torch

    forward = model_class.forward

    def faster(self: Any, images: Any, *args: Any, **kwargs: Any) -> Any:
        if not self.training or images.is_cuda:
            return forward(self, images, *args, **kwargs)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            heads = forward(self, images.contiguous(memory_format=torch.channels_last))
        return [head.float() for head in heads]

    model_class.forward = faster


def validate_only_the_last(val: Any, epochs: int, instead: Callable[[Any], None] | None) -> None:
    """What the trainer's `noval` is for, but in this edition that option crashes."""
    run, epoch = val.run, itertools.count(1)

    def if_last(data: dict[str, Any], **options: Any) -> Any:
        if next(epoch) == epochs:
            if not instead:
                return run(data, **options)
            instead(options["model"])
        return [0] * 7, np.zeros(data["nc"]), np.zeros(data["nc"]), None

    val.run = if_last


def step_after_every_batch(yolov5: Any, options: Any) -> None:
    """The trainer adds up gradients over 64 images, which leaves a short run few steps."""
    create, batch_size = yolov5.create_dataloader, options.batch_size
    options.batch_size = IMAGES_PER_STEP

    def with_real_batches(path: str, size: int, _: int, *args: Any, **kwargs: Any) -> Any:
        return create(path, size, batch_size, *args, **kwargs)

    yolov5.create_dataloader = with_real_batches


def train(job: dict[str, Any], folder: Path) -> dict[str, list[list[float]]]:
    """The last epoch's detections on each validation image, by the image's name."""
    go_offline(folder)
    import torch
    from yolov5 import train as yolov5
    from yolov5 import val

    import lagfast
    import whole_images

    recipe, detections = job["recipe"], {}

    def on_whole_images(model: Any) -> None:
        size, scale = job["option"]["img_size"], job["option"]["scale"]
        detections.update(whole_images.detections(model, job["whole_images"], size, scale))

    allow_only_layers_in_checkpoints()
    validate_only_the_last(val, recipe["epochs"], on_whole_images if "option" in job else None)
    train_channels_last(yolov5.Model, recipe["bfloat16"])
    yolov5.check_requirements = yolov5.attempt_download_from_hub = lambda *_, **__: None
    yolov5.attempt_download = str  # the weights are a local file
    yolov5.check_amp = lambda _: torch.cuda.is_available()  # the check itself downloads a model
    val.non_max_suppression = lagfast.non_max_suppression  # the stock one drops images when slow

    hyperparameters = packaged("data/hyps/hyp.scratch-low.yaml")
    if recipe["optimizer"] == "AdamW":
        hyperparameters.update(ADAMW)
    model = {**model_config(recipe["model"]), "anchors": job["anchors"]}
    (folder / "hyp.yaml").write_text(yaml.safe_dump(hyperparameters))
    (folder / "model.yaml").write_text(yaml.safe_dump(model))

    def keep(_: Any, in_source_pixels: Any, path: Path, *__: Any) -> None:
        detections[path.stem] = in_source_pixels.tolist()

    def stop(*_: Any) -> None:
        raise Saved

    callbacks = yolov5.Callbacks()
    callbacks.register_action("on_val_image_end", callback=keep)
    callbacks.register_action("on_model_save", callback=stop)
    options = yolov5.parse_opt(known=True)
    vars(options).update(
        data=job["data"],
        weights=job["weights"] or "",
        seed=job["seed"],
        cfg=str(folder / "model.yaml"),
        hyp=str(folder / "hyp.yaml"),
        project=str(folder),
        exist_ok=True,
        imgsz=recipe["img_size"],
        epochs=recipe["epochs"],
        batch_size=recipe["batch_size"],
        optimizer=recipe["optimizer"],
        freeze=[BACKBONE_LAYERS if recipe["quick"] else 0],
        workers=8 if torch.cuda.is_available() else 0,
        cache="ram",
        patience=0,
        noautoanchor=True,
        nosave=True,
        noplots=True,
    )
    if recipe["small_steps"]:
        step_after_every_batch(yolov5, options)
    with contextlib.suppress(Saved):
        yolov5.main(options, callbacks)
    return detections


if __name__ == "__main__":
    job_file = Path(sys.argv.pop())
    found = train(json.loads(job_file.read_text()), job_file.parent)
    job_file.with_name("detections.json").write_text(json.dumps(found))
