"""Which labels a request selects, and when it stops at rivals."""

import os
import shutil

import pytest

from lagfast import FileContentError, load_labels
from support import writers
from support.writers import FORMATS, SMALL, put, put_image

every_format = pytest.mark.parametrize("format", FORMATS)
ROW = "0 .5 .5 .1 .1\n"
DOTA_ROW = "0 0 100 0 100 50 0 50 ship 0\n"


def scenes(root, format, names):
    """Scene number i has 2**i boxes, so a count tells which were read."""
    for i, name in enumerate(names):
        FORMATS[format](root / name, [(99, 99, [(0, 1, 1, 9, 9)] * 2**i)])


def tree(root, files):
    for name, text in files.items():
        put_image(root / name, 1000, 500) if text is None else put(root / name, text)
    return root


@every_format
@pytest.mark.parametrize(
    ("names", "split", "count"),
    [
        (["harbour", "train_station", "test_track"], None, 7),
        (["train_station", "test_track"], None, 3),
        (["harbour", "night_train", "crash_test"], None, 7),
        (["training_data/train", "training_data/val"], None, 1),
        (["test_site/train", "test_site/val"], "val", 2),
        (["X-train", "X-val", "X-test-dev"], None, 1),
        (["X-train", "X-val", "X-test-dev"], "test-dev", 4),
        (["obj_train_data", "obj_valid_data"], "val", 2),
        (["a/train2017", "a/val2017", "b/train", "b/val"], None, 5),
        (["trainval", "test"], None, 1),
        (["fold1", "fold11", "fold21"], "1", 1),
        (["train", "val"], "all", 3),
    ],
    ids=str,
)
def test_which_names_are_splits(tmp_path, format, names, split, count):
    scenes(tmp_path, format, names)
    assert len(load_labels(tmp_path, split=split)) == count


def test_the_summary_names_what_was_read_and_left_out(tmp_path):
    scenes(tmp_path, "dota", ["train", "val"])
    labels = load_labels(tmp_path)
    train, val = (str(tmp_path / split / "labelTxt") for split in ("train", "val"))
    assert (labels.read, labels.left_out) == ((train,), {val: "val split"})
    assert f"read {train}; left out {val} (val split)" in repr(labels)


@pytest.mark.parametrize("names", [("labelTxt-v1.0", "labelTxt-v1.5"), ("labelTxt", "old_labels")])
def test_two_versions_are_rivals(tmp_path, names):
    first, second = (f"{name}/a.txt" for name in names)
    tree(tmp_path, {"images/a.png": None, first: DOTA_ROW, second: DOTA_ROW * 2})
    for path in (tmp_path, tmp_path / "images"):
        with pytest.raises(FileContentError, match=f"{names[0]} and .*{names[1]} .*as the path"):
            load_labels(path)
    assert [len(load_labels(tmp_path / name)) for name in names] == [1, 2]


def test_two_formats_are_rivals_unless_they_are_copies(tmp_path):
    for writer in (writers.visdrone, writers.coco, writers.csv):
        writer(tmp_path, SMALL)
    labels = load_labels(tmp_path)
    assert (len(labels), labels.format, len(labels.left_out)) == (3, "visdrone", 2)
    writers.csv(tmp_path, SMALL[:1])
    with pytest.raises(FileContentError, match=r"format='visdrone'.*format='csv'"):
        load_labels(tmp_path)
    assert len(load_labels(tmp_path, format="csv")) == 2


def test_no_image_counts_twice(tmp_path):
    writers.csv(tmp_path, SMALL[:1])[0].rename(tmp_path / "set_train.csv")
    writers.csv(tmp_path, SMALL)[0].rename(tmp_path / "set_trainval.csv")
    assert [len(load_labels(tmp_path, split=split)) for split in (None, "all")] == [2, 3]


def test_splits_may_each_have_an_image_of_one_name(tmp_path):
    for split, side in (("train", 9), ("val", 20)):
        writers.csv(tmp_path, [(99, 99, [(0, 1, 1, side, side)])])[0].rename(
            tmp_path / f"{split}.csv"
        )
    assert len(load_labels(tmp_path, split="all")) == 2


def test_all_the_splits_of_a_data_yaml_once_each(tmp_path):
    files = {f"images/{s}/a.png": None for s in "ab"} | {f"labels/{s}/a.txt": ROW for s in "ab"}
    files["list.txt"] = "images/a/a.png\n./images/a/a.png"
    files["data.yaml"] = "train: [images/a, list.txt]\nval: images\ntest: absent"
    assert [len(load_labels(tree(tmp_path, files), split=s)) for s in (None, "all")] == [1, 2]


