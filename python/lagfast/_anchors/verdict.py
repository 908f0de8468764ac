"""Whether to change a model's anchors. docs/accuracy.md has the trainings behind the rule."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

from .._base.text import printable
from .coverage import MATCHED_RECALL, owed, wanted
from .figures import SizeReport
from .report import Report

GOOD_RECALL = 0.98
NOTABLE_LOSS = 0.02  # of mean IoU
MOST_NAMED = 5


@dataclass(frozen=True)
class Verdict:
    change: bool
    reasons: list[str]

    def __str__(self) -> str:
        advice = "change the anchors" if self.change else "keep the current anchors"
        return "\n".join([f"Verdict: {advice}.", *(f"- {reason}" for reason in self.reasons)])


def why_they_serve(current: Report) -> str | None:
    """The reason to keep these anchors whatever a search finds, if there is one."""
    return None if _unmatched(current) else _why_most_are_served(current)


def lack_only_an_anchor(current: Report) -> bool:
    """Whether these anchors serve most boxes or most classes, but leave a class unmatched."""
    served = [own.bpr > GOOD_RECALL for own in current.classes.values() if own.bpr is not None]
    most_classes = 2 * sum(served) > len(served)
    return bool(_unmatched(current) and (most_classes or _why_most_are_served(current)))


def decide(current: Report | None, new: Report) -> Verdict:
    if current is None:
        return Verdict(True, ["There are no current anchors to keep."])
    if reason := why_they_serve(current):
        return Verdict(False, [reason, "A closer fit than that often trains a worse detector."])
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
        return Verdict(False, [f"{recalls}.", cost])
    before, after = _unmatched(current), _unmatched(new)
    if sum(after.values()) < sum(before.values()):
        gainers = [name for name in before if after.get(name, 0) < before[name]]
        gain = f"New anchors match more of these classes: {_changes(gainers, current, new)}."
        return Verdict(True, [f"{recalls}.", gain])
    if _why_most_are_served(current):
        return Verdict(
            False, [f"{recalls}.", "New anchors do not help the classes that are missed."]
        )
    if new.bpr > current.bpr:
        return Verdict(True, [f"{recalls}."])
    return Verdict(False, [f"{recalls}, which is no more."])


def judge(current: Report | None, new: Report, on_size: str | None) -> Verdict:
    """The decision, and all that a user should know beside it."""
    decision = decide(current, new)
    advised = current if current and not decision.change else new
    remarks = [*_neglected(advised, "new" if advised is new else "current")]
    remarks += _losses(current, new) if current else []
    remarks += [*_empty_layers(new), *filter(None, [on_size])]
    return Verdict(decision.change, decision.reasons + remarks)


def by_loss(current: Mapping[str, SizeReport], new: Mapping[str, SizeReport]) -> dict[str, float]:
    """How much mean IoU each loses with the new anchors, the most first."""
    losses = {name: (current[name].mean_iou or 0) - (new[name].mean_iou or 0) for name in new}
    return dict(sorted(losses.items(), key=lambda item: -item[1]))


def _listed(items: list[str]) -> str:
    rest = f", and {len(items) - MOST_NAMED:,} more" if len(items) > MOST_NAMED else ""
    return printable(", ".join(items[:MOST_NAMED])) + rest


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
    return _listed(
        [
            f"{name} ({current.classes[name].bpr:.0%} to {new.classes[name].bpr:.0%})"
            for name in names
        ]
    )


def _neglected(report: Report, which: str) -> Iterator[str]:
    """A rare size or class can go untrained while the whole recall looks good."""
    missed = [
        f"{name} ({own.bpr:.0%})"
        for name, own in [*report.sizes.items(), *report.classes.items()]
        if own.bpr is not None and own.bpr < MATCHED_RECALL
    ]
    if missed:
        yield f"The {which} anchors match only part of these: {_listed(missed)}."


def _losses(current: Report, new: Report) -> Iterator[str]:
    for kind, before, after in (
        ("sizes", current.sizes, new.sizes),
        ("classes", current.classes, new.classes),
    ):
        losers = [name for name, loss in by_loss(before, after).items() if loss > NOTABLE_LOSS]
        named = [
            f"{name} ({before[name].mean_iou:.2f} to {after[name].mean_iou:.2f})" for name in losers
        ]
        if named:
            yield f"With new anchors, these {kind} lose mean IoU: {_listed(named)}."


def _empty_layers(new: Report) -> Iterator[str]:
    for layer in new.layers:
        if not layer.boxes:
            yield f"The layer of stride {layer.stride} had no boxes to fit."
