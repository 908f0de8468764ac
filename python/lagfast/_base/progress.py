"""A progress bar for long jobs."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
QUIET_SECONDS = 0.3


@contextmanager
def counting(total: int, title: str) -> Iterator[Callable[[], None]]:
    """A function to call after each step. If stderr is a terminal, a long job gets a bar there."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, due = bar.add_task(title, total=total), time.monotonic() + QUIET_SECONDS

    def advance() -> None:
        if time.monotonic() > due:
            bar.start()
        bar.advance(task)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def tracked(items: Sequence[Item], title: str = "Reading labels") -> Iterator[Iterator[Item]]:
    with counting(len(items), title) as advance:

        def advancing() -> Iterator[Item]:
            for item in items:
                yield item
                advance()

        yield advancing()
