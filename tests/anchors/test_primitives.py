import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import anchor_reference as reference
from support.backends import on_plain_cpu
from support.data import aerial_sizes

seeds = st.integers(0, 2**32 - 1)


@given(st.integers(0, 1100), st.integers(1, 40), seeds)
def test_wh_iou_matches_the_reference(engine, count, anchor_count, seed):
    boxes, anchors = aerial_sizes(count, seed), aerial_sizes(anchor_count, seed + 1)
    ious = engine.wh_iou(boxes, anchors)
    assert ious.dtype == np.float32
    assert_allclose(ious, reference.wh_iou(boxes, anchors), rtol=1e-5)
    assert_array_equal(ious, on_plain_cpu(lagfast.wh_iou, boxes, anchors))


def test_wh_iou_keeps_the_row_of_a_zero_size_box(engine):
    assert engine.wh_iou(np.array([[0, 4], [2, 4]]), [[4, 4]]).tolist() == [[0], [0.5]]


@pytest.mark.parametrize("metric", ["iou", "ratio"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (513, 3, 9), (20_001, 35, 2), (70, 300, 3)])
def test_fitness_matches_the_reference(engine, metric, shape):
    count, candidates, each = shape
    boxes = aerial_sizes(count)
    population = aerial_sizes(candidates * each, 1).reshape(candidates, each, 2)
    scores = engine.fitness(boxes, population, metric, 0.3)
    expected = [reference.fitness(boxes, anchors, metric, 0.3) for anchors in population]
    assert_allclose(scores, expected, atol=1e-6)
    assert_array_equal(scores, on_plain_cpu(lagfast.fitness, boxes, population, metric, 0.3))


@pytest.mark.parametrize("metric", ["iou", "ratio"])
def test_a_match_exactly_at_the_threshold_counts_for_nothing(engine, metric):
    for side in (3, 7, 41, 49):
        boxes = np.array([[4 * side, side], [side / 4, side]])
        assert engine.fitness(boxes, [[[side, side]]], metric).tolist() == [0]


def test_fitness_skips_zero_size_boxes(engine):
    with pytest.warns(UserWarning, match="skipped 1 of 2"):
        assert engine.fitness(np.array([[0, 4], [2, 4]]), [[[4, 4]]]).tolist() == [0.5]


@given(st.integers(8, 30), st.integers(1, 5), seeds)
def test_ratio_kmeans_is_optimal(engine, count, k, seed):
    boxes = aerial_sizes(count, seed)
    x = reference.rotate(boxes[:, 0].astype(float) / boxes[:, 1])
    ratios = engine.ratio_kmeans(boxes, k).astype(float)
    assert (np.diff(ratios) > 0).all()
    least = reference.kmeans_error(x, reference.optimal_kmeans(x, k))
    assert reference.kmeans_error(x, reference.rotate(ratios)) <= least * 1.001 + 1e-9


def test_a_sliver_does_not_blur_the_other_ratio_centres(engine):
    boxes = np.array([[1e-5, 1e8]] + [[10, 20]] * 50 + [[11, 20]] * 50 + [[30, 10]] * 50)
    assert_allclose(engine.ratio_kmeans(boxes, 4), [1e-13, 0.5, 0.55, 3], rtol=1e-5)


def test_ratio_centres_repeat_when_ratios_are_few(engine):
    assert_allclose(engine.ratio_kmeans(np.array([[3, 2], [9, 6]]), 3), [1.5] * 3, rtol=1e-6)


@given(st.floats(0.001, 1e5), st.floats(0.001, 1e5))
def test_the_rotation_makes_a_round_trip(engine, w, h):
    assert_allclose(engine.ratio_kmeans(np.array([[w, h]]), 1), [w / h], rtol=1e-5)
