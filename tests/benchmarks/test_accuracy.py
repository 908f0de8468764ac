"""A tiny case of benchmarks/accuracy: the real trainer, for one epoch."""

import json
import re
import subprocess
import sys
from importlib.resources import files

import pytest
import yaml

from support import exports
from support.data import COCO_ANCHORS, ROOT
from support.peers import peer

pytestmark = pytest.mark.slow


def compare(folder, *options, script="run.py"):
    script = ROOT / "benchmarks" / "accuracy" / script
    recipe = ["--seeds", "0", "--img-size", "128", "--epochs", "1", "--output", folder / "out"]
    command = [sys.executable, script, folder / "sample", *recipe, *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def sample(tmp_path):
    peer("yolov5"), peer("faster_coco_eval")
    draw = [sys.executable, ROOT / "examples" / "draw_sample.py", tmp_path / "sample"]
    subprocess.run(draw, check=True)


def test_it_trains_records_and_resumes(tmp_path):
    first = compare(tmp_path, "--anchors", "stock")
    assert first.returncode == 0, first.stderr[-3000:]
    second = compare(tmp_path, "--anchors", "stock", "default")
    assert second.returncode == 0, second.stderr[-3000:]
    assert "default-0" in second.stderr and "stock-0" not in second.stderr

    lines = (tmp_path / "out" / "runs.jsonl").read_text().splitlines()
    stock, default = map(json.loads, lines)
    assert stock["anchors"] == COCO_ANCHORS != default["anchors"]
    assert stock["recipe"]["boxes"] == [2000, 400]
    assert "| sample | default |" in second.stdout

    changed = compare(tmp_path, "--anchors", "stock", "--batch-size", "4")
    assert changed.returncode and "another --name" in changed.stderr


def test_it_starts_from_the_anchors_of_the_users_model(tmp_path):
    model, own = tmp_path / "mine.yaml", [[4, 6], [12, 9], [33, 20]]
    missing = compare(tmp_path, "--model", model)
    assert missing.returncode == 2 and "mine.yaml: no such file" in missing.stderr

    config = yaml.safe_load((files("yolov5") / "models" / "yolov5n.yaml").read_text())
    model.write_text(yaml.safe_dump({**config, "anchors": own}))
    run = compare(tmp_path, "--model", model, "--anchors", "stock")
    assert run.returncode == 0, run.stderr[-3000:]
    assert json.loads((tmp_path / "out" / "runs.jsonl").read_text())["anchors"] == own

    model.write_text(yaml.safe_dump(config))
    edited = compare(tmp_path, "--model", model, "--anchors", "stock")
    assert edited.returncode and "another --name" in edited.stderr


def test_it_trains_on_tiles_and_scores_whole_images(tmp_path):
    run = compare(tmp_path, "--budget", "3", script="run_plan.py")
    assert run.returncode == 0, run.stderr[-3000:]
    whole, tiles = map(json.loads, (tmp_path / "out" / "runs.jsonl").read_text().splitlines())
    assert not whole["option"]["tile"] and tiles["option"]["tile"] == 128
    assert [sum(count for _, count, _ in one["found"]) for one in (whole, tiles)] == [400, 400]
    assert "tiles of 128" in run.stdout


def test_it_scores_each_way_to_merge(tmp_path):
    peer("sahi")
    peer("torch").save({"model": exports.detector("yolov5n")}, tmp_path / "model.pt")
    script = ROOT / "benchmarks" / "accuracy" / "run_merging.py"
    scenes = tmp_path / "sample" / "images" / "val"
    command = [sys.executable, script, tmp_path / "model.pt", scenes, "--tile", "1280"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    assert run.stdout.count("| SAHI's default |") == run.stdout.count("| `merge_tiles` |") == 2


@pytest.mark.parametrize("detector", ["faster-rcnn", "retinanet", "yolov3"])
def test_it_trains_a_detector_that_assigns_by_iou(tmp_path, detector):
    peer("huggingface_hub"), peer("safetensors")
    for split in ("train", "val"):
        for image in sorted((tmp_path / "sample" / "images" / split).iterdir())[1:]:
            image.unlink()
            (tmp_path / "sample" / "labels" / split / f"{image.stem}.txt").unlink()
    script, file = ROOT / "benchmarks" / "accuracy" / "run_resnet.py", tmp_path / "runs.jsonl"
    recipe = ["--steps", "1", "--crop", "64", "--scratch", "--seeds", "0", "--records", file]
    command = [sys.executable, script, tmp_path / "sample", detector, *recipe]
    run = subprocess.run([*command, "--anchors", "stock", "lag"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    stock, lag = map(json.loads, file.read_text().splitlines())
    assert stock["anchors"] != lag["anchors"] and f"| {detector}, sample | lag |" in run.stdout

    command = [sys.executable, script.with_name("verdicts.py"), file, tmp_path]
    judged = subprocess.run(command, capture_output=True, text=True)
    gain = lag["scores"]["AP"] - stock["scores"]["AP"]
    assert re.search(rf"\| lag \| (keep|change) \| {re.escape(f'{gain:+.1f}')} ", judged.stdout)
    file.write_text(f"{json.dumps(stock)}\n{json.dumps(lag | {'anchors': stock['anchors']})}\n")
    outdated = subprocess.run(command, capture_output=True, text=True)
    assert outdated.returncode and "other anchors than were trained" in outdated.stderr
