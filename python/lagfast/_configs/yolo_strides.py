"""Traces the strides of a YOLO yaml's head through its backbone and neck."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from .config import plausible

# For the modules that change the resolution: their own factor, and which argument multiplies it,
# with that argument's default.
DOWNSAMPLING = {
    **dict.fromkeys(("Conv", "DWConv", "GhostConv", "RepConv", "GhostBottleneck"), (1, 2, 1)),
    "nn.Conv2d": (1, 2, 1),
    "nn.MaxPool2d": (1, 1, 2),
    "SP": (1, 1, 1),
    "MP": (1, 0, 2),
    "Contract": (1, 0, 2),
    "Focus": (2, 2, 1),
    "DownC": (1, 2, 2),
    "ReOrg": (2, 0, 1),
}
SAME_RESOLUTION = re.compile(r"C3|Bottleneck|SPP|Concat|Shortcut|nn\.(ZeroPad|BatchNorm|Identity)")
JOINS = ("Concat", "Shortcut")
MAX_UNKNOWN_MODULES = 255


def trace_head(model: dict[str, Any]) -> tuple[int, list[int] | None]:
    """How many levels the head has, or 0 if there is none; and their strides, if they are known."""
    try:
        *body, (inputs, _, head, _) = model["backbone"] + model["head"]
        inputs = [int(source) for source in inputs]
        if "Aux" in head:
            inputs = inputs[: len(inputs) // 2]
    except (LookupError, ValueError, TypeError):
        return 0, None
    try:
        return len(inputs), _solve(body, inputs)
    except (LookupError, ValueError, TypeError, ArithmeticError):
        return len(inputs), None


def _solve(body: list[Any], inputs: list[int]) -> list[int] | None:
    """A stride's logarithm is a sum: a known part, and a term for each unknown module before it.

    Maps that are joined have one stride. Those equations may settle the sums that the head needs.
    """
    unknowns = 0
    sums: list[np.ndarray] = []
    equations = [np.zeros(MAX_UNKNOWN_MODULES + 1)]
    for sources, repeats, module, arguments in body:
        sources = sources if isinstance(sources, list) else [sources]
        first, *others = [sums[int(source)] for source in sources] if sums else equations[:1]
        if module in JOINS:
            equations += [other - first for other in others]
        sums.append(first.copy())
        factor = _factor(module, arguments)
        if factor is None or (factor != 1 and repeats != "1"):
            unknowns += 1
            sums[-1][unknowns] += 1
        else:
            sums[-1][0] += math.log2(factor)

    known, terms = np.split(np.array(equations)[:, : unknowns + 1], [1], axis=1)
    head_known, head_terms = np.split(
        np.array([sums[i] for i in inputs])[:, : unknowns + 1], [1], axis=1
    )
    inverse = np.linalg.pinv(terms)
    solution = inverse @ -known
    is_consistent = np.allclose(terms @ solution, -known, atol=1e-6)
    is_settled = np.allclose(head_terms @ inverse @ terms, head_terms, atol=1e-6)
    if not (is_consistent and is_settled):
        return None
    return plausible(
        [round(2**power, 4) for power in (head_known + head_terms @ solution)[:, 0].tolist()]
    )


def _factor(module: str, arguments: list[str]) -> float | None:
    if SAME_RESOLUTION.match(module):
        return 1
    try:
        if module == "nn.Upsample":
            return 1 / float(arguments[1])
        own, position, default = DOWNSAMPLING[module]
        return own * (int(arguments[position]) if position < len(arguments) else default)
    except (LookupError, ValueError, TypeError):
        return None
