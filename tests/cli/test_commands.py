import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import lagfast
from support import configs
from support.data import COCO_ANCHORS, SAMPLE
from support.writers import put


def test_the_report_stands_beside_the_stock_anchors(run):
    status, out, err = run("anchors", SAMPLE, "--img-size", 640)
    ours, stock = (
        report.sizes["large"].mean_iou
        for report in (
            lagfast.layered_anchors(SAMPLE, 640, "auto").report,
            lagfast.evaluate(SAMPLE, COCO_ANCHORS, 640),
        )
    )
    assert status == 0 and f"{ours:.4f} / {stock:.4f}" in out and "Verdict: keep" in out
    assert "2,400 boxes" in err and "under 3" in err


@pytest.mark.parametrize("lists", ["16 32 --img-size 640 384", "16,32 --img-size 640x384"])
def test_json_holds_what_the_api_gives(run, lists):
    options = "--classes car,truck --method kmeans --metric ratio --resize stretch --seed 3 --json"
    _, out, _ = run("anchors", "--strides", *lists.split(), SAMPLE, *options.split(), "-b", 0.1)
    labels = lagfast.load_labels(SAMPLE).select(["car", "truck"])
    found = lagfast.kmeans_anchors(
        labels, (640, 384), b=0.1, strides=(16, 32), metric="ratio", resize="stretch", seed=3
    )
    result = json.loads(out)
    assert result["anchors"] == found.tolist()
    assert result["report"] == json.loads(json.dumps(found.report.to_dict()))
    assert result["settings"]["seed"] == 3


def test_export_prints_only_the_text_to_paste(run):
    rpn = {"strides": (4, 8, 16, 32, 64), "resize": "long-short"}
    found = lagfast.layered_anchors(SAMPLE, (1333, 800), "auto", **rpn)
    assert run("anchors", SAMPLE, "--export", "mmdet-rpn")[1] == found.export("mmdet-rpn")


def test_write_takes_its_levels_from_the_config_and_check_agrees(run, tmp_path):
    path = put(tmp_path / "a.cfg", configs.darknet([(64, "5,6,7,8"), (32, "0,1,2,3,4")]))
    before = json.loads(run("check", SAMPLE, "--anchors", path, "--json")[1])
    flags = "--write", path, "--compare", path, "--force", "--json"
    written = json.loads(run("anchors", SAMPLE, *flags)[1])
    after = json.loads(run("check", SAMPLE, "--anchors", path, "--json")[1])
    assert (written["settings"]["strides"], written["settings"]["per_layer"]) == ([32, 64], [5, 4])
    assert written["compared"]["sizes"] == before["report"]["sizes"]
    assert written["report"] == after["report"] != before["report"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_plot_takes_any_name_as_text(run, tmp_path):
    dataset = put(tmp_path / "$^$.csv", SAMPLE.read_bytes())
    assert run("anchors", dataset, "--plot", tmp_path / "a.png")[0] == 0
    with Image.open(tmp_path / "a.png") as picture:
        assert (213, 94, 0) in {colour[:3] for _, colour in picture.getcolors(1 << 20)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--img-size 0", "--img-size"),
        ("--img-size big", "whole numbers"),
        ("--per-layer 4 2 3 --export yolov5 --img-size 640", "same number"),
        ("--classes boat", "no class 'boat'"),
        ("--split val", "no split"),
        ("--write missing.yaml", "missing.yaml: "),
        ("--plot a.doc", "must end in"),
        ("--export yolov5", "pass --img-size"),
        ("--overlap 0.1", "needs --tile"),
        ("--tile 64 --overlap 1", "overlap"),
        ("-b big", "number or auto"),
        ("--json --export yolov5", "not allowed"),
    ],
)
def test_an_error_is_one_line(run, options, cause):
    status, out, err = run("anchors", SAMPLE, *options.split())
    assert status != 0 and not out
    assert err.startswith("error: ") and cause in err and err.count("\n") == 1


def test_control_characters_do_not_reach_the_terminal(run):
    assert run("anchors", "\x1b[2Jgone")[2] == "error: \\x1b[2Jgone: no such file or folder\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_notes_stay_out_of_the_json_when_stderr_is_closed():
    command = [sys.executable, "-m", "lagfast", "anchors", SAMPLE, "--json"]
    output = subprocess.check_output(["sh", "-c", '"$@" 2>&-', "sh", *command])
    assert json.loads(output)["report"]["boxes"] == 2400


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_plot_that_fails_leaves_the_old_one(run, tmp_path, monkeypatch):
    def full_disk(handle):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    path = put(tmp_path / "a.png", "old")
    assert run("anchors", SAMPLE, "--plot", path)[0] == 1
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_info_as_a_program():
    output = subprocess.check_output([sys.executable, "-m", "lagfast", "info", "--json"])
    assert json.loads(output)["version"] == lagfast.__version__


def test_a_darknet_cfg_brings_its_input_size(run, tmp_path):
    text = configs.darknet(configs.COARSE_FIRST).replace("width=416", "width=1280")
    config = put(tmp_path / "a.cfg", text.replace("height=416", "height=704"))
    assert "1280x704" in run("anchors", SAMPLE, "--write", config, "--force")[2]
    checked = json.loads(run("check", SAMPLE, "--anchors", config, "--json")[1])
    found = lagfast.layered_anchors(SAMPLE, (1280, 704), "auto", resize="stretch")
    assert checked["anchors"] == np.round(found).tolist()


def test_options_in_the_order_that_people_type_them(run):
    tidy = run("anchors", SAMPLE, "--img-size", 640, "--classes", "car", "truck")
    assert run("anchors", "--img", 640, "--classes", "car", "truck", SAMPLE) == tidy
    assert run("anchors", "--classes", "car")[0] == run("anchors", SAMPLE, "--write", "")[0] == 2


def test_a_result_is_evaluated_as_it_was_resized():
    found = lagfast.layered_anchors(SAMPLE, resize="stretch", generations=0)
    assert lagfast.evaluate(SAMPLE, found) == found.report
