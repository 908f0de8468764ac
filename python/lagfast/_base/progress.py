"""A progress bar for long jobs."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
QUIET_SECONDS = 0.3


@contextmanager
def tracked(items: Sequence[Item], title: str = "Reading labels") -> Iterator[Iterator[Item]]:
    """The items, with a bar on stderr if that is a terminal and they take a while."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield iter(items)
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, due = bar.add_task(title, total=len(items)), time.monotonic() + QUIET_SECONDS

    def advancing() -> Iterator[Item]:
        for item in items:
            if time.monotonic() > due:
                bar.start()
            yield item
            bar.advance(task)

    try:
        yield advancing()
    finally:
        if bar.live.is_started:
            bar.stop()
