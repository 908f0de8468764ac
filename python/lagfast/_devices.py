"""Where an op runs, and how the caller's arrays get there and back."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _checks, _core
from ._runtime import cpu_setup

Array: TypeAlias = Any
"""A NumPy, PyTorch or CuPy array, or nested lists."""


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_cupy(value: Any) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def readable(tensor: Any) -> Any:
    """A tensor without its graph, in a type that NumPy and CuPy have."""
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.is_floating_point() and tensor.dtype not in (torch.float, torch.half, torch.double):
        return tensor.float()
    return tensor


def numeric(name: str, array: Array) -> Array:
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def to_host(name: str, value: Array) -> Array:
    """Any array of numbers as a NumPy array, with no copy if it is in host memory."""
    if type(value) is not np.ndarray:
        if is_tensor(value):
            value = readable(value if value.is_cpu else value.cpu()).numpy()
        elif is_cupy(value):
            value = value.get()
        else:
            try:
                value = np.asarray(value)
            except ValueError as error:
                raise ValueError(f"{name} must have rows of equal length") from error
    return numeric(name, value)


class Cpu:
    """Use as a context: the GPU's counterpart selects its device and stream."""

    xp: Any = np

    if TYPE_CHECKING:
        from . import _core as engine
    else:
        engine = _core

    def __enter__(self) -> Cpu:
        cpu_setup()
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def take(self, name: str, value: Array) -> Array:
        """The caller's array in this device's memory, in its own type and layout."""
        return to_host(name, value)

    def pack(self, array: Array, dtype: Any = np.float32) -> Array:
        """A taken array as the engine reads it. One that is already so is not copied."""
        if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
            return array
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(array, dtype=dtype, order="C")

    def give(self, result: Array, like: Array) -> Array:
        """A result as the same kind of array as `like`, on its device."""
        if type(like) is np.ndarray:
            return result
        if is_tensor(like):
            tensor = sys.modules["torch"].from_numpy(result)
            return tensor if like.is_cpu else tensor.to(like.device)
        if is_cupy(like):
            with like.device:
                return sys.modules["cupy"].asarray(result)
        return result


Device: TypeAlias = Cpu
CPU = Cpu()


def select(data: Array, device: Any = None) -> Device:
    """The device that was asked for, or else the one that holds `data`."""
    if device is not None:
        _checks.choice("device", str(device), ("cpu",))
    return CPU
