"""Drop-in replacements for the autoanchor module of YOLOv3, YOLOv5, YOLOv7 and YOLOR.

Nothing here imports PyTorch or the trainer, or draws from a global random generator.
"""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._anchors import defaults
from ._anchors.coverage import Layers
from ._anchors.kernels import MAX_ANCHORS
from ._anchors.pipeline import Current, Pipeline
from ._anchors.proposal import TRAINERS_KMEANS, search
from ._anchors.report import Report, measure
from ._anchors.result import Anchors
from ._anchors.search import MAX_GENERATIONS, METHODS
from ._anchors.settings import Settings, checked_settings
from ._anchors.sizes import Sizes, box_sizes
from ._anchors.trainer_model import ModelAnchors
from ._base import checks
from ._base.arrays import to_host
from ._base.devices import CPU
from ._base.grouping import rows_by_key
from ._base.resizing import checked_input_size, image_scales
from ._base.text import pairs
from ._base.tiles import Whole
from ._configs.exports import as_written
from ._datasets.load import load_labels

__all__ = ["check_anchor_order", "check_anchors", "kmean_anchors"]

_TINY_SIDE = 3.0
_STOCK_GENERATIONS = 1000


def check_anchors(
    dataset: Any,
    model: Any,
    thr: float = defaults.TRAINER_MATCH_FACTOR,
    imgsz: int = defaults.TRAINER_INPUT_SIZE,
    *,
    method: str = "lag",
    b: float | str = defaults.COMMAND_B,
    force: bool = False,
) -> None:
    """Give the model better anchors, in place, if its own miss too many of the dataset's boxes.

    Anchors stay if their best possible recall is above 0.98, over all boxes or as a mean over the
    classes, and every class of ten boxes or more has 0.9. Otherwise new ones go in if they match
    more, and cost no class over a tenth of its recall. If anything fails, the error is raised and
    the model is as it was.

    Args:
        dataset: The trainer's dataset, with `shapes` and `labels`; or a dataset's path.
        model: The detector, wrapped or not.
        thr: A box matches an anchor if each side is within this factor of the anchor's.
        imgsz: The input size, to which each image's long side is scaled.
        method: "lag", or "kmeans" for the classic anchors.
        b: "auto", or LAG's default diagonal at stride 8 as a share of the input's.
        force: Install new anchors whatever the recall, as the LAG paper does.
    """
    checks.choice("method", method, METHODS)
    held = ModelAnchors.of(model)
    settings = checked_settings(imgsz, b, held.strides, held.count, "ratio", _threshold(thr))
    sizes = _training_sizes(dataset, settings.input_size)

    def as_held(fine_to_coarse: Layers) -> Layers:
        stored = held.as_stored(np.array(settings.in_stride_order(fine_to_coarse)))
        return as_written("yolov5", [stored[j] for j in settings.fine_to_coarse])

    layers = None if held.has_placeholders else list(held.pixels())
    pipeline = Pipeline(
        sizes,
        settings,
        Current("the model's", layers, settings.strides),
        TRAINERS_KMEANS if method == "kmeans" else method,
        as_held=as_held,
        all_new=force,
    )
    _log(f"current anchors: {_scores(pipeline.before) if pipeline.before else 'placeholders'}")
    if not force and (reason := pipeline.why_they_serve):
        _log(f"kept them. {reason} force=True installs new ones anyway")
        return

    _note_tiny_boxes(sizes)
    chosen = f" (b={pipeline.settings.b:.3g})" if method == "lag" else ""
    _log(f"new {method} anchors{chosen}: {_scores(pipeline.after)}")
    change, reasons = pipeline.decide()
    if not (force or change):
        _log(f"kept the current ones. {' '.join(reasons)} force=True installs these anyway")
        return

    found = Anchors(pipeline.after)
    text = found.export("yolov5")
    _log(f"installing them. To keep them, paste this into the model's yaml:\n{text.rstrip()}")
    held.set_pixels(np.array(found))


