"""Darknet's cfg: each [yolo] section lists all anchors, and has a mask that picks its own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .._base.anchor_layers import Layer, mean_area
from .._base.files import fault
from .._base.text import pairs
from .config import Config, Edit, ascending, plausible
from .trainers import Trainer

HEADS = ("yolo", "gaussian_yolo")
STATEMENT = re.compile(r"\ufeff?[ \t]*(?:\[([^\]]*)\]|(\w+)[ \t]*=[ \t]*([^#;\r\n]*))")


@dataclass
class Option:
    text: str
    start: int
    line: int

    @property
    def items(self) -> list[str]:
        return self.text.replace(",", " ").split()

    def replaced(self, text: str) -> Edit:
        return self.start, self.start + len(self.text), text


@dataclass
class Section:
    kind: str
    line: int
    options: dict[str, Option] = field(default_factory=dict)


class DarknetConfig(Config):
    export_target = "darknet"

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        sections = _sections(text)
        heads = [section for section in sections if section.kind in HEADS]
        if not heads:
            raise fault(path, None, "has no [yolo] section")
        masks, layers = zip(*map(self._read_head, heads), strict=True)
        strides = _trace_strides(sections)
        order = ascending(strides or [mean_area(layer) for layer in layers])
        self._heads = [heads[i] for i in order]
        self._masks = [masks[i] for i in order]
        self.layers = [layers[i] for i in order]
        self.counts = [len(mask) for mask in self._masks]
        self.strides = strides and sorted(strides)
        self._net = {key: option.text for key, option in sections[0].options.items()}

    @property
    def trainer(self) -> Trainer:
        sides = [self._net.get(key, "") for key in ("width", "height")]
        is_stated = all(re.fullmatch(r"\d{1,9}", side) for side in sides)
        trainer = replace(super().trainer, input_size=list(map(int, sides)) if is_stated else None)
        return (
            trainer
            if self._net.get("letter_box", "0") == "0"
            else replace(trainer, resize="letterbox")
        )

    def _read_head(self, head: Section) -> tuple[list[int], Layer]:
        if "anchors" not in head.options:
            raise fault(self.path, head.line, "this section has no anchors")
        anchors = self._pairs(head.options["anchors"].items, head.options["anchors"].line)
        if "mask" not in head.options:
            return list(range(len(anchors))), anchors
        items = head.options["mask"].items
        if not items or not set(items) <= set(map(str, range(len(anchors)))):
            message = f"the mask must pick from anchors 0 to {len(anchors) - 1}"
            raise fault(self.path, head.options["mask"].line, message)
        mask = list(map(int, items))
        return mask, anchors[mask]

    def require_fit(self, strides: Sequence[int], counts: Sequence[int]) -> None:
        super().require_fit(strides, counts)
        if list(counts) != self.counts:
            message = (
                f"has {self.counts} anchors per layer, not {list(counts)}. To change that, edit "
                "each mask, and set the filters before it to (classes + 5) x its length"
            )
            raise fault(self.path, None, message)

    def with_anchors(self, layers: Sequence[Layer], strides: Sequence[int]) -> str:
        total = sum(self.counts)
        places = [place for mask in self._masks for place in mask]
        if sorted(places) != list(range(total)):
            places = list(range(total))  # the masks overlap, as yolov4-tiny's do
        anchors = np.concatenate(layers)[np.argsort(places)]
        masks = np.split(np.array(places), np.cumsum(self.counts)[:-1])

        edits = []
        for head, mask in zip(self._heads, masks, strict=True):
            edits.append(head.options["anchors"].replaced(pairs(anchors)))
            for key, items in (("mask", list(map(str, mask))), ("num", [str(total)])):
                if key in head.options and head.options[key].items != items:
                    edits.append(head.options[key].replaced(",".join(items)))
        return self._edited(edits)


def _sections(text: str) -> list[Section]:
    sections: list[Section] = []
    offset = 0
    for number, line in enumerate(text.splitlines(keepends=True), start=1):
        found = STATEMENT.match(line)
        if found and found[1] is not None:
            sections.append(Section(found[1].strip().lower(), number))
        elif found and sections:
            option = Option(found[3].rstrip(), offset + found.start(3), number)
            sections[-1].options.setdefault(found[2].lower(), option)
        offset += len(line)
    return sections


def _trace_strides(sections: list[Section]) -> list[int] | None:
    strides: list[float] = []
    heads = []
    try:
        for section in sections:
            first = {key: option.items[:1] for key, option in section.options.items()}
            stride = strides[-1] if strides else 1.0
            if section.kind in ("net", "network"):
                continue
            if section.kind in ("route", "scale_channels"):
                stride = strides[int(first["layers" if section.kind == "route" else "from"][0])]
            elif section.kind == "upsample":
                stride /= int(first.get("stride", ["2"])[0])
            else:
                stride *= int(
                    first.get("stride", ["2" if section.kind.startswith("reorg") else "1"])[0]
                )
            strides.append(stride)
            if section.kind in HEADS:
                heads.append(stride)
    except (LookupError, ValueError, ArithmeticError):
        return None
    return plausible(heads)
