"""What is particular to xView, FAIR1M, LabelMe, CVAT and NDJSON."""

import json
import socket

import pytest
from numpy.testing import assert_allclose

from lagfast import FileContentError, load_labels
from support import writers
from support.writers import SMALL, put, put_image

TRIANGLES = [[10, 10], [30, 10], [10, 40]], [[60, 20], [80, 20], [80, 50]]


def labelme(folder, *shapes):
    return put(folder / "a.json", writers.labelme_text(200, 100, list(shapes)))


def cvat(folder, shapes):
    image = f'<image name="a.png" width="200" height="100">\n{shapes}</image>'
    return put(folder / "a.xml", writers.cvat_text(image))


def ndjson(folder, annotations):
    image = {"file": "a.png", "width": 200, "height": 100, "annotations": annotations}
    return put(folder / "a.ndjson", writers.ndjson_text([image]))


def xview(folder, *bounds):
    put_image(folder / "train_images" / "1.tif", 200, 100)
    rows = [{"image_id": "1.tif", "type_id": 18, "bounds_imcoords": own} for own in bounds]
    lines = ",\n".join(json.dumps({"properties": row}) for row in rows)
    return put(folder / "xView_train.geojson", f'{{"features": [\n{lines}]}}')


@pytest.mark.parametrize(
    ("kind", "points", "box"),
    [
        ("rectangle", [[30, 40], [10, 20]], [10, 20, 30, 40]),
        ("rectangle", [[10, 20], [30, 20], [30, 40], [10, 40]], [10, 20, 30, 40]),
        ("circle", [[50, 50], [53, 54]], [45, 45, 55, 55]),
        ("mask", [[10, 20], [29, 39]], [10, 20, 30, 40]),
        (None, TRIANGLES[0], [10, 10, 30, 40]),
        ("oriented_rectangle", [[20, 10], [30, 20], [20, 30], [10, 20]], [10, 10, 30, 30]),
    ],
)
def test_labelme_shapes(tmp_path, kind, points, box):
    line = {"points": [[1, 1], [9, 9]], "shape_type": "line"}
    labels = load_labels(labelme(tmp_path, {"points": points, "shape_type": kind}, line))
    assert labels.boxes.tolist() == [box] and labels.skipped == {"not a box": 1}
    assert (labels.corners is not None) == (kind == "oriented_rectangle")


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        ('box xtl="40" ytl="45" xbr="60" ybr="55" rotation="90.00"', [45, 40, 55, 60]),
        ('polygon points="10,10;30,10;10,40"', [10, 10, 30, 40]),
        ('ellipse cx="50" cy="50" rx="20" ry="5" rotation="90"', [45, 30, 55, 70]),
        ('mask rle="1, 2" left="10" top="20" width="5" height="6"', [10, 20, 15, 26]),
    ],
)
def test_cvat_shapes(tmp_path, shape, box):
    others = '<tag label="day"/><polyline label="a" points="1,1;9,9"/>'
    labels = load_labels(cvat(tmp_path, f'<{shape} label="a"/>{others}'))
    assert_allclose(labels.boxes, [box])
    assert labels.skipped == {"not a box": 1}


def test_labelme_marks_regions_to_ignore(tmp_path):
    first, second = ({"points": points} for points in TRIANGLES)
    labels = load_labels(labelme(tmp_path, first, second | {"label": "__ignore__"}))
    assert labels.ignored.tolist() == [[60, 20, 80, 50]] and labels.skipped == {
        "crowd or ignored": 1
    }


def test_cvat_turns_clockwise(tmp_path):
    labels = load_labels(cvat(tmp_path, '<box xtl="40" ytl="49" xbr="60" ybr="51" rotation="30"/>'))
    top_left, top_right, *_ = labels.corners[0]
    assert top_right[1] - top_left[1] == pytest.approx(10)


