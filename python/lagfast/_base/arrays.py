"""The kinds of array that callers bring. PyTorch and CuPy are recognised, but never imported."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

import numpy as np

from .tracing import refuse_if_traced

Array: TypeAlias = Any
"""A NumPy, PyTorch or CuPy array, or nested lists."""

MAX_BOXES = 2**31 - 1


def is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_cupy(value: Any) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(value, cupy.ndarray)


def readable(tensor: Any) -> Any:
    """A tensor without its graph, in a type that NumPy and CuPy have."""
    torch = sys.modules["torch"]
    refuse_if_traced(tensor)
    if tensor.is_quantized:
        return tensor.dequantize()
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.is_floating_point() and tensor.dtype not in (torch.float, torch.half, torch.double):
        return tensor.float()
    return tensor


def dtype_of(array: Array) -> np.dtype[Any]:
    """NumPy's name for the type of a NumPy or CuPy array, or of a readable tensor."""
    dtype = array.dtype
    return dtype if isinstance(dtype, np.dtype) else np.dtype(str(dtype).removeprefix("torch."))


def numeric(name: str, array: Array) -> Array:
    if dtype_of(array).kind not in "fiu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def to_host(name: str, value: Array) -> Array:
    """Any array of numbers as a NumPy array, with no copy if it is in host memory."""
    if type(value) is not np.ndarray:
        if is_tensor(value):
            value = readable(value)
            value = (value if value.is_cpu else value.cpu()).numpy()
        elif is_cupy(value):
            value = value.get()
        else:
            if "torch" in sys.modules and type(value).__module__.startswith("torch"):
                refuse_if_traced(value)
            try:
                value = np.asarray(value)
            except ValueError as error:
                raise ValueError(f"{name} must have rows of equal length") from error
    return numeric(name, value)


def numpy_views(arrays: list[Array]) -> list[Array] | None:
    """NumPy arrays as they are, or plain CPU tensors as NumPy's. None if that takes more work."""
    if type(arrays[0]) is np.ndarray:
        return arrays
    if not is_tensor(arrays[0]) or arrays[0].is_cuda:
        return None
    refuse_if_traced(arrays[0])
    try:
        return [tensor.numpy() for tensor in arrays]
    except (AttributeError, RuntimeError, TypeError):  # as for a gradient, or bfloat16
        return None


def gpu_index(value: Any) -> int | None:
    """Which GPU holds an array, if any does."""
    if is_tensor(value):
        return int(value.get_device()) if value.is_cuda else None
    return int(value.device.id) if is_cupy(value) else None


def from_host(result: Array, like: Array) -> Array:
    """A NumPy result as the same kind of array as `like`, on its device."""
    if type(like) is np.ndarray:
        return result
    if is_tensor(like):
        tensor = sys.modules["torch"].from_numpy(result)
        return tensor if like.is_cpu else tensor.to(like.device)
    if is_cupy(like):
        with like.device:
            return sys.modules["cupy"].asarray(result)
    return result
