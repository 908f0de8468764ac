"""Whether to change the anchors of a trainer that assigns by IoU.

docs/accuracy.md has the trainings behind the rule.
"""

from __future__ import annotations

import numpy as np

from .._base.text import listed
from .coverage import LEAST_CLASS
from .figures import ENOUGH_IOU
from .grid_coverage import GREAT_LOSS
from .report import Report

CLEAR_GAIN = 0.05
CLEAR_LOSS = 0.02


def decide(current: Report, new: Report) -> tuple[bool, list[str]]:
    before, after = _reached_in_a_class(current), _reached_in_a_class(new)
    reasons = [
        f"{current.reached:.1%} of the boxes reach an IoU of {ENOUGH_IOU:g} with the current "
        f"anchors, and {new.reached:.1%} with new ones."
    ]
    if len(current.classes) > 1:
        reasons.append(f"For a class on average, that is {before:.1%} and {after:.1%}.")

    if after < before + CLEAR_GAIN:
        fit = f"The mean IoU rises from {current.mean_iou:.2f} to {new.mean_iou:.2f}"
        # Objects that are far smaller than the stride reach 0.5 with no anchor, good or bad.
        if after >= before and new.mean_iou > 2 * current.mean_iou:
            reasons.append(f"{fit}, which is more than double.")
        else:
            reasons.append("That is no clear gain.")
            if new.mean_iou > current.mean_iou + CLEAR_GAIN:
                reasons.append(f"{fit}, but a closer fit alone gained little in our trainings.")
            return False, reasons
    if loss := _loss(current, new):
        return False, [*reasons, loss]
    return True, reasons


def _reached_in_a_class(report: Report) -> float:
    """A mean over the classes, as AP is. A class with few boxes counts for less."""
    groups = [own for own in report.classes.values() if own.boxes] or [report.by_size["all"]]
    weights = [min(own.boxes, LEAST_CLASS) for own in groups]
    return float(np.average([own.reached or 0 for own in groups], weights=weights))


def _loss(current: Report, new: Report) -> str | None:
    """The reason why new anchors would cost too much, if they would."""
    judged = {name: own for name, own in current.classes.items() if own.boxes >= LEAST_CLASS}
    for field, wording in (("matched", "be matched"), ("reached", f"reach {ENOUGH_IOU:g}")):
        lost = []
        for name, own in judged.items():
            before, after = getattr(own, field), getattr(new.classes[name], field)
            if before - after > GREAT_LOSS:
                lost.append(f"{name} ({before:.0%} to {after:.0%})")
        if lost:
            return f"But far fewer boxes of these classes would {wording}: {listed(lost)}."
    if current.matched - new.matched > CLEAR_LOSS:
        fall = f"{current.matched:.0%} to {new.matched:.0%}"
        return f"But fewer of all boxes would be matched ({fall})."
    return None
