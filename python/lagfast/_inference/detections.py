"""What a model found in one photo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from .._base.text import printable

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_SHOWN = 20


class Masks(Sequence[NDArray[np.bool_]]):
    """`masks[i]` is the part of a mask that lies inside its box, as (height, width) booleans."""

    def __init__(
        self, places: NDArray[np.int64], pixels: NDArray[np.bool_], image_size: tuple[int, int]
    ) -> None:
        self._places = places  # x, y, width, height, and the start among the pixels
        self._pixels = pixels
        self.image_size = image_size

    @property
    def origins(self) -> NDArray[np.int64]:
        """(n, 2): the x and y of each crop's top left pixel in the photo."""
        return self._places[:, :2]

    def dense(self) -> NDArray[np.bool_]:
        """(n, H, W), at the photo's size."""
        whole = np.zeros((len(self), *self.image_size[::-1]), bool)
        for own, crop, (x, y) in zip(whole, self, self.origins.tolist(), strict=True):
            own[y : y + crop.shape[0], x : x + crop.shape[1]] = crop
        return whole

    def _only(self, rows: Any) -> Masks:
        return Masks(self._places[rows], self._pixels, self.image_size)

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, index: int) -> NDArray[np.bool_]: ...
    @overload
    def __getitem__(self, index: slice) -> Masks: ...
    def __getitem__(self, index: int | slice) -> NDArray[np.bool_] | Masks:
        if isinstance(index, slice) or np.ndim(index):
            return self._only(index)
        _, _, width, height, start = self._places[index].tolist()
        return self._pixels[start : start + width * height].reshape(height, width)

    def __repr__(self) -> str:
        return "<{} masks in a photo of {} x {}>".format(len(self), *self.image_size)


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """n objects, best first, in the photo's pixels. What the model does not give is None.

    `found[found.scores > 0.5]` keeps some of them.
    """

    boxes: NDArray[np.float32]
    """(n, 4) as x1, y1, x2, y2; or (n, 5) as "cxcywhr", from an oriented model."""
    scores: NDArray[np.float32]
    classes: NDArray[np.int64]
    names: list[str] | None = None
    """The name of each object's class."""
    keypoints: NDArray[np.float32] | None = None
    """(n, keypoints, 2 or 3): x, y, and perhaps a visibility from 0 to 1."""
    masks: Masks | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return Detections(
            self.boxes[rows],
            self.scores[rows],
            self.classes[rows],
            None if self.names is None else [self.names[row] for row in rows],
            None if self.keypoints is None else self.keypoints[rows],
            None if self.masks is None else self.masks._only(rows),
        )

    def labels(self) -> list[str]:
        """`names`, or else the classes' numbers as text."""
        return list(map(str, self.classes.tolist())) if self.names is None else self.names

    def draw(self, photo: Any) -> Image:
        """A copy of the photo, with the boxes, names, masks and keypoints on it."""
        from .drawing import drawn_on

        return drawn_on(
            photo, self.boxes, self.classes, self._captions(), self.keypoints, self.masks
        )

    def _captions(self) -> list[str]:
        pairs = zip(self.labels(), self.scores.tolist(), strict=True)
        return [f"{printable(label)} {score:.2f}" for label, score in pairs]

    def __repr__(self) -> str:
        shown = self[:MOST_SHOWN]
        lines = [f"{len(self):,} detection{'' if len(self) == 1 else 's'}"]
        for caption, box in zip(shown._captions(), shown.boxes.tolist(), strict=True):
            lines.append(f"  {caption}: {' '.join(f'{value:.0f}' for value in box)}")
        return "\n".join(lines + ["  ..."] * (len(self) > MOST_SHOWN))
