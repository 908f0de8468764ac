"""Writes tiled splits as a YOLO dataset, which appears only once it is whole."""

from __future__ import annotations

import csv
import math
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import yaml

from .._base.files import fault
from .._base.progress import counting
from .._base.runtime import cpu_setup
from .._base.threads import ahead
from .._datasets.read.image_sizes import image_size
from .images import require_size
from .split_tiles import TiledSplit

DRAFT = ".unfinished"
LARGE_SCENE = 2**26  # pixels. All cores work on one such scene, and otherwise each on its own.
TABLE_HEADER = ("tile", "source", "x1", "y1", "x2", "y2", "tile_width", "tile_height")

Job = tuple[TiledSplit, int]


def require_empty(output: str) -> None:
    if os.path.lexists(output) and not os.path.isdir(output):
        raise fault(output, None, "is not a folder")
    if names := os.path.isdir(output) and sorted(os.listdir(output)):
        cause = f"has files, such as {names[0]}, so nothing was written. Name a new or empty folder"
        raise fault(output, None, cause)


def write_dataset(splits: Sequence[TiledSplit], names: list[str], output: str) -> None:
    jobs = [(split, scene) for split in splits for scene in split.scenes]
    for split, scene in jobs:
        require_size(split.paths[scene], image_size(split.paths[scene]), split.size_of(scene))
    with _draft_in(output) as draft:
        for split in splits:
            for kind in ("images", "labels"):
                os.makedirs(os.path.join(draft, kind, split.name))
        _write_scenes(jobs, sum(split.count for split in splits), draft)
        _write_descriptions(splits, names, output, draft)


@contextmanager
def _draft_in(output: str) -> Iterator[str]:
    """A hidden folder, which no reader takes for a dataset. Its contents move up at the end."""
    is_new = not os.path.exists(output)
    require_empty(output)
    os.makedirs(draft := os.path.join(output, DRAFT))
    try:
        yield draft
        for name in sorted(os.listdir(draft), key=lambda name: name == "data.yaml"):
            os.rename(os.path.join(draft, name), os.path.join(output, name))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # as it is, if the set was finished
                os.rmdir(output)


def _write_scenes(jobs: list[Job], tiles: int, draft: str) -> None:
    threads, stop = cpu_setup().threads, threading.Event()
    large: list[Job] = []
    small: list[Job] = []
    for split, scene in jobs:
        is_large = len(jobs) == 1 or math.prod(split.size_of(scene)) > LARGE_SCENE
        (large if is_large else small).append((split, scene))
    with counting(tiles, "Writing tiles") as advance:

        def after_a_tile() -> bool:
            advance()
            return not stop.is_set()

        for split, scene in large:
            split.write_scene(scene, draft, threads, after_a_tile)
        with ahead(
            lambda job: job[0].write_scene(job[1], draft, 1, after_a_tile),
            small,
            threads,
            8 * threads,
        ) as done:
            try:
                list(done)
            finally:
                stop.set()


def _write_descriptions(
    splits: Sequence[TiledSplit], names: list[str], output: str, draft: str
) -> None:
    # YOLOv5 needs an absolute `path`. Each set has lists of another name, so that the data.yaml of
    # a set that was moved never finds the tiles of a later one.
    lists, token = {}, os.urandom(4).hex()
    table: list[Sequence[object]] = [TABLE_HEADER]
    for split in splits:
        if not (rows := list(split.table_rows())):
            raise ValueError(f"every tile of the {split.name} split is transparent, or has no data")
        table += rows
        lists[split.name] = f"{split.name}-{token}.txt"
        with open(os.path.join(draft, lists[split.name]), "w", encoding="ascii") as file:
            file.writelines(f"./{row[0]}\n" for row in rows)
    path = os.path.join(draft, "tiles.csv")
    with open(path, "w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        csv.writer(file).writerows(table)
    lists.setdefault("val", lists[splits[-1].name])  # the trainers need one
    description = {"path": os.path.abspath(output), **lists, "names": dict(enumerate(names))}
    with open(os.path.join(draft, "data.yaml"), "w", encoding="utf-8") as file:
        yaml.safe_dump(description, file, sort_keys=False)
