"""The model yaml of YOLOv3, v5 and v7: under `anchors`, a flat list per level, or only a count."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .._base.anchor_layers import Layer
from .._base.files import fault, parse_yaml
from .._base.text import pairs, side
from .config import Config, Edit, ascending, mean_area, plausible
from .exports import require_equal_counts, yolov5_rows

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


class YamlConfig(Config):
    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        root = parse_yaml(path, text, nodes=True)
        entries = root.value if root is not None and root.id == "mapping" else []
        found = [(key, value) for key, value in entries if key.value == "anchors"]
        if len(found) != 1:
            raise fault(path, None, "a model yaml needs exactly one `anchors:` at its top level")
        self._key, self._node = found[0]
        line = self._key.start_mark.line + 1
        levels, strides = _trace_head(parse_yaml(path, text))

        if self._node.id == "scalar" and re.fullmatch(r"[1-9]\d?", self._node.value) and levels:
            self.layers, self.counts = None, [int(self._node.value)] * levels
            self._order = ascending(strides or range(levels))
        else:
            rows = self._node.value if self._node.id == "sequence" else []
            if not rows or not all(map(_is_flat_list, rows)):
                raise fault(path, line, "`anchors` must have one list of w, h, w, h for each level")
            layers = [self._pairs([n.value for n in r.value], r.start_mark.line + 1) for r in rows]
            if strides and len(strides) != len(rows):
                raise fault(path, line, f"{len(rows)} levels of anchors for {len(strides)} outputs")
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


def _trace_head(model: dict[str, Any]) -> tuple[int, list[int] | None]:
    """How many levels the head has, or 0 if there is none; and their strides, if they are known."""
    try:
        *body, (inputs, _, head, _) = model["backbone"] + model["head"]
        inputs = [int(source) for source in inputs]
        if "Aux" in head:
            inputs = inputs[: len(inputs) // 2]
    except (LookupError, ValueError, TypeError):
        return 0, None
    strides: list[float] = []
    try:
        for sources, _, module, arguments in body:
            source = int(sources[0] if isinstance(sources, list) else sources)
            strides.append((strides[source] if strides else 1.0) * _factor(module, arguments))
        return len(inputs), plausible([strides[source] for source in inputs])
    except (LookupError, ValueError, TypeError, ArithmeticError):
        return len(inputs), None


def _factor(module: str, arguments: list[str]) -> float:
    if module == "nn.Upsample":
        return 1 / float(arguments[1])
    if SAME_RESOLUTION.match(module):
        return 1
    own, position, default = DOWNSAMPLING[module]
    return own * (int(arguments[position]) if position < len(arguments) else default)
