"""What the commands print. Results go to stdout, and everything else to stderr."""

from __future__ import annotations

import dataclasses
import json
import sys
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._anchors.report import Report
from .._anchors.result import Anchors
from .._anchors.tables import class_table, layer_table, size_table
from .._anchors.verdict import Verdict, by_loss
from .._base.text import printable, table
from .._datasets.labels import Labels
from .choices import Choices


@dataclass
class Comparison:
    labels: Labels
    choices: Choices
    new: Report
    current: Report | None
    current_name: str
    verdict: Verdict


def note(message: str) -> None:
    # With stderr closed, print would fall back to stdout.
    if sys.stderr is not None:
        with suppress(OSError, ValueError):
            print(printable(message), file=sys.stderr)


def note_lines(text: str) -> None:
    for line in text.splitlines():
        note(line)


def settings_table(choices: Choices) -> str:
    settings = choices.settings
    values = {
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


def as_text(comparison: Comparison) -> str:
    new, current = comparison.new, comparison.current
    parts = [settings_table(comparison.choices), f"New anchors\n{layer_table(new.layers)}"]
    reports, classes = [new], list(new.classes)
    if current:
        parts.append(f"Current anchors: {comparison.current_name}\n{layer_table(current.layers)}")
        parts.append("Each figure reads: new / current")
        reports, classes = [new, current], list(by_loss(current.classes, new.classes))
    parts.append(size_table([report.by_size for report in reports]))
    parts.append(class_table([report.classes for report in reports], classes))
    parts.append(str(comparison.verdict))
    return "\n\n".join(filter(None, parts))


def as_json(options: Namespace, comparison: Comparison, report: Report, **further: Any) -> str:
    labels = comparison.labels
    names = ("classes", "tile", "overlap", "scale", "min_visible", "method", "generations", "seed")
    given = {name: getattr(options, name) for name in names if name in options}
    dataset = {name: getattr(labels, name) for name in ("format", "skipped", "read", "left_out")}
    result = {
        "anchors": Anchors(report).tolist(),
        "settings": {**dataclasses.asdict(report.settings), "split": labels.split, **given},
        "sources": comparison.choices.sources,
        "dataset": {"path": options.path, **dataset},
        "report": report.to_dict(),
        "verdict": dataclasses.asdict(comparison.verdict),
    }
    return json.dumps(result | further)
