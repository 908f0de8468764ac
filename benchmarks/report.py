"""Writes the results as a table and as JSON."""

from __future__ import annotations

import dataclasses
import functools
import json
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import lagfast
from harness import Row

PEERS = (
    "numpy",
    "torch",
    "torchvision",
    "yolov5",
    "opencv-python",
    "lsnms",
    "powerboxes",
    "scipy",
    "ultralytics",
    "sahi",
    "onnxruntime",
    "rasterio",
    "edgefirst-decoder",
)


@functools.cache
def hardware() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    installed = {
        dist.name.lower().replace("_", "-"): dist.version for dist in metadata.distributions()
    }
    return {
        "processor": model[1] if model else platform.processor(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        **lagfast.info(),
        "peers": {name: installed[name] for name in PEERS if name in installed},
    }


def describe(machine: dict[str, Any]) -> list[str]:
    peers = ", ".join(f"{name} {version}" for name, version in machine["peers"].items())
    return [
        "- CPU: {processor}, {threads} threads, {simd}".format(**machine),
        f"- GPU: {', '.join(machine['gpus']) or 'none that could be used, so none was measured'}",
        "- Software: lagfast {version}, Python {python}, {system}".format(**machine),
        f"- Peers: {peers}",
    ]


def duration(seconds: float) -> str:
    unit, scale = next(
        (pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6)
    )
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


HEADER = "| Work | Boxes | lagfast | Peers | Ratio | Limit | Note |\n|---|--:|--:|---|--:|---|---|"


def table_row(row: Row) -> str:
    fastest_first = sorted(row.peers.items(), key=lambda item: item[1])
    ratio = times(row.ratio) if row.ratio else ""
    cells = [
        row.work + ("" if row.device == "cpu" else f", {row.device}"),
        f"{row.boxes:,}" if row.boxes else "",
        duration(row.seconds),
        ", ".join(f"{name} {duration(seconds)}" for name, seconds in fastest_first),
        f"**{ratio}, a loss**" if row.ratio and row.ratio < 1 else ratio,
        f"{row.limit[0]}: {duration(row.limit[1])}" if row.limit else "",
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
    lines = ["# Benchmark results", "", *describe(machine)]
    for name, rows in results.items():
        if rows:
            lines += ["", f"## {name}", "", HEADER, *map(table_row, rows)]
    (folder / "results.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
