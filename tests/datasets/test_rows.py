"""What rows mean, and the checks on a whole dataset."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lagfast
from lagfast import FileContentError, load_labels
from support import writers
from support.writers import FORMATS, put, put_image


def yolo(root, rows):
    put_image(root / "images" / "a.png", 1000, 1000)
    text = "\n".join(" ".join(["0", *(f"{value:.6f}" for value in row)]) for row in rows)
    return put(root / "labels" / "a.txt", text).parent


def objects(seed, count=30):
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.02, 0.3, (count, 2))
    return rng, rng.uniform(sizes / 2, 1 - sizes / 2), sizes


EXTRAS = {
    "confidence": lambda rng, centre, size: [rng.random()],
    "both": lambda rng, centre, size: [rng.random(), rng.integers(1, 99)],
    "landmarks": lambda rng, centre, size: (centre + size * rng.uniform(-0.5, 0.5, (5, 2))).ravel(),
    "missing landmarks": lambda rng, centre, size: [-1] * 10,
    "keypoints": lambda rng, centre, size: [*centre, rng.integers(3)] * 17,
}


@pytest.mark.parametrize("extra", EXTRAS)
@given(st.integers(0, 999))
def test_boxes_followed_by_more(tmp_path, extra, seed):
    rng, centres, sizes = objects(seed)
    rows = [[*c, *s, *EXTRAS[extra](rng, c, s)] for c, s in zip(centres, sizes, strict=True)]
    assert_allclose(load_labels(yolo(tmp_path, rows)).wh, sizes * 1000, atol=0.01)


@pytest.mark.parametrize("points", [[3], [4], [8], [3, 4, 9, 20]], ids=str)
@given(st.integers(0, 999), st.booleans())
def test_polygons(tmp_path, points, seed, with_confidence):
    rng, centres, sizes = objects(seed)
    polygons = []
    for centre, size in zip(centres, sizes, strict=True):
        angles = np.linspace(0, 2 * np.pi, rng.choice(points), endpoint=False) + rng.uniform(0, 7)
        polygons.append(centre + size / 2 * np.c_[np.cos(angles), np.sin(angles)])
    rows = [[*polygon.ravel(), *[0.9] * with_confidence] for polygon in polygons]
    extents = [np.ptp(polygon, axis=0) * 1000 for polygon in polygons]
    assert_allclose(load_labels(yolo(tmp_path, rows)).wh, extents, atol=0.01)


@given(
    st.lists(st.floats(1e-9, 1), min_size=2, max_size=2),
    st.sampled_from(["{}", "{:f}", "{:.3g}", "{:.18e}", "{:E}", "{:.28f}", "{:+}"]),
    st.sampled_from([" ", "\t ", ",", ", ", " , ", "\u00a0", ";"]),
)
def test_numbers_are_read_as_python_reads_them(tmp_path, sides, spelling, separator):
    fields = [spelling.format(value) for value in (0, 0.5, 0.5, *sides)]
    put(yolo(tmp_path, []) / "a.txt", separator.join(fields) + "\n0 .5 .5 1 1" * 2)
    stated = np.float32([float(field) * 1000 for field in fields[3:]])
    labels = load_labels(tmp_path)
    assert len(labels) == 2 + stated.all()
    assert_allclose(labels.wh[0], stated if stated.all() else 1000, rtol=1e-6)


def test_rows_that_could_be_either_need_the_argument(tmp_path):
    folder = yolo(tmp_path, [[0.5, 0.5, 0.6, 0.6, 0.3, 0.3, 0.7, 0.4, 0.5, 0.7]])
    with pytest.raises(FileContentError, match=r"a\.txt, line 1: .*rows='box' \(--rows"):
        load_labels(folder)
    assert_allclose(load_labels(folder, rows="box").wh, [[600, 600]])
    assert_allclose(load_labels(folder, rows="polygon").wh, [[400, 400]], rtol=1e-6)


@pytest.mark.parametrize(
    "sixth",
    [[0, 30, 45, 90, 135], [0, 17, 63], [12, 171, 98], [15, 30], [12, 47, 63], range(5), [7, 1030]],
)
def test_a_sixth_number_that_may_be_an_angle_needs_the_argument(tmp_path, sixth):
    folder = yolo(tmp_path, [[0.5, 0.5, 0.12, 0.02, value] for value in sixth])
    with pytest.raises(FileContentError, match=r"rows='box'.*angle"):
        load_labels(folder)
    assert len(load_labels(folder, rows="box")) == len(sixth)


@pytest.mark.parametrize(("count", "fill"), [(1, 1), (30, 1), (30, 0.6)])
def test_corners_in_a_coco_box_are_known_by_its_area(tmp_path, count, fill):
    def write(bbox):
        document = json.loads(coco_with(bbox=bbox, area=800 * fill))
        return put(
            tmp_path / "a.json",
            json.dumps(document | {"annotations": document["annotations"] * count}),
        )

    with pytest.raises(FileContentError, match="look like corners"):
        load_labels(write([300, 200, 340, 220]))
    assert len(load_labels(write([3, 2, 40, 20]))) == count


@pytest.mark.parametrize("between", [0, 3])
@pytest.mark.parametrize("column", ["class", "note"])
def test_stray_quotes_swallow_no_rows(tmp_path, between, column):
    names = ["car", '"car', *["car"] * between, 'pipe 5"', "car"]
    rows = [f"width,height,{column},xmin,ymin,xmax,ymax", *(f"99,99,{n},1,1,9,5" for n in names)]
    with pytest.raises(FileContentError, match="line 3: a quote"):
        load_labels(put(tmp_path / "a.csv", "\n".join(rows)))


def test_a_stray_quote_before_a_comma(tmp_path):
    rows = [f"99,99,1,1,9,5{note}" for note in (',"big, red', "", ',5"')]
    with pytest.raises(FileContentError, match="line 2: a quote"):
        load_labels(
            put(tmp_path / "a.csv", "\n".join(["width,height,xmin,ymin,xmax,ymax,note", *rows]))
        )


def test_kpt_shape_is_never_dropped(tmp_path):
    folder = yolo(tmp_path / "set", [[0.4, 0.4, 0.5, 0.4, 0.5, 0.5, 0.4, 0.5]])
    put(tmp_path / "data.yaml", "train: moved/away\nkpt_shape: [2, 2]")
    assert_allclose(load_labels(folder).wh, [[500, 400]])
    with pytest.raises(ValueError, match="contradicts"):
        load_labels(folder, rows="polygon")
    for broken in ("[17, 3]", "[2, 2"):
        put(tmp_path / "data.yaml", f"train: set\nkpt_shape: {broken}")
        with pytest.raises(FileContentError, match=r"data\.yaml"):
            load_labels(folder)


def coco_with(**annotation):
    image = {"id": 0, "width": 1000, "height": 500}
    return json.dumps({"images": [image], "annotations": [{"image_id": 0, **annotation}]})


def voc_with(shape):
    return writers.voc_text(1000, 500, []).replace("</size>", f"</size><object>{shape}</object>")


UNTURNED = "<bndbox><xmin>400</xmin><ymin>240</ymin><xmax>600</xmax><ymax>260</ymax></bndbox>"
ROTATION = "<attribute><name>rotation</name><value>90</value></attribute>"
POINTS = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(490, 150), (510, 200), (500, 350)])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", coco_with(bbox=[400, 240, 200, 20], attributes={"rotation": 90.0})),
        ("a.json", coco_with(bbox=[490, 150, 20, 200], attributes=["parked"])),
        ("a.xml", voc_with(f"{UNTURNED}<attributes>{ROTATION}</attributes>")),
        (
            "a.xml",
            voc_with(f"<polygon>{POINTS}</polygon>"),
        ),
        ("a.csv", "width,height,x1,y1,x2,y2,x3,y3,x4,y4\n1000,500,500,150,510,200,500,350,490,300"),
    ],
    ids=lambda value: value[:6],
)
def test_oriented_boxes_give_their_upright_extent(tmp_path, name, text):
    assert_allclose(load_labels(put(tmp_path / name, text)).boxes, [[490, 150, 510, 350]])


def test_an_angle_column_is_not_ignored(tmp_path):
    text = "width,height,xmin,ymin,xmax,ymax,angle\n99,99,1,1,9,5,0\n99,99,1,1,9,5,1.5"
    with pytest.raises(FileContentError, match=r"line 3: .*turned"):
        load_labels(put(tmp_path / "a.csv", text))


@pytest.mark.parametrize("format", FORMATS)
def test_a_few_boxes_outside_are_skipped_and_many_stop_the_read(tmp_path, format):
    inside, outside, far_past = (0, 5, 5, 9, 9), (0, 110, 5, 9, 9), (0, 70, 5, 90, 9)
    FORMATS[format](tmp_path, [(100, 100, [inside] * 5 + [outside, far_past])])
    labels = load_labels(tmp_path)
    assert (len(labels), labels.skipped) == (6, {"outside the image": 1})
    for astray in (outside, far_past):
        FORMATS[format](tmp_path, [(100, 100, [inside] * 9 + [astray] * 3)])
        with pytest.raises(FileContentError, match=r"3 of 12 boxes .*0(\.\w+)? is 100 x 100"):
            load_labels(tmp_path)


def test_one_odd_row_does_not_hide_normalised_sizes(tmp_path):
    sizes = [[0.2, 0.3], [0.5, 1.001], [0.1, 0.1], [40, 0.2]]
    with pytest.raises(ValueError, match="normalised"):
        lagfast.layered_anchors(sizes)
    writers.coco(tmp_path, [(99, 99, [(0, 0, 0, w, h) for w, h in sizes])])
    with pytest.raises(FileContentError, match="normalised"):
        load_labels(tmp_path)


@pytest.mark.parametrize(
    ("format", "old", "new"),
    [
        ("coco", '"annotations": [', '"annotations": [{"image_id": 0, "bbox": []},'),
        ("coco", '"annotations": [', '"annotations": [{"image_id": 0, "bbox": null},'),
        ("voc", "</size>", "</size><object/>"),
        ("voc", "</size>", "</size><object><name/><bndbox><xmin/></bndbox></object>"),
    ],
)
def test_placeholders_are_counted(tmp_path, format, old, new):
    file = FORMATS[format](tmp_path, writers.SMALL)[0]
    put(file, file.read_text().replace(old, new))
    labels = load_labels(tmp_path)
    assert (len(labels), labels.skipped) == (3, {"placeholder": 1})


def test_a_long_cell_and_a_late_fault(tmp_path):
    limit = csv.field_size_limit()
    rows = [f'99,99,1,1,9,5,"{"1 " * limit}\n"', *["99,99,1,1,9,5,"] * 2000]
    path = put(tmp_path / "a.csv", "\n".join(["width,height,xmin,ymin,xmax,ymax,mask", *rows]))
    assert len(load_labels(path)) == 2001 and csv.field_size_limit() == limit
    with pytest.raises(FileContentError, match="line 2004: ymax"):
        load_labels(put(path, path.read_text() + "\n99,99,1,1,9,x,"))
