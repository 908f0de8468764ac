import numpy as np
import pytest

import lagfast
from lagfast import Labels
from support import writers
from support.peers import peer
from support.writers import NAMES, SMALL, contents, expected

GIVEN = {
    "boxes": [[x, y, x + w, y + h] for *_, boxes in SMALL for _, x, y, w, h in boxes],
    "image": [0, 0, 1],
    "image_wh": [size for *size, _ in SMALL],
}


@pytest.mark.parametrize(
    "classes",
    [
        {"cls": [0, 2, 1], "class_names": NAMES},
        {"cls": np.float32([0, 2, 1]), "class_names": dict(enumerate(NAMES))},
        {"cls": np.array(NAMES)[[0, 2, 1]]},
        {"cls": ["pedestrian", "bicycle", "people"], "class_names": NAMES},
    ],
)
def test_it_is_what_a_file_gives(tmp_path, classes):
    labels = Labels.from_arrays(**GIVEN, **classes)
    assert contents(labels) == expected(SMALL)
    writers.coco(tmp_path, SMALL)
    assert lagfast.plan(labels) == lagfast.plan(tmp_path)
    assert len(labels.tiled(128)) == len(lagfast.load_labels(tmp_path).tiled(128))


def test_tensors_and_dataframes():
    torch, pandas = peer("torch"), peer("pandas")
    arrays = {"boxes": pandas.DataFrame(GIVEN["boxes"]), "image": torch.tensor(GIVEN["image"])}
    names = pandas.Series(["pedestrian", "bicycle", "people"], dtype="category")
    assert contents(Labels.from_arrays(**GIVEN | arrays, cls=names)) == expected(SMALL)


def test_four_points_are_oriented():
    points = [[[20, 10], [30, 20], [20, 30], [10, 20]]]
    labels = Labels.from_arrays(points, image=[0], image_wh=[[50, 50]])
    assert labels.boxes.tolist() == [[10, 10, 30, 30]] and labels.corners.tolist() == points


def test_unusable_boxes_are_counted():
    boxes = [*GIVEN["boxes"], [5, 5, 5, 9], [300, 5, 310, 9]]
    labels = Labels.from_arrays(boxes, image=[0, 0, 1, 0, 0], image_wh=GIVEN["image_wh"])
    assert labels.skipped == {"zero size": 1, "outside the image": 1} and len(labels) == 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"boxes": [[1, 1, 5, 5], [9, 9, 3, 3], [1, 1, 5, 5]]}, r"boxes\[1\] .*negative"),
        ({"boxes": [[1, 1, 5, np.nan]] * 3}, r"boxes\[0\] .*finite"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]] * 3}, "normalised"),
        ({"boxes": [[500, 500, 600, 600]] * 3}, "outside their image"),
        ({"boxes": [[1, 1, 1, 1]] * 3}, "no box with an area"),
        ({"boxes": np.ones((3, 5))}, r"\(N, 4\)"),
        ({"image": [0, 0, 2]}, r"image\[2\] is 2: .*0 to 1"),
        ({"image": [0, -1, 0.5]}, r"image\[1\]"),
        ({"image": [0]}, "one for each box"),
        ({"image": ["a", "b", "c"]}, "image must hold"),
        ({"image_wh": [[200, 100], [0, 9]]}, r"image_wh\[1\]"),
        ({"image_wh": [200, 100]}, r"\(M, 2\)"),
        ({"cls": [0, 1, np.nan]}, r"cls\[2\]"),
        ({"cls": ["car", None, "car"]}, r"cls\[1\]"),
        ({"class_names": {"car": 0}}, "from numbers to names"),
    ],
)
def test_wrong_input_is_named(changes, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Labels.from_arrays(**GIVEN | changes)
