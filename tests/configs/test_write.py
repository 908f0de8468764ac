import os
import re
import shutil

import numpy as np
import pytest
import yaml
from numpy.testing import assert_array_equal

import lagfast
from lagfast._configs import open_config
from support import configs
from support.data import COCO_ANCHORS, aerial_sizes
from support.peers import ignore_peer_warnings, peer, yolov5_config
from support.writers import put


def search(**options):
    return lagfast.layered_anchors(aerial_sizes(3000), generations=1, **options)


FOUND = search()
ROWS = np.reshape(FOUND, (3, 6))
BLOCK = re.compile(r"anchors:.*373,326\]", re.DOTALL)


def yaml_rows(path):
    return np.float32(yaml.safe_load(path.read_bytes())["anchors"])


def without_numbers(data):
    return re.sub(rb"[\d.]+", b"", data)


@pytest.mark.parametrize(
    "text",
    [
        configs.YAML,
        "\ufeff# 🚀\r\n" + configs.YAML.replace("\n", "\r\n"),
        yaml.safe_dump(yaml.safe_load(configs.YAML)),
        BLOCK.sub(f"anchors: {COCO_ANCHORS}", configs.YAML),
    ],
    ids=["plain", "windows", "dumped", "one line"],
)
def test_only_the_numbers_of_a_yaml_change(tmp_path, text):
    path = put(tmp_path / "model.yaml", text)
    FOUND.write(path)
    assert_array_equal(yaml_rows(path), ROWS)
    assert without_numbers(path.read_bytes()) == without_numbers(text.encode())
    assert path.read_bytes().split(b"backbone")[1] == text.encode().split(b"backbone")[1]


def test_a_coarse_first_yaml_stays_so(tmp_path):
    path = put(tmp_path / "model.yaml", f"anchors: {COCO_ANCHORS[::-1]}")
    FOUND.write(path)
    assert_array_equal(yaml_rows(path), ROWS[::-1])


@pytest.mark.parametrize("old", ["3  # to be found", f"{COCO_ANCHORS}  # to be found"])
def test_a_yaml_takes_another_count(tmp_path, old):
    path = put(tmp_path / "model.yaml", BLOCK.sub(f"anchors: {old}", configs.YAML))
    found = search(per_layer=4)
    found.write(path)
    assert_array_equal(yaml_rows(path), np.reshape(found, (3, 8)))
    assert "# to be found" in path.read_text()


@pytest.mark.parametrize(
    "heads",
    [
        configs.COARSE_FIRST,
        configs.COARSE_FIRST[::-1],
        [(32, "0,1,2"), (8, "6,7,8"), (16, "3,4,5")],
    ],
)
def test_each_darknet_head_gets_the_anchors_of_its_stride(tmp_path, heads):
    text = configs.darknet(heads)
    path = put(tmp_path / "model.cfg", text)
    FOUND.write(path)
    [line] = set(re.findall(r"anchors = (.*)", path.read_text()))
    anchors = np.reshape(list(map(int, line.split(","))), (9, 2))
    for stride, mask in heads:
        assert_array_equal(
            anchors[list(map(int, mask.split(",")))], FOUND[FOUND.strides.index(stride)].round()
        )
    assert path.read_text() == configs.darknet(heads, line)


def test_overlapping_darknet_masks_are_parted(tmp_path):
    six = "10,14, 23,27, 37,58, 81,82, 135,169, 344,319"
    path = put(tmp_path / "tiny.cfg", configs.darknet([(32, "3,4,5"), (16, "1,2,3")], six))
    found = search(strides=(16, 32))
    found.write(path)
    assert re.findall(r"mask = (.*)", path.read_text()) == ["3,4,5", "0,1,2"]
    assert_array_equal(open_config(path).layers, np.round(found))


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("a.yaml", configs.YAML, {"strides": (8, 16)}, "3 layers, not 2"),
        ("a.yaml", configs.YAML, {"strides": (4, 8, 16)}, "has strides"),
        ("a.yaml", configs.YAML, {"per_layer": (4, 2, 3)}, "same number"),
        ("a.yaml", configs.YAML, {"per_layer": 4}, "comment"),
        ("a.yaml", "anchors: [&a [1,2, 3,4, 5,6], *a, *a]", {}, "alias"),
        ("a.yaml", f"anchors: &a {COCO_ANCHORS}\nteacher: *a", {}, "alias"),
        ("a.yaml", f"coco: &a {COCO_ANCHORS}\nanchors: *a", {}, "alias"),
        ("a.cfg", configs.darknet(configs.COARSE_FIRST), {"I": 608}, "for a 416x416 input"),
        ("a.pt", "0" * 2**21, {}, "config is needed"),
        ("a.yaml", "anchors: [[1, x]]", {}, "line 1"),
        ("a.yaml", "train: images", {}, "anchors:"),
        ("a.cfg", configs.darknet(configs.COARSE_FIRST), {"per_layer": 4}, "filters"),
        ("a.cfg", configs.darknet([(32, "7,8,9")]), {}, "line 22: the mask"),
        ("a.cfg", "[net]\n[region]\nanchors = 1,2", {}, r"no \[yolo\]"),
        ("a.py", "anchors = []", {}, "must be a YOLO"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_config_that_does_not_fit_is_left_alone(tmp_path, name, text, options, cause):
    path = put(tmp_path / name, text)
    with pytest.raises(ValueError, match=cause):
        search(**options).write(path)
    assert (path.read_text(), os.listdir(tmp_path)) == (text, [name])


def test_a_failed_write_loses_nothing(tmp_path, monkeypatch):
    def full_disk(handle):
        raise OSError("No space left on device")

    path = put(tmp_path / "a.yaml", configs.YAML)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        FOUND.write(path)
    assert (path.read_text(), os.listdir(tmp_path)) == (configs.YAML, ["a.yaml"])


@pytest.mark.usefixtures("links")
def test_links_and_permissions_survive(tmp_path):
    path = put(tmp_path / "a.yaml", configs.YAML)
    path.chmod(0o664)
    (link := tmp_path / "link.yaml").symlink_to(path)
    FOUND.write(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o664
    assert_array_equal(yaml_rows(path), ROWS)


def test_a_read_only_file_is_refused(tmp_path):
    path = put(tmp_path / "a.yaml", configs.YAML)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        FOUND.write(path)
    assert path.read_text() == configs.YAML


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root, to set owners")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_group_stays_and_the_owner_where_it_may(tmp_path, monkeypatch, may_give_away):
    def as_a_teammate(path, owner, group, chown=os.chown):
        if owner != -1:
            raise PermissionError
        chown(path, owner, group)

    path = put(tmp_path / "a.yaml", configs.YAML)
    os.chown(path, 1234, 5678)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", as_a_teammate)
    FOUND.write(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234 if may_give_away else 0, 5678)


@ignore_peer_warnings
@pytest.mark.parametrize(
    "name", ["yolov5n", "segment/yolov5n-seg", "hub/yolov3-tiny", "hub/yolov5-p2", "hub/yolov5n6"]
)
def test_yolov5_builds_what_was_written(tmp_path, name):
    path = shutil.copy(yolov5_config(f"{name}.yaml"), tmp_path)
    found = search(strides=open_config(path).strides)
    found.write(path)
    head = peer("yolov5.models.yolo").Model(path).model[-1]
    assert head.stride.tolist() == list(found.strides)
    assert_array_equal(head.anchors * head.stride[:, None, None], found)
