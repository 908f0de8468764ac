"""What is installed and in use."""

from __future__ import annotations

from typing import Any

from . import _core
from ._base import gpu
from ._base.runtime import cpu_setup


def info() -> dict[str, Any]:
    """The version; the SIMD level and thread count in use; and the GPUs, or what they lack."""
    from . import __version__

    setup = cpu_setup()
    return {
        "version": __version__,
        "simd": setup.simd,
        "simd_available": _core.simd_levels(),
        "threads": setup.threads,
        "gpus": gpu.names(),
        "cuda_missing": gpu.missing(),
    }
