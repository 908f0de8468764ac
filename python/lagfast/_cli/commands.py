"""The commands about anchors. All that can fail without the dataset fails before the long read."""

from __future__ import annotations

import dataclasses
import json
import os
from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

from .. import _info
from .._anchors import defaults, plot
from .._anchors.auto import with_chosen_b
from .._anchors.proposal import propose
from .._anchors.report import measure
from .._anchors.result import Anchors
from .._anchors.search import checked_effort, input_sizes
from .._anchors.settings import Settings
from .._anchors.verdict import judge
from .._base.anchor_layers import Layer
from .._base.arrays import to_host
from .._base.devices import select
from .._base.files import fault
from .._base.text import printable
from .._configs import open_config, reopened, write_anchors
from .._configs.config import Config
from .._configs.exports import as_written, require_can_hold
from .._configs.trainers import stock_anchors
from .._datasets.labels import Labels
from .._datasets.tile_set import Recipe
from .._training_set.advice import advice_on_size
from . import output
from .choices import DEFAULT, Choices, settle
from .dataset import load, recipe_of
from .output import Comparison, note, note_lines


class Current(NamedTuple):
    """The anchors that new ones would replace, fine to coarse."""

    name: str
    layers: list[Layer] | None
    strides: list[int]


def anchors(options: Namespace) -> None:
    target = open_config(options.write) if options.write else None
    replaced = open_config(options.compare) if options.compare else target
    choices = settle(options, target or replaced, options.export)
    settings = choices.settings
    checked_effort(options.generations, options.seed)
    if target:
        _require_fit_to_write(target, choices)
    if options.export:
        _require_input_size(f"--export {options.export}", choices)
        require_can_hold(options.export, settings.per_layer)

    written_as = [name for name in (target and target.export_target, options.export) if name]
    comparison = _compare(options, choices, _current(replaced, choices), written_as)
    found = Anchors(comparison.new)
    written = bool(target and _write(target, comparison, options.force))

    if options.export:
        note_lines(f"{output.settings_table(comparison.choices)}\n{comparison.verdict}")
        print(found.export(options.export), end="")
    elif options.json:
        current = comparison.current
        compared = current and {"name": comparison.current_name, **current.to_dict()}
        print(
            output.as_json(options, comparison, comparison.new, compared=compared, written=written)
        )
    else:
        print(output.as_text(comparison))


def check(options: Namespace) -> None:
    config = open_config(options.anchors)
    if config.layers is None:
        raise fault(config.path, None, "has no anchors yet, only their number")
    choices = settle(options, config, None)
    strides = sorted(choices.settings.strides)
    if len(strides) != len(config.layers):
        raise fault(config.path, None, f"has {len(config.layers)} levels, not {len(strides)}")
    current = _current(config, choices)._replace(strides=strides)
    comparison = _compare(options, choices, current, [config.export_target])
    if options.json and comparison.current:
        print(output.as_json(options, comparison, comparison.current))
    else:
        print(output.as_text(comparison))


def info(options: Namespace) -> None:
    facts = _info.info()
    if options.json:
        print(json.dumps(facts))
        return
    for key, value in facts.items():
        between = "\n  and " if key == "cuda_missing" else ", "
        print(f"{key}: {(between.join(value) or 'none') if isinstance(value, list) else value}")


def _write(target: Config, comparison: Comparison, force: bool) -> bool:
    if target.layers and not (comparison.verdict.change or force):
        note(f"left {target.path} as it is, since the verdict is to keep. --force writes anyway")
        return False
    settings = comparison.new.settings
    write_anchors(reopened(target), comparison.new.fine_to_coarse, sorted(settings.strides))
    note("wrote the anchors, for a {}x{} input, to {}".format(*settings.input_size, target.path))
    return True


def _require_fit_to_write(target: Config, choices: Choices) -> None:
    settings = choices.settings
    if choices.sources["strides"] == DEFAULT:
        raise fault(target.path, None, "its strides cannot be traced: pass --strides")
    _require_input_size(target.path, choices)
    counts = [settings.per_layer[j] for j in settings.fine_to_coarse]
    target.require_fit(sorted(settings.strides), counts)


def _require_input_size(target: str, choices: Choices) -> None:
    if choices.sources["input_size"] == DEFAULT:
        raise ValueError(f"{target} has no input size: pass --img-size, as you do to the trainer")


def _current(config: Config | None, choices: Choices) -> Current:
    strides = sorted(choices.settings.strides)
    if config is None:
        return Current("stock COCO", stock_anchors(strides), strides)
    if config.strides or len(config.counts) != len(strides):
        strides = config.strides or list(defaults.strides(len(config.counts)))
    if not config.strides and choices.sources["strides"] == DEFAULT:
        note(f"cannot trace the strides of {config.path}: assuming {strides}. See --strides")
    return Current(printable(config.path), config.layers, strides)


def _compare(
    options: Namespace, choices: Choices, current: Current, written_as: list[str]
) -> Comparison:
    """Reads the dataset, searches, and judges the result as the targets will hold it."""
    settings, device = choices.settings, select(None, options.device)
    figure = plot.new_figure(options.plot) if options.plot else None
    recipe = recipe_of(options)
    whole = load(options)
    labels = _as_trained_on(whole, recipe, settings)

    def as_held(layers: Sequence[Layer]) -> Sequence[Layer]:
        for target in written_as:
            layers = as_written(target, layers)
        return layers

    with device:
        sizes = input_sizes(device, labels, settings)
        settings = with_chosen_b(settings, sizes)
        before = None
        if current.layers:
            counts = tuple(map(len, current.layers))
            own = dataclasses.replace(settings, strides=tuple(current.strides), per_layer=counts)
            before = measure(sizes, current.layers, own)
        method = getattr(options, "method", "lag")
        effort = (options.generations, options.seed) if "seed" in options else ()
        layers = propose(method, sizes, settings, *effort, current=before, as_held=as_held)
        new = measure(sizes, settings.in_stride_order(layers), settings)

    if figure:
        name = printable(os.path.basename(os.path.abspath(options.path)))
        title = "{}: {:,} boxes at {} x {}".format(name, len(labels), *settings.input_size)
        plot.draw(figure, to_host("boxes", sizes.wh), new, before, title)
        plot.save(figure, options.plot)
    choices = dataclasses.replace(choices, settings=settings)
    on_size = advice_on_size(whole, settings.input_size, settings.resize, recipe)
    return Comparison(labels, choices, new, before, current.name, judge(before, new, on_size))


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
