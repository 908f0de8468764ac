"""Sets today's verdicts beside the trainings of `run_resnet.py`. It trains nothing."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import lagfast
import records
from run_resnet import anchors_of, comparison_for


class Trial(NamedTuple):
    """One kind of anchors against the stock ones."""

    setting: str
    arm: str
    change: bool
    gains: list[float]
    """Of AP, for each seed that both have."""
    noise: float | None
    """How far the seeds of the stock anchors differ."""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("datasets", type=Path, help="the folder that holds those of the records")
    return parser.parse_args()


def trials(runs: list[records.Record], datasets: Path) -> Iterator[Trial]:
    for setting, arms in sorted(records.by_setting(runs).items()):
        detector, dataset = setting.split(", ", 1)
        train = lagfast.load_labels(datasets / dataset, split="train")
        stock = {seed: run["scores"]["AP"] for seed, run in arms.pop("stock", {}).items()}
        noise = max(stock.values()) - min(stock.values()) if len(stock) > 1 else None
        for arm, by_seed in sorted(arms.items()):
            paired = [by_seed[seed] for seed in sorted(by_seed.keys() & stock.keys())]
            if not paired:
                continue
            job = arm, train, detector, paired[0]["recipe"]["crop"]
            anchors = anchors_of(*job)
            if any(run["anchors"] != anchors for run in paired):
                sys.exit(f"{setting}, {arm}: lagfast now gives other anchors than were trained")
            gains = [run["scores"]["AP"] - stock[run["seed"]] for run in paired]
            yield Trial(setting, arm, comparison_for(*job).change, gains, noise)


def table(found: list[Trial]) -> str:
    lines = [
        "| Setting | Anchors | Verdict | Gain in AP | By seed | The stock seeds differ by |",
        "|---|---|---|--:|---|--:|",
    ]
    for setting, arm, change, gains, noise in found:
        cells = [setting, arm, "change" if change else "keep", f"{fmean(gains):+.1f}"]
        cells += [", ".join(f"{gain:+.1f}" for gain in gains)]
        cells += ["-" if noise is None else f"{noise:.1f}"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def summary(found: list[Trial]) -> str:
    lines = [
        "| Anchors | Verdict | Rows | Mean gain | Least | Most |",
        "|---|---|--:|--:|--:|--:|",
    ]
    kinds = {"default": [trial for trial in found if trial.arm == "default"], "all": found}
    for kind, own in kinds.items():
        for verdict, change in (("change", True), ("keep", False)):
            if gains := [fmean(trial.gains) for trial in own if trial.change == change]:
                figures = (f"{gain:+.1f}" for gain in (fmean(gains), min(gains), max(gains)))
                lines.append(f"| {kind} | {verdict} | {len(gains)} | {' | '.join(figures)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    options = parse()
    found = list(trials(records.read(options.records), options.datasets))
    print(table(found), summary(found), sep="\n\n")
