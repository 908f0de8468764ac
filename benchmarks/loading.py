"""`load_labels` beside its peers, or else beside the least that any reader must do."""

from __future__ import annotations

import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import lagfast
from answers import check
from harness import Row, compared, in_new_process, path_of, peer, quiet, race, timed

IMAGES, BOXES_PER_IMAGE, ANNOTATIONS = 100_000, 7, 1_000_000


def run(options: Namespace) -> Iterator[Row]:
    if options.dataset and options.dataset.is_dir():
        yield from visdrone(options.dataset)
        if options.previous:
            yield whole_command(options.dataset, options.previous)
    for benchmark in (table, yolo, coco):
        with tempfile.TemporaryDirectory() as folder:
            yield from benchmark(Path(folder))


def visdrone(root: Path) -> Iterator[Row]:
    def read_and_parse() -> np.ndarray:
        texts = [path.read_text() for path in (root / "annotations").iterdir()]
        return np.loadtxt("\n".join(texts).split(), delimiter=",", usecols=range(8))

    if lagfast.load_labels(root).format != "visdrone":
        return
    floor = "reading each label file, then `np.loadtxt`"
    seconds, answers = race({"": partial(lagfast.load_labels, root), floor: read_and_parse})
    labels, rows = answers[""], answers[floor]
    sizes = rows[(rows[:, 4] != 0) & (rows[:, 2:4] > 0).all(axis=1), 2:4]
    check(np.array_equal(np.sort(labels.wh, axis=0), np.sort(sizes, axis=0)), "VisDrone's sizes")
    work = f"VisDrone, {len(labels.files):,} images"
    yield Row(work, len(labels), seconds[""], limit=(floor, seconds[floor]))


def whole_command(dataset: Path, previous: Path) -> Row:
    """`lagfast anchors`, in new processes."""

    def report(*flags: str, **environment: str) -> Any:
        command = [sys.executable, *flags, "-m", "lagfast", "anchors", dataset, "--json"]
        run = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
        return json.loads(run.stdout)["report"]

    works = {"": report, "the last release": partial(report, "-S", **path_of(previous))}
    row, answers = compared("The whole command, `lagfast anchors`", 0, works)
    ours, theirs = ([size["boxes"] for size in own["sizes"].values()] for own in answers.values())
    check(ours == theirs, "the two releases count other boxes")
    row.boxes = sum(ours)
    return row


def table(root: Path) -> Iterator[Row]:
    boxes = np.random.default_rng(0).integers(2, 300, (ANNOTATIONS, 4))
    path = root / "boxes.csv"
    with path.open("w") as file:
        file.write("filename,width,height,class,xmin,ymin,xmax,ymax\n")
        for i, (x, y, w, h) in enumerate(boxes.tolist()):
            file.write(f"{i // 50}.jpg,1360,765,c{i % 10},{x},{y},{x + w},{y + h}\n")

    def split_into_cells() -> int:
        with path.open(newline="") as file:
            return len(list(csv.reader(file)))

    floor = "`list(csv.reader(...))`"
    seconds, answers = race({"": partial(lagfast.load_labels, path), floor: split_into_cells})
    check(np.array_equal(answers[""].wh, boxes[:, 2:]), "the CSV's sizes")
    row = Row(f"CSV, {path.stat().st_size / 1e6:.0f} MB", ANNOTATIONS, seconds[""])
    row.limit = floor, seconds[floor]
    if sys.platform == "linux":
        _, memory = in_new_process("import lagfast", f"lagfast.load_labels({str(path)!r})")
        row.note = f"memory {memory:,.0f} MB"
    yield row


def yolo(root: Path) -> Iterator[Row]:
    if not (pillow := peer("PIL.Image")):
        return
    pillow.new("L", (320, 240)).save(jpeg := io.BytesIO(), "JPEG")
    boxes = np.random.default_rng(0).uniform(0.01, 0.5, (IMAGES, BOXES_PER_IMAGE, 4)).round(6)
    images = [root / "images" / f"{i:06}.jpg" for i in range(IMAGES)]
    texts = [root / "labels" / f"{i:06}.txt" for i in range(IMAGES)]
    for folder in ("images", "labels"):
        (root / folder).mkdir()
    for image, text, rows in zip(images, texts, boxes.tolist(), strict=True):
        image.write_bytes(jpeg.getvalue())
        text.write_text("".join("0 {:f} {:f} {:f} {:f}\n".format(*row) for row in rows))

    seconds, labels = timed(partial(lagfast.load_labels, root / "images"))
    check(np.allclose(labels.wh, boxes[..., 2:].reshape(-1, 2) * (320, 240)), "the YOLO sizes")
    peers = {}
    if loaders := peer("yolov5.utils.dataloaders"):
        # The scan alone: the peer is given its list of files, and has nowhere to save its cache.
        files = SimpleNamespace(
            im_files=list(map(str, images)),
            label_files=list(map(str, texts)),
            cache_version=0,
            workers=os.cpu_count(),
        )
        scan = loaders.LoadImagesAndLabels.cache_labels
        with quiet():
            peers["YOLOv5"], cache = timed(partial(scan, files, root / "absent" / "labels.cache"))
        check(cache["results"][0] == IMAGES, "the peer's count of files")
    yield Row(f"YOLO, {IMAGES:,} images", len(labels), seconds, peers)


def coco(root: Path) -> Iterator[Row]:
    if sys.platform != "linux":
        return
    rng = np.random.default_rng(0)
    boxes = rng.uniform(2, 200, (ANNOTATIONS, 4)).round(2)
    images = [
        {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in range(IMAGES)
    ]
    polygons = [
        json.dumps(points) for points in rng.uniform(0, 480, (999, 1, 48)).round(2).tolist()
    ]
    path = root / "instances.json"
    with path.open("w") as file:
        file.write(f'{{"images": {json.dumps(images)}, "annotations": [')
        for i, box in enumerate(boxes.tolist()):
            file.write(
                f'{"," if i else ""}{{"id": {i}, "image_id": {i % IMAGES}, "iscrowd": 0, '
                f'"segmentation": {polygons[i % 999]}, "category_id": {i % 80}, "bbox": {box}}}'
            )
        file.write("]}")

    check(np.allclose(lagfast.load_labels(path).wh, boxes[:, 2:]), "the COCO sizes")
    seconds, memory = in_new_process("import lagfast", f"lagfast.load_labels({str(path)!r})")
    theirs, their_memory = in_new_process("import json", f"json.load(open({str(path)!r}))")
    work = f"COCO with polygons, {path.stat().st_size / 1e6:.0f} MB"
    note = f"memory {memory:,.0f} MB, peer {their_memory:,.0f} MB"
    yield Row(work, ANNOTATIONS, seconds, {"json.load": theirs}, note=note)
