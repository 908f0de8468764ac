import io
import json

import pytest
from numpy.testing import assert_allclose

import lagfast
from lagfast import load_labels
from lagfast._base import progress
from support import writers
from support.data import COCO_ANCHORS
from support.writers import put


@pytest.fixture
def labels(tmp_path):
    writers.yolo(tmp_path, writers.SMALL)
    return lagfast.load_labels(tmp_path)


@pytest.mark.parametrize(
    ("rule", "scales"),
    [
        ("letterbox", [[2], [2], [1.5]]),
        ("stretch", [[2, 2.4], [2, 2.4], [5, 1.5]]),
        ("long-short", [[2], [2], [2.5]]),
        ("none", 1),
    ],
)
def test_resize_rules(labels, rule, scales):
    assert_allclose(labels.resized((400, 240), resize=rule), labels.wh * scales)


def test_select_by_name_or_number(labels):
    chosen = labels.select(["Bicycle", 1])
    assert chosen.wh.tolist() == [[200, 8], [2, 64]]
    assert chosen.skipped == {"other class": 1}
    with pytest.raises(ValueError, match=r"no class 'boat'.*0 'pedestrian'"):
        labels.select("boat")


def test_tiny_files(labels, tmp_path):
    assert labels.tiny_files() == {str(tmp_path / "labels" / "1.txt"): 1}
    assert (len(labels.tiny_files(32)), labels.tiny_files(640)) == (2, {})


def test_searches_take_labels_or_a_path(labels, tmp_path):
    sizes = labels.resized(320, "stretch")
    for search in (lagfast.layered_anchors, lagfast.kmeans_anchors):
        assert search(tmp_path, 320, resize="stretch") == search(sizes, 320)
    report = lagfast.evaluate(labels, COCO_ANCHORS, 320, resize="stretch")
    assert report == lagfast.evaluate(sizes, COCO_ANCHORS, 320)


def test_a_datasets_zero_size_boxes_reach_the_report(tmp_path):
    writers.csv(tmp_path, [(50, 50, [(0, 5, 5, 9, 0), (0, 5, 5, 9, 9)])])
    with pytest.warns(UserWarning, match="skipped 1 of 2") as caught:
        assert lagfast.layered_anchors(tmp_path).report.skipped == 1
    assert len(caught) == 1


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(labels, tmp_path, monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    lagfast.load_labels(tmp_path)
    assert ("Reading labels" in stream.getvalue()) == terminal


@pytest.mark.parametrize("classes", [("1", "2", "10", ""), ("1.0", "2.0", "10.0", "car")])
def test_numbered_classes_keep_their_numbers_among_others(tmp_path, classes):
    rows = [f"99,99,0,0,5,5,{name}" for name in classes]
    text = "\n".join(["width,height,xmin,ymin,xmax,ymax,class", *rows])
    assert load_labels(put(tmp_path / "a.csv", text)).cls.tolist() == [1, 2, 10, 11]


def test_coco_files_that_number_their_classes_differently(tmp_path):
    for name, side in (("car", 5), ("ship", 50)):
        document = {
            "images": [{"id": 0, "width": 99, "height": 99}],
            "annotations": [{"image_id": 0, "category_id": 1, "bbox": [0, 0, side, side]}],
            "categories": [{"id": 1, "name": name}],
        }
        put(tmp_path / f"{name}.json", json.dumps(document))
    labels = load_labels(tmp_path)
    assert [labels.select(name).wh.tolist() for name in ("car", "ship")] == [[[5, 5]], [[50, 50]]]
