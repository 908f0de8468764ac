"""What is installed and in use."""

from __future__ import annotations

from typing import Any

from . import _core
from ._runtime import cpu_setup


def info() -> dict[str, Any]:
    """The version, and the SIMD level and thread count in use."""
    from . import __version__

    setup = cpu_setup()
    return {
        "version": __version__,
        "simd": setup.simd,
        "simd_available": _core.simd_levels(),
        "threads": setup.threads,
    }
