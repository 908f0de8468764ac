"""Labels from a map, and `lagfast detect` back to it."""

import csv
import json
import shlex

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from PIL import Image

import lagfast
from support.data import unpack
from support.maps import PLACES, UTM, on_the_map, perfect_model, put_raster, put_shapes
from support.peers import ignore_peer_warnings, peer
from support.writers import put

# A hall with a yard that several seams cross, and a small house. In pixels.
HALL = (
    shapely.box(30, 40, 250, 140) - shapely.box(100, 70, 140, 100) - shapely.box(200, 40, 250, 60)
)
SHAPES = np.array(
    [
        HALL,
        shapely.Polygon([(280, 180), (320, 180), (320, 200), (300, 200), (300, 230), (280, 230)]),
    ]
)
NAMES = ["hall", "=house()"]


def scene():
    y, x = np.mgrid[:260, :400] + 0.5
    return np.dstack([*(shapely.contains_xy(shape, x, y) for shape in SHAPES), x < 0]) * np.uint8(
        255
    )


def ious(some, others):
    return shapely.area(shapely.intersection(some, others)) / shapely.area(
        shapely.union(some, others)
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return perfect_model(tmp_path_factory.mktemp("model") / "best.onnx", NAMES)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("name", "crs"), [("a.geojson", "EPSG:4326"), ("a.gpkg", "EPSG:3857"), ("a.shp", UTM)]
)
def test_shapes_land_on_their_pixels(tmp_path, place, name, crs):
    put_raster(tmp_path / "images/north.tif", scene(), place)
    put_shapes(tmp_path / name, on_the_map(SHAPES, place, crs), crs, Class=NAMES)
    labels = lagfast.load_labels(tmp_path)
    assert [labels.class_names[number] for number in labels.cls] == NAMES
    assert ious(labels.outlines, SHAPES).min() > 0.9999
    assert_allclose(labels.boxes, shapely.bounds(SHAPES), atol=1e-3)


def test_what_is_no_object_on_an_image_is_counted(tmp_path):
    put_raster(tmp_path / "a.tif", scene(), "metres")
    others = [
        shapely.box(900, 0, 950, 9),
        shapely.Point(5, 5),
        shapely.LineString([(1, 1), (9, 9)]),
        None,
    ]
    shapes = on_the_map([shapely.box(380, 10, 900, 30), *others], "metres")
    labels = lagfast.load_labels(
        put_shapes(tmp_path / "a.geojson", shapes, UTM, kind=list("abcde"))
    )
    assert labels.skipped == {"outside the image": 1, "not a box": 2, "placeholder": 1}
    assert (
        labels.boxes.tolist() == [[380, 10, 400, 30]] and labels.corners is labels.outlines is None
    )
    assert list(labels.class_names.values()) == ["object"]
    assert list(lagfast.load_labels(tmp_path, class_field="Kind").by_class()) == ["a"]
    with pytest.raises(lagfast.FileContentError, match=r"no field 'type'\. Its fields are: kind"):
        lagfast.load_labels(tmp_path, class_field="type")
    put_shapes(tmp_path / "a.geojson", shapes, "EPSG:32617")
    with pytest.raises(lagfast.FileContentError, match="Check its coordinate system"):
        lagfast.load_labels(tmp_path)


def put_scenes(folder, lefts):
    """Of 400 pixels each, along one row."""
    rasterio = peer("rasterio")
    for left in lefts:
        moved = rasterio.Affine(*PLACES["metres"][1]) @ rasterio.Affine.translation(left, 0)
        put_raster(folder / f"{left}.tif", scene(), crs=UTM, transform=moved)


def boxes_at(*lefts):
    return on_the_map([shapely.box(left, 10, left + 40, 50) for left in lefts], "metres")


def test_the_edge_of_a_shape_does_not_bring_in_an_unlabelled_scene(tmp_path):
    put_scenes(tmp_path, [0, 400])
    put_shapes(tmp_path / "a.shp", boxes_at(9, 360.4, 370), UTM, category_n=["car", "bus", "bus"])
    labels = lagfast.load_labels(tmp_path)
    assert len(labels.files) == 1 and set(labels.by_class()) == {"car", "bus"}


def test_two_splits_may_not_share_a_scene(tmp_path):
    put_scenes(tmp_path / "in", [0])
    put_shapes(tmp_path / "in/train.geojson", boxes_at(9), UTM)
    put_shapes(tmp_path / "in/val.geojson", boxes_at(300), UTM)
    with pytest.raises(ValueError, match="--val-share"):
        lagfast.write_tiles(tmp_path / "in", tmp_path / "out", 128)


