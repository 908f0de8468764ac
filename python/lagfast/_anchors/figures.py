"""The parts of a report."""

from __future__ import annotations

from dataclasses import dataclass

ENOUGH_IOU = 0.5  # a closer fit did not train better, even where the trainer asks for 0.7


@dataclass(frozen=True)
class SizeReport:
    """The figures for one size or class of object. They are None if it has no boxes."""

    boxes: int
    bpr: float | None
    anchors_per_target: float | None
    mean_iou: float | None
    fitness: float | None
    matched: float | None
    reached: float | None


@dataclass(frozen=True)
class LayerReport:
    """One layer's anchors against the boxes that LAG gives to that layer."""

    stride: int
    anchors: tuple[tuple[float, float], ...]
    diagonal_range: tuple[float, float]
    boxes: int
    fitness: float | None
    wins: tuple[int, ...]
    """For each anchor, how many of the layer's boxes it fits best."""
    trains_on: float
    """The share of all boxes that the trainer would give to this layer as full positives."""
