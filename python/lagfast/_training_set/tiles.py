"""`write_tiles`: from a dataset of large images to a training set of tiles."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base import checks
from .._base.files import fault
from .._base.tiles import DEFAULT_OVERLAP, MAX_TILE_SIDE
from .._base.warn import warn
from .._datasets.find.names import canonical
from .._datasets.labels import Labels
from .._datasets.tile_set import MIN_VISIBLE, Recipe
from .held_out import apart, held_out
from .images import Split
from .shared_ground import has_overlaps, without_ground_of
from .splits import SPLITS, class_names, read_splits, with_classes
from .tasks import chosen_task

KEEP_EMPTY = 0.05

Dataset = Labels | str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class WrittenTiles:
    data: str
    """The path of the data.yaml, for the trainer."""
    task: str
    summary: str

    def __repr__(self) -> str:
        return self.summary


def write_tiles(
    labels: Dataset | Mapping[str, Dataset],
    output: str | os.PathLike[str],
    tile: int | Sequence[int],
    *,
    overlap: float = DEFAULT_OVERLAP,
    scale: float = 1,
    min_visible: float = MIN_VISIBLE,
    task: str | None = None,
    val_share: float | None = None,
    keep_empty: float = KEEP_EMPTY,
    seed: int = 0,
    png: bool = False,
    bands: Sequence[int] | None = None,
    range: Sequence[float] | None = None,
    classes: Iterable[int | str] | None = None,
) -> WrittenTiles:
    """Write a dataset as tiles, for YOLO to train on. This is what `lagfast tile` does.

    Args:
        labels: A dataset's path, a `Labels`, or a dict of either by "train", "val" and "test".
        output: A new or empty folder, outside the dataset.
        min_visible: The share of an object's area that a tile must hold, to have its label.
        task: "detect", "obb" or "segment". By default it follows the labels.
        val_share: The share to hold out as val, from a set that has none.
        keep_empty: The share of train's tiles with no object that are kept. `seed` chooses them.
        bands, range: Which bands to show, from 1, and the values that become black and white.
        classes: Only these, by name or number.
    """
    # Imported on use, as Pillow is.
    from .._scenes.scene import Look
    from . import writing
    from .split_tiles import Form, TiledSplit

    sides = checks.width_and_height("tile", tile, MAX_TILE_SIDE)
    recipe = Recipe.checked(sides, overlap, scale, min_visible)
    look, output = Look.checked(bands, range), os.path.expanduser(output)
    keep_empty = checks.real("keep_empty", keep_empty, 0, 1)
    seed = checks.integer("seed", seed, 0, 2**64 - 1)
    writing.require_empty(output)
    parts = apart(_by_split(labels, output, outlines=task in ("segment", "obb")))
    found = {name: split.labels for name, split in parts.items()}
    if classes is not None:
        found = with_classes(found, [classes] if isinstance(classes, (str, int)) else classes)
    task = chosen_task(task, found.values())
    names = class_names(found.values(), only_used=classes is not None)
    parts = {name: parts[name]._replace(labels=own) for name, own in found.items()}
    parts = _with_val(parts, val_share, seed)
    form = Form(recipe, task, names, look, keep_empty, seed, bool(png))
    splits = [TiledSplit(name, parts[name], form) for name in SPLITS if name in parts]
    for folder in {os.path.dirname(path) for split in splits for path in split.paths.values()}:
        require_outside(output, folder)
    writing.write_dataset(splits, names, output)

    if "val" not in parts:
        warn(
            f"there is no val split, so data.yaml names {splits[-1].name} in its place. "
            "To hold one out, pass --val-share 0.2 (val_share=0.2)"
        )
    numbered = (own.class_names.items() for own in found.values() if own.format == "yolo")
    number_of = {name: number for number, name in enumerate(names)}
    if any(number_of.get(name, key) != key for own in numbered for key, name in own):
        warn("some classes have other numbers than in the source. data.yaml lists them")
    summary = "\n\n".join([f"task: {task}", *(split.summary() for split in splits)])
    return WrittenTiles(os.path.join(output, "data.yaml"), task, summary)


def _with_val(given: dict[str, Split], val_share: float | None, seed: int) -> dict[str, Split]:
    parts, whole = dict(given), given["train"]
    if val_share:
        if "val" in parts:
            raise ValueError("val_share is for a set with no val split, and this one has one")
        parts |= held_out(whole, checks.real("val_share", val_share, 0, 0.9), seed)
    for name in SPLITS[1:]:
        if name in parts and parts[name].regions is None:
            parts["train"] = without_ground_of(parts["train"], parts[name].images)
    if whole.labels.format == "map" and has_overlaps(whole.images):
        warn("some GeoTIFFs overlap, and all are cut. If one is a height model, move it away")
    return parts


def is_inside(path: str, folder: str | os.PathLike[str]) -> bool:
    return Path(folder).expanduser().resolve() in Path(path).resolve().parents


def require_outside(output: str, folder: str | os.PathLike[str]) -> None:
    if is_inside(output, folder):
        cause = "is inside the dataset, whose readers would take the tiles for more of its images"
        raise fault(output, None, f"{cause}. Name a folder outside {os.fspath(folder)}")


def _by_split(labels: Any, output: str, outlines: bool) -> dict[str, Labels]:
    def read(given: Any, split: str | None) -> dict[str, Labels]:
        if isinstance(given, Labels):
            return {"train": given}
        if not isinstance(given, (str, os.PathLike)):
            raise TypeError(f"labels must be a path or a Labels, not {type(given).__name__}")
        require_outside(output, given)
        return read_splits(os.fspath(given), split, outlines=outlines)

    if not isinstance(labels, Mapping):
        return read(labels, None)
    names = [checks.choice("a split of labels", canonical(str(name)), SPLITS) for name in labels]
    if "train" not in names or len(set(names)) < len(names):
        raise ValueError("labels must have a train split, and each split once")
    return {
        name: read(own, "all")["train"] for name, own in zip(names, labels.values(), strict=True)
    }
