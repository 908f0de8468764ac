"""Whether to change the anchors of YOLOv5 and its relatives.

docs/accuracy.md has the trainings behind the rule.
"""

from __future__ import annotations

from statistics import fmean

from .._base.text import listed
from .coverage import owed, wanted
from .figures import SizeReport
from .report import Report

GOOD_RECALL = 0.98


def why_they_serve(current: Report) -> str | None:
    """The reason to keep these anchors whatever a search finds, if there is one."""
    return None if _unmatched(current) else _why_most_are_served(current)


def lack_only_an_anchor(current: Report) -> bool:
    """Whether these anchors serve most boxes or most classes, but leave a class unmatched."""
    served = [own.bpr > GOOD_RECALL for own in current.classes.values() if own.bpr is not None]
    most_classes = 2 * sum(served) > len(served)
    return bool(_unmatched(current) and (most_classes or _why_most_are_served(current)))


def decide(current: Report, new: Report) -> tuple[bool, list[str]]:
    recalls = (
        f"The current anchors match {current.bpr:.1%} of the boxes, and new ones {new.bpr:.1%}"
    )
    losers = [
        name
        for name, own in current.classes.items()
        if _matches(new.classes[name]) < owed(_matches(own))
    ]
    if losers:
        changes = _changes(losers, current, new)
        cost = f"New anchors would cost these classes too much recall: {changes}."
        return False, [f"{recalls}.", cost]
    before, after = _unmatched(current), _unmatched(new)
    if sum(after.values()) < sum(before.values()):
        gainers = [name for name in before if after.get(name, 0) < before[name]]
        gain = f"New anchors match more of these classes: {_changes(gainers, current, new)}."
        return True, [f"{recalls}.", gain]
    if _why_most_are_served(current):
        return False, [f"{recalls}.", "New anchors do not help the classes that are missed."]
    if new.bpr > current.bpr:
        return True, [f"{recalls}."]
    return False, [f"{recalls}, which is no more."]


def _why_most_are_served(current: Report) -> str | None:
    matched = f"The current anchors match {current.bpr:.1%} of the boxes"
    if current.bpr > GOOD_RECALL:
        return f"{matched}."
    # AP is a mean over classes, so what one crowded class misses counts for little.
    recalls = [own.bpr for own in current.classes.values() if own.bpr is not None]
    if recalls and fmean(recalls) > GOOD_RECALL:
        return f"{matched}, and {fmean(recalls):.1%} of a class on average."
    return None


def _matches(own: SizeReport) -> int:
    return round((own.bpr or 0) * own.boxes)


def _unmatched(report: Report) -> dict[str, float]:
    """The classes that do not count as matched, and the share of its boxes that each lacks."""
    lacking = {name: wanted(own.boxes) - _matches(own) for name, own in report.classes.items()}
    return {name: n / report.classes[name].boxes for name, n in lacking.items() if n > 0}


def _changes(names: list[str], current: Report, new: Report) -> str:
    return listed(
        [
            f"{name} ({current.classes[name].bpr:.0%} to {new.classes[name].bpr:.0%})"
            for name in names
        ]
    )
