"""The little of CuPy that lagfast uses, over NumPy's memory.

As with the real one, an array does not turn into a NumPy array by accident.
"""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np


class Log(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            "synchronisations",
            "bytes_to_host",
            "stream",
            "calls_on_other_streams",
            "calls_until_failure",
            "multiprocessors",
            "uploads_in_flight",
            "launches",
            "blocks",
            "most_blocks",
            "global_swaps",
            "memsets",
            "bytes_to_device",
            "capturing",
            "sorted_bits",
            "device_selections",
        )
    )


def _library():
    return ctypes.CDLL(sys.modules["lagfast._cuda"].__file__)


def log():
    """What the back end has asked of the device."""
    return Log.in_dll(_library(), "emulation_log")


class Graph:
    """The emulation holds only the last one that was captured."""

    def launch(self):
        if _library().emulation_replay():
            raise RuntimeError("a captured launch failed")


class Device:
    mem_info = 2**30, 2**30

    def __init__(self, index=0):
        self.id = index

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def synchronize(self):
        pass


class Stream:
    def __init__(self, ptr=0, non_blocking=False):
        self.ptr = ptr

    def begin_capture(self):
        _library().emulation_forget()
        log().capturing = 1

    def end_capture(self):
        log().capturing = 0
        return Graph()

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *exception):
        _streams.pop()


_streams = [Stream()]


def _on_device(function):
    def call(*arguments, **options):
        return ndarray(np.asarray(function(*map(_unwrapped, arguments), **options)))

    return call


def _unwrapped(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was mixed with device arrays")
    if isinstance(value, (list, tuple)):
        return type(value)(map(_unwrapped, value))
    return value._values if isinstance(value, ndarray) else value


class ndarray:
    device = Device()

    def __init__(self, values):
        self._values = values
        self.data = SimpleNamespace(ptr=values.ctypes.data if values.size else 0)
        self.flags = SimpleNamespace(c_contiguous=values.flags.c_contiguous)
        for name in ("shape", "ndim", "dtype", "itemsize", "tolist"):
            setattr(self, name, getattr(values, name))

    def get(self):
        return self._values.copy()

    def __len__(self):
        return len(self._values)

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __setitem__(self, index, values):
        self._values[index] = _unwrapped(values)

    __getitem__ = _on_device(np.ndarray.__getitem__)
    __add__ = _on_device(np.add)
    __sub__ = _on_device(np.subtract)
    __truediv__ = _on_device(np.divide)
    astype = _on_device(np.ndarray.astype)
    reshape = _on_device(np.ndarray.reshape)


subtract = _on_device(np.subtract)
broadcast_to = _on_device(np.broadcast_to)
concatenate = _on_device(np.concatenate)


def asarray(values, dtype=None):
    return ndarray(np.array(values, dtype=dtype))


def from_dlpack(producer):
    return ndarray(np.from_dlpack(producer))


def empty(shape, dtype):
    """Aligned as a GPU's memory is, and filled so that nothing passes by finding zeros."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.full(size + 255, 0xA5, np.uint8)
    start = -memory.ctypes.data % 256
    return ndarray(memory[start : start + size].view(dtype).reshape(shape))


def get_default_memory_pool():
    return SimpleNamespace(free_all_blocks=lambda: None)


cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    set_allocator=lambda _: None,
    get_current_stream=lambda: _streams[-1],
    memory=SimpleNamespace(OutOfMemoryError=type("OutOfMemoryError", (MemoryError,), {})),
)
