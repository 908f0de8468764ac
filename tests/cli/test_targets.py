"""The target decides the settings, and the figures decide the verdict."""

import json
import re

import numpy as np
import pytest

import lagfast
from lagfast.autoanchor import check_anchors
from support import configs, writers
from support.data import COCO_ANCHORS, SAMPLE, aerial_sizes
from support.trainer import model_with, pixels_of
from support.writers import put

CFG = configs.darknet(configs.COARSE_FIRST)


@pytest.fixture
def result(run):
    def command(*words):
        status, out, err = run(*words, "--json")
        assert status == 0, err
        return json.loads(out)

    return command


def dataset(folder, sizes, side=640, names="car"):
    rows = (
        f"a,{side},{side},0,0,{w},{h},{name}"
        for (w, h), name in zip(sizes, np.resize(names, len(sizes)), strict=True)
    )
    return put(folder / "d.csv", "\n".join(["file,width,height,xmin,ymin,xmax,ymax,class", *rows]))


@pytest.mark.parametrize("option", ["--write", "--compare", "--anchors"])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.yaml", configs.YAML, ("ratio", "letterbox")),
        ("a.cfg", CFG, ("iou", "stretch")),
        ("a.cfg", CFG.replace("channels", "letter_box=1\nchannels"), ("iou", "letterbox")),
    ],
    ids=["yaml", "cfg", "letter_box"],
)
def test_the_config_brings_its_trainers_ways(result, tmp_path, option, name, text, expected):
    path, command = put(tmp_path / name, text), "check" if option == "--anchors" else "anchors"
    found = result(command, SAMPLE, option, path, "--img-size", 608)
    assert (found["settings"]["metric"], found["settings"]["resize"]) == expected
    assert (found["sources"]["metric"], found["sources"]["input_size"]) == (str(path), "--img-size")
    flagged = result(command, SAMPLE, option, path, "--img-size", 608, "--resize", "none")
    assert (flagged["settings"]["resize"], flagged["sources"]["resize"]) == ("none", "--resize")


def test_darknet_stretches_and_gets_whole_numbers(result, tmp_path):
    writers.csv(tmp_path, [(1920, 1080, [(0, 0, 0, 120, 120)])])
    path = put(tmp_path / "a.cfg", configs.darknet([(8, "0")], "10,10").replace("416", "608"))
    found = result("anchors", tmp_path / "boxes.csv", "--write", path)
    assert "anchors = 38,68\n" in path.read_text() and found["anchors"] == [[[38, 68]]]
    assert found["report"]["mean_iou"] == pytest.approx(120 * 608 / 1080 / 68)


@pytest.mark.parametrize(
    ("text", "flags", "needed"),
    [
        (configs.YAML, [], "--img-size"),
        (configs.YAML.replace("Conv, [8, 3, 4]", "Stem, [8]"), ["--img-size", 640], "--strides"),
    ],
    ids=["size", "strides"],
)
def test_nothing_is_written_on_a_guess(run, tmp_path, text, flags, needed):
    path = put(tmp_path / "a.yaml", text)
    status, _, err = run("anchors", SAMPLE, "--write", path, *flags)
    assert (status, path.read_text()) == (1, text) and f"pass {needed}" in err
    assert run("anchors", SAMPLE, "--write", path, "--tile", 640, "--strides", 8, 16, 32)[0] == 0


def test_new_anchors_meet_those_that_they_replace(result, tmp_path):
    six = "10,14, 23,27, 37,58, 81,82, 135,169, 344,319"
    path = put(tmp_path / "a.cfg", configs.darknet([(64, "3,4,5"), (32, "0,1,2")], six))
    compared = result("anchors", SAMPLE, "--write", path)["compared"]
    assert [(layer["stride"], layer["anchors"][0]) for layer in compared["layers"]] == [
        (32, [10, 14]),
        (64, [81, 82]),
    ]
    assert len(result("anchors", SAMPLE, "--strides", 8, 16, 32, 64)["compared"]["layers"]) == 4
    assert result("anchors", SAMPLE, "--strides", 4, 8)["compared"] is None


def test_torchvision_gets_the_five_levels_of_faster_rcnn(run):
    status, out, _ = run("anchors", SAMPLE, "--export", "torchvision")
    assert status == 0 and re.findall(r"# stride (\d+)", out) == ["4", "8", "16", "32", "64"]


def test_tiles_set_the_input_size(result):
    found = result("anchors", SAMPLE, "--tile", 512, "--overlap", 0.5)
    tiles = lagfast.load_labels(SAMPLE).tiled(512, 0.5)
    assert found["anchors"] == lagfast.layered_anchors(tiles, 512, "auto").tolist()


WITH_SPECKS = np.r_[aerial_sizes(500).clip(5, 600), [[3, 3]] * 30]


@pytest.mark.parametrize(
    ("sizes", "names", "change"),
    [
        (aerial_sizes(500).clip(5, 600), ["car"] * 500, False),
        (WITH_SPECKS, [*"abcde", *["car"] * 525], False),
        (WITH_SPECKS, ["car"] * 530, True),
        (np.r_[aerial_sizes(500).clip(5, 600), [[500, 6]] * 100], ["car"] * 600, True),
    ],
    ids=["ordinary", "specks in one class of six", "specks in the only class", "cables"],
)
def test_the_verdict_is_what_check_anchors_does(result, tmp_path, sizes, names, change):
    path, config = dataset(tmp_path, sizes, names=names), put(tmp_path / "a.yaml", configs.YAML)
    for words in (["check", "--anchors"], ["anchors", "--compare"]):
        assert result(*words, config, path, "--img-size", 640)["verdict"]["change"] == change
    model = model_with(COCO_ANCHORS)
    check_anchors(path, model)
    assert np.array_equal(pixels_of(model).reshape(3, 6), COCO_ANCHORS) != change


def test_the_verdict_names_what_loses_and_what_had_nothing_to_fit(run, result, tmp_path):
    sizes = [[10, 13]] * 997 + [[30, 61], [62, 45], [33, 23]]
    path = dataset(tmp_path, sizes, names=[f"kind{i % 500}" for i in range(999)] + ["bus\x1b"])
    command = "anchors", path, "--img-size", 640, "--per-layer", 1, "-b", 0.075
    reasons = " ".join(result(*command)["verdict"]["reasons"])
    assert "sizes lose mean IoU: medium (1.00 to" in reasons
    assert "classes lose mean IoU: bus" in reasons and "stride 32 had no boxes" in reasons
    out = run(*command)[1]
    assert "mean IoU\nbus\\x1b " in out and "and 489 more" in out and out.count("\n") < 60


def test_the_advice_for_a_large_scene_mends_it(result, tmp_path):
    path = dataset(tmp_path, [[20, 20]] * 50, side=4000)
    [advice] = [
        r for r in result("anchors", path, "--img", 640)["verdict"]["reasons"] if "--tile" in r
    ]
    assert advice.endswith("recommends --tile 640 --scale 1.")
    assert "too small" not in str(result("anchors", path, "--tile", 640, "--scale", 1)["verdict"])
