"""Every image, object and shape of a dataset is in its tiles, or the command stops."""

import csv
import json
import os
import shutil

import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw

import lagfast
from support import writers
from support.peers import ignore_peer_warnings, peer
from support.writers import put, put_image, tree

pytestmark = pytest.mark.filterwarnings("ignore:there is no val split")

BOX = "0 .5 .5 .1 .1"
ORIENTED = "0 .1 .24 .12 .2 .2 .36 .18 .4"
OUTLINE = "0 .1 .2 .2 .2 .2 .3 .15 .3 .15 .5 .1 .5"
DESCRIPTION = "train: images/train\nval: images/val\nnames: [thing]\n"


def yolo(root, **rows_by_folder):
    for folder, rows in rows_by_folder.items():
        tree(root, {f"images/{folder}/{folder}.png": None, f"labels/{folder}/{folder}.txt": rows})
    return root


def table_of(output):
    with open(output / "tiles.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def sources_in(output, split):
    rows = (row for row in table_of(output) if row["tile"].startswith(f"images/{split}/"))
    return [os.path.basename(row["source"]) for row in rows]


def rows_in(output):
    return [
        row.split()
        for file in output.glob("labels/*/*.txt")
        for row in file.read_text().splitlines()
    ]


def painted(root, rng, task):
    """Scenes in which each object has a class and a red level of its own. Green names the scene."""
    count = 0
    for scene in range(rng.integers(1, 12)):
        size = rng.integers(40, 260, 2)
        image, rows = Image.new("RGB", size.tolist(), (0, scene, 255)), []
        cells = rng.integers(1, 3)
        for cell in rng.permutation(cells**2)[: rng.integers(0 if scene else 1, 5)]:
            count += 1
            centre = (np.array(divmod(cell, cells)) + 0.5) * size / cells
            sides = {"detect": 4, "obb": 4, "segment": 7}[task]
            turn = np.pi / 4 if task == "detect" else rng.uniform(0, 6)
            angles = turn + np.arange(sides) * 2 * np.pi / sides
            radius = rng.uniform(9, size.min() / cells / 2 - 0.5)
            points = centre + radius * np.c_[np.cos(angles), np.sin(angles)]
            ImageDraw.Draw(image).polygon((points - 0.5).ravel().tolist(), (5 * count, scene, 0))
            shares = (
                np.r_[centre, np.ptp(points, axis=0)].reshape(2, 2) if task == "detect" else points
            )
            rows.append(" ".join(map(str, [count - 1, *(shares / size).ravel()])))
        put(root / "labels" / f"{scene}.txt", "\n".join(rows)) if rows else None
        (root / "images").mkdir(parents=True, exist_ok=True)
        image.save(root / "images" / f"{scene}.png")
    return scene + 1, count


@settings(max_examples=25)
@given(
    st.integers(0, 2**32), st.sampled_from(["detect", "obb", "segment"]), st.sampled_from([1, 0.8])
)
def test_painted_scenes_are_all_accounted_for(tmp_path_factory, seed, task, scale):
    root, rng = tmp_path_factory.mktemp("painted"), np.random.default_rng(seed)
    scenes, objects = painted(root / "in", rng, task)
    labels = lagfast.load_labels(root / "in", rows="box" if task == "detect" else "polygon")
    share = 0.3 if objects > 4 else None
    options = {"scale": scale, "keep_empty": 1, "png": True, "val_share": share}
    assert lagfast.write_tiles(labels, root / "out", 64, **options).task == task

    labelled, windows = set(), {"train": [], "val": []}
    for row in table_of(root / "out"):
        pixels = np.array(Image.open(root / "out" / row["tile"]))
        scene = int(os.path.basename(row["source"])[:-4])
        assert pixels.shape == (64, 64, 3) and pixels[0, 0, 1] == scene
        window = shapely.box(*(float(row[key]) for key in ("x1", "y1", "x2", "y2")))
        windows[row["tile"].split("/")[1]].append((scene, window))
        text = (
            (root / "out" / row["tile"].replace("images", "labels", 1))
            .with_suffix(".txt")
            .read_text()
        )
        for number, *shares in map(str.split, text.splitlines()):
            labelled.add(int(number))
            points = np.array(shares, float).reshape(-1, 2) * 64
            if task == "detect":
                points = points[0] + points[1] * [
                    [-0.5, -0.5],
                    [0.5, -0.5],
                    [0.5, 0.5],
                    [-0.5, 0.5],
                ]
            shape = shapely.make_valid(shapely.Polygon(points))
            y, x = np.mgrid[:64, :64] + 0.5
            is_its = (pixels[..., 0] == 5 * (int(number) + 1)) & (pixels[..., 2] == 0)
            assert is_its[shapely.contains_xy(shape.buffer(-2.5), x, y)].all()
            if task != "obb":  # which cannot follow a cut corner
                assert shapely.contains_xy(shape.buffer(2), x[is_its], y[is_its]).all()
    assert labelled == set(range(objects))
    for scene, size in zip(
        (int(os.path.basename(f)[:-4]) for f in labels.files), labels.image_wh, strict=True
    ):
        train, val = (
            shapely.union_all([w for s, w in own if s == scene]) for own in windows.values()
        )
        assert train.intersection(val).area == 0
        assert train.area + val.area == pytest.approx(size.prod(), rel=1e-4)
    assert len(labels.files) == scenes


def test_the_sets_beside_val_are_train_for_every_command(tmp_path):
    root = yolo(tmp_path / "in", train_day=BOX, train_night=BOX, val=BOX)
    lagfast.write_tiles(root, tmp_path / "out", 320)
    assert set(sources_in(tmp_path / "out", "train")) == {"train_day.png", "train_night.png"}
    assert len(lagfast.load_labels(root)) == 2


@pytest.mark.parametrize(
    ("folders", "cause"),
    [(["train", "val", "extra"], "extra: has labels, but"), (["val"], "no split 'train'")],
)
def test_it_stops_before_a_set_is_lost_or_val_is_trained_on(tmp_path, folders, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.write_tiles(
            yolo(tmp_path / "in", **dict.fromkeys(folders, BOX)), tmp_path / "out", 320
        )


@pytest.mark.parametrize("description", [None, DESCRIPTION, "train: train.txt\nval: val.txt"])
def test_images_with_no_label_file_are_background(tmp_path, description):
    root = tree(yolo(tmp_path / "in", train=BOX, val=BOX), {"images/val/empty.png": None})
    lists = {
        "train.txt": "images/train/train.png",
        "val.txt": "images/val/val.png\nimages/val/empty.png",
    }
    tree(root, {"data.yaml": description} | lists if description else {})
    lagfast.write_tiles(root, tmp_path / "out", 320)
    assert sources_in(tmp_path / "out", "val").count("empty.png") == 8


@pytest.mark.parametrize("names", [("train", "val"), ("fold1", "fold2")])
def test_the_images_of_another_split_are_no_background(tmp_path, names):
    root = tree(tmp_path / "yolo_train", {"images/a.png": None, "images/b.png": None})
    tree(root, {f"labels/{names[0]}/a.txt": BOX, f"labels/{names[1]}/b.txt": BOX})
    assert len(lagfast.load_labels(root, split=names[0], images=root / "images").files) == 1


def test_an_image_whose_labels_were_not_read_is_no_background(tmp_path):
    root = tree(yolo(tmp_path / "in", train=BOX, val=BOX), {"data.yaml": DESCRIPTION})
    tree(root, {"images/train/b.png": None, "images/train/b.json": "{}"})
    with pytest.raises(ValueError, match="1 images of train have label files"):
        lagfast.write_tiles(root, tmp_path / "out", 320)


@pytest.mark.filterwarnings("ignore:left . images out")
def test_coco_files_that_list_all_images_keep_each_where_it_is_labelled(tmp_path):
    for split, labelled in (("train", 0), ("val", 1)):
        scenes = [(90, 60, [(0, 5, 5, 30, 20)] * (image == labelled)) for image in range(3)]
        writers.coco(tmp_path / "in", scenes)[0].rename(tmp_path / f"in/{split}.json")
        put_image(tmp_path / f"in/{labelled}.jpg", 90, 60)
    lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 100, keep_empty=1)
    assert [sources_in(tmp_path / "out", name) for name in ("train", "val")] == [
        ["0.jpg"],
        ["1.jpg"],
    ]


def test_a_test_split_that_repeats_train_leaves_val_alone(tmp_path):
    put(yolo(tmp_path / "in", train=BOX, val=BOX) / "data.yaml", DESCRIPTION + "test: images/train")
    with pytest.warns(UserWarning, match="out of test"):
        lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 320)
    assert sorted(os.listdir(tmp_path / "out/images")) == ["train", "val"]


