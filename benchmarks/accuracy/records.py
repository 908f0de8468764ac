"""Finished trainings, one JSON object to a line, and their table: `python records.py FILE`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from statistics import mean
from typing import Any

Record = dict[str, Any]
FIGURES = ("AP", "AP50", "small", "medium", "large")


def read(path: Path) -> list[Record]:
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def append(path: Path, record: Record) -> None:
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def table(records: list[Record]) -> str:
    """Markdown. Figures are means over the seeds, and a difference is within one seed."""
    settings: dict[str, dict[str, dict[int, Record]]] = {}
    for record in records:
        name = record["setting"] + (" (quick)" if record["recipe"]["quick"] else "")
        settings.setdefault(name, {}).setdefault(record["arm"], {})[record["seed"]] = record

    lines = [
        "| Setting | Anchors | AP | AP50 | Small | Medium | Large | AP by seed | Less stock |",
        "|---|---|--:|--:|--:|--:|--:|---|---|",
    ]
    for name, arms in settings.items():
        stock = arms.get("stock", {})
        for arm, by_seed in arms.items():
            runs = [by_seed[seed] for seed in sorted(by_seed)]
            means = [_mean_of(figure, runs) for figure in FIGURES]
            each = ", ".join(f"{run['scores']['AP']:.1f}" for run in runs)
            gains = ", ".join(_gain(run, stock.get(run["seed"])) for run in runs)
            cells = [name, arm, *means, each, "" if arm == "stock" else gains]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _mean_of(figure: str, runs: list[Record]) -> str:
    values = [run["scores"][figure] for run in runs]
    return "-" if None in values else f"{mean(values):.1f}"


def _gain(run: Record, stock: Record | None) -> str:
    if stock is None:
        return "-"
    if run["anchors"] == stock["anchors"]:
        return "kept"
    return f"{run['scores']['AP'] - stock['scores']['AP']:+.1f}"


if __name__ == "__main__":
    print(table(read(Path(sys.argv[1]))))
