"""Writes tiled splits as a YOLO dataset, which appears only once it is whole."""

from __future__ import annotations

import csv
import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import yaml

from .._base.files import fault
from .._base.progress import tracked
from .._base.runtime import cpu_setup
from .._base.text import printable, table
from . import scenes
from .tiles import TiledSplit

DRAFT = ".unfinished"
MOST_PIXELS_AT_ONCE = 2 * scenes.MAX_PIXELS
TABLE_HEADER = ("tile", "source", "x1", "y1", "x2", "y2", "tile_width", "tile_height")


def require_empty(output: str) -> None:
    if os.path.lexists(output) and not os.path.isdir(output):
        raise fault(output, None, "is not a folder")
    if names := os.path.isdir(output) and sorted(os.listdir(output)):
        cause = f"has files, such as {names[0]}, so nothing was written. Name a new or empty folder"
        raise fault(output, None, cause)


def write_dataset(splits: Sequence[TiledSplit], names: list[str], output: str) -> None:
    jobs = [(split, scene) for split in splits for scene in split.scenes]
    _require_own_images(jobs)
    largest = max(math.prod(split.size_of(scene)) for split, scene in jobs)
    workers = max(min(cpu_setup().threads, MOST_PIXELS_AT_ONCE // largest), 1)
    with scenes.large_images_allowed():
        for split, scene in jobs:
            scenes.require_writable(split.paths[scene], split.size_of(scene))
        with _draft_in(output) as draft:
            for split in splits:
                for kind in ("images", "labels"):
                    os.makedirs(os.path.join(draft, kind, split.name))
            _in_parallel(lambda split, scene: split.write_scene(scene, draft), jobs, workers)
            _write_table(splits, os.path.join(draft, "tiles.csv"))
            _write_description([split.name for split in splits], names, output, draft)


def _require_own_images(jobs: list[tuple[TiledSplit, int]]) -> None:
    """Images are found by name, so those of two cameras or two splits can be taken for one."""
    first_user: dict[tuple[str, str], tuple[str, str, str]] = {}
    for split, scene in jobs:
        labels, path = split.labels, split.paths[scene]
        label_file, name = labels.image_names[scene]
        # Splits may share images, but a folder from --images may be that of only one of them.
        user = label_file, labels.files[scene], name
        other = first_user.setdefault((path, "" if labels.images else split.name), user)
        if other[1:] != user[1:]:
            cause = "An image is missing, or --images holds only one split"
            raise fault(path, None, f"was found for both {other[1]} and {user[1]}. {cause}")


def stand_ins(splits: list[str]) -> dict[str, str]:
    """The trainers need a train and a val split, even if one split must serve twice."""
    nearest = {"train": splits[0], "val": splits[-1]}
    return {name: other for name, other in nearest.items() if name not in splits}


def class_table(split: TiledSplit, names: list[str]) -> str:
    """What each class has gained and lost."""
    source, is_tile = split.cut.source, split.cut.objects.image < split.cut.tiles
    labels, in_tiles = (
        np.bincount(s, minlength=len(split.labels)) for s in (source, source[is_tile])
    )
    columns = {
        "objects": np.ones(len(labels)),
        "labels": labels,
        "gained": np.maximum(labels - 1, 0),
        "only shrunk": (in_tiles == 0) & (labels > 0),
        "lost": labels == 0,
    }
    totals = np.array(
        [np.bincount(split.classes, own, len(names)) for own in columns.values()], int
    )
    rows = [
        [printable(name)[:40], *map("{:,}".format, own)]
        for name, own in zip(names, totals.T, strict=True)
        if own[0]
    ]
    return table([["class", *columns], *rows], "<>>>>>")


@contextmanager
def _draft_in(output: str) -> Iterator[str]:
    """A hidden folder, which no reader takes for a dataset. Its contents move up at the end."""
    is_new = not os.path.exists(output)
    require_empty(output)
    os.makedirs(draft := os.path.join(output, DRAFT))
    try:
        yield draft
        for name in ("tiles.csv", "labels", "images", "data.yaml"):
            os.rename(os.path.join(draft, name), os.path.join(output, name))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # as it is, if the set was finished
                os.rmdir(output)


def _in_parallel(
    write: Callable[[TiledSplit, int], None], jobs: list[tuple[TiledSplit, int]], workers: int
) -> None:
    # Threads are enough, since Pillow lets go of Python's lock while it decodes and encodes.
    pool = ThreadPoolExecutor(workers)
    try:
        with tracked([pool.submit(write, *job) for job in jobs], "Writing tiles") as futures:
            for future in futures:
                future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _write_table(splits: Sequence[TiledSplit], path: str) -> None:
    with open(path, "w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(TABLE_HEADER)
        for split in splits:
            writer.writerows(split.table_rows())


def _write_description(splits: list[str], names: list[str], output: str, draft: str) -> None:
    folders = {name: name for name in splits} | stand_ins(splits)
    places = {name: f"images/{folder}" for name, folder in folders.items()}
    description = {"path": os.path.abspath(output), **places, "names": dict(enumerate(names))}
    with open(os.path.join(draft, "data.yaml"), "w", encoding="utf-8") as file:
        yaml.safe_dump(description, file, sort_keys=False)
