"""The commands about anchors. All that can fail without the dataset fails before the long read."""

from __future__ import annotations

import json
import os
from argparse import Namespace

from .. import _info
from .._anchors import defaults, plot
from .._anchors.choices import DEFAULT, Choices, before_config, settle
from .._anchors.pipeline import Current, Pipeline
from .._anchors.search import checked_effort, input_sizes
from .._anchors.settings import Settings
from .._base.arrays import to_host
from .._base.devices import select
from .._base.files import fault
from .._base.text import printable
from .._compare import Comparison, as_held_by, size_advice
from .._configs import open_config, reopened, write_anchors
from .._configs.config import Config
from .._configs.exports import require_can_hold
from .._configs.trainers import TRAINERS, target_meant
from .._datasets.labels import Labels
from .._datasets.tile_set import Recipe
from . import output
from .arguments import one_or_several
from .dataset import load, recipe_of
from .output import note, note_lines


def anchors(options: Namespace) -> None:
    target = open_config(options.write) if options.write else None
    replaced = open_config(options.compare) if options.compare else target
    choices = _settle(options, target or replaced, options.export)
    checked_effort(options.generations, options.seed)
    if target:
        _require_fit_to_write(target, choices)
    if options.export:
        _require_input_size(f"--export {options.export}", choices)
    written_as = [name for name in (target and target.export_target, options.export) if name]
    if options.target:
        _require_one_trainer(options.target, written_as, choices.settings)
        written_as = written_as or [options.target]
    if options.export or not target:
        for name in written_as:
            require_can_hold(name, choices.settings.per_layer)

    labels, found = _compare(options, choices, _current(replaced, choices), written_as)
    written = bool(target and _write(target, found, options.force))
    if options.export:
        note_lines(f"{output.settings_table(found, choices)}\n{found.verdict}")
        print(found.anchors.export(options.export), end="")
    elif options.json:
        compared = found.compared and {"name": found.compared_name, **found.compared.to_dict()}
        result = output.as_data(options, labels, choices, found, found.report)
        print(json.dumps(result | {"compared": compared, "written": written}))
    else:
        print(f"{output.settings_table(found, choices)}\n\n{found}")


def check(options: Namespace) -> None:
    config = open_config(options.anchors)
    if config.layers is None:
        raise fault(config.path, None, "has no anchors yet, only their number")
    choices = _settle(options, config, None)
    strides = sorted(choices.settings.strides)
    if len(strides) != len(config.layers):
        raise fault(config.path, None, f"has {len(config.layers)} layers, not {len(strides)}")
    current = _current(config, choices)._replace(strides=strides)
    labels, found = _compare(options, choices, current, [config.export_target])
    if options.json and found.compared:
        print(json.dumps(output.as_data(options, labels, choices, found, found.compared)))
    else:
        print(f"{output.settings_table(found, choices)}\n\n{found}")


def info(options: Namespace) -> None:
    facts = _info.info()
    if options.json:
        print(json.dumps(facts))
        return
    for key, value in facts.items():
        between = "\n  and " if key == "cuda_missing" else ", "
        print(f"{key}: {(between.join(value) or 'none') if isinstance(value, list) else value}")


def _settle(options: Namespace, config: Config | None, export: str | None) -> Choices:
    """`config` is the model whose anchors are replaced or judged."""
    targets = {"--target": TRAINERS[options.target]} if options.target else {}
    exported = {f"--export {export}": TRAINERS[export]} if export else {}
    if not config:
        targets |= exported
    elif getattr(options, "write", None):
        targets = before_config(targets, config) | exported
    else:
        targets = before_config(targets | exported, config)
    given = {
        "input_size": ("--img-size", one_or_several(options.img_size)),
        "per_layer": ("--per-layer", one_or_several(getattr(options, "per_layer", None))),
        "b": ("-b", options.b),
    }
    for name in ("strides", "metric", "threshold", "resize"):
        given[name] = f"--{name}", getattr(options, name)
    levels = len(config.counts if config else defaults.STRIDES)
    if options.tile:
        return settle(given, targets, levels, ("--tile", one_or_several(options.tile)))
    return settle(given, targets, levels)


def _write(target: Config, found: Comparison, force: bool) -> bool:
    if target.layers and not (found.change or force):
        note(f"left {target.path} as it is, since the verdict is to keep. --force writes anyway")
        return False
    settings = found.report.settings
    write_anchors(reopened(target), found.report.fine_to_coarse, sorted(settings.strides))
    note("wrote the anchors, for a {}x{} input, to {}".format(*settings.input_size, target.path))
    return True


def _require_fit_to_write(target: Config, choices: Choices) -> None:
    settings = choices.settings
    if choices.sources["strides"] == DEFAULT:
        raise fault(target.path, None, "its strides cannot be traced: pass --strides")
    _require_input_size(target.path, choices)
    counts = [settings.per_layer[j] for j in settings.fine_to_coarse]
    target.require_fit(sorted(settings.strides), counts)


def _require_one_trainer(target: str, written_as: list[str], settings: Settings) -> None:
    for name in written_as:
        if (
            name != target
            and target_meant(name, settings.strides, settings.metric) != settings.target
        ):
            raise ValueError(
                f"--target is {target}, but the anchors would be written for {name}. "
                "Name the same trainer for both"
            )


def _require_input_size(target: str, choices: Choices) -> None:
    if choices.sources["input_size"] == DEFAULT:
        raise ValueError(f"{target} has no input size: pass --img-size, as you do to the trainer")


def _current(config: Config | None, choices: Choices) -> Current:
    current = choices.current(config)
    if config and not config.strides and choices.sources["strides"] == DEFAULT:
        assumed = f"assuming {current.strides}. See --strides"
        note(f"cannot trace the strides of {config.path}: {assumed}")
    return current


def _compare(
    options: Namespace, choices: Choices, current: Current, written_as: list[str]
) -> tuple[Labels, Comparison]:
    """Reads the dataset, searches, and judges the result as the targets will hold it."""
    settings, device = choices.settings, select(None, options.device)
    figure = plot.new_figure(options.plot) if options.plot else None
    recipe = recipe_of(options)
    whole = load(options)
    labels = _as_trained_on(whole, recipe, settings)
    with device:
        sizes = input_sizes(device, labels, settings)
        pipeline = Pipeline(sizes, settings, current, as_held=as_held_by(written_as))
        if options.command == "anchors":
            pipeline.method, pipeline.effort = options.method, (options.generations, options.seed)
        found = Comparison(pipeline, size_advice(whole, settings, recipe))

    if figure:
        name = printable(os.path.basename(os.path.abspath(options.path)))
        title = "{}: {:,} boxes at {} x {}".format(name, len(labels), *settings.input_size)
        plot.draw(figure, to_host("boxes", sizes.wh), found.report, found.compared, title)
        plot.save(figure, options.plot)
    return labels, found


def _as_trained_on(labels: Labels, recipe: Recipe | None, settings: Settings) -> Labels:
    if recipe:
        labels = labels.cut_by(recipe)
        note(f"cut into tiles: {labels.summary}")
    if tiny := labels.tiny_files(settings.input_size, settings.resize):
        worst = next(iter(tiny))
        note(
            f"{sum(tiny.values()):,} boxes have a side under 3 input pixels; "
            f"{os.path.basename(worst)} has the most, {tiny[worst]:,}"
        )
    return labels
