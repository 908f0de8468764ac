"""Default anchors lose no kind of object."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import lagfast
from lagfast.autoanchor import check_anchors
from support.backends import on_plain_cpu
from support.data import COCO_ANCHORS, TINY_ANCHORS, classes_of, labels_of, real_sizes
from support.trainer import dataset_of, model_with, pixels_of

STOCK = {(8, 16, 32): COCO_ANCHORS, (16, 32): TINY_ANCHORS}
STRIDES = [(16, 32), (8, 16, 32), (32, 16, 8), (4, 8, 16, 32), (8, 16, 32, 64, 128)]
FIVE_KINDS = [(1250, 109, 36), (26, 317, 406), (150, 95, 53), (1300, 4, 3), (2150, 176, 25)]

sides = st.floats(1, 8.6).map(lambda octaves: 2**octaves)
kinds = st.tuples(st.sampled_from([3, 10, 25, 200, 2000]), sides, sides)


def is_matched(sizes, anchors):
    ratios = sizes[:, None] / np.reshape(anchors, (-1, 2))
    return np.minimum(ratios, 1 / ratios).min(axis=2).max(axis=1) > 0.25


def recalls(sizes, numbers, anchors):
    return np.bincount(numbers, is_matched(sizes, anchors)) / np.bincount(numbers)


def assert_nothing_is_lost(sizes, numbers, old, new, strides):
    before, after = recalls(sizes, numbers, old), recalls(sizes, numbers, new)
    assert (after[np.bincount(numbers) >= 10] >= 0.9).all()
    assert (after >= 0.9 * before - 1e-9).all()
    stock = STOCK.get(tuple(sorted(strides)), COCO_ANCHORS)
    assert is_matched(sizes, new).sum() >= is_matched(sizes, stock).sum()
    assert (np.diff(np.prod(new, axis=2).mean(axis=1)[np.argsort(strides)]) >= 0).all()


@settings(max_examples=150)
@given(st.data(), st.sampled_from(STRIDES), st.sampled_from(["iou", "ratio"]), st.integers(0, 99))
def test_every_class_is_matched_if_each_can_have_an_anchor(data, strides, metric, seed):
    mix = data.draw(st.lists(kinds, min_size=1, max_size=3 * len(strides) - 1))
    sizes, numbers = classes_of(mix, data.draw(st.floats(0.1, 0.4)), seed)
    found = lagfast.layered_anchors(
        labels_of(sizes, numbers), 640, "auto", strides=strides, metric=metric, seed=seed
    )
    stock = STOCK.get(tuple(sorted(strides)), COCO_ANCHORS)
    assert_nothing_is_lost(sizes, numbers, stock, np.asarray(found), strides)


@settings(max_examples=60)
@given(st.data(), st.sampled_from(STRIDES), st.integers(0, 99))
def test_no_change_of_a_models_anchors_costs_a_class(data, strides, seed):
    sizes, numbers = classes_of(data.draw(st.lists(kinds, min_size=1, max_size=30)), seed=seed)
    old = 2 ** np.random.default_rng(seed).uniform(2, 8, (len(strides), 3, 2))
    model = model_with(old, strides)
    check_anchors(dataset_of(sizes, numbers), model)
    before, after = (recalls(sizes, numbers, own) for own in (old, pixels_of(model)))
    assert (after >= 0.9 * before - 1e-9).all()


def test_every_back_end_makes_the_same_moves(engine):
    boxes = classes_of([(2000, 30, 30), (150, 300, 3), (150, 2, 2)])[0]
    found = engine.layered_anchors(boxes, 640, "auto", per_layer=1, generations=1)
    assert found.report.bpr > 0.9
    assert found == on_plain_cpu(
        lagfast.layered_anchors, boxes, 640, "auto", per_layer=1, generations=1
    )


@pytest.mark.parametrize(
    ("mix", "strides", "least"),
    [
        ([(3000, 350, 2)], (8, 16, 32), 0.999),
        ([(3000, 3, 80)], (16, 32), 0.999),
        (FIVE_KINDS, (8, 16, 32), 0.9),
        ([(1000, 50, 50), (1000, 220, 9)], (8, 16, 32), 0.999),
    ],
    ids=["wires", "poles", "five kinds", "squares and bars"],
)
def test_a_stock_model_gets_anchors_for_all(mix, strides, least):
    sizes, numbers = classes_of(mix)
    model = model_with(STOCK[strides], strides)
    check_anchors(dataset_of(sizes, numbers), model)
    assert recalls(sizes, numbers, pixels_of(model)).min() >= least
    assert_nothing_is_lost(sizes, numbers, STOCK[strides], pixels_of(model), strides)


@pytest.mark.parametrize(
    "mix",
    [[(5000, 30, 30), (80, 300, 6)], [(50, 30, 30), (50, 99, 99), (900, 300, 6)]],
    ids=["most boxes are served", "most classes are served"],
)
def test_one_missing_anchor_costs_only_one(mix):
    sizes, numbers = classes_of(mix, spread=0.2)
    model = model_with(COCO_ANCHORS)
    check_anchors(dataset_of(sizes, numbers), model)
    old, new = (
        set(map(tuple, np.reshape(own, (9, 2)).tolist()))
        for own in (COCO_ANCHORS, pixels_of(model))
    )
    assert len(new - old) == 1
    assert_array_equal(recalls(sizes, numbers, pixels_of(model)), 1)


def test_the_papers_anchors_are_not_installed_at_a_classs_cost(capsys):
    sizes, numbers = classes_of(FIVE_KINDS, spread=0.2)
    model = model_with(COCO_ANCHORS)
    check_anchors(dataset_of(sizes, numbers), model, b=0.05)
    assert "too much recall: 1 (100% to" in capsys.readouterr().out
    assert_array_equal(pixels_of(model).reshape(3, 6), COCO_ANCHORS)


@pytest.mark.parametrize("seed", range(6))
def test_two_levels_that_share_their_boxes_are_in_order(seed):
    boxes = classes_of([(1000, 130, 130)], 0.05, seed)[0]
    fine, coarse = lagfast.layered_anchors(boxes, 640, "auto", strides=(16, 32), seed=seed)
    assert fine.prod(1).mean() <= coarse.prod(1).mean()


@pytest.mark.real_data
def test_visdrone_on_a_tiny_model():
    sizes = real_sizes("visdrone_train", 416)
    found = lagfast.layered_anchors(sizes, 416, "auto", strides=(16, 32), metric="ratio")
    assert found.report.bpr >= 0.9 > is_matched(sizes, TINY_ANCHORS).mean()