def test_what_cannot_be_used_is_no_rival(tmp_path):
    writers.coco(tmp_path, SMALL)
    put(tmp_path / "tags.json", '{"images": [], "annotations": [{"image_id": 0}]}')
    put(tmp_path / "spare/labels/a.txt", ROW)
    labels = load_labels(tmp_path)
    assert sorted(labels.left_out.values()) == ["no boxes", "no images"]
    assert (len(labels), labels.skipped) == (3, {})


def test_scenes_without_their_images_count_as_lost(tmp_path):
    files = {"a/images/a.png": None} | {f"{name}/labels/{name}.txt": ROW for name in "abc"}
    with pytest.raises(FileContentError, match="2 of 3 labels have no image"):
        load_labels(tree(tmp_path, files))


def test_a_data_yaml_does_not_borrow_the_working_folders_dataset(tmp_path, monkeypatch):
    writers.yolo(tmp_path / "other", SMALL)
    monkeypatch.chdir(tmp_path / "other")
    for mine in (tmp_path / "mine", tmp_path / "other" / "mine"):
        tree(mine, {"data.yaml": "train: images", "labels/a.txt": ROW})
        with pytest.raises(FileNotFoundError, match="mine/images"):
            load_labels(mine)


@every_format
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named_and_never_passed_over(tmp_path, format, encoding):
    FORMATS[format](tmp_path / "north", SMALL)
    [file] = FORMATS[format](tmp_path / "south", SMALL[:1])
    file.write_bytes((file.read_text() + "é").encode(encoding))
    with pytest.raises(FileContentError, match=rf"south.*{file.name}.*not UTF-8"):
        load_labels(tmp_path)


@pytest.mark.parametrize(("name", "text"), [("classes.txt", "é"), ("list.txt", "images/0.jpg")])
def test_lists_in_other_encodings(tmp_path, name, text):
    writers.yolo(tmp_path, SMALL)
    (tmp_path / "data.yaml").unlink()
    path = put(tmp_path / name, text.encode("utf-16"))
    with pytest.raises(FileContentError, match=rf"{name}.*not UTF-8"):
        load_labels(path if name == "list.txt" else tmp_path)


def test_only_a_folder_that_may_hold_labels_must_be_readable(tmp_path, monkeypatch):
    def scandir(path, real=os.scandir):
        if os.path.basename(path) in ("lost+found", "south"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    scenes(tmp_path, "voc", ["north", "lost+found"])
    shutil.copytree(tmp_path / "north", tmp_path / ".south")
    monkeypatch.setattr(os, "scandir", scandir)
    assert len(load_labels(tmp_path)) == 1
    (tmp_path / ".south").rename(tmp_path / "south")
    with pytest.raises(PermissionError, match="south"):
        load_labels(tmp_path)


EXPORTS = {
    "CVAT, for ultralytics": {
        "data.yaml": "path: .\ntrain: train.txt\nnames:\n  0: ship",
        "train.txt": "data/images/train/a.png",
        "images/train/a.png": None,
        "labels/train/a.txt": ROW,
    },
    "CVAT, for darknet": {
        "obj.data": "classes = 1\ntrain = data/train.txt\nnames = data/obj.names",
        "obj.names": "ship",
        "train.txt": "data/obj_train_data/a.png",
        "obj_train_data/a.png": None,
        "obj_train_data/a.txt": ROW,
    },
    "Roboflow, oriented": {
        "data.yaml": "train: ../train/images",
        "train/images/a.png": None,
        "train/labelTxt/a.txt": DOTA_ROW,
    },
    "DOTA, converted": {
        "classes.txt": "ship",
        "images/train/a.png": None,
        "labels/train/a.txt": "0 0 0 .1 0 .1 .1 0 .1",
        "labels/train/classes.txt": "ship",
        "labels/train_original/a.txt": DOTA_ROW,
    },
    "makesense": {
        "a.csv": "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,"
        "image_height\nship,5,5,100,50,a.png,1000,500"
    },
    "Open Images": {
        "a.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n"
        "a,ship,.1,.2,.1,.2,0\na,ship,0,1,0,1,1",
        "images/a.png": None,
    },
    "a corner and a size": {
        "a.csv": "file,class,left,top,width,height\na.png,ship,5,5,100,50",
        "a.png": None,
    },
}


@pytest.mark.parametrize("export", EXPORTS)
def test_common_exports(tmp_path, export):
    labels = load_labels(tree(tmp_path, EXPORTS[export]))
    assert writers.contents(labels) == [(1000, 500, "ship", 100, 50)]
