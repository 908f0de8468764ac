import csv
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import lagfast
from lagfast._training_set import split_tiles
from support import writers
from support.peers import peer
from support.writers import put, put_image

# A stadium, two cars of which one lies on a seam, and a scene that fits one tile.
SCENES = [
    (400, 300, [(1, 20, 20, 260, 200), (0, 300, 250, 20, 10), (2, 88, 10, 16, 8)]),
    (90, 60, [(0, 5, 5, 30, 20)]),
]


@pytest.fixture
def tile(run, tmp_path):
    def command(source, *flags, status=0):
        result = run("tile", source, tmp_path / "out", "--tile", 100, *flags)
        assert result[0] == status, result[2]
        return result[1 + status]

    return command


def table_of(output):
    with open(output / "tiles.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def noise(path, width, height, **options):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return pixels


def boxes_in(labels):
    rows = zip(
        labels.cls, labels.boxes.tolist(), labels.image_wh[labels.image].tolist(), strict=True
    )
    return sorted((labels.class_names[cls], *np.round(box, 2), *size) for cls, box, size in rows)


@pytest.mark.parametrize("scale", [1, 0.6])
@pytest.mark.parametrize("format", writers.FORMATS)
def test_it_writes_the_set_that_tiled_describes(tile, tmp_path, format, scale):
    if format == "xview":
        peer("rasterio")
    source = tmp_path / "in"
    writers.FORMATS[format](source, SCENES)
    for index, (width, height, _) in enumerate(SCENES):
        put_image(source / "images" / f"{index}.jpg", width, height)
    if format == "coco":
        document = json.loads((source / "boxes.json").read_text())
        for image in document["images"]:
            image["file_name"] = f"{image['id']}.jpg"
        put(source / "boxes.json", json.dumps(document))

    printed = tile(source, "--scale", scale)
    written = lagfast.load_labels(tmp_path / "out", rows="polygon" if format == "dota" else None)
    assert boxes_in(written) == boxes_in(lagfast.load_labels(source).tiled(100, scale=scale))
    assert list(written.class_names)[:3] == [0, 1, 2]
    assert (written.corners is None) == (format not in ("dota", "fair1m"))
    [stadium] = [line.split() for line in printed.splitlines() if line.startswith("people")]
    assert stadium[1] == "1" and stadium[-1] == "0"


def test_each_tile_has_the_pixels_of_its_window(tile, tmp_path):
    writers.yolo(tmp_path / "in", SCENES[:1])
    (tmp_path / "in/images/0.jpg").unlink()
    sideways = Image.Exif()
    sideways[0x0112] = 6
    pixels = np.rot90(noise(tmp_path / "in/images/0.png", 300, 400, exif=sideways), -1)
    tile(tmp_path / "in", "--png", "--keep-empty", 1)
    *rows, whole = table_of(tmp_path / "out")
    windows = [[int(row[key]) for key in ("x1", "y1", "x2", "y2")] for row in rows]
    assert windows == lagfast.tile_windows((400, 300), 100).tolist()
    for row, (x1, y1, x2, y2) in zip(rows, windows, strict=True):
        with Image.open(tmp_path / "out" / row["tile"]) as image:
            assert_array_equal(image, pixels[y1:y2, x1:x2])
            assert not image.getexif()
    assert list(whole.values())[1:] == [
        str(tmp_path / "in/images/0.png"),
        *["0", "0", "400", "300", "100", "75"],
    ]


def test_ignored_regions_are_blanked_but_for_the_objects_in_them(tile, tmp_path):
    pixels = noise(tmp_path / "in/images/a.png", 90, 90)
    put(tmp_path / "in/annotations/a.txt", "10,10,50,40,0,0,0,0\n50,40,20,20,1,4,0,0\n")
    tile(tmp_path / "in", "--png")
    expected = pixels.copy()
    expected[10:50, 10:60] = 114
    expected[40:60, 50:70] = pixels[40:60, 50:70]
    with Image.open(tmp_path / "out" / table_of(tmp_path / "out")[0]["tile"]) as image:
        assert_array_equal(image.crop((0, 0, 90, 90)), expected)


def test_crowds_are_ignored_regions_in_coco_and_csv(tmp_path):
    annotations = [{"image_id": 7, "bbox": [n, 2, 30, 4], "iscrowd": n} for n in (0, 1)]
    document = {"images": [{"id": 7, "width": 50, "height": 20}], "annotations": annotations}
    rows = "width,height,xmin,ymin,xmax,ymax,iscrowd\n50,20,0,2,30,6,0\n50,20,1,2,31,6,1\n"
    for path in (put(tmp_path / "a.json", json.dumps(document)), put(tmp_path / "a.csv", rows)):
        labels = lagfast.load_labels(path)
        assert (labels.ignored.tolist(), labels.ignored_image.tolist()) == ([[1, 2, 31, 6]], [0])


def test_a_stated_share_of_empty_tiles_is_kept_by_a_seed(run, tmp_path):
    writers.yolo(tmp_path / "in", [(1700, 1700, [(0, 5, 5, 20, 20)])])
    kept = []
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        printed = run("tile", tmp_path / "in", tmp_path / name, "--tile", 100, "--seed", seed)[1]
        kept.append([row["tile"] for row in table_of(tmp_path / name)])
    assert "1 tiles with objects, 22 of 440 empty tiles" in printed
    assert kept[0] == kept[1] != kept[2] and len(os.listdir(tmp_path / "a/labels/train")) == 23


def test_every_split_is_written_with_one_numbering(tile, tmp_path):
    for split, classes in (("train", (0, 1)), ("valid", (1, 2))):
        writers.dota(tmp_path / "in" / split, [(90, 90, [(c, 9, 9, 40, 20) for c in classes])])
    put_image(tmp_path / "in/test/images/0.jpg", 9, 9)
    tile(tmp_path / "in")
    description = yaml.safe_load((tmp_path / "out/data.yaml").read_text())
    assert description["val"].startswith("val-") and "test" not in description
    train, val = (lagfast.load_labels(tmp_path / "out", split=name) for name in ("train", "val"))
    assert (set(train.by_class()), set(val.by_class())) == (
        {"pedestrian", "people"},
        {"people", "bicycle"},
    )


def test_only_the_chosen_classes_are_written(tile, tmp_path):
    writers.yolo(tmp_path / "in", SCENES)
    tile(tmp_path / "in", "--classes", "bicycle")
    assert lagfast.load_labels(tmp_path / "out").class_names == {0: "bicycle"}


def test_a_chosen_class_may_be_in_any_split(tile, tmp_path):
    for split, classes in (("train", (0, 1)), ("val", (1, 2))):
        writers.dota(tmp_path / "in" / split, [(90, 90, [(c, 9, 9, 40, 20) for c in classes])])
    assert "boat" in tile(tmp_path / "in", "--classes", "bicycle,boat", status=1)
    tile(tmp_path / "in", "--classes", "pedestrian", "bicycle")
    val = lagfast.load_labels(tmp_path / "out", split="val")
    assert (set(val.by_class()), len(val.class_names)) == ({"bicycle"}, 2)


def test_no_image_is_in_both_train_and_val(tile, tmp_path):
    for name in "abc":
        put(tmp_path / f"in/Annotations/{name}.xml", writers.voc_text(90, 60, SCENES[1][2]))
        put_image(tmp_path / f"in/JPEGImages/{name}.jpg", 90, 60)
    for split, names in (("trainval", "a\nb"), ("val", "b"), ("test", "c")):
        put(tmp_path / f"in/ImageSets/Main/{split}.txt", names)
    tile(tmp_path / "in")
    written = {(row["tile"].split("/")[1], row["source"][-5]) for row in table_of(tmp_path / "out")}
    assert written == {("train", "a"), ("val", "b"), ("test", "c")}


def test_an_empty_val_split_gets_advice_that_works(tile, tmp_path):
    writers.yolo(tmp_path / "in/train", SCENES)
    writers.yolo(tmp_path / "in/val", [(90, 60, [])])
    assert "--split train" in tile(tmp_path / "in", status=1)
    tile(tmp_path / "in", "--split", "train")


@pytest.mark.parametrize(("numbers", "changed"), [((0, 1), False), ((0, 3), True)])
def test_it_says_when_classes_get_other_numbers(run, tmp_path, numbers, changed):
    put_image(tmp_path / "in/images/a.jpg", 90, 60)
    put(tmp_path / "in/labels/a.txt", "".join(f"{n} .5 .5 .2 .2\n" for n in numbers))
    err = run("tile", tmp_path / "in", tmp_path / "out", "--tile", 100)[2]
    assert ("other numbers" in err) == changed


def test_tiles_are_not_written_into_their_source(run, tile, tmp_path):
    writers.yolo(tmp_path, SCENES)
    among_images = run("tile", tmp_path / "data.yaml", tmp_path / "images/tiles", "--tile", 100)
    assert "is inside the dataset" in among_images[2]
    assert "is inside the dataset" in tile(tmp_path, status=1)


def test_names_stay_inside_and_apart_and_stay_text(tile, tmp_path):
    names = ["a/x.jpg", "b/x.jpg", "../in/a/../y z;$(a).jpg"]
    for name in names:
        put_image(tmp_path / "in" / name, 50, 50)
    rows = [f'{name},50,50,1,1,9,9,"no: [x"' for name in names]
    put(
        tmp_path / "in/a.csv", "\n".join(["filename,width,height,xmin,ymin,xmax,ymax,class", *rows])
    )
    tile(tmp_path / "in/a.csv")
    assert len(os.listdir(tmp_path / "out/images/train")) == 3
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == {0: "no: [x"}


def test_a_tile_that_would_fill_the_memory_is_refused(tile, tmp_path):
    writers.yolo(tmp_path / "in", SCENES)
    assert "from 1 to 8,192" in tile(tmp_path / "in", "--tile", 100_000, status=1)


def test_a_folder_with_files_is_left_alone(tile, tmp_path):
    writers.yolo(tmp_path / "in", SCENES)
    put(tmp_path / "out/.notes", "mine")
    assert "has files, such as .notes" in tile(tmp_path / "in", status=1)
    assert os.listdir(tmp_path / "out") == [".notes"]


def test_a_stopped_run_leaves_nothing_that_looks_finished(run, tmp_path, monkeypatch):
    writers.yolo(tmp_path / "in", SCENES)
    write, seen = split_tiles.TiledSplit.write_scene, []

    def write_and_stop(*arguments):
        write(*arguments)
        seen.extend(os.listdir(tmp_path / "out"))
        raise KeyboardInterrupt

    monkeypatch.setattr(split_tiles.TiledSplit, "write_scene", write_and_stop)
    assert run("tile", tmp_path / "in", tmp_path / "out", "--tile", 100)[0] == 130
    assert set(seen) == {".unfinished"} and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "'0.jpg' is not in"),
        (lambda path: put_image(path, 200, 150), "is 200 x 150, but its labels are for"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "cannot be decoded"),
    ],
    ids=["missing", "another size", "cut off"],
)
def test_a_bad_image_is_named(tile, tmp_path, damage, cause):
    writers.csv(tmp_path / "in", SCENES[:1])
    noise(tmp_path / "in/0.jpg", 400, 300)
    damage(tmp_path / "in/0.jpg")
    assert cause in tile(tmp_path / "in", status=1) and not (tmp_path / "out").exists()