@pytest.mark.parametrize("other", [{"boxes": [[5, 5, 15, 25]]}, {"cls": ["bus"]}])
def test_an_image_with_two_sets_of_labels_stops_it(tmp_path, other):
    put_image(path := tmp_path / "in/a.png", 90, 60)
    given = {"boxes": [[5, 5, 35, 25]], "image": [0], "image_wh": [[90, 60]], "files": [path]}
    train, val = (lagfast.Labels.from_arrays(**given | own) for own in ({}, other))
    with pytest.raises(ValueError, match="was found for both"):
        lagfast.write_tiles({"train": train, "val": val}, tmp_path / "out", 100)


def test_a_val_that_repeats_train_can_be_held_out(tmp_path):
    writers.yolo(tmp_path / "in", [(90, 60, [(0, 5, 5, 30, 20)])] * 10)
    put(tmp_path / "in/data.yaml", "train: images\nval: images")
    with pytest.warns(UserWarning, match="left 10 images out of val"):
        lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 100, val_share=0.2)
    assert [len(sources_in(tmp_path / "out", name)) for name in ("train", "val")] == [8, 2]


def test_cocos_images_with_no_annotation_are_background(tmp_path):
    writers.coco(tmp_path, [(90, 60, [(0, 5, 5, 30, 20)]), (70, 50, [])])
    assert lagfast.load_labels(tmp_path).image_wh.tolist() == [[90, 60], [70, 50]]


