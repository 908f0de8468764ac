"""Finding anchors, and judging any."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._base import checks
from .._base.anchor_layers import Layer, anchor_layers, dealt_by_area
from .._base.arrays import Array
from .._base.devices import Device, select
from .._base.resizing import DEFAULT_RESIZE
from .._configs.trainers import TRAINERS, Trainer
from .._datasets.labels import Labels
from .._datasets.load import load_labels
from .._datasets.read.part import ZERO_SIZE
from . import defaults
from .auto import with_chosen_b
from .choices import settle
from .proposal import propose
from .report import Report, measure
from .result import Anchors
from .settings import Settings, checked_settings, checked_strides
from .sizes import Sizes, box_sizes

METHODS = ("lag", "kmeans")
MAX_GENERATIONS = 10**9


def layered_anchors(
    boxes: Array,
    I: int | Sequence[int] = defaults.INPUT_SIZE,
    b: float | str = defaults.B,
    *,
    strides: Sequence[int] = defaults.STRIDES,
    per_layer: int | Sequence[int] = defaults.PER_LAYER,
    metric: str = defaults.METRIC,
    threshold: float = defaults.THRESHOLD,
    generations: int = defaults.GENERATIONS,
    seed: int = defaults.SEED,
    device: Any = None,
    box_format: str | None = None,
    resize: str = DEFAULT_RESIZE,
) -> Anchors:
    """Fit each detection layer's anchors to its own objects (Layered Anchor Generation).

    Args:
        boxes: (N, 2) widths and heights in input pixels; or a `Labels` or a dataset's path, which
            is resized to `I`.
        I: The network's input size: one number, or (width, height).
        b: The default diagonal at stride 8, as a share of the input's. It sets the layers' borders.
            "auto" sets them from the boxes, and then moves anchors until every class is matched.
        strides: One per layer, in any order. The result follows it.
        per_layer: How many anchors: one count for all layers, or one for each.
        metric: "iou", or "ratio" as YOLOv5 matches.
        threshold: A match counts only above this.
        generations: How long to explore. 0 returns the paper's start.
        seed: One seed gives the same bits on any device, thread count and order of the boxes.
        device: "cpu", "cuda" or "cuda:N". By default, where `boxes` is.
        box_format: If `boxes` has whole boxes, their format: any `fmt` of `box_iou`.
        resize: How a dataset's images reach `I`: "letterbox", "stretch", "long-short" or "none".
    """
    settings = checked_settings(I, b, strides, per_layer, metric, threshold, resize)
    return _fit("lag", boxes, settings, checked_effort(generations, seed), device, box_format)


def kmeans_anchors(
    boxes: Array,
    I: int | Sequence[int] = defaults.INPUT_SIZE,
    *,
    b: float | str = defaults.B,
    strides: Sequence[int] = defaults.STRIDES,
    per_layer: int | Sequence[int] = defaults.PER_LAYER,
    metric: str = defaults.METRIC,
    threshold: float = defaults.THRESHOLD,
    generations: int = defaults.GENERATIONS,
    seed: int = defaults.SEED,
    device: Any = None,
    box_format: str | None = None,
    resize: str = DEFAULT_RESIZE,
) -> Anchors:
    """The classic anchors: k-means over all boxes, evolved on all boxes, then split by area.

    The arguments are those of `layered_anchors`. Here `b` shapes only the report.
    """
    settings = checked_settings(I, b, strides, per_layer, metric, threshold, resize)
    return _fit("kmeans", boxes, settings, checked_effort(generations, seed), device, box_format)


def evaluate(
    boxes: Array,
    anchors: Array,
    I: int | Sequence[int] | None = None,
    b: float | str | None = None,
    *,
    strides: Sequence[int] | None = None,
    metric: str | None = None,
    threshold: float | None = None,
    device: Any = None,
    box_format: str | None = None,
    resize: str | None = None,
    target: str | None = None,
) -> Report:
    """Report how well `anchors` serve `boxes`.

    `anchors` is an `Anchors`; or one entry per layer, of pairs or flat as in a YOLOv5 config; or
    (K, 2) pairs, which are dealt to the layers by area. Settings that are left out come from an
    `Anchors`, and otherwise are the defaults of `layered_anchors`, with strides doubling from 8.
    `target` names the trainer whose rule gives `matched`. Its settings replace those defaults.
    """
    strides = None if strides is None else checked_strides(strides)
    trainer = None if target is None else TRAINERS[checks.choice("target", target, TRAINERS)]
    if isinstance(anchors, Anchors):
        layers, own = given_layers(anchors, strides), anchors.report.settings
    else:
        layers = given_layers(anchors, strides or (trainer.strides if trainer else None))
        own = _default_settings(len(layers), trainer)
    settings = checked_settings(
        own.input_size if I is None else I,
        own.b if b is None else b,
        strides or own.strides,
        [len(layer) for layer in layers],
        own.metric if metric is None else metric,
        own.threshold if threshold is None else threshold,
        own.resize if resize is None else resize,
        target or own.target,
    )
    with select(boxes, device) as chosen:
        sizes = input_sizes(chosen, boxes, settings, box_format)
        return measure(sizes, layers, with_chosen_b(settings, sizes))


def given_layers(anchors: Array, strides: Sequence[int] | None) -> list[Layer]:
    """From any form that `evaluate` takes, in the order of `strides`."""
    layers = anchor_layers(anchors)
    if all(np.ndim(checks.plain(row)) == 1 and len(row) == 2 for row in anchors):
        layers = _deal_evenly(np.concatenate(layers), strides or defaults.STRIDES[: len(layers)])
    if len(layers) > _core.MAX_LAYERS or max(map(len, layers)) > _core.MAX_PER_LAYER:
        raise ValueError(
            f"anchors may have at most {_core.MAX_LAYERS} layers of {_core.MAX_PER_LAYER}"
        )
    if strides and len(strides) != len(layers):
        raise ValueError(f"anchors has {len(layers)} layers for {len(strides)} strides")
    return layers


def checked_effort(generations: Any, seed: Any) -> tuple[int, int]:
    return (
        checks.integer("generations", generations, 0, MAX_GENERATIONS),
        checks.integer("seed", seed, 0, 2**64 - 1),
    )


def _fit(
    method: str,
    boxes: Array,
    settings: Settings,
    effort: tuple[int, int],
    device: Any,
    box_format: str | None,
) -> Anchors:
    with select(boxes, device) as chosen:
        sizes = input_sizes(chosen, boxes, settings, box_format)
        settings = with_chosen_b(settings, sizes)
        layers = settings.in_stride_order(propose(method, sizes, settings, *effort))
        return Anchors(measure(sizes, layers, settings))


def _default_settings(levels: int, trainer: Trainer | None) -> Settings:
    targets = {"target": trainer} if trainer else {}
    return settle({"b": ("b", defaults.B)}, targets, levels).settings


def _deal_evenly(pairs: Layer, strides: Sequence[int]) -> list[Layer]:
    if len(pairs) < len(strides):
        raise ValueError(f"{len(pairs)} anchors are too few for {len(strides)} strides")
    ranked = dealt_by_area(np.array_split(pairs, len(strides)))
    return [ranked[sorted(strides).index(stride)] for stride in strides]


def input_sizes(
    device: Device, boxes: Array, settings: Settings, box_format: str | None = None
) -> Sizes:
    if isinstance(boxes, (str, os.PathLike)):
        boxes = load_labels(boxes)
    if not isinstance(boxes, Labels):
        return box_sizes(device, boxes, box_format).require_some(in_pixels=True)
    if box_format is not None:
        raise ValueError("box_format is for arrays: a dataset knows its own")
    wh = boxes.resized(settings.input_size, settings.resize)
    sizes = box_sizes(device, wh)
    skipped = sizes.skipped + boxes.skipped.get(ZERO_SIZE, 0)
    classes = {
        name: device.take("boxes", wh.take(rows, 0)) for name, rows in boxes.by_class().items()
    }
    return dataclasses.replace(sizes, skipped=skipped, classes=classes).require_some(
        in_pixels=False
    )
