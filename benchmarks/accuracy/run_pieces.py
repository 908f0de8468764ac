"""Trains on tiles cut with each `min_visible`, and scores on the same whole images. It resumes."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

import lagfast
import records
import training
from arms import anchors_of
from dataset import stage
from offline import go_offline
from scoring import average_precision


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="that of `lagfast tile`")
    parser.add_argument("--min-visible", type=float, nargs="+", default=[0.1, 0.3, 0.7])
    training.add_arguments(parser, Path("results/pieces"))
    return training.parsed(parser)


def compare(options: argparse.Namespace) -> None:
    folder = (options.output / options.name).resolve()
    whole, tiles, size = folder / "whole", folder / "tiles", options.img_size
    train, val = stage(options.dataset, whole)
    go_offline(folder)
    recipe = training.recipe_of(options, train, val) | {"scale": options.scale}
    done = {(run["arm"], run["seed"]) for run in training.finished(options, recipe)}
    for seed in options.seeds:
        for share in options.min_visible:
            if ((arm := f"min_visible {share:g}"), seed) in done:
                continue
            shutil.rmtree(tiles, ignore_errors=True)
            lagfast.write_tiles(whole, tiles, size, scale=options.scale, min_visible=share)
            own_train, _ = stage(tiles, folder / "staged")
            anchors = anchors_of("stock", own_train, options.model, size, seed)
            job = {"setting": options.name, "arm": arm, "seed": seed, "anchors": anchors}
            job |= {"recipe": recipe, "tiles": len(own_train.shapes)}
            own = {"option": {"img_size": size, "scale": options.scale}}
            own["whole_images"] = str(whole / "images" / "val")
            found, seconds = training.run(job | own, options, folder)
            scores = average_precision(found, val, size)
            records.append(options.records, job | {"scores": scores, "seconds": seconds})


if __name__ == "__main__":
    training.print_comparison(compare, parse())