@pytest.mark.parametrize(("group", "count"), [(None, 2), (3, 1)])
def test_the_polygons_of_a_group_are_one_object(tmp_path, group, count):
    drawn = [{"label": "a", "points": points, "group_id": group} for points in TRIANGLES]
    texts = [";".join(f"{x},{y}" for x, y in points) for points in TRIANGLES]
    elements = "".join(f'<polygon label="a" points="{t}" group_id="{group or 0}"/>' for t in texts)
    for path in (labelme(tmp_path, *drawn), cvat(tmp_path, elements)):
        boxes = load_labels(path).boxes
        assert len(boxes) == count and boxes[-1, 2:].tolist() == [80, 50]


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("segments", [0.1, 0.2, 0.3, 0.2, 0.1, 0.6]),
        ("obb", [0.1, 0.2, 0.3, 0.2, 0.3, 0.6, 0.1, 0.6]),
        ("pose", [0.2, 0.4, 0.2, 0.4, 0.9, 0.9, 2]),
    ],
)
def test_ndjson_tasks(tmp_path, kind, row):
    labels = load_labels(ndjson(tmp_path, {kind: [[1, *row]]}))
    assert_allclose(labels.boxes, [[20, 20, 60, 60]])
    assert (labels.corners is not None) == (kind == "obb")


def test_no_url_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "socket", lambda *_: pytest.fail("a socket was opened"))
    url = "http://example.invalid/a.png"
    image = {"file": url, "url": url, "annotations": {"boxes": [[0, 0.5, 0.5, 0.1, 0.1]]}}
    with pytest.raises(FileContentError, match="images="):
        load_labels(put(tmp_path / "a.ndjson", writers.ndjson_text([image])))


def with_splits(folder, format, names):
    """The image of split number i has 2**i boxes."""
    if format == "cvat":
        box = '<box xtl="1" ytl="1" xbr="9" ybr="9"/>'
        image = '<image name="a" subset="{}" width="99" height="99">{}</image>'
        text = "".join(image.format(name, box * 2**i) for i, name in enumerate(names))
        return put(folder / "annotations.xml", writers.cvat_text(text))
    image, row = {"file": "a", "width": 99, "height": 99}, [0, 0.5, 0.5, 0.1, 0.1]
    images = [
        image | {"split": name, "annotations": {"boxes": [row] * 2**i}}
        for i, name in enumerate(names)
    ]
    return put(folder / "a.ndjson", writers.ndjson_text(images))


@pytest.mark.parametrize("format", ["cvat", "ndjson"])
@pytest.mark.parametrize(
    ("names", "split", "count"),
    [
        (["Validation", "Train", "Test"], None, 2),
        (["Validation", "Train", "Test"], "val", 1),
        (["Validation", "Train", "Test"], "all", 7),
        (["default"], None, 1),
        (["train", " Train."], None, 3),
        (["Test"], None, 0),
        (["north", "south"], None, 3),
        (["north", "south"], "south", 2),
        (["default", "Validation", "batch2"], None, 5),
        (["Train"], "val", 0),
    ],
    ids=str,
)
def test_splits_within_a_file(tmp_path, format, names, split, count):
    for path in (with_splits(tmp_path, format, names), tmp_path):
        if count:
            assert len(load_labels(path, split=split)) == count
        else:
            with pytest.raises(FileContentError, match="has no split"):
                load_labels(path, split=split)


@pytest.mark.parametrize("format", ["cvat", "ndjson"])
@pytest.mark.parametrize("name", ["train", "ships_train", "train/a"])
def test_a_files_name_does_not_put_its_val_images_in_train(tmp_path, format, name):
    file = with_splits(tmp_path, format, ["train", "val"])
    (tmp_path / name).parent.mkdir(exist_ok=True)
    for path in (file.rename(tmp_path / (name + file.suffix)), tmp_path):
        assert [len(load_labels(path, split=split)) for split in (None, "train", "val")] == [
            1,
            1,
            2,
        ]


def test_xview_names_its_classes_and_counts_empty_bounds(tmp_path):
    labels = load_labels(xview(tmp_path, "10,10,110,60", [], ""))
    assert writers.contents(labels) == [(200, 100, "Small Car", 100, 50)]
    assert labels.skipped == {"placeholder": 2} and labels.cls.tolist() == [18]


def test_fair1m_is_oriented_and_may_have_empty_files(tmp_path):
    writers.fair1m(tmp_path, [(50, 50, []), *SMALL])
    labels = load_labels(tmp_path)
    assert labels.format == "fair1m" and labels.corners.shape == (3, 4, 2)


