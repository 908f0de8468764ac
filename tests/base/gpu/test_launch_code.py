"""What the back end asks of the device, as the emulation logs it."""

import ctypes
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import lagfast
from emulation import fake_cupy as cupy
from support import backends
from support.data import COCO_ANCHORS, aerial_sizes


class Log(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in (
            "synchronisations",
            "bytes_to_host",
            "stream",
            "calls_on_other_streams",
            "calls_until_failure",
        )
    )


@pytest.fixture
def log():
    with backends.emulated():
        log = Log.in_dll(ctypes.CDLL(sys.modules["lagfast._cuda"].__file__), "emulation_log")
        ctypes.memset(ctypes.byref(log), 0, ctypes.sizeof(log))
        yield log


def on_device(*shape):
    return cupy.asarray(np.random.default_rng(0).normal(0, 2, shape), np.float32)


def heads():
    return [on_device(5, 21, n, n) for n in (4, 2, 1)], COCO_ANCHORS, (8, 16, 32)


OPS = {
    "search": lambda: lagfast.layered_anchors(
        cupy.asarray(aerial_sizes(50)), strides=[8], per_layer=1, generations=1
    ),
    "fitness": lambda: lagfast.fitness(cupy.asarray(aerial_sizes(50)), np.ones((2, 2, 2))),
    "nms": lambda: lagfast.nms(on_device(2100, 4), on_device(2100), 0),
    "decode": lambda: lagfast.decode(*heads(), style="yolov5"),
    "detect": lambda: lagfast.detect(*heads(), style="yolov5", classes=[1]),
}


@pytest.mark.parametrize(("op", "waits"), [("decode", 0), ("nms", 1), ("detect", 2)])
def test_a_batch_waits_at_most_twice_and_only_for_counts(log, op, waits):
    OPS[op]()
    assert log.synchronisations == waits and log.bytes_to_host < 100


def test_only_the_summary_comes_to_the_host(log):
    boxes = np.tile(aerial_sizes(100), (2000, 1))
    lagfast.layered_anchors(cupy.asarray(boxes), strides=[8], per_layer=1, generations=1)
    assert log.bytes_to_host < boxes.nbytes / 50


@pytest.mark.parametrize("op", OPS)
def test_everything_goes_to_the_current_stream(log, op):
    log.stream = 77
    with cupy.Stream(77):
        OPS[op]()
    assert log.calls_on_other_streams == 0


@pytest.mark.parametrize("op", ["fitness", "decode", "detect", "search"])
def test_any_call_that_fails_is_raised(log, op):
    OPS[op]()
    for call in range(-log.calls_until_failure):
        log.calls_until_failure = call + 1
        with pytest.raises(RuntimeError, match="CUDA failed in"):
            OPS[op]()


def test_running_out_of_memory_says_so(log, monkeypatch):
    def refuse(size):
        raise cupy.cuda.memory.OutOfMemoryError(f"{size} bytes")

    monkeypatch.setattr(cupy.cuda, "alloc", refuse)
    with pytest.raises(RuntimeError, match="cuda:0 is out of memory"):
        OPS["nms"]()


class Tensor:
    """A stand-in for a CUDA tensor: it exports only by DLPack, and from the current device."""

    current_device = 1

    is_cuda, requires_grad, dtype, device = True, False, "float", SimpleNamespace(index=0)

    def __init__(self, values):
        self.values = values
        self.__dlpack_device__ = values.__dlpack_device__

    def __dlpack__(self, **options):
        assert self.current_device == self.device.index
        return self.values.__dlpack__(**options)

    def is_floating_point(self):
        return False


def test_a_tensor_brings_its_own_device_and_stream(log, monkeypatch):
    torch = SimpleNamespace(
        Tensor=Tensor,
        from_dlpack=lambda array: Tensor(array.get()),
        cuda=SimpleNamespace(
            device=lambda index: mock.patch.object(Tensor, "current_device", index),
            current_stream=lambda index: SimpleNamespace(cuda_stream=55),
        ),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    log.stream = 55
    kept = lagfast.nms(Tensor(np.float32([[0, 0, 4, 4]] * 2)), Tensor(np.float32([1, 2])), 0.5)
    assert kept.values.tolist() == [1]
    assert log.calls_on_other_streams == 0 and cupy.cuda.get_current_stream().ptr == 0
