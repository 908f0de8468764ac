"""Search, compare and decide. The command, `compare_anchors` and `check_anchors` all come here."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .._base.anchor_layers import Layer
from .._configs.trainers import BY_RATIO
from . import defaults, iou_verdict, ratio_verdict
from .auto import with_chosen_b
from .coverage import Layers
from .grid_coverage import lost_shares, with_no_class_lost
from .proposal import minds_the_classes, propose
from .report import Report, measure
from .settings import Settings
from .sizes import Sizes


class Current(NamedTuple):
    """The anchors that new ones would replace."""

    name: str
    layers: list[Layer] | None
    strides: Sequence[int]
    """One for each of the layers, in their order."""


@dataclass
class Pipeline:
    """Each step runs when it is first needed, so anchors that clearly serve cost no search."""

    sizes: Sizes
    settings: Settings
    current: Current
    method: str = "lag"
    effort: tuple[int, int] = defaults.GENERATIONS, defaults.SEED
    as_held: Callable[[Layers], Layers] = list
    """Gives layers, fine to coarse, as their target will hold them, such as rounded."""
    all_new: bool = False
    """Prefer the search's anchors, even if the current ones lack only one."""

    def __post_init__(self) -> None:
        self.settings = with_chosen_b(self.settings, self.sizes)

    @cached_property
    def before(self) -> Report | None:
        _, layers, strides = self.current
        if not layers:
            return None
        counts = tuple(map(len, layers))
        own = dataclasses.replace(self.settings, strides=tuple(strides), per_layer=counts)
        return measure(self.sizes, layers, own)

    @cached_property
    def after(self) -> Report:
        layers = propose(
            self.method,
            self.sizes,
            self.settings,
            *self.effort,
            current=self.before,
            as_held=self.as_held,
            all_new=self.all_new,
        )
        found = self._measured(layers)
        may_mend = minds_the_classes(self.method, self.settings, self.effort[0])
        if may_mend and self.before and lost_shares(self.before, found):
            return self._measured(self.as_held(with_no_class_lost(found, self.before, self.sizes)))
        return found

    def _measured(self, layers: Layers) -> Report:
        return measure(self.sizes, self.settings.in_stride_order(layers), self.settings)

    @property
    def why_they_serve(self) -> str | None:
        """The reason to keep the current anchors whatever a search finds, if there is one."""
        if self.before and self.settings.rule is BY_RATIO:
            return ratio_verdict.why_they_serve(self.before)
        return None

    def decide(self) -> tuple[bool, list[str]]:
        """Whether to change the anchors, and why."""
        if self.before is None:
            return True, ["There are no current anchors to keep."]
        if reason := self.why_they_serve:
            return False, [reason, "A closer fit than that often trains a worse detector."]
        verdict = ratio_verdict if self.settings.rule is BY_RATIO else iou_verdict
        change, reasons = verdict.decide(self.before, self.after)
        return change, reasons
