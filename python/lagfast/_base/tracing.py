"""A tracer cannot see into the engine, and would freeze one input's result into its graph."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

ADVICE = "use the operator of the same name in lagfast.torch, which PyTorch can trace"

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def refuse_if_traced(value: Any) -> None:
    """For a tensor, or for what a tracer has put in its place."""
    torch = sys.modules["torch"]
    is_recorded = torch._C._get_tracing_state() is not None or _is_recorded_by_make_fx(torch._C)
    if is_recorded or (type(value) is not torch.Tensor and _is_a_stand_in(value)):
        raise RuntimeError(f"this call cannot be traced or exported: {ADVICE}")


def _is_recorded_by_make_fx(internals: Any) -> bool:
    modes = getattr(internals, "_TorchDispatchModeKey", None)  # since PyTorch 2.1
    return modes is not None and internals._get_dispatch_mode(modes.PROXY) is not None


def _is_a_stand_in(value: Any) -> bool:
    return type(value).__module__.startswith(("torch._subclasses", "torch.fx"))


def run_eagerly(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Under `torch.compile`, the call breaks the graph and runs as it is."""

    @functools.wraps(call)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        compiler: Any = sys.modules.get("torch.compiler")
        if hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling():
            # With fullgraph=True, PyTorch's error quotes the next line.
            result: Result = compiler.disable(call)(*args, **kwargs)  # use lagfast.torch instead
            return result
        return call(*args, **kwargs)

    return guarded
