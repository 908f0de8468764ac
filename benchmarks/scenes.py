"""A GeoTIFF that is larger than memory: detecting in it by tiles, and cutting it."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

import lagfast
from answers import check
from harness import Row, compared, in_new_process, peer, quiet
from lagfast._cli import main as command

SIDE, SMALL_SIDE, PART, BLOCK, TILE = 30_720, 2560, 3072, 512, 640
GROUND = 0.6  # of the scene. The rest is a transparent border.
OBJECTS = 5000


def run(options: Namespace) -> Iterator[Row]:
    if not (peer("rasterio") and sys.platform == "linux"):
        return
    side = SIDE if options.max_boxes >= 10**7 else SMALL_SIDE
    with tempfile.TemporaryDirectory() as folder:
        blocks, strips = (
            draw(Path(folder, kind, "a.tif"), side, kind) for kind in ("blocks", "strips")
        )
        yield from detecting(blocks, strips, side)
        for scale in (1, 0.71, 0.125):
            yield cutting(blocks, side, scale, "blocks")
        yield cutting(strips, side, 0.71, "strips")
        if options.model:
            yield whole_command(options.model, Path(folder), options.scenes)


def draw(path: Path, side: int, kind: str) -> Path:
    """A disc of textured ground, with labels all over it."""
    rasterio, rng = peer("rasterio"), np.random.default_rng(0)
    coarse = Image.fromarray(rng.integers(0, 250, (16, 16, 3), np.uint8)).resize((BLOCK, BLOCK))
    grain = rng.integers(0, 4, (BLOCK, side, 3), np.uint8)  # or it would unpack as fast as a copy
    texture = np.tile(coarse, (1, side // BLOCK, 1)) + grain
    radius, steps = side * np.sqrt(GROUND / np.pi), (np.arange(side, dtype="f4") - side / 2) ** 2
    layout = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK} if kind == "blocks" else {}
    layout |= {"crs": "EPSG:32616", "transform": rasterio.Affine(0.1, 0, 7e5, 0, -0.1, 37e5)}
    path.parent.mkdir()
    with rasterio.open(
        path, "w", "GTiff", side, side, 4, dtype="uint8", compress="deflate", zlevel=1, **layout
    ) as file:
        for top in range(0, side, BLOCK):
            is_ground = steps[top : top + BLOCK, None] + steps < radius**2
            bands = np.stack([*texture.transpose(2, 0, 1), np.full(is_ground.shape, 255, "u1")])
            file.write(bands * is_ground, window=((top, top + BLOCK), (0, side)))
    centres = 0.5 + rng.uniform(-0.3, 0.3, (OBJECTS, 2))
    rows = np.c_[centres, rng.uniform(20, 100, (OBJECTS, 2)) / side]
    rows[0, 2:] = 900 / side
    np.savetxt(path.with_suffix(".txt"), rows, "0 %.8f %.8f %.8f %.8f")
    return path


def ours(path: str) -> int:
    """How many tiles the model was shown."""
    shown = []
    lagfast.detect_by_tiles(path, lambda batch: shown.append(len(batch)) or [[]] * len(batch), TILE)
    return sum(shown)


def plain_loop(path: str, grids: int) -> int:
    """The first `grids` of them. It does not look at the alpha band."""
    rasterio, windows = peer("rasterio"), []
    with rasterio.Env(GDAL_CACHEMAX=2**27), rasterio.open(path) as file:
        for zoom in 4 ** np.arange(grids):
            own = lagfast.tile_windows(file.shape[::-1], TILE * zoom).tolist()
            for x1, y1, x2, y2 in own:
                shape = (y2 - y1) // zoom, (x2 - x1) // zoom
                file.read([1, 2, 3], window=((y1, y2), (x1, x2)), out_shape=shape)
            windows += own
            if len(own) == 1:
                break
    lagfast.merge_tiles([[]] * len(windows), windows)
    return len(windows)


def memory(work: str) -> tuple[float, str]:
    seconds, megabytes = in_new_process("import lagfast, scenes", work)
    return seconds, f"memory {megabytes:,.0f} MB"


def detecting(blocks: Path, strips: Path, side: int) -> Iterator[Row]:
    for path in (blocks, strips):
        works = {"": partial(ours, str(path))}
        works["a plain rasterio loop"] = partial(plain_loop, str(path), 9)
        finest = "that loop on the finest grid", partial(plain_loop, str(path), 1)
        work = f"`detect_by_tiles`, {side:,} px in {path.parent.name}, with no model"
        row, answers = compared(work, 0, works, finest)
        shown, windows = answers.values()
        check(GROUND * windows < shown <= windows, "the number of tiles with ground")
        row.note = f"{shown:,} tiles; {memory(f'scenes.ours({str(path)!r})')[1]}"
        yield row


def cutting(path: Path, side: int, scale: float, kind: str) -> Row:
    output = path.parent.with_name("tiles")
    call = f"lagfast.write_tiles({str(path.parent)!r}, {str(output)!r}, {TILE}, scale={scale})"
    seconds, note = memory(f"import warnings; warnings.simplefilter('ignore'); {call}")
    written = lagfast.load_labels(output)
    check(len(written) >= OBJECTS, "the number of labels")
    shutil.rmtree(output)
    work = f"`write_tiles`, {side:,} px in {kind}, at scale {scale:g}"
    return Row(work, OBJECTS, seconds, note=f"{len(written.files):,} tiles; {note}")


def whole_command(model: Path, folder: Path, scenes: Path | None) -> Row:
    """On a mosaic of a dataset's images if there is one, since objects take time too."""
    pixels = np.random.default_rng(0).integers(0, 256, (PART, PART, 3), np.uint8)
    for n, path in enumerate(sorted(scenes.rglob("*.jpg"))[:9] if scenes else ()):
        y, x = np.multiply(divmod(n, 3), third := PART // 3)
        pixels[y : y + third, x : x + third] = (
            Image.open(path).convert("RGB").resize((third, third))
        )
    Image.fromarray(pixels).save(scene := folder / "part.tif", compression="tiff_adobe_deflate")
    session, inside = peer("onnxruntime").InferenceSession, []
    network = session.run

    def timed_run(*arguments: Any) -> Any:
        start, outputs = time.perf_counter(), network(*arguments)
        inside.append(time.perf_counter() - start)
        return outputs

    def with_lagfast() -> tuple[int, float]:
        inside.clear()
        start, output = time.perf_counter(), folder / "found.geojson"
        with quiet(), mock.patch.object(session, "run", timed_run):
            check(
                command(["detect", str(model), str(scene), "--output", str(output)]) == 0, "detect"
            )
        outside = 1 - sum(inside) / (time.perf_counter() - start)
        return len(json.loads(output.read_text())["features"]), outside

    def with_sahi() -> int:
        with quiet():
            loaded = peer("sahi").AutoDetectionModel.from_pretrained(
                "ultralytics", model_path=str(model), confidence_threshold=0.25, task="detect"
            )
            sliced = peer("sahi.predict").get_sliced_prediction(str(scene), loaded, TILE, TILE)
        return len(sliced.object_prediction_list)

    works = {"": with_lagfast} | ({"SAHI": with_sahi} if peer("sahi.predict") else {})
    row, answers = compared(f"`lagfast detect`, {PART:,} px, with {model.stem}", 0, works)
    row.boxes, outside = with_lagfast()
    check(abs(row.boxes - answers.get("SAHI", row.boxes)) <= 3 + 0.25 * row.boxes, "the objects")
    row.note = f"{outside:.0%} of the time is outside the network"
    return row