def test_a_photo_that_pillow_would_refuse(tile, tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100_000)
    writers.yolo(tmp_path / "in", [(900, 900, [(0, 5, 5, 20, 20)])])
    assert "1 tiles with objects" in tile(tmp_path / "in") and Image.MAX_IMAGE_PIXELS == 100_000


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot catch SIGTERM")
def test_sigterm_cleans_up_as_ctrl_c_does(tmp_path):
    writers.yolo(tmp_path / "in", [(4000, 4000, [(0, 5, 5, 20, 20)])] * 9)
    words = ["tile", tmp_path / "in", tmp_path / "out", "--tile", "64", "--keep-empty", "1"]
    with subprocess.Popen([sys.executable, "-m", "lagfast", *words]) as process:
        while process.poll() is None and not (tmp_path / "out/.unfinished/images").exists():
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 130 and not (tmp_path / "out").exists()


def test_a_set_that_has_moved_never_gives_the_tiles_of_a_later_one(tile, tmp_path):
    writers.yolo(tmp_path / "in", SCENES)
    tile(tmp_path / "in", "--classes", "bicycle")
    (tmp_path / "out").rename(tmp_path / "old")
    tile(tmp_path / "in")
    old = yaml.safe_load((tmp_path / "old/data.yaml").read_text())
    assert not os.path.exists(os.path.join(old["path"], old["train"]))
    assert set(lagfast.load_labels(tmp_path / "old/data.yaml").by_class()) == {"bicycle"}


