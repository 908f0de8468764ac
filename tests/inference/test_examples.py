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


def test_the_toy_harbour_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    ships = runpy.run_path(str(EXAMPLES / "toy.py"))["SHIPS"]
    found = boxes_from("detect_in_scene.py", tmp_path / "a.png")
    assert sorted(map(tuple, found.tolist())) == sorted(ships) and (tmp_path / "a.png").exists()
