"""Trains YOLOv5 with several sets of anchors, and compares the detectors. A rerun resumes."""

from __future__ import annotations

import argparse
from pathlib import Path

import records
import training
from arms import NAMED, SETTLED, anchors_of
from dataset import stage
from offline import go_offline
from scoring import average_precision


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    arms = f"of {', '.join(NAMED)}, or JSON files"
    parser.add_argument("--anchors", nargs="+", default=NAMED, help=arms)
    training.add_arguments(parser, Path("results/accuracy"))
    options = training.parsed(parser)
    training.require_files(parser, (arm for arm in options.anchors if arm not in NAMED))
    return options


def compare(options: argparse.Namespace) -> None:
    folder = (options.output / options.name).resolve()
    train, val = stage(options.dataset, folder / "staged")
    go_offline(folder)
    recipe = training.recipe_of(options, train, val)
    done = training.finished(options, recipe)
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
                scores, seconds = same[0]["scores"], 0
            else:
                found, seconds = training.run(job, options, folder)
                scores = average_precision(found, val, options.img_size)
            done.append(job | {"scores": scores, "seconds": seconds})
            records.append(options.records, done[-1])


if __name__ == "__main__":
    training.print_comparison(compare, parse())
