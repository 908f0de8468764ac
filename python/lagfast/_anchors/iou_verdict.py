"""Whether to change the anchors of a trainer that assigns by IoU.

docs/accuracy.md has the trainings behind the rule.
"""

from __future__ import annotations

from statistics import fmean

from .._base.text import listed
from .coverage import LEAST_CLASS
from .grid_coverage import GREAT_LOSS
from .report import Report, match_on_grids
from .sizes import Sizes

ENOUGH_IOU = 0.5  # a closer fit did not train better, even where the trainer asks for 0.7
CLEAR_GAIN = 0.05
CLEAR_LOSS = 0.02


def decide(sizes: Sizes, current: Report, new: Report) -> tuple[bool, list[str]]:
    names = [name for name, own in current.classes.items() if own.boxes >= LEAST_CLASS]
    before, after = (_share_with_enough_iou(sizes, own, names) for own in (current, new))
    reasons = [
        f"With the current anchors, {before:.0%} of the boxes reach an IoU of {ENOUGH_IOU:g} "
        f"on the grid. With new ones, {after:.0%} do."
    ]
    if len(current.classes) > 1 and names:
        reasons[0] += f" Each class with {LEAST_CLASS} boxes or more counts the same."
    if after < before + CLEAR_GAIN:
        return False, [*reasons, "That is no clear gain, and a closer fit alone rarely helps."]
    if loss := _loss_in_matched(current, new, names):
        return False, [*reasons, loss]
    return True, reasons


def _share_with_enough_iou(sizes: Sizes, report: Report, names: list[str]) -> float:
    """A mean over the classes, as AP is."""
    groups = [sizes.classes[name] for name in names] or [sizes.wh]
    layers, settings = report.fine_to_coarse, report.settings
    return fmean(match_on_grids(sizes, wh, layers, settings, ENOUGH_IOU).all for wh in groups)


def _loss_in_matched(current: Report, new: Report, names: list[str]) -> str | None:
    """By the trainer's own rule."""
    by_class = {
        name: (current.classes[name].matched or 0, new.classes[name].matched or 0) for name in names
    }
    lost = [
        f"{name} ({before:.0%} to {after:.0%})"
        for name, (before, after) in by_class.items()
        if before - after > GREAT_LOSS
    ]
    if lost:
        return f"But the trainer would match far less of these classes: {listed(lost)}."
    if current.matched - new.matched > CLEAR_LOSS:
        fall = f"{current.matched:.0%} to {new.matched:.0%}"
        return f"But the trainer would match fewer of all boxes ({fall})."
    return None
