"""Where an op runs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import _core
from . import gpu
from .arrays import Array, from_host, gpu_index, to_host
from .gpu import Gpu
from .runtime import cpu_setup


class Cpu:
    """Within a device's context, an op does: take, pack, call the engine, give."""

    xp: Any = np

    if TYPE_CHECKING:
        from .. import _core as engine
    else:
        engine = _core

    def __enter__(self) -> Cpu:
        cpu_setup()
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    take = staticmethod(to_host)
    give = staticmethod(from_host)

    def pack(self, array: Array, dtype: Any = np.float32) -> Array:
        """A taken array as the engine reads it. One that is already so is not copied."""
        if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
            return array
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(array, dtype=dtype, order="C")


Device: TypeAlias = Cpu | Gpu
CPU = Cpu()


def select(data: Array, device: Any = None, *, or_host: bool = False) -> Device:
    """The device that was asked for, or else the one that holds `data`.

    With `or_host`, data on a GPU that this install cannot use is worked on by the CPU.
    """
    home = None if type(data) is np.ndarray else gpu_index(data)
    if device is None:
        try:
            return CPU if home is None else gpu.for_data(home, data)
        except RuntimeError:
            if or_host:
                return CPU
            raise
    name = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device).lower())
    if not name:
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    return CPU if name[0] == "cpu" else gpu.for_data(int(name[1]) if name[1] else home, data)
