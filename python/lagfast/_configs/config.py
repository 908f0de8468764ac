"""What every kind of model config offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .. import _core
from .._base.anchor_layers import Layer
from .._base.files import fault
from .trainers import TRAINERS, Trainer

Edit = tuple[int, int, str]


class Config(ABC):
    """Its lists run fine to coarse, whatever order the file has."""

    layers: list[Layer] | None
    """None if the file gives only a count."""
    counts: list[int]
    strides: list[int] | None
    """None unless they can be traced through the network."""
    export_target: str
    """The name under which anchors are exported for this kind of config."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @property
    def trainer(self) -> Trainer:
        return replace(TRAINERS[self.export_target], strides=self.strides, per_layer=self.counts)

    @abstractmethod
    def with_anchors(self, layers: Sequence[Layer], strides: Sequence[int]) -> str:
        """The text with these anchors, which have passed `require_fit`."""

    def require_fit(self, strides: Sequence[int], counts: Sequence[int]) -> None:
        if len(strides) != len(self.counts):
            raise fault(self.path, None, f"has {len(self.counts)} layers, not {len(strides)}")
        if self.strides and self.strides != list(strides):
            raise fault(self.path, None, f"has strides {self.strides}, not {list(strides)}")

    def _pairs(self, numbers: Sequence[object], line: int) -> Layer:
        try:
            pairs = np.array([float(str(n)) for n in numbers]).reshape(-1, 2)
        except ValueError:
            pairs = np.empty((0, 2))
        if not pairs.size or not ((pairs >= _core.MIN_SIDE) & (pairs <= _core.MAX_SIDE)).all():
            raise fault(self.path, line, "anchors must be pairs of positive numbers")
        return pairs.astype(np.float32)

    def _edited(self, edits: Iterable[Edit]) -> str:
        pieces, done = [], 0
        for start, end, replacement in sorted(edits):
            pieces += [self.text[done:start], replacement]
            done = end
        return "".join(pieces) + self.text[done:]


def plausible(strides: Sequence[float]) -> list[int] | None:
    """Traced strides, unless they show that the trace has missed something."""
    whole = all(1 <= stride <= 4096 and stride == int(stride) for stride in strides)
    return [int(s) for s in strides] if whole and len(set(strides)) == len(strides) else None


def ascending(keys: Sequence[float]) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)
