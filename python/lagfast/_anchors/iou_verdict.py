"""Whether to change the anchors of a trainer that assigns by IoU.

docs/accuracy.md has the trainings behind the rule.
"""

from __future__ import annotations

from statistics import fmean

from .._base.text import listed
from .coverage import LEAST_CLASS
from .figures import SizeReport
from .grid_coverage import GREAT_LOSS
from .report import Report

CLEAR_GAIN_IN_MATCHED = 0.02
CLEAR_GAIN_IN_IOU = 0.05


def decide(current: Report, new: Report) -> tuple[bool, list[str]]:
    on_grid = bool(new.settings.rule.grid_iou)
    form = ".0%" if on_grid else ".2f"

    def score(own: SizeReport | Report) -> float:
        """Where every box gets its best anchor, only the fit tells anchors apart."""
        return (own.matched if on_grid else own.mean_iou) or 0

    names = [name for name, own in current.classes.items() if own.boxes >= LEAST_CLASS]
    by_class = {name: (score(current.classes[name]), score(new.classes[name])) for name in names}
    whole = score(current), score(new)
    before, after = map(fmean, zip(*by_class.values() or [whole], strict=True))
    wording = (
        "The current anchors match {:.0%} of the boxes, and new ones {:.0%}."
        if on_grid
        else "The mean IoU is {:.2f} with the current anchors, and {:.2f} with new ones."
    )
    reasons = [wording.format(*whole)]
    if len(names) > 1:
        reasons.append(f"For a class, that is {before:{form}} and {after:{form}} on average.")

    lost = [
        f"{name} ({old:{form}} to {own:{form}})"
        for name, (old, own) in by_class.items()
        if old - own > GREAT_LOSS
    ]
    if lost:
        return False, [*reasons, f"New anchors would cost these classes too much: {listed(lost)}."]
    margin = CLEAR_GAIN_IN_MATCHED if on_grid else CLEAR_GAIN_IN_IOU
    if after < before + margin or whole[1] < whole[0] - margin:
        return False, [*reasons, "That is no clear gain."]
    return True, reasons
