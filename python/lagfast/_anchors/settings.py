"""The detector and the objective that anchors are fitted to or judged by."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .. import _core
from .._base import checks
from .._base.resizing import DEFAULT_RESIZE, RESIZE_RULES, checked_input_size
from .._configs.trainers import BY_RATIO, TRAINERS, Rule, target_meant

METRICS = ("iou", "ratio")
MAX_STRIDE = 4096

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    input_size: tuple[int, int]
    """Width and height."""
    b: float
    """For "auto", NaN until `with_chosen_b` has seen the boxes."""
    strides: tuple[int, ...]
    per_layer: tuple[int, ...]
    metric: str
    threshold: float
    resize: str = field(default=DEFAULT_RESIZE, compare=False)
    """How a dataset's images reach the input size. Arrays of boxes are already there."""
    min_side: float = field(default=0, compare=False)
    """The search gives no anchor less area than a square of this side. Only `b="auto"` sets it."""
    target: str | None = None
    """The trainer whose rule judges the anchors. With none, it is YOLOv5's."""

    @property
    def rule(self) -> Rule:
        return TRAINERS[self.target].rule if self.target else BY_RATIO

    @property
    def is_auto(self) -> bool:
        return self.min_side > 0

    @property
    def fine_to_coarse(self) -> list[int]:
        """Indices of the layers by ascending stride, which is the engine's order."""
        return sorted(range(len(self.strides)), key=self.strides.__getitem__)

    def in_stride_order(self, fine_to_coarse: Sequence[T]) -> list[T]:
        """One item for each layer, in the order of `strides`."""
        return [fine_to_coarse[sorted(self.strides).index(stride)] for stride in self.strides]

    @property
    def diagonals(self) -> list[float]:
        """The default diagonals (Eq. 2), fine to coarse."""
        return [self.b * math.hypot(*self.input_size) * s / 8 for s in sorted(self.strides)]

    @property
    def predictions(self) -> int:
        """How many boxes the detector predicts per image (Eq. 7)."""
        width, height = self.input_size
        return sum(
            count * math.ceil(width / stride) * math.ceil(height / stride)
            for count, stride in zip(self.per_layer, self.strides, strict=True)
        )


def checked_settings(
    I: Any,
    b: Any,
    strides: Any,
    per_layer: Any,
    metric: Any,
    threshold: Any,
    resize: Any = DEFAULT_RESIZE,
    target: Any = None,
) -> Settings:
    strides = checked_strides(strides)
    counts = checks.one_or_each("per_layer", per_layer, len(strides))
    input_size = checked_input_size(I)
    is_auto = isinstance(b, str)
    if is_auto and b != "auto":
        raise ValueError(f"b must be a number or 'auto', not {b!r}")
    if target is not None:
        target = target_meant(checks.choice("target", target, TRAINERS), strides, metric)
    return Settings(
        input_size,
        math.nan if is_auto else checks.real("b", b, 1e-6, 1),
        strides,
        tuple(checks.integer("per_layer", n, 1, _core.MAX_PER_LAYER) for n in counts),
        *checked_objective(metric, threshold),
        checks.choice("resize", resize, RESIZE_RULES),
        min_side=min(strides) if is_auto else 0,
        target=target,
    )


def checked_strides(strides: Any) -> tuple[int, ...]:
    if not checks.is_sequence(strides):
        raise TypeError(f"strides must be a sequence such as (8, 16, 32), not {strides!r}")
    if not 1 <= len(strides) <= _core.MAX_LAYERS:
        raise ValueError(f"strides must have 1 to {_core.MAX_LAYERS} values, not {len(strides)}")
    values = tuple(checks.integer("strides", s, 1, MAX_STRIDE) for s in checks.plain(strides))
    if len(set(values)) < len(values):
        raise ValueError(f"strides must differ from each other, not {values}")
    return values


def checked_objective(metric: Any, threshold: Any) -> tuple[str, float]:
    threshold = checks.real("threshold", threshold, 0, 1)
    if threshold == 1:
        raise ValueError("threshold must be below 1: no match can be above it")
    return checks.choice("metric", metric, METRICS), threshold
