"""`lagfast plan` beside the reading of its labels, and `lagfast tile` beside other cutters."""

from __future__ import annotations

import json
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial, partialmethod
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

import lagfast
from answers import check
from harness import Row, compared, peer, quiet
from lagfast._cli import main as command
from lagfast._datasets.geometry import upright_corners
from lagfast._training_set.images import image_paths
from lagfast._training_set.split_tiles import JPEG_QUALITY

TILE, OVERLAP, MIN_VISIBLE = 640, 0.2, 0.7
MOST_SCENES = 30


def run(options: Namespace) -> Iterator[Row]:
    if not options.scenes:
        return
    labels = lagfast.load_labels(options.scenes)
    reading = "reading the labels", lambda: lagfast.load_labels(options.scenes)
    yield compared("plan, from labels", len(labels), {"": lambda: lagfast.plan(labels)}, reading)[0]
    with tempfile.TemporaryDirectory() as folder:
        yield cutting(labels, Path(folder))


def cutting(labels: lagfast.Labels, folder: Path) -> Row:
    source = folder / "source"
    boxes = stage(labels, source)
    cutters = {"": with_lagfast}
    if peer("ultralytics.data.split_dota"):
        cutters["ultralytics"] = with_ultralytics
    if peer("sahi.slicing"):
        cutters["SAHI"] = with_sahi
    works = {name: partial(into_new_folder, cut, source) for name, cut in cutters.items()}
    row, outputs = compared(f"lagfast tile, {TILE} pixels", boxes, works)

    ours = tiles_in(outputs[""])
    for name, output in outputs.items():
        theirs = tiles_in(output)
        is_same = ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0.05)
        check(is_same, f"the tiles of {name}")
    row.note = f"{len(ours):,} tiles of {len(list(source.glob('images/*/*')))} images"
    return row


def stage(labels: lagfast.Labels, folder: Path) -> int:
    """The first scenes, as oriented YOLO labels for ultralytics and as COCO for SAHI."""
    chosen = np.flatnonzero((labels.image_wh >= TILE).all(axis=1))[:MOST_SCENES].tolist()
    images, annotations = [], []
    for kind in ("images", "labels"):
        (folder / kind / "train").mkdir(parents=True)
    for image, path in zip(chosen, image_paths(labels, chosen), strict=True):
        name, size = f"{image}{Path(path).suffix}", labels.image_wh[image].tolist()
        shutil.copyfile(path, folder / "images/train" / name)
        boxes = labels.boxes[labels.image == image].clip(0, size * 2)
        rows = (upright_corners(boxes) / size).reshape(-1, 8)
        np.savetxt(folder / f"labels/train/{image}.txt", rows, "0" + " %.6f" * 8)
        images.append({"id": image, "file_name": name, "width": size[0], "height": size[1]})
        for x1, y1, x2, y2 in boxes.tolist():
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
            annotations.append({"id": len(annotations), "image_id": image, "category_id": 0, **box})
    document = {"images": images, "annotations": annotations}
    document["categories"] = [{"id": 0, "name": "object"}]
    source_coco(folder).write_text(json.dumps(document))
    return len(annotations)


def source_coco(source: Path) -> Path:
    return source.with_suffix(".json")


def into_new_folder(cut: Callable[[Path, str], None], source: Path) -> Path:
    output = tempfile.mkdtemp(dir=source.parent)
    with quiet():
        cut(source, output)
    return Path(output)


def with_lagfast(source: Path, output: str) -> None:
    flags = ["--tile", str(TILE), "--keep-empty", "1", "--rows", "polygon"]
    flags += ["--min-visible", str(MIN_VISIBLE)]
    check(command(["tile", str(source), output, *flags]) == 0, "lagfast tile")


def with_ultralytics(source: Path, output: str) -> None:
    split = peer("ultralytics.data.split_dota").split_images_and_labels
    split(str(source), output, "train", (TILE,), (round(TILE * OVERLAP),))


def with_sahi(source: Path, output: str) -> None:
    paths = str(source_coco(source)), str(source / "images/train"), "tiles", output
    settings = {"slice_height": TILE, "slice_width": TILE, "min_area_ratio": MIN_VISIBLE}
    # It has no option for the quality, and Pillow's default is lower than the others'.
    same_quality = partialmethod(Image.Image.save, quality=JPEG_QUALITY)
    with mock.patch.object(Image.Image, "save", same_quality):
        peer("sahi.slicing").slice_coco(*paths, **settings, out_ext=".jpg")


def tiles_in(folder: Path) -> np.ndarray:
    """The files' sizes, in order. They agree only if the windows and the quality do."""
    tiles = (path for path in folder.rglob("*.jpg") if "_grid" not in path.stem)
    return np.sort([path.stat().st_size for path in tiles])
