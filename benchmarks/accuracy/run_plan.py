"""Trains options of `lagfast plan`, and scores each on the same whole images. A rerun resumes."""

from __future__ import annotations

import argparse
import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import lagfast
import records
import training
from arms import anchors_of
from dataset import stage
from offline import go_offline
from scoring import average_precision, found_by_size


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, required=True, help="that of `lagfast plan`")
    training.add_arguments(parser, Path("results/plan"))
    return training.parsed(parser)


def chosen_options(plan: lagfast.Plan, budget: float) -> list[lagfast.Option]:
    """The baseline, the recommended option, and the dearest other whole images and tiles."""
    chosen = [plan.options[plan.baseline], plan.options[plan.recommended]]
    others = [
        option
        for option in plan.options
        if option.cost <= budget and option not in chosen and option.strides == chosen[0].strides
    ]
    for kind in ([one for one in others if not one.tile], [one for one in others if one.tile]):
        chosen += kind[-1:]
    return list(dict.fromkeys(chosen))


def training_set(option: lagfast.Option, whole: Path, folder: Path) -> Path:
    if not option.tile:
        return whole
    shutil.rmtree(folder, ignore_errors=True)
    recipe = ["--tile", str(option.tile), "--scale", str(option.scale)]
    command = [sys.executable, "-m", "lagfast", "tile", whole, folder, *recipe]
    subprocess.run(command, stdout=sys.stderr, check=True)
    return folder


def compare(options: argparse.Namespace) -> None:
    folder = (options.output / options.name).resolve()
    train, val = stage(options.dataset, folder / "whole")
    go_offline(folder)
    recipe = training.recipe_of(options, train, val) | {"budget": options.budget}
    done = {(run["arm"], run["seed"]) for run in training.finished(options, recipe)}
    plan = lagfast.plan(folder / "whole", options.img_size, options.budget)
    for seed in options.seeds:
        for option in chosen_options(plan, options.budget):
            if (str(option), seed) in done:
                continue
            source = training_set(option, folder / "whole", folder / "tiles")
            own_train, _ = stage(source, folder / "staged")
            anchors = anchors_of("default", own_train, options.model, option.img_size, seed)
            job = {"setting": options.name, "arm": str(option), "seed": seed, "anchors": anchors}
            job.update(recipe=recipe, option=dataclasses.asdict(option))
            job["recommended"] = option is plan.options[plan.recommended]
            own = {"recipe": recipe | {"img_size": option.img_size}}
            own["whole_images"] = str(folder / "whole" / "images" / "val")
            found, seconds = training.run(job | own, options, folder)
            job["scores"] = average_precision(found, val, options.img_size)
            job["found"] = found_by_size(found, val, option.img_size, option.scale)
            records.append(options.records, job | {"seconds": seconds})


if __name__ == "__main__":
    training.print_comparison(compare, parse())
