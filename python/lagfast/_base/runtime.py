"""How the engine is set up on this machine."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import _core
from . import checks

SIMD_LEVELS = ("baseline", "avx2", "avx512")
MAX_THREADS = 1024


@dataclass(frozen=True)
class CpuSetup:
    simd: str
    threads: int


@functools.cache
def cpu_setup() -> CpuSetup:
    """Apply the environment's overrides, once, on first use."""
    wanted = os.environ.get("LAGFAST_SIMD", "").strip().lower() or SIMD_LEVELS[-1]
    checks.choice("LAGFAST_SIMD", wanted, SIMD_LEVELS)
    simd = _core.simd_levels()[: SIMD_LEVELS.index(wanted) + 1][-1]

    text = os.environ.get("LAGFAST_NUM_THREADS", "").strip()
    if text and not (text.isdecimal() and 1 <= int(text) <= MAX_THREADS):
        raise ValueError(f"LAGFAST_NUM_THREADS must be from 1 to {MAX_THREADS}, not {text!r}")
    threads = int(text) if text else min(_usable_cores(), 32)

    _core.set_simd_level(simd)
    _core.set_thread_count(threads)
    return CpuSetup(simd, threads)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *map(math.ceil, cpu_quotas(Path("/")))])


def cpu_quotas(root: Path) -> Iterator[float]:
    """The limits, in cores, of this process's control groups and of those above them.

    A container sees all of its host's cores, but is stopped whenever it has used up its quota.
    """
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            words = " ".join(_text(folder / name) for name in names).split()
            if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
                yield int(words[0]) / int(words[1])


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
