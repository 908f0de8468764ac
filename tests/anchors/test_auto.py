import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lagfast
from support.backends import on_plain_cpu
from support.data import COCO_ANCHORS, aerial_sizes


def chosen_side(report):
    """Of the square that has the finest layer's default diagonal."""
    return pytest.approx(report.settings.diagonals[0] / math.sqrt(2))


def labels_of(folder, boxes):
    rows = [f"a,640,640,0,0,{w},{h},{name}" for w, h, name in boxes]
    path = folder / "boxes.csv"
    path.write_text("\n".join(["file,width,height,xmin,ymin,xmax,ymax,class", *rows]))
    return lagfast.load_labels(path)


def upper_quartile(boxes, finest):
    names = [name for _, _, name in boxes]
    for side in range(math.ceil(1.5 * finest), 6 * finest):
        within = [name for w, h, name in boxes if w * w + h * h <= 2 * side * side]
        if sum(Fraction(1, names.count(name)) for name in within) >= 0.75 * len(set(names)):
            return side
    return 6 * finest


@given(
    st.lists(
        st.tuples(st.integers(2, 60), st.integers(2, 60), st.sampled_from("abcd")), min_size=1
    ),
    st.sampled_from([(8, 16, 32), (32, 16, 5), (16, 32, 64)]),
)
def test_it_follows_the_rule(tmp_path_factory, boxes, strides):
    labels = labels_of(tmp_path_factory.mktemp("auto"), boxes)
    report = lagfast.evaluate(labels, COCO_ANCHORS, 640, "auto", strides=strides)
    assert chosen_side(report) == upper_quartile(boxes, min(strides))


@pytest.mark.parametrize(("side", "chosen"), [(3, 12), (20, 20), (20.5, 21), (1e9, 48)])
def test_the_choice_has_bounds(engine, side, chosen):
    found = engine.layered_anchors(np.full((1, 2), side), 640, "auto", generations=0)
    assert chosen_side(found.report) == chosen


def test_a_rare_class_counts_as_much_as_a_common_one(tmp_path):
    labels = labels_of(tmp_path, [(14, 14, "car")] * 99 + [(40, 40, "pool")])
    assert chosen_side(lagfast.layered_anchors(labels, 640, "auto").report) == 40
    assert chosen_side(lagfast.layered_anchors(labels.wh, 640, "auto").report) == 14


def test_boxes_of_zero_size_do_not_count():
    with pytest.warns(UserWarning, match="skipped 9"):
        found = lagfast.layered_anchors([[0, 5]] * 9 + [[30, 30]], 640, "auto")
    assert chosen_side(found.report) == 30


@pytest.mark.parametrize("strides", [(8, 16, 32), (32, 4)])
def test_it_works_in_pixels_and_sets_a_least_area(engine, strides):
    boxes = aerial_sizes(3000) / 2
    first, second = (
        engine.layered_anchors(own, I, "auto", strides=strides, generations=2)
        for own, I in ((boxes, 320), (boxes[::-1], (1333, 800)))
    )
    assert first == second
    assert first == on_plain_cpu(
        lagfast.layered_anchors, boxes, 320, "auto", strides=strides, generations=2
    )
    assert first.report.settings.min_side == min(strides)
    boxes = np.full((50, 2), [2.5, 4])
    specks = engine.layered_anchors(boxes, 320, "auto", strides=strides, metric="ratio")
    assert np.prod(specks, axis=2).min() == pytest.approx(min(strides) ** 2)