def kmean_anchors(
    dataset: Any = None,
    n: int = 9,
    img_size: int = defaults.TRAINER_INPUT_SIZE,
    thr: float = defaults.TRAINER_MATCH_FACTOR,
    gen: int = _STOCK_GENERATIONS,
    verbose: bool = True,
    *,
    path: Any = None,
) -> NDArray[np.float32]:
    """The (n, 2) anchors, in pixels and sorted by area, with the best ratio fitness at `1 / thr`.

    Args:
        dataset: The trainer's dataset, or the path of a data.yaml. YOLOv7 calls it `path`.
        gen: The effort, on the stock scale. 0 returns the k-means start.
    """
    if (dataset is None) == (path is None):
        raise TypeError("pass the dataset once, as `dataset` or as `path`")
    n = checks.integer("n", n, 1, MAX_ANCHORS)
    gen = checks.integer("gen", gen, 0, MAX_GENERATIONS)
    settings = Settings(checked_input_size(img_size), 1, (8,), (n,), "ratio", _threshold(thr))
    sizes = _training_sizes(path if dataset is None else dataset, settings.input_size)
    _note_tiny_boxes(sizes)
    generations = math.ceil(gen * defaults.GENERATIONS / _STOCK_GENERATIONS)
    [anchors] = search(TRAINERS_KMEANS, sizes, settings, generations)
    if verbose:
        report = measure(sizes, [anchors], settings)
        _log(f"{_scores(report)}, fitness {report.fitness:.4f}: {pairs(anchors, digits=4)}")
    return anchors


def check_anchor_order(m: Any) -> None:
    """Reverse a head's layers of anchors, which are in pixels, if they run against its strides."""
    held = ModelAnchors(m)
    areas = held.stored().prod(axis=2).mean(axis=1)
    if (areas[-1] - areas[0]) * (held.strides[-1] - held.strides[0]) < 0:
        _log("reversed the layers of anchors to follow the strides")
        held.reverse_levels()


def _threshold(thr: Any) -> float:
    factor = checks.real("thr", thr, 1, 1e6)
    if factor == 1:
        raise ValueError("thr must be above 1: it is a factor, such as 4.0")
    return 1 / factor


def _training_sizes(dataset: Any, input_size: Sequence[int]) -> Sizes:
    if isinstance(dataset, (str, os.PathLike)):
        labels = load_labels(dataset)
        wh, rows_by_class = labels.resized(input_size), labels.by_class()
    else:
        wh, rows_by_class = _loaded_sizes(dataset, input_size)
    with CPU:
        sizes = box_sizes(CPU, wh)
    if not sizes.with_area:
        raise ValueError("the dataset has no boxes")
    classes = {name: sizes.wh.take(rows, 0) for name, rows in rows_by_class.items()}
    return dataclasses.replace(sizes, classes=classes)


def _loaded_sizes(dataset: Any, input_size: Sequence[int]) -> tuple[NDArray[Any], dict[str, Whole]]:
    if not (hasattr(dataset, "shapes") and hasattr(dataset, "labels")):
        raise TypeError("dataset must have `shapes` and `labels`, or be the path of a data.yaml")
    counts = list(map(len, dataset.labels))
    if not any(counts):
        return np.empty((0, 2)), {}
    shapes = to_host("dataset.shapes", dataset.shapes)
    if shapes.shape != (len(counts), 2) or not (shapes > 0).all():
        raise ValueError(f"dataset.shapes must be {len(counts)} positive widths and heights")
    rows = np.concatenate([rows for rows in dataset.labels if len(rows)])
    if rows.ndim != 2 or rows.shape[1] < 5:
        raise ValueError("dataset.labels must have rows of class, x, y, width and height")
    scaled_shapes = shapes * image_scales(shapes, input_size, "letterbox")
    wh = np.empty((len(rows), 2), np.float32)
    for side in (0, 1):  # NumPy is slow along rows of two
        np.multiply(rows[:, 3 + side], np.repeat(scaled_shapes[:, side], counts), out=wh[:, side])
    return wh, _by_class(rows[:, 0])


def _by_class(column: NDArray[Any]) -> dict[str, Whole]:
    with np.errstate(invalid="ignore"):
        numbers = column.astype(np.int32)  # truncated, as the trainers do
    if numbers.min() < 0:
        raise ValueError("dataset.labels must have class numbers from 0 in their first column")
    return {str(numbers[rows[0]]): rows for rows in rows_by_key(numbers)}


def _note_tiny_boxes(sizes: Sizes) -> None:
    if tiny := np.count_nonzero(np.minimum(sizes.wh[:, 0], sizes.wh[:, 1]) < _TINY_SIDE):
        zero = f"; {sizes.skipped:,} of zero size are skipped" if sizes.skipped else ""
        _log(f"warning: {tiny:,} of {len(sizes.wh):,} boxes have a side under 3 pixels{zero}")


def _scores(report: Report) -> str:
    return f"best possible recall {report.bpr:.4f}, {report.anchors_per_target:.2f} per target"


def _log(message: str) -> None:
    # Not `logging`: YOLOv5 shows only its own logger's messages.
    print(f"lagfast: {message}", flush=True)
