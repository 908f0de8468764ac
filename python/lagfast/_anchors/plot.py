"""A picture of the boxes, the layers and their anchors."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.files import replace_atomically
from .._base.text import COLOURS
from .report import Report


def new_figure(path: str) -> Any:
    """Fails at once if the plot could not be saved."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise RuntimeError('--plot needs matplotlib: install lagfast\'s "plot" extra') from None
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    kinds = figure.canvas.get_supported_filetypes()
    if os.path.splitext(path)[1][1:].lower() not in kinds:
        raise ValueError(f"{path}: a plot's name must end in one of {', '.join(kinds)}")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise FileNotFoundError(f"{path}: no such folder")
    return figure


def draw(
    figure: Any, sizes: NDArray[np.float32], report: Report, current: Report | None, title: str
) -> None:
    density, shapes = figure.subplots(1, 2, width_ratios=(1.15, 1))
    figure.suptitle(title, parse_math=False)
    layers = sorted(report.layers, key=lambda layer: layer.stride)
    anchors = [np.array(layer.anchors) for layer in layers]
    before = [pair for layer in current.layers for pair in layer.anchors] if current else []
    every_anchor = np.array([*np.concatenate(anchors), *before])
    extremes = np.append(np.quantile(sizes, [0.0001, 0.9999]), every_anchor)
    low, high = extremes.min() / 1.3, extremes.max() * 1.3
    _draw_density(density, sizes, low, high)

    angles = np.arctan(np.geomspace(1e-4, 1e4, 400))
    diagonals = report.settings.diagonals
    for layer, own, diagonal, colour in zip(layers, anchors, diagonals, COLOURS, strict=False):
        density.plot(diagonal * np.cos(angles), diagonal * np.sin(angles), "--", c=colour, lw=1)
        start, end = layer.diagonal_range
        label = f"stride {layer.stride}: diagonal {start:.0f} to {end:.0f}".replace("inf", "∞")
        density.scatter(*own.T, s=55, c=colour, edgecolors="white", zorder=3, label=label)
        for w, h in own / 2:
            shapes.fill([-w, w, w, -w], [-h, -h, h, h], fill=False, edgecolor=colour, lw=1.6)
    if before:
        density.scatter(*np.array(before).T, s=45, c="black", marker="x", zorder=2, label="current")
    for w, h in np.divide(before, 2):
        shapes.fill([-w, w, w, -w], [-h, -h, h, h], fill=False, edgecolor="grey", ls=":", lw=1)
    density.set(xlim=(low, high), ylim=(low, high))
    density.legend(loc="upper left", fontsize=8, framealpha=0.9)
    reach = every_anchor.max() * 0.55
    shapes.set(
        title="New anchors to scale, and the current ones dotted"
        if before
        else "Anchors, to scale",
        xlabel="pixels",
        aspect="equal",
    )
    shapes.set(xlim=(-reach, reach), ylim=(-reach, reach))


def save(figure: Any, path: str) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=os.path.splitext(path)[1][1:].lower(), dpi=110)
    replace_atomically(path, picture.getvalue())


def _draw_density(axes: Any, sizes: NDArray[np.float32], low: float, high: float) -> None:
    edges = np.geomspace(low, high, int(np.clip(len(sizes) ** 0.45, 30, 90)))
    counts = np.histogram2d(sizes[:, 0], sizes[:, 1], (edges, edges))[0].T
    limits = {"vmin": 0.5, "vmax": max(2 * counts.max(), 10)}
    mesh = axes.pcolormesh(edges, edges, counts, norm="log", cmap="Greys", **limits)
    axes.figure.colorbar(mesh, ax=axes, label="boxes", shrink=0.8)
    axes.set(xscale="log", yscale="log", aspect="equal", title="Boxes, and the layers' borders")
    axes.set(xlabel="width (input pixels)", ylabel="height (input pixels)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
