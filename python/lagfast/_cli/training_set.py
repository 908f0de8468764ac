"""The commands `plan` and `tile`."""

from __future__ import annotations

import json
import os
import re
import shlex
from argparse import Namespace
from pathlib import Path

import numpy as np

from .._anchors import plot
from .._base.text import printable
from .._training_set import plan as planning
from .._training_set.plot import draw_plan
from .._training_set.splits import read_splits
from .._training_set.tiles import is_inside, require_outside, write_tiles
from .arguments import one_or_several
from .dataset import how_to_read, load, wanted_classes
from .output import note

TILE_OPTIONS = "overlap scale min_visible task val_share keep_empty seed png bands range".split()  # noqa: SIM905


def plan(options: Namespace) -> None:
    figure = plot.new_figure(options.plot) if options.plot else None
    labels = load(options)
    result = planning.plan(labels, options.img_size, options.budget)
    if figure:
        name = printable(os.path.basename(os.path.abspath(options.path)))
        draw_plan(figure, result, f"{name}: cost 1 is whole images at {options.img_size}")
        plot.save(figure, options.plot)
    commands = _next_commands(options, result.options[result.recommended])
    if options.json:
        print(json.dumps(result.to_dict() | {"commands": commands}))
    else:
        print(f"{result}\n\nNext:", *(f"  {printable(command)}" for command in commands), sep="\n")


def tile(options: Namespace) -> None:
    from .._training_set.writing import require_empty  # on use, as Pillow is

    output = os.path.expanduser(options.output)
    require_empty(output)
    require_outside(output, options.path)
    has_shapes = options.task in ("segment", "obb")
    found = read_splits(options.path, options.split, outlines=has_shapes, **how_to_read(options))
    for labels in found.values():
        note(str(labels))
    settings = {
        name: value for name in TILE_OPTIONS if (value := getattr(options, name)) is not None
    }
    classes = options.classes and (wanted_classes(options, found.values()) or options.classes)
    size = one_or_several(options.tile) or 0
    written = write_tiles(found, output, size, classes=classes, **settings)

    words = ["lagfast", "detect", "best.onnx", "SCENE", "--output", "found.geojson"]
    words += ["--tile", "x".join(map(str, options.tile))]
    for name in ("scale", "overlap", "bands", "range"):
        if name in settings:
            words += [f"--{name}", *(f"{value:.10g}" for value in np.ravel(settings[name]))]
    print(f"{written}\n\n{printable(f'Wrote {written.data}')}")
    print(f"Once a model is trained and exported, detect with:\n  {_command_line(words)}")


def _command_line(words: list[str]) -> str:
    """Windows does not know single quotes."""
    if os.name != "nt":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:=/\\-]+", word) else f'"{word}"' for word in words)


def _next_commands(options: Namespace, option: planning.Option) -> list[str]:
    dataset = [options.path if not options.path.startswith("-") else f"./{options.path}"]
    flags = []
    for name in ("split", *how_to_read(options)):
        flags += (
            [f"--{name.replace('_', '-')}={value}"] if (value := getattr(options, name)) else []
        )
    flags += [f"--classes={name}" for name in options.classes or ()]
    size = ["--img-size", str(option.img_size)]
    if not option.tile:
        return [_command_line(["lagfast", "anchors", *dataset, *flags, *size])]
    flags = [flag for flag in flags if flag.lower() != "--split=train"]  # tile needs val too
    output = "tiles"
    if is_inside(output, options.path):
        output = f"{Path(options.path).expanduser().resolve()}-tiles"
    recipe = ["--tile", str(option.tile), "--scale", f"{option.scale:g}"]
    return [
        _command_line(["lagfast", "tile", *dataset, output, *flags, *recipe]),
        _command_line(["lagfast", "anchors", f"{output}/data.yaml", *size]),
    ]
