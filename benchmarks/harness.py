"""Timing, and the rows that every benchmark yields."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import io
import logging
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

rounds = 5
"""With 0, each work runs once: its answer is checked, but its time means little."""
SLOW_SECONDS, SLOW_RUNS = 1, 3
SECONDS_PER_TURN = 0.08


@dataclass
class Row:
    work: str
    boxes: int
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    """Seconds for the same work, in the same run."""
    device: str = "cpu"
    note: str = ""
    limit: tuple[str, float] | None = None
    """Something that the work cannot do without, and its seconds in the same run."""

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.seconds if self.peers else None


def keep_freed_memory() -> None:
    """glibc gives large blocks back to the system, depending on what ran before. A peer with large
    temporaries then pays for page faults in some runs, and is five times slower."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def race(
    works: dict[str, Callable[[], Any]], synchronise: Callable[[], Any] = lambda: None
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each work's median time, and its answer.

    They take turns, so that a change in the machine's speed falls on all alike. The first run of
    each only warms up. Slow work runs three times in all, and the first counts.
    """

    def once(work: Callable[[], Any]) -> tuple[float, Any]:
        synchronise()
        start = time.perf_counter()
        answer = work()
        synchronise()
        return time.perf_counter() - start, answer

    first = {name: once(work) for name, work in works.items()}
    slow = {name for name in works if first[name][0] > SLOW_SECONDS or not rounds}
    times = {name: [first[name][0]] if name in slow else [] for name in works}
    for _ in range(rounds):
        for name, own in times.items():
            if name in slow and len(own) == SLOW_RUNS:
                continue
            deadline = time.perf_counter() + SECONDS_PER_TURN
            own.append(once(works[name])[0])
            while time.perf_counter() < deadline:
                own.append(once(works[name])[0])
    seconds = {name: statistics.median(own) for name, own in times.items()}
    return seconds, {name: answer for name, (_, answer) in first.items()}


def compared(
    work: str,
    boxes: int,
    works: dict[str, Callable[[], Any]],
    limit: tuple[str, Callable[[], Any]] | None = None,
) -> tuple[Row, dict[str, Any]]:
    """A race as a row, and the answers. lagfast's work is the one named ""."""
    seconds, answers = race(works | dict([limit]) if limit else works)
    row = Row(work, boxes, seconds.pop(""))
    if limit:
        row.limit = limit[0], seconds.pop(limit[0])
        del answers[limit[0]]
    row.peers = seconds
    return row, answers


def reading(*arrays: np.ndarray, of: str = "input") -> tuple[str, Callable[[], Any]]:
    return f"one read of the {of}", lambda: [array.view(np.int32).max() for array in arrays]


def writing(result: np.ndarray) -> tuple[str, Callable[[], Any]]:
    return "one copy of the output", result.copy


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds, answers = race({"": work})
    return seconds[""], answers[""]


@functools.cache
def peer(name: str) -> Any:
    """A peer's module, or None if it is not installed."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLOv5_AUTOINSTALL="false")
    try:
        with quiet():
            return importlib.import_module(name)
    except ImportError:
        print(f"{name} is not installed, so it is not compared", file=sys.stderr)
        return None


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def path_of(release: Path) -> dict[str, str]:
    """The environment that runs another lagfast. With Python's -S, no installed one comes first."""
    return {"PYTHONPATH": os.pathsep.join([str(release), *sys.path])}


def in_new_process(setup: str, work: str) -> tuple[float, float]:
    """The seconds that `work` takes, and the megabytes by which it raises the peak. Linux only."""
    script = f"""
import re, time
from pathlib import Path
def peak():
    return int(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
{setup}
Path("/proc/self/clear_refs").write_text("5")
before, start = peak(), time.perf_counter()
{work}
print(time.perf_counter() - start, (peak() - before) / 1e6)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    seconds, megabytes = map(float, output.split()[-2:])
    return seconds, megabytes
