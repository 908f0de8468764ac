"""Whether to change the anchors of a trainer that assigns by IoU.

docs/accuracy.md has the trainings behind the rule.
"""

from __future__ import annotations

from statistics import fmean

from .._base.text import listed
from .figures import ENOUGH_IOU
from .grid_coverage import figure_of, judged_groups, lost_shares
from .report import Report

CLEAR_GAIN = 0.05
CLEAR_LOSS = 0.02


def decide(current: Report, new: Report) -> tuple[bool, list[str]]:
    reasons = [
        f"{current.reached:.1%} of the boxes reach an IoU of {ENOUGH_IOU:g} with the current "
        f"anchors, and {new.reached:.1%} with new ones."
    ]
    before, after = _in_a_class(current, "reached"), _in_a_class(new, "reached")
    has_classes = len(current.classes) > 1
    if has_classes:
        reasons.append(f"For a class on average, that is {before:.1%} and {after:.1%}.")
        if 0 < sum(map(len, judged_groups(current))) < len(current.classes):
            reasons[-1] += " That leaves out the classes with too few boxes."

    if after < before - CLEAR_LOSS:
        return False, [*reasons, "That is a loss."]
    if after < before + CLEAR_GAIN:
        old_fit, new_fit = _in_a_class(current, "mean_iou"), _in_a_class(new, "mean_iou")
        whose = "A class's" if has_classes else "The"
        fit = f"{whose} mean IoU rises from {old_fit:.2f} to {new_fit:.2f}"
        # Objects that are far smaller than the stride reach 0.5 with no anchor, good or bad.
        if new_fit > 2 * old_fit:
            reasons.append(f"{fit}, which is more than double.")
        else:
            reasons.append("That is no clear gain.")
            if new_fit > old_fit + CLEAR_GAIN:
                reasons.append(f"{fit}, but a closer fit alone gained little in our trainings.")
            return False, reasons
    if loss := _loss(current, new):
        return False, [*reasons, loss]
    return True, reasons


def _in_a_class(report: Report, field: str) -> float:
    """A mean over the classes, as AP is."""
    figures = [figure_of(report, group, field) for group in judged_groups(report)]
    return fmean(figures or [getattr(report, field)])


def _loss(current: Report, new: Report) -> str | None:
    """The reason why new anchors would cost too much, if they would."""
    lost = lost_shares(current, new)
    for field, wording in (("matched", "be matched"), ("reached", f"reach {ENOUGH_IOU:g}")):
        named = []
        for group in (group for group, own in lost if own == field):
            name = group[0] if len(group) == 1 else f"the {len(group)} rare ones together"
            before, after = figure_of(current, group, field), figure_of(new, group, field)
            named.append(f"{name} ({before:.0%} to {after:.0%})")
        if named:
            return f"But far fewer boxes of these classes would {wording}: {listed(named)}."
    if current.matched - new.matched > CLEAR_LOSS:
        fall = f"{current.matched:.0%} to {new.matched:.0%}"
        return f"But fewer of all boxes would be matched ({fall})."
    return None