@given(st.integers(0, 2**32), st.sampled_from([0.3, 0.7, 1]))
def test_oriented_boxes_count_by_their_own_area_and_keep_their_angle(tmp_path, seed, min_visible):
    rng = np.random.default_rng(seed)
    poses = np.r_[
        [[50, 50, 9, 5, 1]], rng.uniform((50, 50, 30, 4, 0), (210, 150, 70, 20, 3), (12, 5))
    ]
    offsets = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2
    offsets = offsets.real * poses[:, 2:3] + 1j * offsets.imag * poses[:, 3:4]
    points = poses[:, :1] + 1j * poses[:, 1:2] + offsets * np.exp(1j * poses[:, 4:])
    corners = np.stack([points.real, points.imag], axis=-1)
    put_image(tmp_path / "images/a.jpg", 260, 200)
    rows = (f"{' '.join(map(str, own.ravel()))} n{n}" for n, own in enumerate(corners))
    labels = lagfast.load_labels(put(tmp_path / "labelTxt/a.txt", "\n".join(rows)))
    assert_allclose(labels.corners, corners, atol=1e-4)

    cut, windows = labels.tiled(100, min_visible=min_visible), lagfast.tile_windows((260, 200), 100)
    shapes, frames = shapely.polygons(corners), shapely.box(*windows.T)
    shares = (
        shapely.area(shapely.intersection(shapes[:, None], frames)) / shapely.area(shapes)[:, None]
    )
    held = {
        (int(cut.class_names[c][1:]), tile)
        for c, tile in zip(cut.cls, cut.image, strict=True)
        if tile < len(windows)
    }
    assert held == set(zip(*np.nonzero(shares >= min_visible - 1e-6), strict=True))
    assert (cut.corners >= 0).all() and (cut.corners <= cut.image_wh[cut.image, None] + 1e-4).all()
    for cls, image, own in zip(cut.cls, cut.image, cut.corners, strict=True):
        if image < len(windows) and min_visible >= 0.7:
            truth = shapely.intersection(shapes[int(cut.class_names[cls][1:])], frames[image])
            written = shapely.Polygon(own + windows[image, :2])
            assert written.intersection(truth).area > 0.6 * written.union(truth).area


@pytest.mark.parametrize(
    ("name", "text", "is_oriented"),
    [
        ("labels/a.txt", "0 .5 .1 .9 .5 .5 .9 .1 .5", True),
        ("labels/a.txt", "0 .5 .1 .9 .5 .5 .9 .1 .5\n0 .1 .1 .3 .1 .3 .3", False),
        ("a.csv", "filename,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,50,10,90,50,50,90,10,50", True),
        (
            "a.xml",
            "<annotation><object><robndbox><cx>50</cx><cy>50</cy><w>56.5685</w><h>56.5685</h>"
            "<angle>0.785398</angle></robndbox></object></annotation>",
            True,
        ),
    ],
    ids=["yolo", "outlines", "csv", "voc"],
)
def test_labels_keep_the_corners_of_oriented_boxes(tmp_path, name, text, is_oriented):
    put_image(tmp_path / "images/a.jpg", 100, 100)
    labels = lagfast.load_labels(put(tmp_path / name, text), rows="polygon")
    if is_oriented:
        assert_allclose(labels.corners, [[[50, 10], [90, 50], [50, 90], [10, 50]]], atol=1e-3)
    else:
        assert labels.corners is None
