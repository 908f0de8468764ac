import json
import math
import re

import pytest

from lagfast import FileContentError, load_labels
from support import writers
from support.writers import SMALL, contents, expected, put, put_image


def sizes(path, **options):
    return load_labels(path, **options).wh.round(3).tolist()


@pytest.fixture
def yolo_file(tmp_path):
    put_image(tmp_path / "images" / "a.b.JPG", 200, 100, format="JPEG")
    return lambda text: put(tmp_path / "labels" / "a.b.txt", text).parent


@pytest.mark.parametrize(
    "row",
    [
        "0 0.5 0.5 0.25 0.1",
        "0.0 5e-01 1.02 .25 1E-1",
        "0,0.5,0.5,0.25,0.1",
        "0 0,5 0,5 0,25 0,1",
        "0;0,5;0,5;0,25;0,1",
        "0 0.5 0.5 0.75 0.5 0.6 0.6",
        "0 -0.05 0.5 0.1 0.45 0.2 0.5 0.1 0.55",
    ],
)
def test_yolo_rows(yolo_file, row):
    assert sizes(yolo_file(f"1 .5 .5 1 1\n{row}\n2 .5 .5 .5 .5")) == [
        [200, 100],
        [50, 10],
        [100, 50],
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 0.5 0.5 0.25", "expected"),
        ("0 0.5 0.5 0.25 0.1 -0.9", "rows="),
        ("0 100 50 20 10", "pixels"),
        ("0 0.5 0.5 -0.2 0.1", "negative"),
        ("0 0.5 0.5 nan 0.1", "'nan' is not"),
        ("car 0.5 0.5 0.2 0.1", "'car' is not"),
        ("0.5 0.5 0.2 0.1 3", "class"),
        ("0 0.5 0.5 0.2 0.1\xe9".encode("latin-1"), "UTF-8"),
    ],
)
def test_bad_yolo_rows(yolo_file, row, cause):
    row = row if isinstance(row, bytes) else row.encode()
    with pytest.raises(FileContentError, match=rf"a\.b\.txt, line 3: .*{cause}"):
        load_labels(yolo_file(b"1 .5 .5 1 1\n\n" + row))


def test_pose_rows_are_known_by_the_yaml_even_from_below_it(tmp_path, yolo_file):
    folder = yolo_file("0 0.5 0.5 0.25 0.1 0 0 0.9 0.9")
    put(tmp_path / "data.yaml", "train: images\nkpt_shape: [2, 2]\nnames: {0: no}")
    assert sizes(tmp_path) == sizes(folder) == [[50, 10]]
    assert load_labels(folder).class_names == {0: "no"}


def test_a_damaged_image_is_named(tmp_path, yolo_file):
    put(tmp_path / "images" / "a.b.JPG", b"\xff\xd8\xff")
    with pytest.raises(FileContentError, match=r"a\.b\.JPG: .*damaged"):
        load_labels(yolo_file("0 .5 .5 1 1"))


def test_labels_with_no_image_are_reported(yolo_file):
    folder = yolo_file("0 .5 .5 1 1")
    put(folder / "lost.txt", "0 .5 .5 1 1")
    put(folder / "classes.txt", "traffic light\n")
    put(folder / "train.txt", "images/a.b.JPG\n")
    with pytest.warns(UserWarning, match=r"1 labels with no image.*lost\.txt"):
        labels = load_labels(folder)
    assert (labels.skipped, labels.class_names) == ({"no image": 1}, {0: "traffic light"})


def test_visdrone_skips_ignored_regions(tmp_path):
    put(writers.visdrone(tmp_path, SMALL[:1])[0], "1,1,9,9,0,0,0,0,\n1,1,4,5,1,4,0,0,\n")
    labels = load_labels(tmp_path)
    assert contents(labels) == [(200, 100, "car", 4, 5)]
    assert labels.skipped == {"crowd or ignored": 1}


def test_visdrone_with_decimal_points(tmp_path):
    put(writers.visdrone(tmp_path, SMALL[:1])[0], "10.0,10.0,100.0,50.0,1.0,4.0,0.0,0.0")
    assert contents(load_labels(tmp_path)) == [(200, 100, "car", 100, 50)]


def coco_file(folder, *annotations, **image):
    images = [{"id": "7", "file_name": "a.png", "width": 90, "height": 60, **image}]
    rows = ",\n".join(
        json.dumps({"id": 1, "image_id": 7, "category_id": 3, "bbox": [0, 0, 4, 5], **changes})
        for changes in annotations
    )
    return put(folder / "a.json", f'{{"images": {json.dumps(images)}, "annotations": [\n{rows}]}}')


def test_coco_quirks(tmp_path):
    quirks = {"iscrowd": None, "area": None}, {"image_id": "7"}, {"bbox": ["0", "0", "4", "5"]}
    path = coco_file(tmp_path, *quirks, {"iscrowd": 1}, {"ignore": True}, {"image_id": 8})
    with pytest.warns(UserWarning, match="image id 8"):
        labels = load_labels(path)
    assert contents(labels) == [(90, 60, "3", 4, 5)] * 3
    assert labels.skipped == {"crowd or ignored": 2, "no image": 1}


@pytest.mark.parametrize("bbox", [[0, 0, 4], [0, 0, -4, 5], [0, 0, "x", 5]])
def test_a_bad_coco_box_is_named(tmp_path, bbox):
    with pytest.raises(FileContentError, match=r"a\.json, line 3: annotations\[1\]"):
        load_labels(coco_file(tmp_path, {}, {"bbox": bbox}))


def test_normalised_coco_boxes_are_refused(tmp_path):
    with pytest.raises(FileContentError, match="normalised"):
        load_labels(coco_file(tmp_path, {"bbox": [0.1, 0.1, 0.4, 0.5]}))


