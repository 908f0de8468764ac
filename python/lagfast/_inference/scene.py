"""Runs a detector on a whole scene, in the tiles that `lagfast tile` trains it on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.arrays import Array
from .._base.box_formats import COLUMNS, FLOAT32, clipped, scaled
from .._base.progress import counting
from .._base.runtime import cpu_setup
from .._base.tiles import (
    COARSER,
    DEFAULT_OVERLAP,
    MAX_TILE_SIDE,
    Tiling,
    Whole,
    checked_scale,
    scaled_sizes,
)
from .box_ops import batched_nms, box_iou
from .detections import Detections
from .detector import Detector
from .merge import checked_rows, merged_with_groups, precision_in_scene

if TYPE_CHECKING:
    from .._scenes.cutting import Tile
    from .._scenes.scene import Scene

DEFAULT_IOU = 0.7  # ultralytics' own, so a model that has had NMS loses nothing
DEFAULT_THRESHOLD = 0.5

Detect = Callable[[NDArray[np.uint8]], Sequence[Array]]
Rows = NDArray[np.float64]


def detect_by_tiles(
    scene: Any,
    detect: Detect | Detector,
    tile: int | Sequence[int] | None = None,
    *,
    overlap: float = DEFAULT_OVERLAP,
    scale: float = 1.0,
    fmt: str | None = None,
    batch_size: int = 8,
    iou_thres: float = DEFAULT_IOU,
    threshold: float = DEFAULT_THRESHOLD,
    agnostic: bool = False,
    bands: Sequence[int] | None = None,
    range: Sequence[float] | None = None,
) -> NDArray[np.floating[Any]]:
    """The detections of a scene, in its own pixels and by falling score.

    It shrinks the scene by `scale`, detects in each tile of each grid, and merges.

    Args:
        scene: A path, an open rasterio dataset, a Pillow image, or an RGB or grey array.
        detect: A `Detector`; or a function from a uint8 RGB batch of shape (B, height, width, 3) to
            B arrays. Their rows are a box in the tile's pixels, a score and a class.
        tile: By default, the input of the `Detector`.
        iou_thres: For NMS within each tile. A model with no NMS of its own repeats some boxes.
        fmt, threshold, agnostic: As in `merge_tiles`. An oriented `Detector` gives "cxcywhr".
        bands, range: As in `write_tiles`.
    """
    from .._scenes.scene import Look, open_scene  # on use, as Pillow is

    sweep = Sweep.checked(detect, tile, overlap, scale, fmt, batch_size, iou_thres)
    threshold = checks.real("threshold", threshold, 0, 1)
    with open_scene(scene, Look.checked(bands, range)) as pixels:
        seen = list(sweep.over(pixels))
    rows = sweep.merged(seen, pixels.size, threshold, agnostic)[0]
    return np.asarray(rows, precision_in_scene(FLOAT32, pixels.size))


class Seen(NamedTuple):
    """What one tile showed. Pixels are those of the finest grid."""

    window: Whole
    rows: Rows
    """Counted from the window's corner."""
    zoom: int
    """How many of those pixels one pixel of the tile spans."""
    found: Detections | None = None
    """The same objects in the tile's own pixels, if a `Detector` found them."""


