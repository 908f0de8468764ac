"""The shapes and scales of a TFLite model's inputs and outputs.

TFLite's runtime comes in three packages, of which a user has any one. So this reads the few fields
that it needs from the file's FlatBuffer.
"""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

# The numbers of fields in TFLite's schema.
MODEL_SUBGRAPHS = 2
GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS = 0, 1, 2
TENSOR_SHAPE, TENSOR_QUANTIZATION = 0, 4
SCALE, ZERO_POINT = 2, 3


class Port(NamedTuple):
    """An input or an output. A length that is not fixed is None."""

    shape: tuple[int | None, ...]
    quantization: tuple[float, int] | None = None


class _Table(NamedTuple):
    data: bytes
    place: int

    def _number(self, code: str, place: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.data, place)[0])

    def _target(self, field: int) -> int | None:
        """Where a field that refers to a table or a vector leads."""
        layout, slot = self.place - self._number("i", self.place), 4 + 2 * field
        offset = self._number("H", layout + slot) if slot < self._number("H", layout) else 0
        return self.place + offset + self._number("I", self.place + offset) if offset else None

    def table(self, field: int) -> _Table | None:
        place = self._target(field)
        return None if place is None else _Table(self.data, place)

    def numbers(self, field: int, code: str) -> tuple[Any, ...]:
        if (place := self._target(field)) is None:
            return ()
        return struct.unpack_from(f"<{self._number('I', place)}{code}", self.data, place + 4)

    def item(self, field: int, index: int) -> _Table:
        place = (self._target(field) or 0) + 4 + 4 * index
        return _Table(self.data, place + self._number("I", place))


def ports(data: bytes) -> tuple[list[Port], list[Port]]:
    """The inputs and the outputs. A damaged file raises `struct.error`."""
    graph = _Table(data, struct.unpack_from("<I", data)[0]).item(MODEL_SUBGRAPHS, 0)

    def port(index: int) -> Port:
        tensor = graph.item(GRAPH_TENSORS, index)
        shape, scaling = tensor.numbers(TENSOR_SHAPE, "i"), tensor.table(TENSOR_QUANTIZATION)
        if not scaling or not (scales := scaling.numbers(SCALE, "f")):
            return Port(shape)
        return Port(shape, (scales[0], (*scaling.numbers(ZERO_POINT, "q"), 0)[0]))

    inputs, outputs = (graph.numbers(field, "i") for field in (GRAPH_INPUTS, GRAPH_OUTPUTS))
    return list(map(port, inputs)), list(map(port, outputs))
