"""The README and the docs, as a reader would follow them."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest

from support import exports
from support.configs import YAML
from support.data import ROOT, python_environment
from support.manual import steps_of
from support.peers import OFFLINE, ignore_peer_warnings, peer

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PEERS = (
    "matplotlib",
    "onnxruntime",
    "pandas",
    "sahi",
    "supervision",
    "torch",
    "ultralytics",
    "yolov5",
)


def save_checkpoint(path):
    peer("torch").save({"model": exports.detector(path.stem), "train_args": {}}, path)


def draw_sample(path):
    runpy.run_path(str(ROOT / "examples" / "draw_sample.py"))["draw"](path.parent)


# What a page may take the reader to have.
FILES = {
    "photo.jpg": lambda path: exports.photo().save(path),
    "scene.jpg": lambda path: exports.photo().resize((1000, 700)).save(path),
    "yolov5n.onnx": lambda path: exports.export(path.stem, path),
    "yolov8n.onnx": lambda path: exports.export(path.stem, path),
    "yolov8n-seg.onnx": lambda path: exports.export(path.stem, path),
    "yolov5n.pt": save_checkpoint,
    "yolov8n.pt": save_checkpoint,
    "sample/data.yaml": draw_sample,
    "model.yaml": lambda path: path.write_text(YAML),
}


@ignore_peer_warnings
@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(steps_of(p))], ids=lambda p: p.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    code = "\n".join(text for kind, text in steps_of(page) if kind != "output")
    for name in PEERS:
        if re.search(rf"^(import|from) {name}\b", code, re.MULTILINE):
            peer(name)
    if ".onnx" in code:
        peer("onnxruntime")
    if ".tif" in code:
        peer("rasterio"), peer("pyogrio")
    if ".png" in code:
        peer("matplotlib")
    made_by_the_page = ("sample/data.yaml", "model.yaml") if page.stem == "tutorial" else ()
    for name, make in FILES.items():
        if name in code and name not in made_by_the_page:
            make(tmp_path / name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    command = [sys.executable, "-m", "support.manual", page]
    environment = python_environment(YOLO_CONFIG_DIR=str(tmp_path), **OFFLINE)
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-5000:]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target), link
