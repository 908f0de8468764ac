"""A verdict on anchors, for Python and the command. It joins the anchors and the plan's advice."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from typing import Any

from ._anchors import defaults
from ._anchors.choices import before_config, settle
from ._anchors.coverage import Layers
from ._anchors.pipeline import Current, Pipeline
from ._anchors.remarks import by_loss, remarks_on, telling_fields
from ._anchors.result import Anchors
from ._anchors.search import METHODS, checked_effort, given_layers, input_sizes
from ._anchors.settings import Settings, checked_strides
from ._anchors.tables import class_table, key_to_figures, layer_table, size_table
from ._base import checks
from ._base.arrays import Array
from ._base.devices import select
from ._configs import open_config
from ._configs.exports import as_written, require_can_hold
from ._configs.trainers import TRAINERS
from ._datasets.labels import Labels
from ._datasets.load import load_labels
from ._datasets.tile_set import Recipe
from ._training_set.advice import advice_on_size


class Comparison:
    """New anchors beside the current ones, and the verdict. Printing it gives the whole report.

    Attributes:
        anchors: The new anchors, whatever the verdict.
        report: Their report.
        compared: The report of the current anchors, or None if there are none.
        change: Whether to train with the new anchors.
    """

    def __init__(self, pipeline: Pipeline, advice: Callable[[], str | None] | None) -> None:
        self.compared, self.report = pipeline.before, pipeline.after
        self.anchors = Anchors(self.report)
        self.change, self._decisive = pipeline.decide()
        self.compared_name, self._advice = pipeline.current.name, advice

    @cached_property
    def reasons(self) -> list[str]:
        """Why, and what else to know. For a dataset, that takes a look at other input sizes."""
        advice = self._advice() if self._advice else None
        remarks = remarks_on(self.compared, self.report, self.change)
        return [*self._decisive, *remarks, *filter(None, [advice])]

    @property
    def verdict(self) -> str:
        advice = "change the anchors" if self.change else "keep the current anchors"
        return "\n".join([f"Verdict: {advice}.", *(f"- {reason}" for reason in self.reasons)])

    def __repr__(self) -> str:
        new, current, rule = self.report, self.compared, self.report.settings.rule
        parts = [f"New anchors\n{layer_table(new.layers, rule)}"]
        key = key_to_figures(rule, new.settings.threshold)
        reports, classes = [new], list(new.classes)
        if current:
            heading = f"Current anchors: {self.compared_name}"
            parts.append(f"{heading}\n{layer_table(current.layers, rule)}")
            key += "\nEach figure reads: new / current"
            reports.append(current)
            classes = list(by_loss(current.classes, new.classes, telling_fields(new)[0]))
        parts += [key, size_table([report.by_size for report in reports], rule)]
        parts += [class_table([report.classes for report in reports], classes, rule), self.verdict]
        return "\n\n".join(filter(None, parts))


def compare_anchors(
    boxes: Array,
    target: str,
    *,
    I: int | Sequence[int] | None = None,
    current: Any = None,
    b: float | str = defaults.COMMAND_B,
    strides: Sequence[int] | None = None,
    per_layer: int | Sequence[int] | None = None,
    metric: str | None = None,
    threshold: float = defaults.THRESHOLD,
    method: str = "lag",
    generations: int = defaults.GENERATIONS,
    seed: int = defaults.SEED,
    device: Any = None,
    box_format: str | None = None,
    resize: str | None = None,
) -> Comparison:
    """Fit new anchors for a trainer, and say whether they should replace the current ones.

    This is what `lagfast anchors --target` does. A setting that is left out is the target's.

    Args:
        boxes: As for `layered_anchors`, which also explains the other settings.
        target: "yolov5", "darknet", "mmdet", "mmyolo", "mmdet-rpn", "torchvision" or "retinanet".
        current: The model's anchors, in any form that `evaluate` takes; or the path of its YOLO
            yaml or darknet cfg. By default, the target's stock anchors.
        method: "lag", or "kmeans" for the classic anchors.
    """
    targets = {"target": TRAINERS[checks.choice("target", target, TRAINERS)]}
    config, layers = None, None
    if isinstance(current, (str, os.PathLike)):
        config = open_config(current)
        targets = before_config(targets, config)
    elif current is not None:
        if isinstance(current, Anchors):
            own = current.report.settings
            I, resize = own.input_size if I is None else I, resize or own.resize
        if strides is None:
            strides = current.strides if isinstance(current, Anchors) else targets["target"].strides
        layers = given_layers(current, None if strides is None else checked_strides(strides))
        if per_layer is None and not targets["target"].rule.grid_iou:
            per_layer = [len(layer) for layer in layers]

    given = {"input_size": I, "b": b, "strides": strides, "per_layer": per_layer}
    given |= {"metric": metric, "threshold": threshold, "resize": resize}
    levels = len(config.counts if config else layers or defaults.STRIDES)
    choices = settle({name: (name, value) for name, value in given.items()}, targets, levels)
    settings, effort = choices.settings, checked_effort(generations, seed)
    checks.choice("method", method, METHODS)
    require_can_hold(target, settings.per_layer)
    replaced = Current("given", layers, settings.strides) if layers else choices.current(config)

    if isinstance(boxes, (str, os.PathLike)):
        boxes = load_labels(boxes)
    with select(boxes, device) as chosen:
        sizes = input_sizes(chosen, boxes, settings, box_format)
        pipeline = Pipeline(sizes, settings, replaced, method, effort, as_held_by([target]))
        return Comparison(pipeline, size_advice(boxes, settings))


def as_held_by(targets: Sequence[str]) -> Callable[[Layers], Layers]:
    return lambda layers: reduce(lambda own, target: as_written(target, own), targets, layers)


def size_advice(
    boxes: Array, settings: Settings, recipe: Recipe | None = None
) -> Callable[[], str | None] | None:
    if not isinstance(boxes, Labels):
        return None
    return partial(advice_on_size, boxes, settings.input_size, settings.resize, recipe)
