"""Trains YOLOv5 with several sets of anchors, and compares the detectors. A rerun resumes."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import records
import trainer
from arms import NAMED, SETTLED, anchors_of
from dataset import Split, stage
from models import VARIANTS, classes_of, own_yaml
from scoring import average_precision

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


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("dataset", type=Path, help="with images, and train and val splits")
    add("--name", help="of this setting (the dataset's)")
    add("--anchors", nargs="+", default=NAMED, help=f"of {', '.join(NAMED)}, or JSON files")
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
    add("--output", type=Path, default=Path("results/accuracy"), help="(%(default)s)")
    add("--records", type=Path, help="the finished runs (OUTPUT/runs.jsonl)")
    options = parser.parse_args()
    for file in [*starting_files(options), *(arm for arm in options.anchors if arm not in NAMED)]:
        if not os.path.isfile(file):
            parser.error(f"{file}: no such file")
    if options.quick and not options.weights:
        parser.error("--quick freezes the backbone, so it needs --weights")
    options.name = options.name or options.dataset.resolve().stem
    options.records = options.records or options.output / "runs.jsonl"
    return options


def starting_files(options: argparse.Namespace) -> list[Path]:
    return [file for file in (options.weights, own_yaml(options.model)) if file]


def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:12]


def train_and_score(job: dict[str, Any], folder: Path, val: Split) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    (folder / "job.json").write_text(json.dumps(job))
    print(f"training; the log is {folder / 'log.txt'}", file=sys.stderr)
    start = time.monotonic()
    with (folder / "log.txt").open("w") as log:
        command = [sys.executable, trainer.__file__, folder / "job.json"]
        if subprocess.run(command, stdout=log, stderr=log).returncode:
            sys.exit(f"the training failed: see {log.name}")
    detections = json.loads((folder / "detections.json").read_text())
    scores = average_precision(detections, val, job["recipe"]["img_size"])
    return {"scores": scores, "seconds": round(time.monotonic() - start)}


def compare(options: argparse.Namespace) -> None:
    folder = (options.output / options.name).resolve()
    train, val = stage(options.dataset, folder / "staged")
    trainer.go_offline(folder)
    recipe = {key: getattr(options, key) for key in RECIPE}
    recipe["weights"] = options.weights and options.weights.name
    if options.weights:
        recipe["weights_classes"] = classes = classes_of(options.weights)
        print(f"starting from {options.weights.name}, which was trained on {classes} classes")
    recipe["sha256"] = [digest(file) for file in starting_files(options)]
    recipe["boxes"] = [sum(map(len, split.labels)) for split in (train, val)]

    done = [run for run in records.read(options.records) if run["setting"] == options.name]
    if done and done[0]["recipe"] != recipe:
        sys.exit(f"{options.name} was run with {done[0]['recipe']}: give this run another --name")
    for seed in options.seeds:
        for arm in options.anchors:
            if arm in SETTLED and any((run["arm"], run["seed"]) == (arm, seed) for run in done):
                continue
            anchors = anchors_of(arm, train, options.model, options.img_size, seed)
            job = {"setting": options.name, "arm": Path(arm).stem, "seed": seed}
            job.update(anchors=anchors, recipe=recipe)
            # An arm that leaves the anchors alone is the stock arm, so it is not trained again.
            same = [run for run in done if (run["seed"], run["anchors"]) == (seed, anchors)]
            if any(run["arm"] == job["arm"] for run in same):
                continue
            if same:
                outcome = {"scores": same[0]["scores"], "seconds": 0}
            else:
                weights = options.weights and str(options.weights.resolve())
                files = {"data": str(folder / "staged" / "data.yaml"), "weights": weights}
                outcome = train_and_score(job | files, folder / f"{job['arm']}-{seed}", val)
            done.append(job | outcome)
            records.append(options.records, done[-1])


def main() -> None:
    options = parse()
    with contextlib.redirect_stdout(sys.stderr):
        compare(options)
    print(records.table(records.read(options.records)))


if __name__ == "__main__":
    main()