@pytest.mark.parametrize(
    ("train", "task", "chosen", "lengths"),
    [
        (f"{ORIENTED}\n{ORIENTED}\n{BOX}", None, "obb", {9}),
        (OUTLINE, None, "segment", {9, 13}),
        (OUTLINE, "obb", "obb", {9}),
        (OUTLINE, "detect", "detect", {5}),
    ],
)
def test_all_splits_have_one_task(tmp_path, train, task, chosen, lengths):
    root = yolo(tmp_path / "in", train=train, val=ORIENTED)
    assert lagfast.write_tiles(root, tmp_path / "out", 1000, task=task).task == chosen
    assert set(map(len, rows_in(tmp_path / "out"))) == lengths


def test_an_outline_that_a_seam_parts_stays_one_object(tmp_path):
    fork = np.array(
        [[10, 10], [150, 10], [150, 90], [10, 90], [10, 70], [120, 70], [120, 30], [10, 30]]
    )
    put_image(tmp_path / "in/a.png", 180, 100)
    put(tmp_path / "in/a.txt", " ".join(map(str, [0, *(fork / [180, 100]).ravel()])))
    lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 100)
    [row] = (tmp_path / "out/labels/train/000000_a_0_0.txt").read_text().splitlines()
    assert shapely.Polygon(
        np.array(row.split()[1:], float).reshape(-1, 2) * 100
    ).area == pytest.approx(3600)


@pytest.mark.parametrize("form", ["points", "runs", "packed runs"])
def test_cocos_outlines_are_read_for_the_task_segment(tmp_path, form):
    mask = np.zeros((60, 90), np.uint8, order="F")
    mask[:, 10:20] = mask[40:, 20:50] = 1
    outline = [[10, 0, 20, 0, 20, 40, 50, 40, 50, 60, 10, 60]]
    if form == "runs":
        ends = np.flatnonzero(np.diff(mask.T.ravel(), prepend=0, append=1))
        outline = {"size": [60, 90], "counts": np.diff(ends, prepend=0).tolist()}
    elif form == "packed runs":
        outline = {
            "size": [60, 90],
            "counts": peer("pycocotools.mask").encode(mask)["counts"].decode(),
        }
    [path] = writers.coco(tmp_path / "in", [(90, 60, [(0, 10, 0, 40, 60)])])
    document = json.loads(path.read_text())
    document["annotations"][0]["segmentation"] = outline
    put(path, json.dumps(document))
    put_image(tmp_path / "in/0.jpg", 90, 60)
    assert lagfast.write_tiles(path, tmp_path / "boxes", 100).task == "detect"
    lagfast.write_tiles(path, tmp_path / "out", 100, task="segment")
    [row] = rows_in(tmp_path / "out")
    assert shapely.Polygon(np.array(row[1:], float).reshape(-1, 2) * 100).area == pytest.approx(
        1200
    )


