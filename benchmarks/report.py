"""Writes the results as a table, as JSON and as a chart."""

from __future__ import annotations

import dataclasses
import json
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import lagfast
from harness import Row, peer

PEERS = ("numpy", "torch", "torchvision", "yolov5", "opencv-python", "lsnms", "powerboxes")


def hardware() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {dist.name.lower(): dist.version for dist in metadata.distributions()}
    return {
        "processor": model[1] if model else platform.processor(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **lagfast.info(),
        "peers": {name: installed[name] for name in PEERS if name in installed},
    }


def duration(seconds: float) -> str:
    unit, scale = next(
        (pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6)
    )
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


HEADER = (
    "| Work | Device | Boxes | Time | M boxes/s | Peers | Ratio | Target | Note |\n"
    "|---|---|--:|--:|--:|---|--:|--:|---|"
)


def table_row(row: Row) -> str:
    fastest_first = sorted(row.peers.items(), key=lambda item: item[1])
    missed = row.ratio and row.target and row.ratio < row.target
    cells = [
        row.work,
        row.device,
        f"{row.boxes:,}",
        duration(row.seconds),
        f"{row.boxes / row.seconds / 1e6:,.1f}",
        ", ".join(f"{name} {duration(seconds)}" for name, seconds in fastest_first),
        times(row.ratio) if row.ratio else "",
        f"{row.target:,g}x{' **missed**' if missed else ''}" if row.target else "",
        row.note,
    ]
    return f"| {' | '.join(cells)} |"


def save(results: dict[str, list[Row]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    machine = hardware()
    sections = {
        name: [{**dataclasses.asdict(row), "ratio": row.ratio} for row in rows]
        for name, rows in results.items()
    }
    (folder / "results.json").write_text(json.dumps({"hardware": machine, **sections}, indent=1))
    lines = [f"- {key}: {value}" for key, value in machine.items()]
    for name, rows in results.items():
        if rows:
            lines += ["", f"### {name}", "", HEADER, *map(table_row, rows)]
    (folder / "results.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    draw([row for rows in results.values() for row in rows], folder / "results.png")


def draw(rows: list[Row], path: Path) -> None:
    compared = [row for row in rows if row.ratio]
    shown = [row for row in compared if row.target] or compared
    if not shown or not (figures := peer("matplotlib.figure")):
        return
    figure = figures.Figure(figsize=(10, 1 + 0.26 * len(shown)), layout="constrained")
    axes = figure.subplots()
    places = range(len(shown))
    bars = axes.barh(places, [row.ratio for row in shown], color="#3b7cb8", log=True)
    axes.bar_label(bars, [times(row.ratio or 0) for row in shown], padding=4, fontsize=8)
    axes.scatter([row.target for row in shown], places, marker="|", color="black", label="target")
    labels = [f"{row.work.replace('`', '')} ({row.boxes:,}, {row.device})" for row in shown]
    axes.set_yticks(places, labels, fontsize=8)
    axes.set(xlabel="times as fast as the fastest peer", ylim=(len(shown), -1))
    axes.margins(x=0.1)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=100)
