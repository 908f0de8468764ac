"""What the back end asks of the device, as the emulation logs it."""

import ctypes

import pytest

import lagfast
from emulation import fake_cupy
from support import backends


@pytest.fixture
def log():
    with backends.emulated():
        log = fake_cupy.log()
        lagfast.info()  # which probes the GPU, once
        ctypes.memset(ctypes.byref(log), 0, ctypes.sizeof(log))
        yield log


@pytest.fixture
def allocations(monkeypatch):
    """The shape of each array that the back end asks the caller's library for."""
    shapes, empty = [], fake_cupy.empty
    monkeypatch.setattr(
        fake_cupy, "empty", lambda shape, dtype: shapes.append(shape) or empty(shape, dtype)
    )
    return shapes
