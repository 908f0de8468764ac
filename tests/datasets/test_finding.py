"""Which labels a request selects, and when it stops at rivals."""

import contextlib
import cProfile
import os
import pstats
import re
import shutil

import pytest

from lagfast import FileContentError, load_labels
from support import writers
from support.writers import FORMATS, SMALL, put, tree

every_format = pytest.mark.parametrize("format", FORMATS)
ROW = "0 .5 .5 .1 .1\n"
DOTA_ROW = "0 0 100 0 100 50 0 50 ship 0\n"


def scenes(root, format, names):
    """Scene number i has 2**i boxes, so a count tells which were read."""
    for i, name in enumerate(names):
        FORMATS[format](root / name, [(99, 99, [(0, 1, 1, 9, 9)] * 2**i)])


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
        with pytest.raises(FileNotFoundError, match=r"mine.images"):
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
    "CVAT, with its one split": {
        "data.yaml": "path: .\ndefault: default.txt\nnames: [ship]",
        "default.txt": "data/images/default/a.png",
        "images/default/a.png": None,
        "labels/default/a.txt": ROW,
    },
    "darknet, which looks beside the image first": {
        "obj.data": "train = train.txt\nnames = obj.names",
        "obj.names": "ship",
        "train.txt": "images/a.png",
        "images/a.png": None,
        "images/a.txt": ROW,
        "labels/a.txt": "0 .5 .5 .5 .5",
    },
    "Label Studio, for YOLO": {
        "notes.json": '{"categories": [{"id": 0, "name": "ship"}], "info": {}}',
        "classes.txt": "ship",
        "images/a.png": None,
        "labels/a.txt": ROW,
    },
    "mmrotate": {"trainval/images/a.png": None, "trainval/annfiles/a.txt": DOTA_ROW},
    "images in a folder named for the split": {
        "train_labels.csv": "filename,class,xmin,ymin,xmax,ymax\na.png,ship,0,0,100,50",
        "train/a.png": None,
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


@pytest.mark.parametrize("format", ["yolo", "voc", "coco"])
@pytest.mark.parametrize("name", ["val", "Test"])
def test_an_only_split_that_is_held_out_must_be_asked_for(tmp_path, format, name):
    scenes(tmp_path, format, [name])
    with pytest.raises(FileContentError, match=f"no split 'train', only {name.lower()}.*split="):
        load_labels(tmp_path)
    assert len(load_labels(tmp_path, split=name)) == len(load_labels(tmp_path / name)) == 1


@pytest.mark.parametrize(
    ("name", "is_read"),
    [("trainval", True), ("Fold 1", True), ("my_test", False), ("minival", False)],
)
def test_the_only_split_of_a_data_yaml(tmp_path, name, is_read):
    writers.yolo(tmp_path, SMALL)
    put(tmp_path / "data.yaml", f"{name}: images\nnc: 3\nauthor: nobody")
    with contextlib.nullcontext() if is_read else pytest.raises(FileContentError, match=name):
        assert load_labels(tmp_path).split == name.lower()


@pytest.mark.parametrize("format", ["yolo", "dota", "voc", "labelme"])
@pytest.mark.parametrize("real", [0, 1])
@pytest.mark.usefixtures("links")
def test_label_files_that_are_links_to_nothing_stop_the_read(tmp_path, format, real):
    for file in FORMATS[format](tmp_path, SMALL * 5)[real:]:
        file.unlink()
        file.symlink_to(tmp_path / "gone")
    with pytest.raises(FileContentError, match=rf"{real}\.\w+: is a link .* {9 - real} more"):
        load_labels(tmp_path)


@pytest.mark.parametrize("path", ["", "list.txt"])
@pytest.mark.usefixtures("links")
def test_one_lost_label_does_not_make_its_image_a_background(tmp_path, path):
    lost, *_ = writers.yolo(tmp_path, SMALL * 2)
    lost.unlink()
    lost.symlink_to(tmp_path / "gone")
    put(tmp_path / "list.txt", "images/0.jpg\nimages/1.jpg")
    with pytest.raises(FileContentError, match=r"0\.txt: is a link"):
        load_labels(tmp_path / path)


@pytest.mark.parametrize("real", ["all", "whole"])
@pytest.mark.usefixtures("links")
def test_a_split_that_links_to_its_sibling(tmp_path, real):
    files = {f"images/{s}/a.png": None for s in (real, "val")}
    tree(tmp_path, files | {f"labels/{real}/a.txt": ROW, "labels/val/a.txt": ROW * 2})
    for role in ("images", "labels"):
        (tmp_path / role / "train").symlink_to(real)
    assert [len(load_labels(tmp_path, split=split)) for split in (None, "all")] == [1, 3]


@pytest.mark.usefixtures("links")
def test_other_links_change_nothing(tmp_path):
    files = {f"images/{s}/a.png": None for s in ("train", "val")}
    tree(tmp_path, files | {"labels/train/a.txt": ROW, "labels/val/a.txt": ROW * 2, "logs/a": ""})
    for name in ("train", "train_copy"):
        (tmp_path / name).symlink_to("labels/train")
    for name in ("a.json", "b.json", "a.txt"):
        (tmp_path / "logs" / name).symlink_to("gone")
    assert [len(load_labels(tmp_path, split=split)) for split in (None, "all")] == [1, 3]


@every_format
def test_many_folders_take_linear_work(tmp_path, format):
    def calls(count):
        for scene in range(count):
            FORMATS[format](tmp_path / str(count) / f"scene{scene}", SMALL[:1])
        with cProfile.Profile() as profile:
            assert len(load_labels(tmp_path / str(count))) == 2 * count
        return pstats.Stats(profile).total_calls

    calls(1)  # for the imports
    assert calls(160) < 8.5 * calls(20)


UNKNOWN = {
    "UAVDT": {"M01/gt/gt.txt": "1,1,300,200,100,50,1,1,1", "M01/img1/000001.png": None},
    "KITTI": {"label_2/a.txt": "Car 0 0 -1.5 300 150 400 200 1.6 1.7", "image_2/a.png": None},
    "KITTI, renamed": {"labels/a.txt": "Car 0 0 -1.5 300 150 400 200", "images/a.png": None},
    "Label Studio's JSON": {"a.json": '[{"id": 1, "annotations": [{"result": []}]}]'},
    "Supervisely": {"a.json": '{"size": {"width": 9, "height": 9}, "objects": []}'},
    "other GeoJSON": {"a.geojson": '{"features": [{"properties": {"name": "a"}}]}'},
    "other XML": {"a.xml": "<dataset><images><image file='a.png'/></images></dataset>"},
    "a table of masks": {"a.csv": "ImageId,EncodedPixels\na.png,1 2"},
    "four points": {"labels/a.txt": "10,10,110,10,110,60,10,60", "images/a.png": None},
    "Parquet": {"a.parquet": "PAR1"},
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_format_is_not_called_by_a_known_name(tmp_path, name):
    tree(tmp_path, UNKNOWN[name])
    for path in (tmp_path, tmp_path / next(iter(UNKNOWN[name]))):
        with pytest.raises(FileContentError, match=r"yolo, voc, coco.*from_arrays") as caught:
            load_labels(path)
        said = str(caught.value).replace(str(tmp_path), "").partition("lagfast reads")[0]
        assert not re.search("yolo|coco|voc|xview", said, re.IGNORECASE)