SOURCES = [writers.labelme, writers.cvat, writers.ndjson, writers.fair1m, writers.xview]
BATCH = [(400, 200, [(0, 10, 20, 60, 40), (1, 200 + i, 100, 30, 50)]) for i in range(4)]
EDITS = {
    "a box less": lambda boxes: boxes[:1],
    "a box moved": lambda boxes: [(0, 100, 20, 60, 40), boxes[1]],
    "another class": lambda boxes: [(1, *box[1:]) for box in boxes],
}


@pytest.mark.parametrize("write", SOURCES)
def test_sets_that_agree_are_copies_and_sets_that_differ_stop_the_read(tmp_path, write):
    write(tmp_path / "source", BATCH)
    writers.coco(tmp_path / "converted", BATCH)
    assert len(load_labels(tmp_path, split="all")) == 8
    for edit in EDITS.values():
        writers.coco(tmp_path / "converted", [(w, h, edit(boxes)) for w, h, boxes in BATCH])
        with pytest.raises(FileContentError, match=f"not copies.*format='{write.__name__}'"):
            load_labels(tmp_path, split="all")


def test_of_two_copies_the_one_with_outlines_is_read(tmp_path):
    triangle = {"points": [[450, 225], [550, 225], [450, 275]]}
    files = {"a.json": writers.labelme_text(1000, 500, [triangle]), "a.txt": "0 .5 .5 .1 .1"}
    labels = load_labels(writers.tree(tmp_path, files | {"a.png": None}))
    assert labels.outlines[0].area == 2500 and len(labels.left_out) == 1


def test_labelmes_shapes_with_no_area_are_counted(tmp_path):
    odd = [[], [[5, 5], [9, 9]]]
    drawn = [{"points": points, "shape_type": "polygon"} for points in odd]
    drawn += [{"points": [[1, 1]] * 8, "shape_type": "cuboid"}]
    drawn += [{"points": [[10, 10], [110, 60]], "shape_type": "rectangle"}]
    labels = load_labels(put(tmp_path / "a.json", writers.labelme_text(1000, 500, drawn)))
    assert (len(labels), labels.skipped) == (1, {"not a box": 3})


def test_ndjson_counts_a_second_kind_and_refuses_a_second_export(tmp_path):
    both = {"boxes": [[0, 0.5, 0.5, 0.1, 0.1]], "segments": [[0, 0.1, 0.1, 0.2, 0.1, 0.1, 0.2]]}
    path = ndjson(tmp_path, both)
    assert load_labels(path).skipped == {"a second kind of annotation": 1}
    put(path, path.read_text() + '\n{"type": "dataset", "class_names": {"0": "whale"}}')
    with pytest.raises(FileContentError, match="a second export"):
        load_labels(path)


@pytest.mark.parametrize(
    ("write", "given", "cause"),
    [
        (xview, "1,2,3", r"line 2: features\[0\]: bounds_imcoords"),
        (xview, "9,9,1,1", r"line 2: .*negative"),
        (xview, 7, r"line 2: features\[0\]"),
        (labelme, {"points": [[1, 1]] * 3, "shape_type": "rectangle"}, r"line 3: .*two points"),
        (labelme, {"points": [[1, 1]] * 2, "shape_type": "blob"}, "'blob' is unknown"),
        (labelme, {"points": [[1, None]], "shape_type": "circle"}, r"line 3: shapes\[0\]"),
        (cvat, '<box xtl="1" ytl="x" xbr="5" ybr="5"/>', "line 4: ytl must hold a number"),
        (cvat, '</image><track id="0"/><image>', "line 4: .*CVAT for images"),
        (ndjson, {"boxes": [[0, 50, 50, 9, 9]]}, "line 2: .*pixels"),
        (ndjson, {"boxes": [[0.5, 0.5, 0.1, 0.1]]}, "line 2: expected"),
        (ndjson, {"cubes": [[0, 0.5, 0.5, 0.1, 0.1]]}, "line 2: .*'cubes'"),
    ],
)
def test_a_bad_record_is_named(tmp_path, write, given, cause):
    with pytest.raises(FileContentError, match=cause):
        load_labels(write(tmp_path, given))
