"""The commands `plan` and `tile`."""

from __future__ import annotations

import json
import os
import re
import shlex
from argparse import Namespace
from pathlib import Path

from .._anchors import plot
from .._base import checks
from .._base.files import fault
from .._base.text import printable
from .._training_set import plan as planning
from .._training_set.plot import draw_plan
from .._training_set.splits import class_names, read_splits, with_classes
from .dataset import how_to_read, load, recipe_of, wanted_classes
from .output import note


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
    # Imported on use, as Pillow is.
    from .._training_set import writing
    from .._training_set.tiles import Format, TiledSplit

    recipe, output = recipe_of(options), os.path.expanduser(options.output)
    assert recipe
    share = checks.real("--keep-empty", options.keep_empty, 0, 1)
    form = Format(share, checks.integer("--seed", options.seed, 0, 2**64 - 1), options.png)
    writing.require_empty(output)
    if _is_inside(output, options.path):
        cause = "is inside the dataset, whose readers would take the tiles for more of its images"
        raise fault(output, None, f"{cause}. Name a folder outside it")
    found = read_splits(options.path, options.split, **how_to_read(options))
    if options.classes:
        found = with_classes(found, wanted_classes(options, found.values()) or options.classes)
    for labels in found.values():
        note(str(labels))
    names = class_names(found.values(), only_used=bool(options.classes))
    splits = [TiledSplit(name, labels, names, recipe, form) for name, labels in found.items()]
    writing.write_dataset(splits, names, output)

    for split in splits:
        empty, whole = split.is_empty[split.kept].sum(), (split.kept >= split.cut.tiles).sum()
        print(
            f"{split.name}: {len(split.kept) - empty - whole:,} tiles with objects, {empty:,} of "
            f"{split.is_empty.sum():,} empty tiles, and {whole:,} shrunk whole images",
            writing.class_table(split, names),
            sep="\n",
            end="\n\n",
        )
    for name, other in writing.stand_ins(list(found)).items():
        note(f"warning: no {name} split was written, so data.yaml names {other} in its place")
    numbered = (own.class_names.items() for own in found.values() if own.format == "yolo")
    written = {name: number for number, name in enumerate(names)}
    if any(written.get(name, key) != key for own in numbered for key, name in own):
        note("warning: some classes have other numbers than in the source. data.yaml lists them")
    print(printable(f"Wrote {os.path.join(output, 'data.yaml')}"))


def _is_inside(path: str, folder: str) -> bool:
    return Path(folder).expanduser().resolve() in Path(path).resolve().parents


def _command_line(words: list[str]) -> str:
    """Windows does not know single quotes."""
    if os.name != "nt":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:=/\\-]+", word) else f'"{word}"' for word in words)


def _next_commands(options: Namespace, option: planning.Option) -> list[str]:
    dataset = [options.path if not options.path.startswith("-") else f"./{options.path}"]
    flags = []
    for name in ("split", *how_to_read(options)):
        flags += [f"--{name}={value}"] if (value := getattr(options, name)) else []
    flags += [f"--classes={name}" for name in options.classes or ()]
    size = ["--img-size", str(option.img_size)]
    if not option.tile:
        return [_command_line(["lagfast", "anchors", *dataset, *flags, *size])]
    flags = [flag for flag in flags if flag.lower() != "--split=train"]  # tile needs val too
    output = "tiles"
    if _is_inside(output, options.path):
        output = f"{Path(options.path).expanduser().resolve()}-tiles"
    recipe = ["--tile", str(option.tile), "--scale", f"{option.scale:g}"]
    return [
        _command_line(["lagfast", "tile", *dataset, output, *flags, *recipe]),
        _command_line(["lagfast", "anchors", f"{output}/data.yaml", *size]),
    ]
