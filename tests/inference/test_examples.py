import runpy
import subprocess
import sys

import numpy as np
import pytest

from support import exports
from support.data import ROOT
from support.peers import ignore_peer_warnings, peer

EXAMPLES = ROOT / "examples"


def boxes_from(script, *arguments):
    output = subprocess.check_output([sys.executable, EXAMPLES / script, *arguments], text=True)
    return np.array([line.split()[-4:] for line in output.splitlines()], float)


@ignore_peer_warnings
@pytest.mark.parametrize(
    ("name", "nms"), [("yolov5n", "yolov5.utils.general"), ("yolov8n", "ultralytics.utils.nms")]
)
def test_a_stock_export_gives_its_makers_boxes(tmp_path, name, nms):
    model = exports.export(name, tmp_path / "model.onnx")
    exports.photo().save(tmp_path / "photo.png")
    found = boxes_from("detect_in_photo.py", tmp_path / "model.onnx", tmp_path / "photo.png")
    with peer("torch").no_grad():
        [expected] = peer(nms).non_max_suppression(model(exports.batch()))
    # The two runtimes round differently, which can swap close scores.
    gaps = np.abs(found[:, None] - expected[:, :4].numpy().clip(0, 640)).max(2).min(1)
    assert len(found) > 10 and (gaps < 1).mean() > 0.95


@ignore_peer_warnings
@pytest.mark.parametrize(
    "name", ["yolov8n", "yolo11n-seg", "yolo11n-obb", "yolo26n", "yolo26n-obb"]
)
def test_every_layout_gives_the_boxes_of_ultralytics_predictor(tmp_path, monkeypatch, name):
    peer("onnx"), peer("onnxruntime")
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)  # where ultralytics writes its export
    # It needs a border, but no resampling, which the two libraries do differently.
    photo = exports.photo().crop((0, 0, 160, 96))
    model = exports.lively_model(
        f"{name}.yaml", np.array(photo.resize((160, 128)))[None], tmp_path, -1.5
    )
    path = model.export(
        format="onnx", imgsz=(128, 160), simplify=False, **({"nms": False} if "26" in name else {})
    )
    if name == "yolov8n":
        exports.to_float16(path)
    # It compares rotated boxes in another way, so it is asked for all candidates.
    settings = {"imgsz": (128, 160), "conf": 0.25, "iou": 1.0 if "obb" in name else 0.45}
    [result] = peer("ultralytics").YOLO(path).predict(photo, **settings, max_det=999)

    found = runpy.run_path(str(EXAMPLES / "detect_in_photo.py"))["OnnxDetector"](path)(photo)
    expected = result.obb.xywhr[:, :2] if "obb" in name else result.boxes.xyxy
    gaps = np.abs(found[:, None, : expected.shape[1]] - expected.numpy()).max(2).min(1)
    assert len(found) > 3 and (gaps < 1).mean() > 0.8


def test_the_toy_harbour_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    ships = runpy.run_path(str(EXAMPLES / "toy.py"))["SHIPS"]
    found = boxes_from("detect_in_scene.py", tmp_path / "a.png")
    assert len(found) == len(ships) and (tmp_path / "a.png").exists()
    assert np.abs(found[:, None] - ships).max(axis=2).min(axis=0).max() <= 4


@ignore_peer_warnings
def test_an_oriented_export_runs_by_tiles(tmp_path, monkeypatch):
    peer("onnx"), peer("onnxruntime")
    monkeypatch.chdir(tmp_path)
    photo = exports.photo().crop((0, 0, 300, 200))
    photo.save("scene.png")
    tile = np.array(photo.crop((0, 0, 128, 128)))
    model = exports.lively_model("yolo11n-obb.yaml", tile[None], tmp_path, -1.5)
    path = model.export(format="onnx", imgsz=128, simplify=False)
    found = boxes_from("detect_in_scene.py", "a.png", path, "scene.png")
    assert len(found) > 3 and found[:, 0].max() > 128
