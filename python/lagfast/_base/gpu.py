"""Running an op on an NVIDIA GPU. CuPy is slow to import, so that waits for the first use."""

from __future__ import annotations

import functools
import importlib
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, from_host, gpu_index, is_cupy, is_tensor, numeric, readable, to_host


@functools.cache
def missing() -> tuple[str, ...]:
    """Each piece that a GPU needs and that is not here, and how to get it."""
    problems = []
    try:
        _engine().device_count()
    except ImportError:
        problems.append(
            "lagfast was built without CUDA: put nvcc 12 or later on PATH, and reinstall with "
            "pip's options --no-cache-dir -C cmake.define.LAGFAST_CUDA=ON"
        )
    except RuntimeError as error:
        problems.append(
            f"there is no usable GPU or NVIDIA driver ({error}): install a driver as new as the "
            "nvcc that built lagfast, and see that nvidia-smi lists the GPU"
        )
    try:
        importlib.import_module("cupy")
    except ImportError as error:
        cause = "is not installed" if error.name == "cupy" else "is installed, but does not import"
        problems.append(
            f"CuPy {cause}: pip install cupy-cuda12x or cupy-cuda13x, whichever fits your CUDA "
            "(lagfast's extras cuda12 and cuda13 bring them)"
        )
    return tuple(problems)


def _engine() -> Any:
    return importlib.import_module("lagfast._cuda")


def names() -> list[str]:
    if missing():
        return []
    properties = sys.modules["cupy"].cuda.runtime.getDeviceProperties
    return [properties(index)["name"].decode() for index in range(_engine().device_count())]


class _ForeignStream:
    def __init__(self, pointer: int) -> None:
        self._pointer = pointer

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._pointer


class Gpu:
    """Its context selects the device, and the stream that is current in the caller's library."""

    if TYPE_CHECKING:
        from .. import _cuda as engine

    def __init__(self, index: int | None, data: Array) -> None:
        if problems := missing():
            raise RuntimeError(f"cannot use a GPU: {'; and '.join(problems)}")
        self.engine = _engine()
        self.xp: Any = sys.modules["cupy"]
        self._index: int = self.xp.cuda.Device().id if index is None else index
        if self._index >= (count := self.engine.device_count()):
            raise RuntimeError(f"there is no cuda:{self._index}: this machine shows {count} GPUs")
        self._follows_torch = is_tensor(data) and gpu_index(data) == self._index

    def __enter__(self) -> Gpu:
        with ExitStack() as stack:
            if self._follows_torch:
                # PyTorch keeps its own idea of the current device, and exports only from that one.
                stack.enter_context(sys.modules["torch"].cuda.device(self._index))
            stack.enter_context(self.xp.cuda.Device(self._index))
            if self._follows_torch:
                stack.enter_context(self._torch_stream())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stack.close()
        if isinstance(error, self.xp.cuda.memory.OutOfMemoryError):
            raise RuntimeError(
                f"cuda:{self._index} is out of memory ({error}). Free some, as "
                "torch.cuda.empty_cache() does; pass less at once; or run on the CPU"
            ) from error

    def take(self, name: str, value: Array) -> Array:
        if gpu_index(value) == self._index:
            return numeric(name, value if is_cupy(value) else self.xp.from_dlpack(readable(value)))
        array = to_host(name, value)
        if array.dtype.char == "g" or not array.dtype.isnative:
            array = array.astype(
                np.float64 if array.itemsize > 8 else array.dtype.newbyteorder("=")
            )
        return self.xp.asarray(array)

    def pack(self, array: Array, dtype: Any = np.float32) -> Array:
        if array.dtype == dtype and array.flags.c_contiguous:
            return array
        with np.errstate(over="ignore", invalid="ignore"):
            return array.astype(dtype, order="C")

    def give(self, result: Array, like: Array) -> Array:
        if gpu_index(like) != self._index:
            return from_host(result.get(), like)
        return sys.modules["torch"].from_dlpack(result) if is_tensor(like) else result

    def _torch_stream(self) -> Any:
        pointer = sys.modules["torch"].cuda.current_stream(self._index).cuda_stream
        if pointer == 0:
            return self.xp.cuda.Stream.null
        if hasattr(self.xp.cuda.Stream, "from_external"):
            return self.xp.cuda.Stream.from_external(_ForeignStream(pointer))
        return self.xp.cuda.ExternalStream(pointer, self._index)  # CuPy 13
