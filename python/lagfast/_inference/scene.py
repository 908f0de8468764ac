"""Runs a detector on a whole scene, in the windows that `lagfast tile` trains it on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._base import checks
from .._base.arrays import Array
from .._base.box_formats import COLUMNS, FLOAT32, clipped, scaled
from .._base.photos import upright
from .._base.progress import tracked
from .._base.resizing import MAX_INPUT_SIDE
from .._base.tiles import DEFAULT_OVERLAP, GREY, Tiling, Whole, checked_scale, scaled_sizes
from .box_ops import batched_nms, box_iou
from .merge import checked_rows, merge_tiles, precision_in_scene

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT_IOU = 0.7  # ultralytics' own, so a model that has had NMS loses nothing

Detect = Callable[[NDArray[np.uint8]], Sequence[Array]]


def detect_by_tiles(
    scene: Image | NDArray[np.uint8],
    detect: Detect,
    tile: int | Sequence[int],
    *,
    overlap: float = DEFAULT_OVERLAP,
    scale: float = 1.0,
    fmt: str = "xyxy",
    batch_size: int = 8,
    iou_thres: float = DEFAULT_IOU,
    threshold: float = 0.5,
    agnostic: bool = False,
) -> NDArray[np.floating[Any]]:
    """The detections of a scene, in its own pixels and by falling score.

    It shrinks the scene by `scale`, detects in each tile and in the whole scene, and merges.

    Args:
        scene: A Pillow image, or a uint8 array of shape (height, width) or (height, width, 3).
        detect: From a uint8 batch of shape (B, height, width, 3) to B arrays. Their rows are a
            box in the tile's pixels, a score and a class.
        iou_thres: For NMS within each tile. A model with no NMS of its own repeats some boxes.
        fmt, threshold, agnostic: As in `merge_tiles`.
    """
    sides = checks.width_and_height("tile", tile, MAX_INPUT_SIDE)
    tiling, scale = Tiling.checked(sides, overlap), checked_scale(scale)
    fmt = checks.choice("fmt", fmt, COLUMNS)
    batch_size = checks.integer("batch_size", batch_size, 1, 2**16)
    iou_thres = checks.real("iou_thres", iou_thres, 0, 1)
    threshold = checks.real("threshold", threshold, 0, 1)
    source = _as_image(scene)
    size = scaled_sizes(np.array(source.size), scale)

    found, windows = detect_in_windows(_resized(source, size), detect, tiling, fmt, batch_size)
    found = [without_repeats(rows, fmt, iou_thres) for rows in found]
    merged = merge_tiles(found, windows, fmt=fmt, threshold=threshold, agnostic=agnostic)
    precision = precision_in_scene(FLOAT32, source.size)
    return np.asarray(scaled(merged, fmt, source.size / size), precision)


def detect_in_windows(
    image: Image, detect: Detect, tiling: Tiling, fmt: str, batch_size: int
) -> tuple[list[NDArray[np.float64]], Whole]:
    """The rows of each window, counted from its corner, and the windows."""
    windows = tiling.every_window(np.array([image.size]))[1]
    if len(windows) > 1:
        windows = np.vstack([windows, [0, 0, *image.size]])
    found: list[NDArray[np.float64]] = []
    with tracked(range(0, len(windows), batch_size), "Detecting") as starts:
        for start in starts:
            found += _detect_in(
                windows[start : start + batch_size], image, detect, tiling.tile, fmt
            )
    return found, windows


def without_repeats(rows: Array, fmt: str, iou_thres: float = DEFAULT_IOU) -> Array:
    return rows[batched_nms(rows[:, :-2], rows[:, -2], rows[:, -1], iou_thres, fmt=fmt)]


def _detect_in(
    windows: Whole, image: Image, detect: Detect, tile: Whole, fmt: str
) -> Iterator[NDArray[np.float64]]:
    """A window that is larger than a tile is shrunk."""
    sizes = windows[:, 2:] - windows[:, :2]
    shown = scaled_sizes(sizes, (tile / sizes).min(axis=1, keepdims=True).clip(max=1))
    batch = np.full((len(windows), tile[1], tile[0], 3), GREY, np.uint8)
    for pixels, window, size in zip(batch, windows.tolist(), shown, strict=True):
        is_whole = window == [0, 0, *image.size]
        piece = _resized(image, size) if is_whole else image.crop(window)
        pixels[: size[1], : size[0]] = piece.convert("RGB")

    results = detect(batch)
    given = f"{len(results)} results" if isinstance(results, Sized) else type(results).__name__
    if not isinstance(results, Sized) or len(results) != len(batch):
        raise ValueError(f"detect gave {given} for a batch of {len(batch)} tiles")
    for result, size, factors in zip(results, shown, sizes / shown, strict=True):
        rows = np.array(checked_rows("each result of detect", result, fmt), float)
        is_shown = (
            box_iou(rows[:, :-2], [_box_around(size, fmt)], fmt)[:, 0] > 0
        )  # not in the padding
        yield scaled(clipped(rows[is_shown], fmt, size), fmt, factors)


def _box_around(size: Whole, fmt: str) -> list[float]:
    width, height = size.tolist()
    if fmt == "xyxyxyxy":
        return [0, 0, width, 0, width, height, 0, height]
    point = [0, 0] if fmt in ("xyxy", "xywh", "xywhr") else [width / 2, height / 2]
    return [*point, width, height, 0][: COLUMNS[fmt]]


def _as_image(scene: Any) -> Image:
    from PIL import Image  # on use, since most programs never need it

    if isinstance(scene, np.ndarray):
        if scene.dtype != np.uint8 or scene.ndim < 2 or scene.shape[2:] not in ((), (3,)):
            given = f"{scene.dtype} of shape {scene.shape}"
            raise ValueError(f"scene must be uint8 of shape (height, width[, 3]), not {given}")
        scene = Image.fromarray(scene)
    if not isinstance(scene, Image.Image):
        raise TypeError(f"scene must be a Pillow image or an array, not {type(scene).__name__}")
    if scene.mode.startswith(("I", "F")):
        raise ValueError(f"scene must have 8 bits for each value, but its mode is {scene.mode}")
    if 0 in scene.size:
        raise ValueError("scene has no pixels")
    scene = upright(scene)  # as the tiles that the model learned from were
    image: Image.Image = scene if scene.mode in ("L", "RGB") else scene.convert("RGB")
    return image


def _resized(image: Image, size: Whole) -> Image:
    from PIL.Image import Resampling

    width, height = size.tolist()
    is_same = image.size == (width, height)
    return image if is_same else image.resize((width, height), Resampling.BILINEAR)
