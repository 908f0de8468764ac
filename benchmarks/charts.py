"""Draws the results."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from harness import Row, peer
from report import times

COLOURS = {
    "cpu": "#3b7cb8",
    "cuda": "#4a9c3b",
    "cuda, tensors": "#8a4fb8",
    "cuda + transfer": "#d9892b",
}


def save(results: dict[str, list[Row]], folder: Path) -> None:
    if not (matplotlib := peer("matplotlib.figure")):
        return
    sections = (rows for name, rows in results.items() if name not in ("kernels", "scaling"))
    compared = [row for rows in sections for row in rows if row.ratio]
    for name, draw, rows in (
        ("ratios.png", draw_ratios, compared),
        ("scaling.png", draw_scaling, results.get("scaling")),
    ):
        if rows:
            figure = matplotlib.Figure(layout="constrained")
            draw(figure, rows)
            figure.savefig(folder / name, dpi=100)


def draw_ratios(figure: Any, rows: list[Row]) -> None:
    figure.set_size_inches(10, 1 + 0.26 * len(rows))
    axes = figure.subplots()
    places, ratios = range(len(rows)), [row.ratio or 0 for row in rows]
    bars = axes.barh(places, ratios, color=[COLOURS[row.device] for row in rows], log=True)
    axes.bar_label(bars, list(map(times, ratios)), padding=4, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    labels = [f"{row.work.replace('`', '')} ({row.boxes:,})" for row in rows]
    axes.set_yticks(places, labels, fontsize=8)
    axes.set(xlabel="times as fast as the fastest peer", ylim=(len(rows), -1))
    axes.margins(x=0.1)


def draw_scaling(figure: Any, rows: list[Row]) -> None:
    works = list(dict.fromkeys(row.work for row in rows))
    figure.set_size_inches(13, 5.5)
    panels = figure.subplots(2, -(-len(works) // 2), sharex=True, sharey=True).ravel()
    for axes, work in zip(panels, works, strict=False):
        axes.set_title(work.replace("`", ""), fontsize=10)
        axes.grid(alpha=0.3)
        for device, colour in COLOURS.items():
            own = [row for row in rows if (row.work, row.device) == (work, device)]
            ours = {row.boxes: row.boxes / row.seconds for row in own}
            theirs = {row.boxes: ours[row.boxes] / row.ratio for row in own if row.ratio}
            for who, rates, style in (("lagfast", ours, "o-"), ("peer", theirs, "x--")):
                if rates:
                    label = f"{who}, {device}"
                    axes.loglog(list(rates), list(rates.values()), style, color=colour, label=label)
    panels[0].legend(fontsize=8)
    figure.supxlabel("boxes")
    figure.supylabel("boxes per second")
