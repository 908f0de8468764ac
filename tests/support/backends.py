"""Every way that the engine can run."""

import importlib
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import lagfast
import lagfast.ultralytics
from emulation import fake_cupy
from lagfast import _core
from lagfast._base import gpu
from lagfast._base.runtime import cpu_setup

from .required import skip_unless_required

# Each SIMD level has its own thread count, so that both vary.
THREADS = {"baseline": 1, "avx2": 3, "avx512": 2}
GPUS = ["emulated", "cuda"]
NAMES = [*THREADS, *GPUS]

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


class OnDevice:
    """`lagfast`, with NumPy arguments moved to the GPU first, and array results moved back."""

    def __init__(self, cupy, module=lagfast):
        self.cupy, self._module = cupy, module

    @property
    def ultralytics(self):
        return OnDevice(self.cupy, lagfast.ultralytics)

    def Decoder(self, *arguments, **options):
        return OnDevice(self.cupy, lagfast.Decoder(*arguments, **options))

    def __call__(self, outputs):
        return self.__getattr__("__call__")(outputs)

    def __getattr__(self, name):
        def call(data, *arguments, **options):
            assert isinstance(data[0] if isinstance(data, list) else data, (np.ndarray, tuple))
            moved = map(self._there, (data, *arguments))
            return self._back(getattr(self._module, name)(*moved, **options))

        return call

    def _there(self, value):
        if isinstance(value, (list, tuple)):
            return type(value)(map(self._there, value))
        return self.cupy.asarray(value) if isinstance(value, np.ndarray) else value

    def _back(self, value):
        assert not isinstance(value, np.ndarray), "a result came back on the host"
        if isinstance(value, (list, tuple)):
            return list(map(self._back, value))
        return value.get() if isinstance(value, self.cupy.ndarray) else value


def _forget_gpus():
    for cached in (gpu._engine_problem, gpu._cupy_problem):
        cached.cache_clear()
    gpu._settled.clear()


@contextmanager
def with_modules(replacements):
    """As if these were what is installed. None is a module that is not."""
    with pytest.MonkeyPatch.context() as patch:
        for name, module in replacements.items():
            patch.setitem(sys.modules, name, module)
        _forget_gpus()
        try:
            yield
        finally:
            _forget_gpus()


@contextmanager
def emulated():
    try:
        module = importlib.import_module("lagfast._emulated._cuda")
    except ModuleNotFoundError:
        skip_unless_required("emulated", "needs a build with LAGFAST_EMULATE_CUDA=ON")
    with with_modules({"lagfast._cuda": module, "cupy": fake_cupy}):
        yield OnDevice(fake_cupy)


@contextmanager
def cuda():
    if gpu.missing():
        skip_unless_required("cuda", f"no GPU: {gpu.missing()[0].partition(':')[0]}")
    yield OnDevice(sys.modules["cupy"])


def use(name):
    if name in GPUS:
        return emulated() if name == "emulated" else cuda()
    if name not in _core.simd_levels():
        pytest.skip(f"this processor has no {name}")
    return cpu(name, THREADS[name])


def on_plain_cpu(function, *args, **kwargs):
    """The answer that every back end must repeat, bit for bit."""
    with cpu("baseline", 1):
        return function(*args, **kwargs)
