"""Running an op on an NVIDIA GPU, in the memory and on the stream of the caller's library."""

from __future__ import annotations

import functools
import importlib
import sys
import threading
from abc import ABC, abstractmethod
from contextlib import ExitStack
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Array, from_host, gpu_index, is_cupy, is_tensor, numeric, readable, to_host
from .runtime import cpu_setup

_threads = threading.local()
_settled: dict[int, tuple[str | None, str | None]] = {}


def _engine() -> Any:
    return importlib.import_module("lagfast._cuda")


@functools.cache
def _engine_problem() -> str | None:
    try:
        _engine().device_count()
    except ImportError:
        return (
            "lagfast was built without CUDA: put nvcc 12 or later on PATH, and reinstall with "
            "pip's options --no-cache-dir -C cmake.define.LAGFAST_CUDA=ON"
        )
    except RuntimeError as error:
        return (
            f"there is no usable GPU or NVIDIA driver ({error}): install a driver as new as the "
            "nvcc that built lagfast, and see that nvidia-smi lists the GPU"
        )
    _engine().set_thread_count(cpu_setup().threads)  # a search does part of its work on the host
    return None


@functools.cache
def _cupy_problem() -> str | None:
    try:
        importlib.import_module("cupy")
    except ImportError as error:
        cause = "is not installed" if error.name == "cupy" else "is installed, but does not import"
        return (
            f"CuPy {cause}, and all but PyTorch's CUDA tensors need it: pip install cupy-cuda12x "
            "or cupy-cuda13x, whichever fits your CUDA (lagfast's extras cuda12 and cuda13)"
        )
    return None


def _probe(index: int) -> tuple[str | None, str | None]:
    """The GPU's name if a kernel launches on it, and otherwise why none does."""
    if index in _settled:
        return _settled[index]
    if index >= (count := _engine().device_count()):
        return None, f"there is no cuda:{index}: this machine shows {count} GPUs"
    try:
        return _settled.setdefault(index, (_engine().probe(index), None))
    except RuntimeError as error:
        if "no kernel image" not in str(error):  # it may pass, as a full memory does
            return None, f"cuda:{index} cannot be used now ({error})"
        return _settled.setdefault(index, (None, f"cuda:{index} does not run this build ({error})"))


def _probes() -> list[tuple[str | None, str | None]]:
    return [] if _engine_problem() else list(map(_probe, range(_engine().device_count())))


def names() -> list[str]:
    return [name for name, _ in _probes() if name]


def missing() -> list[str]:
    """Each piece that a GPU needs and that is not here, and how to get it."""
    problems = [_engine_problem(), *(problem for _, problem in _probes()), _cupy_problem()]
    return [problem for problem in problems if problem]


def active() -> Gpu:
    """The engine asks this for memory, the device and the stream."""
    gpu: Gpu = _threads.gpu
    return gpu


def for_data(index: int | None, data: Array) -> Gpu:
    """Raises a RuntimeError if that GPU, or by default the current one, cannot be used."""
    follows_torch = is_tensor(data) and gpu_index(data) == index and index is not None
    problems = [_engine_problem(), None if follows_torch else _cupy_problem()]
    if follows_torch and not hasattr(data, "itemsize"):
        problems.append("CUDA tensors need PyTorch 2.1 or later")
    if not any(problems):
        index = sys.modules["cupy"].cuda.Device().id if index is None else index
        if not (problem := _probe(index)[1]):
            return TorchGpu(index, data) if follows_torch else CupyGpu(index)
        problems = [problem]
    raise RuntimeError(f"cannot use a GPU: {'; and '.join(filter(None, problems))}")


