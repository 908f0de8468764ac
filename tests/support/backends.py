"""Every way that the engine can run."""

from contextlib import contextmanager

import pytest

import lagfast
from lagfast import _core
from lagfast._runtime import cpu_setup

# Each SIMD level has its own thread count, so that both vary.
THREADS = {"baseline": 1, "avx2": 3, "avx512": 2}
NAMES = [*THREADS]

_chosen = []


def _apply(simd, threads):
    _core.set_simd_level(simd)
    _core.set_thread_count(threads)


@contextmanager
def cpu(simd, threads):
    usual = cpu_setup()
    _chosen.append((simd, threads))
    _apply(simd, threads)
    try:
        yield lagfast
    finally:
        _chosen.pop()
        _apply(*(_chosen[-1] if _chosen else (usual.simd, usual.threads)))


def use(name):
    if name not in _core.simd_levels():
        pytest.skip(f"this processor has no {name}")
    return cpu(name, THREADS[name])


def on_plain_cpu(function, *args, **kwargs):
    """The answer that every back end must repeat, bit for bit."""
    with cpu("baseline", 1):
        return function(*args, **kwargs)
