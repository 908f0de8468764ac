"""The model yaml of YOLOv3, v5 and v7: under `anchors`, a flat list per layer, or only a count."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

from .._base.anchor_layers import Layer, mean_area
from .._base.files import fault, parse_yaml
from .._base.text import pairs, side
from .config import Config, Edit, ascending
from .exports import require_equal_counts, yolov5_rows
from .yolo_strides import trace_head

ANCHOR_FREE = (
    "has no `anchors:`, so this model is anchor-free, as YOLOv8 and later are, and needs none. "
    "To choose its input size or tiles, run `lagfast plan`"
)


class YamlConfig(Config):
    export_target = "yolov5"

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        root = parse_yaml(path, text, nodes=True)
        entries = root.value if root is not None and root.id == "mapping" else []
        found = [(key, value) for key, value in entries if key.value == "anchors"]
        if not found and {"backbone", "head"} <= {str(key.value) for key, _ in entries}:
            raise fault(path, None, ANCHOR_FREE)
        if len(found) != 1:
            raise fault(path, None, "a model yaml needs exactly one `anchors:` at its top level")
        self._key, self._node = found[0]
        self._root = root
        line = self._key.start_mark.line + 1
        levels, strides = trace_head(parse_yaml(path, text))

        if self._node.id == "scalar" and re.fullmatch(r"[1-9]\d?", self._node.value) and levels:
            self.layers, self.counts = None, [int(self._node.value)] * levels
            self._order = ascending(strides or range(levels))
        else:
            rows = self._node.value if self._node.id == "sequence" else []
            if not rows or not all(map(_is_flat_list, rows)):
                raise fault(path, line, "`anchors` must have one list of w, h, w, h for each layer")
            layers = [self._pairs([n.value for n in r.value], r.start_mark.line + 1) for r in rows]
            if strides and len(strides) != len(rows):
                raise fault(path, line, f"{len(rows)} layers of anchors for {len(strides)} outputs")
            self._order = ascending(strides or range(len(rows)))
            # The trainer turns the list round if it runs against the strides.
            if mean_area(layers[self._order[0]]) > mean_area(layers[self._order[-1]]):
                self._order = [len(rows) - 1 - row for row in self._order]
            self.layers = [layers[row] for row in self._order]
            self.counts = [len(layer) for layer in self.layers]
        self.strides = strides and sorted(strides)

    def require_fit(self, strides: Sequence[int], counts: Sequence[int]) -> None:
        super().require_fit(strides, counts)
        require_equal_counts(self.path, counts)
        uses = Counter(map(id, _reachable([self._root])))
        if any(uses[id(node)] > 1 for node in _reachable([self._node])):
            message = "its anchors are shared through an alias, whose other use would change too"
            raise fault(self.path, self._key.start_mark.line + 1, message)

    def with_anchors(self, layers: Sequence[Layer], strides: Sequence[int]) -> str:
        if self.layers is None:
            return self._edited(self._replace_count(layers, strides))
        edits = []
        for row, layer in zip(self._order, layers, strict=True):
            edits += self._replace_row(self._node.value[row], layer)
        return self._edited(edits)

    def _replace_row(self, row: Any, layer: Layer) -> list[Edit]:
        # Number by number where possible, which keeps any spacing and comment between them.
        if len(row.value) == layer.size:
            numbers = zip(row.value, layer.ravel().tolist(), strict=True)
            return [(n.start_mark.index, n.end_mark.index, side(value)) for n, value in numbers]
        start, end = row.start_mark.index, (row if row.flow_style else row.value[-1]).end_mark.index
        if "#" in self.text[start:end]:
            raise fault(
                self.path, row.start_mark.line + 1, "a comment inside this list would be lost"
            )
        return [(start, end, f"[{pairs(layer)}]")]

    def _replace_count(self, layers: Sequence[Layer], strides: Sequence[int]) -> list[Edit]:
        start, end = self._node.start_mark.index, self._node.end_mark.index
        line_end = end + len(re.split(r"[\r\n]", self.text[end:], maxsplit=1)[0])
        newline = "\r\n" if "\r\n" in self.text else "\n"
        rows = yolov5_rows(layers, strides)
        indent = " " * self._key.start_mark.column
        block = "".join(newline + indent + rows[rank] for rank in ascending(self._order))
        return [(len(self.text[:start].rstrip(" \t")), end, ""), (line_end, line_end, block)]


def _is_flat_list(node: Any) -> bool:
    return node.id == "sequence" and all(item.id == "scalar" for item in node.value)


def _reachable(nodes: list[Any]) -> list[Any]:
    """Each node once for every way that leads straight to it, so an alias comes twice."""
    found, opened, pending = [], set(), list(nodes)
    while pending:
        found.append(node := pending.pop())
        if node.id != "scalar" and id(node) not in opened:
            opened.add(id(node))
            pending += node.value if node.id == "sequence" else chain.from_iterable(node.value)
    return found