def test_a_missing_image_size_comes_from_the_image(tmp_path):
    put_image(tmp_path / "images" / "a.png", 33, 44)
    for path in (
        coco_file(tmp_path, {}, width=None),
        put(tmp_path / "Annotations" / "a.xml", writers.voc_text(0, 0, [(0, 1, 1, 4, 5)])),
        put(tmp_path / "a.csv", "image,xmin,ymin,xmax,ymax\na.png,1,1,5,6\nb.png,,,,"),
    ):
        assert load_labels(path).image_wh.tolist() == [[33, 44]]


def test_voc_parts_are_not_objects(tmp_path):
    part = "<part><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"
    text = writers.voc_text(*SMALL[1]).replace("</name>", "人</name>" + part)
    assert contents(load_labels(put(tmp_path / "a.xml", text))) == [(80, 160, "people人", 2, 64)]


def test_voc_boxes_given_by_an_angle(tmp_path):
    box = "<robndbox><cx>9</cx><cy>9</cy><w>8</w><h>2</h><angle>1.5707963</angle></robndbox>"
    text = writers.voc_text(50, 50, []).replace("</size>", f"</size><object>{box}</object>")
    assert sizes(put(tmp_path / "a.xml", text)) == [[2, 8]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<xmax>200", "<xmax>wide", "line 5: <xmax>"),
        ("<xmax>200", "<xmax>-3", "line 5: .*negative"),
        ("<width>200", "<width>-1", "line 2: an image's"),
        ("<annotation>", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>', "line 2: XML entities"),
    ],
)
def test_bad_voc(tmp_path, old, new, cause):
    with pytest.raises(FileContentError, match=cause):
        load_labels(put(tmp_path / "a.xml", writers.voc_text(*SMALL[0]).replace(old, new)))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(";10;20;40;", ";10,5;20;40,5;"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace("xm", "X_M").replace("width", "Image Width"),
        lambda text: 'Survey, "spring\n,,,\n' + text + ",,,,,,,\n",
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
    ids=["semicolons", "tabs", "names", "title", "order"],
)
def test_csv_as_spreadsheets_save_it(tmp_path, change):
    [path] = writers.csv(tmp_path, SMALL)
    assert contents(load_labels(put(path, change(path.read_text())))) == expected(SMALL)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,xmin,ymin,xmax,ymax\na,1,1,5,5\nTotal,1,1,5,5", "line 3: this row is a total"),
        ("a,b\n1,2", "line 1: found no header"),
        ("xmin,ymin,xmax,ymax\n1,1,5,5", "line 1: needs the image's"),
        ('width,height,xmin,ymin,xmax,ymax\n"1,024",9,1,1,5,5', "line 2: .*thousands"),
        ("width,height,xmin,ymin,xmax,ymax\n9,9,1,1,5,5,7", "line 2: 7 cells"),
        ("width,height,xmin,ymin,xmax,ymax\n9,9,1,,5,5", "line 2: ymin"),
        ("width,height,xmin,ymin,xmax,ymax\n4,4,1,1,5,5\n2,3,1,1,3,4", "are each box's"),
    ],
)
def test_bad_csv(tmp_path, text, cause):
    with pytest.raises(FileContentError, match=cause):
        load_labels(put(tmp_path / "a.csv", text))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("<annotation>", '<annotation xmlns="urn:voc">'),
        lambda text: text.replace("annotation>", "annotations>"),
        lambda text: text.replace("<object>", "<all><object>").replace(
            "</object>", "</object></all>"
        ),
        lambda text: re.sub(r"(?s)</object>\s*<object>.*?</name>", "", text),
    ],
    ids=["namespace", "root", "wrapped", "two boxes"],
)
def test_voc_dialects(tmp_path, change):
    clean = writers.voc_text(*SMALL[0])
    assert change(clean) != clean
    assert sizes(put(tmp_path / "a.xml", change(clean))) == sizes(put(tmp_path / "b.xml", clean))


def test_coco_as_python_dumps_it(tmp_path):
    box = {"bbox": [0, 0, 5, 6], "area": float("nan"), "score": -float("inf")}
    assert sizes(coco_file(tmp_path, box)) == [[5, 6]]
    with pytest.raises(FileContentError, match=r"annotations\[0\]"):
        load_labels(coco_file(tmp_path, {"bbox": [0, 0, 5, float("nan")]}))


@pytest.mark.parametrize("row", ["6,7,16,27,11,21", "6.1,7.1,16.1,27.1,10,20"])
def test_csv_sizes_that_are_nearly_the_boxs(tmp_path, row):
    with pytest.raises(FileContentError, match="each box's"):
        load_labels(put(tmp_path / "a.csv", f"xmin,ymin,xmax,ymax,width,height\n{row}"))


def test_csv_of_whole_images_and_a_class_named_total(tmp_path):
    text = "class,file,xmin,ymin,xmax,ymax,width,height\ntotal,a,0,0,9,8,9,8\nsum,b,0,0,7,6,7,6"
    assert sizes(put(tmp_path / "a.csv", text)) == [[9, 8], [7, 6]]


def test_coco_text_that_only_looks_like_nan(tmp_path):
    name = 'an "Infinity", NaN, pool'
    document = {
        "images": [{"id": 0, "file_name": "NaN.jpg", "width": 99, "height": 99}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": [0, 0, 5, 6], "area": math.nan}],
        "categories": [{"id": 1, "name": name}],
    }
    labels = load_labels(put(tmp_path / "a.json", json.dumps(document)))
    assert labels.class_names == {1: name} and labels.files == ("NaN.jpg",)
    with pytest.raises(FileContentError, match="line 1: not valid"):
        load_labels(put(tmp_path / "a.json", '{"info": ["NaN" 1]}'))
