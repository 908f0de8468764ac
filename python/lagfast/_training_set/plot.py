"""A picture of a plan: what each option finds, against what it costs."""

from __future__ import annotations

from typing import Any

from .plan import STRIDES, Plan


def draw_plan(figure: Any, plan: Plan, title: str) -> None:
    figure.set_size_inches(8, 5)
    axes = figure.subplots()
    figure.suptitle(title, parse_math=False)
    kinds = {
        "whole images, by size": [o for o in plan.options if not o.tile and o.strides == STRIDES],
        "tiles, by scale": [o for o in plan.options if o.tile],
        "with a P2 layer": [o for o in plan.options if o.strides != STRIDES],
    }
    for (label, options), marker in zip(kinds.items(), "os^", strict=True):
        points = [(option.cost, option.findable) for option in options]
        if points:
            axes.plot(*zip(*points, strict=True), marker=marker, label=label)
        for option, point in zip(options, points, strict=True):
            name = f"{option.scale or option.img_size:g}"
            axes.annotate(name, point, (4, -12), textcoords="offset points", fontsize=8)
    best = plan.options[plan.recommended]
    ring = {"s": 260, "facecolors": "none", "edgecolors": "black", "label": "recommended"}
    axes.scatter(best.cost, best.findable, **ring)
    axes.set(xscale="log", xlabel="cost", ylabel="share of objects that can be found")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