class Gpu(ABC):
    """Its context selects the device. Results belong to the library, which knows their stream."""

    if TYPE_CHECKING:
        from .. import _cuda as engine

    xp: Any
    stream: int
    _out_of_memory: type[Exception]

    def __init__(self, index: int) -> None:
        self.engine = _engine()
        self.index = index

    def __enter__(self) -> Gpu:
        with ExitStack() as stack:
            stack.enter_context(self._selected())
            self.stream = self._current_stream()
            stack.callback(setattr, _threads, "gpu", getattr(_threads, "gpu", None))
            _threads.gpu = self
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stack.close()
        if isinstance(error, self._out_of_memory):
            raise RuntimeError(
                f"cuda:{self.index} is out of memory ({error}). Free some, as "
                "torch.cuda.empty_cache() does; pass less at once; or run on the CPU"
            ) from error

    @staticmethod
    def _host_array(name: str, value: Array) -> Array:
        """In a type that GPU libraries have."""
        array = to_host(name, value)
        if array.dtype.char == "g":
            return array.astype(np.float64)
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))

    @abstractmethod
    def _selected(self) -> Any: ...
    @abstractmethod
    def _current_stream(self) -> int: ...
    @abstractmethod
    def take(self, name: str, value: Array) -> Array: ...
    @abstractmethod
    def pack(self, array: Array, dtype: Any = np.float32) -> Array: ...
    @abstractmethod
    def give(self, result: Array, like: Array) -> Array: ...
    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array: ...
    @abstractmethod
    def address_of(self, array: Array) -> int: ...


class CupyGpu(Gpu):
    def __init__(self, index: int) -> None:
        super().__init__(index)
        self.xp = sys.modules["cupy"]
        self._out_of_memory = self.xp.cuda.memory.OutOfMemoryError

    def _selected(self) -> Any:
        return self.xp.cuda.Device(self.index)

    def _current_stream(self) -> int:
        return int(self.xp.cuda.get_current_stream().ptr)

    def take(self, name: str, value: Array) -> Array:
        if gpu_index(value) == self.index:
            return numeric(name, value if is_cupy(value) else self.xp.from_dlpack(readable(value)))
        return self.xp.asarray(self._host_array(name, value))

    def pack(self, array: Array, dtype: Any = np.float32) -> Array:
        if array.dtype == dtype and array.flags.c_contiguous:
            return array
        with np.errstate(over="ignore", invalid="ignore"):
            return array.astype(dtype, order="C")

    def give(self, result: Array, like: Array) -> Array:
        return result if gpu_index(like) == self.index else from_host(result.get(), like)

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self.xp.empty(shape, dtype)

    def address_of(self, array: Array) -> int:
        return int(array.data.ptr)


class TorchGpu(Gpu):
    """For a tensor on its own GPU."""

    def __init__(self, index: int, like: Array) -> None:
        super().__init__(index)
        self._torch = torch = sys.modules["torch"]
        self._device = like.device
        self._out_of_memory = torch.cuda.OutOfMemoryError
        self.xp = SimpleNamespace(
            broadcast_to=torch.broadcast_to,
            concatenate=torch.concatenate,
            subtract=self._subtract,
        )

    def _selected(self) -> Any:
        return self._torch.cuda.device(self.index)

    def _current_stream(self) -> int:
        return int(self._torch.cuda.current_stream(self.index).cuda_stream)

    def take(self, name: str, value: Array) -> Array:
        if is_cupy(value):
            value = self._torch.from_dlpack(value)
        elif not is_tensor(value):
            value = self._torch.from_numpy(np.array(self._host_array(name, value), order="C"))
        return numeric(name, readable(value).to(self._device))

    def pack(self, array: Array, dtype: Any = np.float32) -> Array:
        return array.to(self._dtype(dtype)).contiguous()

    def give(self, result: Array, like: Array) -> Array:
        return result

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return self._torch.empty(shape, dtype=self._dtype(dtype), device=self._device)

    def address_of(self, array: Array) -> int:
        return int(array.data_ptr())

    # Static, since a bound method in `xp` would keep this object alive until a collection.
    @staticmethod
    def _subtract(a: Array, b: Array, dtype: Any) -> Array:
        return (a.to(TorchGpu._dtype(dtype)) - b.to(TorchGpu._dtype(dtype))).contiguous()

    @staticmethod
    def _dtype(dtype: Any) -> Any:
        return getattr(sys.modules["torch"], np.dtype(dtype).name)