@dataclass(frozen=True)
class Sweep:
    detect: Detect | Detector
    tiling: Tiling
    scale: float
    fmt: str
    batch_size: int
    iou_thres: float

    @classmethod
    def checked(
        cls,
        detect: Any,
        tile: Any,
        overlap: Any = DEFAULT_OVERLAP,
        scale: Any = 1,
        fmt: Any = None,
        batch_size: Any = 1,
        iou_thres: Any = DEFAULT_IOU,
    ) -> Sweep:
        if isinstance(detect, Detector):
            if fmt not in (None, detect.fmt):
                raise ValueError(f"this Detector gives {detect.fmt!r} boxes: leave out fmt")
            tile, fmt = detect.size if tile is None else tile, detect.fmt
        return cls(
            detect,
            Tiling.checked(checks.width_and_height("tile", tile, MAX_TILE_SIDE), overlap),
            checked_scale(scale),
            checks.choice("fmt", "xyxy" if fmt is None else fmt, COLUMNS),
            checks.integer("batch_size", batch_size, 1, 2**16),
            checks.real("iou_thres", iou_thres, 0, 1),
        )

    def over(self, scene: Scene, title: str = "Detecting") -> Iterator[Seen]:
        from .._scenes.cutting import cut_scene, tile_count

        size = scaled_sizes(np.array(scene.size), self.scale)
        with (
            counting(tile_count(scene, self.tiling, self.scale), title) as advance,
            closing(cut_scene(scene, self.tiling, self.scale, cpu_setup().threads)) as tiles,
        ):

            def with_ground() -> Iterator[Tile]:
                for tile in tiles:
                    advance()
                    if tile.pixels:
                        yield tile

            remaining = with_ground()
            while batch := list(islice(remaining, self.batch_size)):
                for tile, result in zip(batch, self._results(batch), strict=True):
                    yield self._seen(tile, result, size)

    def merged(
        self,
        seen: Sequence[Seen],
        scene_size: tuple[int, int],
        threshold: float = DEFAULT_THRESHOLD,
        agnostic: bool = False,
    ) -> tuple[Rows, Whole]:
        """Rows in the scene's own pixels; and for each row that was seen, the one it shaped."""
        size = scaled_sizes(np.array(scene_size), self.scale)
        # The last window marks the scene's edges, even if no tile there has ground.
        found = [*(own.rows for own in seen), np.empty((0, COLUMNS[self.fmt] + 2))]
        windows = np.array([*(own.window for own in seen), (0, 0, *size)])
        rows, groups = merged_with_groups(found, windows, self.fmt, threshold, agnostic)
        return scaled(rows.astype(float), self.fmt, scene_size / size), groups

    def _results(self, tiles: list[Tile]) -> Sequence[Any]:
        if isinstance(self.detect, Detector):
            return [self.detect(tile.pixels) for tile in tiles]
        results = self.detect(np.stack([np.asarray(tile.pixels) for tile in tiles]))
        given = f"{len(results)} results" if isinstance(results, Sized) else type(results).__name__
        if not isinstance(results, Sized) or len(results) != len(tiles):
            raise ValueError(f"detect gave {given} for a batch of {len(tiles)} tiles")
        return results

    def _seen(self, tile: Tile, result: Any, scene_size: Whole) -> Seen:
        fmt, found = self.fmt, result if isinstance(result, Detections) else None
        if found is not None:
            result = np.column_stack([found.boxes, found.scores, found.classes])
        rows = np.array(checked_rows("each result of detect", result, fmt), float)
        zoom = COARSER**tile.grid
        window = np.minimum(np.multiply(tile.window, zoom), np.tile(scene_size, 2))
        if len(rows):
            size, rows = window[2:] - window[:2], scaled(rows, fmt, np.full(2, zoom))
            # Some boxes lie in the padding.
            shown = np.flatnonzero(box_iou(rows[:, :-2], [_box_around(size, fmt)], fmt)[:, 0] > 0)
            rows = clipped(rows[shown], fmt, size)
            kept = unrepeated(rows, fmt, self.iou_thres)
            rows, found = rows[kept], None if found is None else found[shown[kept]]
        return Seen(window, rows, zoom, found)


def unrepeated(rows: Array, fmt: str, iou_thres: float = DEFAULT_IOU) -> Array:
    return batched_nms(rows[:, :-2], rows[:, -2], rows[:, -1], iou_thres, fmt=fmt)


def _box_around(size: Whole, fmt: str) -> list[float]:
    width, height = size.tolist()
    if fmt == "xyxyxyxy":
        return [0, 0, width, 0, width, height, 0, height]
    point = [0, 0] if fmt in ("xyxy", "xywh", "xywhr") else [width / 2, height / 2]
    return [*point, width, height, 0][: COLUMNS[fmt]]
