"""Reads datasets. `locate` finds the label files, and one module per format reads them."""

from __future__ import annotations

import importlib
import os

from .._base import checks
from .._base.files import FileContentError
from .._base.warn import warn
from .builder import Builder
from .labels import NO_IMAGE, Labels, skipped_text
from .locate import locate

# Imported on use, as are the libraries behind them.
READERS = {
    "yolo": "yolo",
    "coco": "coco",
    "voc": "voc",
    "visdrone": "visdrone",
    "dota": "dota",
    "csv": "table",
}


def load_labels(
    path: str | os.PathLike[str], *, split: str | None = None, format: str | None = None
) -> Labels:
    """Read a dataset's boxes. Nothing in it is written, executed or decoded to pixels.

    Args:
        path: A dataset's root, a folder of labels or images, a data.yaml, a list or a label file.
        split: Such as "train" or "val"; or "all", for everything under a folder. By default, the
            training split of a root or a data.yaml, and everything under any other path.
        format: "yolo", "coco", "voc", "visdrone", "dota" or "csv". By default it is recognised.
    """
    if format is not None:
        checks.choice("format", format, READERS)
    if not isinstance(split, (str, type(None))):
        raise TypeError(f"split must be a name such as 'val', not {split!r}")
    given = os.path.expanduser(os.fsdecode(path))
    if not os.path.exists(given):
        raise FileNotFoundError(f"{given}: no such file or folder")

    source = locate(os.path.abspath(given), split, format)
    builder = Builder()
    importlib.import_module(f".{READERS[source.format]}", __name__).read(source, builder)
    labels = builder.finish(source.format, source.split)

    if not len(labels):
        where = ", ".join(source.searched)
        found = f"{len(source.files):,} {source.format} label files{skipped_text(labels.skipped)}"
        hint = f". {builder.first_orphan}" if builder.first_orphan else ""
        raise FileContentError(f"no boxes in {where}: found {found}{hint}")
    if labels.wh.max() <= 1:
        raise FileContentError(
            f"{given}: no box has a side above 1 pixel. The coordinates look normalised, "
            f"but {source.format} labels are in pixels"
        )
    if NO_IMAGE in labels.skipped:
        warn(f"skipped {labels.skipped[NO_IMAGE]:,} labels with no image. {builder.first_orphan}")
    return labels
