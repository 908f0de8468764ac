"""What the comparisons share: the options of a training, and running one."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import records
import trainer
from dataset import Split
from models import VARIANTS, classes_of, own_yaml

RECIPE = (
    "model",
    "img_size",
    "epochs",
    "batch_size",
    "optimizer",
    "small_steps",
    "bfloat16",
    "quick",
)


def add_arguments(parser: argparse.ArgumentParser, output: Path) -> None:
    add = parser.add_argument
    add("dataset", type=Path, help="with images, and train and val splits")
    add("--name", help="of this setting (the dataset's)")
    add("--seeds", nargs="+", type=int, default=[0, 1])
    add("--weights", type=Path, help="a checkpoint of the model to start from (none)")
    variants = ", ".join(VARIANTS)
    add("--model", default="yolov5n", help=f"one of YOLOv5's, {variants}, or a yaml (%(default)s)")
    add("--img-size", type=int, default=640)
    add("--epochs", type=int, default=100)
    add("--batch-size", type=int, default=16)
    add("--optimizer", choices=("SGD", "AdamW"), default="SGD")
    add("--small-steps", action="store_true", help="update after each batch, not each 64 images")
    add("--bfloat16", action="store_true", help="mixed precision, for a CPU that has it")
    add("--quick", action="store_true", help="freeze the backbone, to screen ideas")
    add("--output", type=Path, default=output, help="(%(default)s)")
    add("--records", type=Path, help="the finished runs (OUTPUT/runs.jsonl)")


def parsed(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    require_files(parser, _starting_files(options))
    if options.quick and not options.weights:
        parser.error("--quick freezes the backbone, so it needs --weights")
    options.name = options.name or options.dataset.resolve().stem
    options.records = options.records or options.output / "runs.jsonl"
    return options


def require_files(parser: argparse.ArgumentParser, files: Iterable[str | Path]) -> None:
    for file in files:
        if not os.path.isfile(file):
            parser.error(f"{file}: no such file")


def recipe_of(options: argparse.Namespace, train: Split, val: Split) -> dict[str, Any]:
    recipe = {key: getattr(options, key) for key in RECIPE}
    recipe["weights"] = options.weights and options.weights.name
    if options.weights:
        recipe["weights_classes"] = classes = classes_of(options.weights)
        print(f"starting from {options.weights.name}, which was trained on {classes} classes")
    recipe["sha256"] = [_digest(file) for file in _starting_files(options)]
    recipe["boxes"] = [sum(map(len, split.labels)) for split in (train, val)]
    return recipe


def finished(options: argparse.Namespace, recipe: dict[str, Any]) -> list[records.Record]:
    done = [run for run in records.read(options.records) if run["setting"] == options.name]
    if done and done[0]["recipe"] != recipe:
        sys.exit(f"{options.name} was run with {done[0]['recipe']}: give this run another --name")
    return done


def run(job: dict[str, Any], options: argparse.Namespace, home: Path) -> tuple[Any, int]:
    """Trains on the set in `home/staged`. Returns the detections, and the seconds that it took."""
    folder = home / f"{job['arm'].replace(' ', '-')}-{job['seed']}"
    folder.mkdir(exist_ok=True)
    weights = options.weights and str(options.weights.resolve())
    files = {"data": str(home / "staged" / "data.yaml"), "weights": weights}
    (folder / "job.json").write_text(json.dumps(job | files))
    print(f"training; the log is {folder / 'log.txt'}", file=sys.stderr)
    start = time.monotonic()
    with (folder / "log.txt").open("w") as log:
        command = [sys.executable, trainer.__file__, folder / "job.json"]
        if subprocess.run(command, stdout=log, stderr=log).returncode:
            sys.exit(f"the training failed: see {log.name}")
    return json.loads((folder / "detections.json").read_text()), round(time.monotonic() - start)


def print_comparison(
    compare: Callable[[argparse.Namespace], None], options: argparse.Namespace
) -> None:
    """Only the table goes to stdout."""
    with contextlib.redirect_stdout(sys.stderr):
        compare(options)
    print(records.table(records.read(options.records)))


def _starting_files(options: argparse.Namespace) -> list[Path]:
    return [file for file in (options.weights, own_yaml(options.model)) if file]


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:12]
