"""What a user should know beside a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._base.text import listed
from .._configs.trainers import BY_RATIO
from .coverage import MATCHED_RECALL
from .figures import ENOUGH_IOU, SizeReport
from .report import Report, grid_ious

NOTABLE_LOSS = 0.02  # of a share, or of mean IoU
NOTABLE_SHARE = 0.0005  # less would be printed as 0.0%
LOSS_OF = {
    "matched": "are matched less",
    "reached": f"reach {ENOUGH_IOU:g} less often",
    "mean_iou": "lose mean IoU",
}


def remarks_on(current: Report | None, new: Report, change: bool) -> Iterator[str]:
    if current and not change:
        yield from _neglected(current, "current")
    else:
        yield from _neglected(new, "new")
    if current:
        for field in telling_fields(new):
            yield from _losses(current, new, field)
    for layer in new.layers:
        if not layer.boxes:
            yield f"The layer of stride {layer.stride} had no boxes to fit."


def by_loss(
    current: Mapping[str, SizeReport], new: Mapping[str, SizeReport], field: str
) -> dict[str, float]:
    """How much of a figure each loses with the new anchors, the most first."""
    losses = {
        name: (getattr(current[name], field) or 0) - (getattr(new[name], field) or 0)
        for name in new
    }
    return dict(sorted(losses.items(), key=lambda item: -item[1]))


def telling_fields(report: Report) -> list[str]:
    """The figures in which a loss matters to the report's trainer, the most telling first."""
    return list(grid_ious(report.settings.rule)) or ["mean_iou"]


def _neglected(report: Report, which: str) -> Iterator[str]:
    """A rare size or class can go untrained while the whole recall looks good."""
    rule = report.settings.rule
    missed = [
        f"{name} ({own.bpr:.0%})"
        for name, own in [*report.sizes.items(), *report.classes.items()]
        if own.bpr is not None and own.bpr < MATCHED_RECALL
    ]
    if rule is BY_RATIO and missed:
        yield f"The {which} anchors match only part of these: {listed(missed)}."
    if rule.least_iou and report.untrained >= NOTABLE_SHARE:
        yield (
            f"With the {which} anchors, the RPN never learns from {report.untrained:.1%} of the "
            f"boxes, which reach no IoU of {rule.least_iou:g}."
        )


def _losses(current: Report, new: Report, field: str) -> Iterator[str]:
    for kind, before, after in (
        ("sizes", current.sizes, new.sizes),
        ("classes", current.classes, new.classes),
    ):
        named = [
            f"{name} ({getattr(before[name], field):.2f} to {getattr(after[name], field):.2f})"
            for name, loss in by_loss(before, after, field).items()
            if loss > NOTABLE_LOSS
        ]
        if named:
            yield f"With new anchors, these {kind} {LOSS_OF[field]}: {listed(named)}."
