"""Finished trainings, one JSON object to a line, and their table: `python records.py FILE`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from statistics import mean
from typing import Any

Record = dict[str, Any]
Settings = dict[str, dict[str, dict[int, Record]]]
"""By setting, arm and seed."""
FIGURES = ("AP", "AP50", "small", "medium", "large")


def read(path: Path) -> list[Record]:
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines]


def append(path: Path, record: Record) -> None:
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def by_setting(records: list[Record]) -> Settings:
    settings: Settings = {}
    for record in records:
        name = record["setting"] + (" (quick)" if record["recipe"].get("quick") else "")
        settings.setdefault(name, {}).setdefault(record["arm"], {})[record["seed"]] = record
    return settings


def table(records: list[Record]) -> str:
    """Markdown. Figures are means over the seeds, and a difference is within one seed."""
    settings = by_setting(records)
    is_of_plans = all("option" in record for record in records)
    return _options_table(settings) if is_of_plans else _anchors_table(settings)


def _options_table(settings: Settings) -> str:
    lines = [
        "| Setting | Option | Cost | Findable | AP | AP50 | AP by seed |",
        "|---|---|--:|--:|--:|--:|---|",
    ]
    for name, arms in settings.items():
        every = [[by_seed[seed] for seed in sorted(by_seed)] for by_seed in arms.values()]
        for runs in sorted(every, key=lambda runs: runs[0]["option"]["findable"]):
            option, arm = runs[0]["option"], runs[0]["arm"]
            cells = [name, f"**{arm}**" if runs[0]["recommended"] else arm]
            cells += [f"{option['cost']:.1f}", f"{option['findable']:.1%}"]
            cells += [_mean_of("AP", runs), _mean_of("AP50", runs), _each_seed(runs)]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _anchors_table(settings: Settings) -> str:
    lines = [
        "| Setting | Anchors | AP | AP50 | Small | Medium | Large | AP by seed | Less stock |",
        "|---|---|--:|--:|--:|--:|--:|---|---|",
    ]
    for name, arms in settings.items():
        stock = arms.get("stock", {})
        for arm, by_seed in arms.items():
            runs = [by_seed[seed] for seed in sorted(by_seed)]
            means = [_mean_of(figure, runs) for figure in FIGURES]
            gains = ", ".join(_gain(run, stock.get(run["seed"])) for run in runs)
            cells = [name, arm, *means, _each_seed(runs), "" if arm == "stock" else gains]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _mean_of(figure: str, runs: list[Record]) -> str:
    values = [run["scores"][figure] for run in runs]
    return "-" if None in values else f"{mean(values):.1f}"


def _each_seed(runs: list[Record]) -> str:
    return ", ".join(f"{run['scores']['AP']:.1f}" for run in runs)


def _gain(run: Record, stock: Record | None) -> str:
    if stock is None:
        return "-"
    if run["anchors"] == stock["anchors"]:
        return "kept"
    return f"{run['scores']['AP'] - stock['scores']['AP']:+.1f}"


if __name__ == "__main__":
    print(table(read(Path(sys.argv[1]))))
