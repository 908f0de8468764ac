"""What the commands print. Results go to stdout, and everything else to stderr."""

from __future__ import annotations

import dataclasses
import sys
from argparse import Namespace
from contextlib import suppress
from typing import Any

from .._anchors.choices import Choices
from .._anchors.report import Report
from .._anchors.result import Anchors
from .._base.text import printable, table
from .._compare import Comparison
from .._datasets.labels import Labels


def note(message: str) -> None:
    # With stderr closed, print would fall back to stdout.
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(printable(message), file=sys.stderr)


def note_lines(text: str) -> None:
    for line in text.splitlines():
        note(line)


def settings_table(found: Comparison, choices: Choices) -> str:
    settings = found.report.settings
    values = {
        "target": settings.target or "none",
        "input_size": "{}x{}".format(*settings.input_size),
        "resize": settings.resize,
        "strides": " ".join(map(str, settings.strides)),
        "per_layer": " ".join(map(str, settings.per_layer)),
        "metric": settings.metric,
        "threshold": f"{settings.threshold:g}",
        "b": f"auto: {settings.b:.3g}" if settings.is_auto else f"{settings.b:g}",
    }
    rows = [
        [name.replace("_", " "), values[name], printable(choices.sources[name])] for name in values
    ]
    return table([["setting", "value", "from"], *rows], "<<<")


def as_data(
    options: Namespace, labels: Labels, choices: Choices, found: Comparison, report: Report
) -> dict[str, Any]:
    """What `--json` prints."""
    names = ("classes", "tile", "overlap", "scale", "min_visible", "method", "generations", "seed")
    given = {name: getattr(options, name) for name in names if name in options}
    dataset = {name: getattr(labels, name) for name in ("format", "skipped", "read", "left_out")}
    return {
        "anchors": Anchors(report).tolist(),
        "settings": {**dataclasses.asdict(report.settings), "split": labels.split, **given},
        "sources": choices.sources,
        "dataset": {"path": options.path, **dataset},
        "report": report.to_dict(),
        "verdict": {"change": found.change, "reasons": found.reasons},
    }