@pytest.mark.filterwarnings("ignore:some GeoTIFFs overlap", "ignore:ground that val")
@pytest.mark.parametrize("seed", [0, 3])
def test_ground_that_val_shows_is_not_trained_on(tmp_path, seed):
    put_scenes(tmp_path / "in", [0, 200])
    put_shapes(tmp_path / "in/a.geojson", boxes_at(9, 250, 500), UTM)
    written = lagfast.write_tiles(
        tmp_path / "in", tmp_path / "out", 400, val_share=0.2, seed=seed, png=True
    )
    train, val = (lagfast.load_labels(written.data, split=name) for name in ("train", "val"))
    assert (len(train), len(val)) == (1, 2)
    [tile] = tmp_path.glob("out/images/train/*")
    with Image.open(tile) as pixels:
        shared = np.array(pixels)[:, :200] if "_200_0_0" in tile.name else np.array(pixels)[:, 200:]
    assert (shared == 114).all()


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp"])
def test_no_label_file_makes_us_open_another(tmp_path, name):
    put_raster(tmp_path / "set/a.tif", scene(), "metres")
    secret = put_shapes(tmp_path / "secret.geojson", on_the_map(SHAPES, "metres"), UTM)
    layer = f'<OGRVRTLayer name="secret"><SrcDataSource>{secret}</SrcDataSource></OGRVRTLayer>'
    named = put(tmp_path / "set" / name, f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    with pytest.raises(lagfast.FileContentError, match=name):
        lagfast.load_labels(named, format="map")
    crs = put(tmp_path / "crs.txt", peer("rasterio").CRS.from_string(UTM).to_wkt())
    document = json.loads(secret.read_text())
    document["crs"]["properties"]["name"] = str(crs)
    with pytest.raises(lagfast.FileContentError, match="its crs has no code"):
        lagfast.load_labels(put(tmp_path / "set/b.geojson", json.dumps(document)))


@ignore_peer_warnings
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", ["found.geojson", "found.GPKG"])
def test_the_labels_that_go_in_are_the_shapes_that_come_out(run, tmp_path, model, place, name):
    path = put_raster(tmp_path / "a.tif", scene(), place)
    assert run("detect", model, path, "--output", tmp_path / name)[0] == 0
    meta, _, shapes, columns = peer("pyogrio.raw").read(tmp_path / name)
    fields = dict(zip(meta["fields"], columns, strict=True))
    order = [list(fields["class"]).index(name) for name in NAMES]
    assert (
        len(shapes) == 2 and set(fields["source"]) == {str(path)} and set(fields["score"]) == {0.9}
    )
    assert (
        ious(shapely.from_wkb(shapes)[order], on_the_map(SHAPES, place, meta["crs"])).min() > 0.9999
    )


@ignore_peer_warnings
def test_a_photo_gets_pixels_and_names_stay_text(run, tmp_path, model):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    files = "--output", tmp_path / "a.csv", "--plot", tmp_path / "plot.png"
    assert "2 objects" in run("detect", model, tmp_path, *files, "--scale", 0.5)[1]
    with open(tmp_path / "a.csv", newline="") as file:
        found = {row["class"]: shapely.from_wkt(row["wkt"]) for row in csv.DictReader(file)}
    assert ious([found["hall"], found["'=house()"]], SHAPES).min() > 0.95
    with Image.open(tmp_path / "plot.png") as plot:
        assert plot.size == (400, 260) and plot.getpixel((100, 140)) == (0xD5, 0x5E, 0)


@ignore_peer_warnings
def test_a_detector_needs_no_tile(model):
    rows = lagfast.detect_by_tiles(scene(), lagfast.Detector(model))
    assert_allclose(rows[rows[:, 5].argsort(), :4], shapely.bounds(SHAPES), atol=4)


@ignore_peer_warnings
def test_no_file_is_lost(run, tmp_path, model):
    Image.fromarray(scene()).save(photo := tmp_path / "a.png")
    other = put_shapes(tmp_path / "mine.gpkg", SHAPES, UTM)
    labels = put_shapes(tmp_path / "mine.geojson", SHAPES, UTM)
    old = put(tmp_path / "old.csv", "kept")
    damaged = put(tmp_path / "b.png", photo.read_bytes()[:200])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for words, cause in [
        ([photo, "--output", old, "--plot", photo], "is an input"),
        ([photo, "--output", other], "other layers"),
        ([photo, "--output", labels], "other shapes"),
        ([photo, damaged, "--output", old], "b.png: cannot be decoded"),
        ([photo, "--output", tmp_path / "a.shp"], "must end in"),
    ]:
        assert cause in run("detect", model, *words)[2]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@ignore_peer_warnings
def test_tile_prints_the_command_that_matches_it(run, tmp_path, model):
    path = put_raster(tmp_path / "in/a.tif", scene()[..., ::-1] * np.uint16(4), "metres")
    put_shapes(tmp_path / "in/a.geojson", on_the_map(SHAPES, "metres"), UTM, label=NAMES)
    flags = "--tile", 128, "--scale", 0.5, "--bands", 3, 2, 1, "--range", 0, 1020
    printed = run("tile", tmp_path / "in", tmp_path / "out", *flags)[1]
    mine = {"best.onnx": model, "SCENE": path, "found.geojson": tmp_path / "found.geojson"}
    words = [mine.get(word, word) for word in shlex.split(printed.splitlines()[-1])[1:]]
    assert "task: segment" in printed and "2 objects" in run(*words)[1]


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "task"), [("buildings", "segment"), ("trees", "detect")])
def test_real_scenes_lose_nothing(tmp_path, name, task):
    peer("rasterio")
    written = lagfast.write_tiles(
        unpack(name, tmp_path / "in"), tmp_path / "out", 256, val_share=0.2
    )
    rows = [line for line in written.summary.splitlines() if line[-1:].isdigit()]
    assert written.task == task and rows and all(row.endswith(" 0") for row in rows)
