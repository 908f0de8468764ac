"""The result of a search."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._base.anchor_layers import Layer
from .._base.files import fault
from .._configs import open_config, write_anchors
from .._configs.exports import export
from .report import Report


class Anchors(Sequence[Layer]):
    """`anchors[j]` is the (n, 2) float32 array of widths and heights for `strides[j]`."""

    def __init__(self, report: Report) -> None:
        self.report = report

    @property
    def strides(self) -> tuple[int, ...]:
        return self.report.settings.strides

    def tolist(self) -> list[list[list[float]]]:
        return [[[w, h] for w, h in layer.anchors] for layer in self.report.layers]

    def export(self, target: str) -> str:
        """The text to paste into a config, in that target's order of levels.

        `target` is "yolov5", "darknet", "mmdet", "mmyolo", "mmdet-rpn", "torchvision" or
        "retinanet".
        """
        return export(target, self.report.fine_to_coarse, sorted(self.strides))

    def write(self, config: str | os.PathLike[str]) -> None:
        """Replace the anchors in a YOLO yaml or a darknet cfg, and change nothing else."""
        target, size = open_config(config), self.report.settings.input_size
        if (own := target.trainer.input_size) and tuple(own) != size:
            message = "is for a {}x{} input, but these anchors are for {}x{}".format(*own, *size)
            raise fault(target.path, None, message)
        write_anchors(target, self.report.fine_to_coarse, sorted(self.strides))

    def __len__(self) -> int:
        return len(self.report.layers)

    @overload
    def __getitem__(self, index: int) -> Layer: ...
    @overload
    def __getitem__(self, index: slice) -> list[Layer]: ...
    def __getitem__(self, index: int | slice) -> Layer | list[Layer]:
        # Fresh arrays: dividing one by its stride in place must not falsify the report.
        if isinstance(index, slice):
            return list(self)[index]
        return np.array(self.report.layers[index].anchors, dtype=np.float32)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        counts = self.report.settings.per_layer
        if len(set(counts)) > 1:
            raise ValueError(
                f"layers of {list(counts)} anchors do not form one array: "
                "index them, or use np.concatenate(list(anchors))"
            )
        return np.array(list(self), dtype=dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Anchors):
            return NotImplemented
        return (self.strides, self.tolist()) == (other.strides, other.tolist())

    def __repr__(self) -> str:
        return repr(self.report)
