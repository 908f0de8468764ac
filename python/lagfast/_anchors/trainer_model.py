"""The places where a trainer's YOLO model keeps its anchors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import is_tensor, to_host

MAX_WRAPPERS = 16


class ModelAnchors:
    """Made from the model's last module, which YOLO calls its head."""

    def __init__(self, module: Any) -> None:
        self._module = module
        if getattr(module, "stride", None) is None or not is_tensor(getattr(module, "anchors", 0)):
            raise TypeError("the model's head must have `anchors` and `stride`")
        self.strides: list[float] = to_host("the head's stride", module.stride).ravel().tolist()
        shape = tuple(module.anchors.shape)
        if len(shape) != 3 or shape[::2] != (len(self.strides), 2):
            raise ValueError(
                f"the head's anchors must have shape ({len(self.strides)}, n, 2), not {shape}. "
                "An anchor-free model, such as YOLOv8, needs no anchors"
            )
        self._anchor_grid: Any = getattr(module, "anchor_grid", None)
        self.count: int = shape[1]

    @classmethod
    def of(cls, model: Any) -> ModelAnchors:
        """Looks through wrappers, such as DataParallel, for the last layer."""
        for _ in range(MAX_WRAPPERS):
            if hasattr(model, "module"):
                model = model.module
            elif hasattr(model, "model"):
                model = model.model
            elif hasattr(model, "__getitem__") and not isinstance(model, dict) and len(model):
                return cls(model[-1])
        raise TypeError("model must be a YOLO model whose head is model.model[-1]")

    def stored(self) -> NDArray[np.float32]:
        return np.array(to_host("the head's anchors", self._module.anchors), dtype=np.float32)

    @property
    def has_placeholders(self) -> bool:
        """`anchors: 3` gives each level 0, 1, 2, ..., and no real anchor has a side of 0."""
        anchors = self.stored()
        return not (np.isfinite(anchors) & (anchors > 0)).all()

    def pixels(self) -> NDArray[np.float32]:
        return self.stored() * self._stride_column()

    def as_stored(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        """These anchors as they would be after rounding to the head's precision."""
        cells = self._module.anchors.new_tensor(pixels / self._stride_column())
        return np.asarray(to_host("anchors", cells.float()) * self._stride_column())

    def set_pixels(self, pixels: NDArray[np.float32]) -> None:
        anchors = self._module.anchors
        updates = [(anchors, anchors.new_tensor(pixels / self._stride_column()))]
        if is_tensor(grid := self._anchor_grid):
            updates.append((grid, grid.new_tensor(pixels).view_as(grid)))
        self._commit(updates)

    def reverse_levels(self) -> None:
        buffers = (self._module.anchors, self._anchor_grid)
        self._commit([(buffer, buffer.flip(0)) for buffer in buffers if is_tensor(buffer)])

    def _commit(self, updates: list[tuple[Any, Any]]) -> None:
        """Everything that could fail is done by now, so the buffers change together."""
        for buffer, values in updates:
            buffer.data.copy_(values)
        # YOLOv5 caches anchors per level, and rebuilds them only when `grid` has the wrong size.
        if isinstance(self._anchor_grid, list):
            self._module.grid = [self._module.anchors.new_empty(0) for _ in self.strides]

    def _stride_column(self) -> NDArray[np.float32]:
        return np.array(self.strides, dtype=np.float32)[:, None, None]
