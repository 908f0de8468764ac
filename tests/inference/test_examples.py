import runpy
import subprocess
import sys

import numpy as np

from support.data import ROOT

EXAMPLES = ROOT / "examples"


def boxes_from(script, *arguments):
    output = subprocess.check_output([sys.executable, EXAMPLES / script, *arguments], text=True)
    return np.array([line.split()[-4:] for line in output.splitlines()], float)


def test_the_toy_harbour_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    ships = runpy.run_path(str(EXAMPLES / "toy.py"))["SHIPS"]
    found = boxes_from("detect_in_scene.py", tmp_path / "a.png")
    assert len(found) == len(ships) and (tmp_path / "a.png").exists()
    assert np.abs(found[:, None] - ships).max(axis=2).min(axis=0).max() <= 4
