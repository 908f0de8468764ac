"""What each command does."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from argparse import Namespace
from typing import Any

from .. import _info
from .._anchors import plot
from .._anchors.report import Report, footer, layer_table, size_table
from .._anchors.result import Anchors
from .._anchors.search import checked_effort, evaluate, kmeans_anchors, layered_anchors
from .._anchors.settings import Settings, checked_settings
from .._base.anchor_layers import anchor_layers
from .._base.devices import select
from .._base.files import fault
from .._base.text import pairs, printable
from .._configs import open_config
from .._configs.config import Config
from .._configs.exports import RPN_STRIDES, require_can_hold
from .._datasets import load_labels
from .._datasets.labels import Labels

COCO_ANCHORS = anchor_layers(
    [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]
)
LAG_TRADE_OFF = (
    "LAG fits each layer to its own objects. Beside anchors that crowd on the commonest sizes, it\n"
    "gives up some overall IoU on purpose, to serve the larger objects: compare by object size."
)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def anchors(options: Namespace) -> None:
    # All that can fail without the dataset fails before the long read.
    target = open_config(options.write) if options.write else None
    rival = open_config(options.compare) if options.compare else None
    usual_strides = RPN_STRIDES if options.export == "mmdet-rpn" else (8, 16, 32)
    strides = options.strides or (_strides_of(target) if target else usual_strides)
    counts = options.per_layer or (_counts_of(target, strides) if target else [3])
    settings = _settings(options, target or rival, strides, counts)
    checked_effort(options.generations, options.seed)
    if target:
        target.require_fit(
            sorted(strides), [settings.per_layer[j] for j in settings.fine_to_coarse]
        )
    if options.export:
        require_can_hold(options.export, settings.per_layer)
    rival_layers = _layers_of(rival) if rival else COCO_ANCHORS
    figure = plot.new_figure(options.plot) if options.plot else None

    labels = _load(options, settings)
    shared = _shared_arguments(options, settings)
    found = (layered_anchors if options.method == "lag" else kmeans_anchors)(
        labels,
        strides=settings.strides,
        per_layer=settings.per_layer,
        generations=options.generations,
        seed=options.seed,
        **shared,
    )
    rival_strides = rival.strides if rival else None
    compared = evaluate(
        labels.resized(settings.input_size, options.resize),
        rival_layers,
        strides=rival_strides,
        **shared,
    )
    rival_name = printable(options.compare or "stock COCO")

    if figure:
        _save_plot(figure, options, labels, found.report)
    if target:
        found.write(target.path)
        width, height = settings.input_size
        note(f"wrote the anchors, for a {width}x{height} input, to {target.path}")
    if options.export:
        print(found.export(options.export), end="")
    elif options.json:
        extra = {key: getattr(options, key) for key in ("method", "generations", "seed")}
        result = _as_json(options, labels, found.report, extra)
        print(json.dumps({**result, "compared": {"name": rival_name, **compared.to_dict()}}))
    else:
        print(layer_table(found.report), end="\n\n")
        theirs = " / ".join(pairs(a, digits=3, inside="x", between=" ") for a in rival_layers)
        print(
            f"{rival_name}: {theirs}\nBelow, each figure reads: {options.method} / {rival_name}\n"
        )
        print(size_table([found.report, compared]), end="\n\n")
        print(footer(found.report))
        if options.method == "lag":
            print(LAG_TRADE_OFF)


def check(options: Namespace) -> None:
    config = open_config(options.anchors)
    layers = _layers_of(config)
    strides = sorted(options.strides or _strides_of(config))
    if len(strides) != len(layers):
        raise fault(config.path, None, f"has {len(layers)} levels, not {len(strides)}")
    settings = _settings(options, config, strides, config.counts)
    figure = plot.new_figure(options.plot) if options.plot else None

    labels = _load(options, settings)
    report = evaluate(labels, layers, strides=strides, **_shared_arguments(options, settings))
    if figure:
        _save_plot(figure, options, labels, report)
    print(json.dumps(_as_json(options, labels, report, {})) if options.json else report)


def info(options: Namespace) -> None:
    facts = _info.info()
    if options.json:
        print(json.dumps(facts))
        return
    for key, value in facts.items():
        between = "\n  and " if key == "cuda_missing" else ", "
        print(f"{key}: {(between.join(value) or 'none') if isinstance(value, list) else value}")


def _strides_of(config: Config) -> list[int]:
    if config.strides:
        return config.strides
    levels = len(config.counts)
    assumed = [(16 if levels == 2 else 8) << level for level in range(levels)]
    note(f"cannot trace the strides of {config.path}: assuming {assumed}. See --strides")
    return assumed


def _counts_of(config: Config, strides: list[int] | tuple[int, ...]) -> list[int]:
    if len(strides) != len(config.counts):
        return config.counts[:1]  # require_fit explains
    return [config.counts[sorted(strides).index(stride)] for stride in strides]


def _layers_of(config: Config) -> Any:
    if config.layers is None:
        raise fault(config.path, None, "has no anchors yet, only their number")
    return config.layers


def _settings(
    options: Namespace, config: Config | None, strides: Any, counts: list[int]
) -> Settings:
    sides = options.img_size or (config and config.input_size) or [416]
    size, per_layer = (v[0] if len(v) == 1 else v for v in (sides, counts))
    settings = checked_settings(
        size, options.b, strides, per_layer, options.metric, options.threshold, options.resize
    )
    select(None, options.device)
    return settings


def _shared_arguments(options: Namespace, settings: Settings) -> dict[str, Any]:
    names = ("b", "metric", "threshold", "resize", "device")
    return {"I": settings.input_size, **{name: getattr(options, name) for name in names}}


def _load(options: Namespace, settings: Settings) -> Labels:
    labels = load_labels(
        options.path, split=options.split, format=options.format, rows=options.rows
    )
    if options.classes:
        whole_names = set(labels.class_names.values())
        split_up = ([word] if word in whole_names else word.split(",") for word in options.classes)
        labels = labels.select([name for names in split_up for name in names if name])
    note(f"{options.path}: {labels}")
    if tiny := labels.tiny_files(settings.input_size, settings.resize):
        worst = next(iter(tiny))
        note(
            f"{sum(tiny.values()):,} boxes have a side under 3 input pixels; "
            f"{os.path.basename(worst)} has the most, {tiny[worst]:,}"
        )
    return labels


def _save_plot(figure: Any, options: Namespace, labels: Labels, report: Report) -> None:
    width, height = size = report.settings.input_size
    name = printable(os.path.basename(os.path.abspath(options.path)))
    title = f"{name}: {len(labels):,} boxes at {width} x {height}"
    plot.draw(figure, labels.resized(size, options.resize), report, title)
    figure.savefig(options.plot, dpi=110)


def _as_json(
    options: Namespace, labels: Labels, report: Report, search: dict[str, Any]
) -> dict[str, Any]:
    chosen = {"split": labels.split, "classes": options.classes}
    return {
        "anchors": Anchors(report).tolist(),
        "settings": {**dataclasses.asdict(report.settings), **chosen, **search},
        "dataset": {"path": options.path, "format": labels.format, "skipped": labels.skipped},
        "report": report.to_dict(),
    }