def test_keypoints_do_not_vanish(run, tmp_path):
    pose = f"{BOX} .47 .47 2 .53 .53 2"
    put(
        yolo(tmp_path / "in", train=pose, val=pose) / "data.yaml", DESCRIPTION + "kpt_shape: [2, 3]"
    )
    command = "tile", tmp_path / "in", tmp_path / "out", "--tile", 320
    assert "--task detect" in run(*command)[2]
    assert run(*command, "--task", "detect")[0] == 0


def test_corners_in_reading_order_are_one_box():
    corners = [[[10, 10], [110, 10], [10, 60], [110, 60]]]
    cut = lagfast.Labels.from_arrays(corners, image=[0], image_wh=[[1000, 500]]).tiled(320)
    assert shapely.area(shapely.polygons(cut.corners)).tolist() == [5000]


def test_a_small_scene_is_padded_so_that_no_trainer_enlarges_it(tmp_path):
    writers.yolo(tmp_path / "in", [(640, 480, [(0, 100, 100, 40, 40)])])
    written = lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 640, scale=0.5)
    assert_allclose(lagfast.load_labels(written.data).resized(640), [[20, 20]], atol=0.01)


def test_arrays_are_written_once_they_name_their_images(tmp_path):
    put_image(tmp_path / "in/a.png", 90, 60)
    given = {"boxes": [[5, 5, 35, 25]], "image": [0], "image_wh": [[90, 60]]}
    with pytest.raises(ValueError, match="files="):
        lagfast.write_tiles(lagfast.Labels.from_arrays(**given), tmp_path / "out", 100)
    labels = lagfast.Labels.from_arrays(**given, files=[tmp_path / "in/a.png"])
    put_image(tmp_path / "in/b.png", 90, 60)
    other = lagfast.Labels.from_arrays(**given, files=[tmp_path / "in/b.png"])
    lagfast.write_tiles({"train": labels, "valid": other}, tmp_path / "out", 100)
    assert len(rows_in(tmp_path / "out")) == 2


@ignore_peer_warnings
@pytest.mark.slow
@pytest.mark.parametrize(("task", "ending"), [("detect", ""), ("obb", "-obb"), ("segment", "-seg")])
def test_ultralytics_trains_on_every_label(tmp_path, monkeypatch, task, ending):
    ultralytics = peer("ultralytics")
    monkeypatch.setattr(peer("ultralytics.data.utils"), "check_font", lambda _: None)
    painted(tmp_path / "in", np.random.default_rng(3), task)
    labels = lagfast.load_labels(tmp_path / "in", rows="box" if task == "detect" else "polygon")
    written = lagfast.write_tiles(labels, tmp_path / "out", 128, val_share=0.3)
    model = ultralytics.YOLO(f"yolo11n{ending}.yaml")
    quiet = {"plots": False, "amp": False, "workers": 0, "project": tmp_path / "runs"}
    model.train(data=written.data, epochs=1, imgsz=64, batch=8, **quiet)
    loaders = model.trainer.train_loader, model.trainer.test_loader
    loaded = sum(len(image["cls"]) for loader in loaders for image in loader.dataset.labels)
    assert loaded == len(rows_in(tmp_path / "out"))
    assert all(map(np.isfinite, model.trainer.metrics.values()))
    shutil.rmtree(tmp_path / "runs")


@ignore_peer_warnings
def test_yolov5_loads_every_label(tmp_path):
    painted(tmp_path / "in", np.random.default_rng(3), "detect")
    with open(lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 128).data) as file:
        data = yaml.safe_load(file)
    loader = peer("yolov5.utils.dataloaders").LoadImagesAndLabels
    dataset = loader(os.path.join(data["path"], data["train"]))
    assert sum(map(len, dataset.labels)) == len(rows_in(tmp_path / "out"))
