"""How the engine is set up on this machine."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass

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
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
