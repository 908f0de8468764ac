import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import anchor_reference as reference
from support.backends import on_plain_cpu
from support.data import aerial_sizes

SEARCHES = ["layered_anchors", "kmeans_anchors"]


@functools.cache
def transcription():
    return reference.algorithm_1(aerial_sizes(2000), 416, 0.05, [4, 2, 3])


def test_as_fit_as_the_papers_algorithm(engine):
    found = engine.layered_anchors(aerial_sizes(2000), per_layer=[4, 2, 3], generations=20)
    for ours, (boxes, theirs) in zip(found, transcription(), strict=True):
        assert ours.shape == theirs.shape
        assert reference.fitness(boxes, ours) >= reference.fitness(boxes, theirs) - 0.001


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("metric", ["iou", "ratio"])
def test_every_back_end_gives_the_same_bits(engine, search, metric):
    boxes = aerial_sizes(5000)
    options = {"metric": metric, "seed": 7, "generations": 12, "per_layer": [3, 1, 2]}
    expected = on_plain_cpu(getattr(lagfast, search), boxes, **options)
    assert getattr(engine, search)(boxes, **options).report == expected.report


def test_threads_that_share_a_summary_give_the_same_bits(engine):
    boxes = aerial_sizes(1_700_000)
    expected = on_plain_cpu(lagfast.layered_anchors, boxes, per_layer=1, generations=1)
    assert engine.layered_anchors(boxes, per_layer=1, generations=1).report == expected.report


@settings(max_examples=10)
@given(st.sampled_from(SEARCHES), st.integers(1, 3000), st.integers(0, 2**32))
def test_the_order_of_the_boxes_does_not_matter(search, count, seed):
    boxes = aerial_sizes(count, seed)
    run = functools.partial(getattr(lagfast, search), generations=10, seed=seed)
    assert run(np.random.default_rng(seed).permutation(boxes)).report == run(boxes).report


@settings(max_examples=10)
@given(st.sampled_from(SEARCHES), st.integers(50, 3000), st.integers(-3, 6), st.integers(0, 2**32))
def test_scaling_by_a_power_of_two_scales_the_anchors(search, count, exponent, seed):
    boxes, scale = aerial_sizes(count, seed), 2.0**exponent
    run = functools.partial(getattr(lagfast, search), generations=10)
    assert_array_equal(run(boxes * scale, 416 * scale), np.asarray(run(boxes, 416)) * scale)


def test_seeds_differ():
    boxes = aerial_sizes(500)
    assert lagfast.layered_anchors(boxes, seed=1) != lagfast.layered_anchors(boxes, seed=2)


def test_no_generations_gives_the_papers_start(engine):
    boxes = aerial_sizes(3000)
    diagonals = reference.default_diagonals(416, 0.05, [8, 16, 32])
    assert_allclose(diagonals, [29.42, 58.83, 117.66], atol=0.005)
    layers = reference.split_into_layers(boxes, diagonals)
    start = engine.layered_anchors(boxes, generations=0)
    for anchors, own, diagonal in zip(start, layers, diagonals, strict=True):
        assert_allclose(np.hypot(*anchors.T), diagonal, rtol=1e-6)
        ratios = np.sort(anchors[:, 0] / anchors[:, 1])
        assert_allclose(ratios, lagfast.ratio_kmeans(own, 3), rtol=1e-5)


@pytest.mark.parametrize(
    ("boxes", "count", "x"),
    [
        (aerial_sizes(30) / 100 + 2, 3, [-1, 0, 1]),
        (np.arange(1, 200)[:, None] * np.array([3, 2]) / 64, 2, [-1, 1]),
        (np.array([[5, 9]]), 1, [0]),
    ],
    ids=["ten boxes per anchor", "one ratio", "one anchor"],
)
def test_a_sparse_layer_starts_evenly_spaced(boxes, count, x):
    first = lagfast.layered_anchors(boxes, per_layer=count, generations=0)[0]
    assert_allclose(np.sort(reference.rotate(first[:, 0] / first[:, 1])), x, atol=1e-6)


def test_an_empty_layer_keeps_its_start():
    boxes = aerial_sizes(500).clip(1, 15)
    found, start = (lagfast.layered_anchors(boxes, generations=g) for g in (50, 0))
    assert [layer.boxes for layer in found.report.layers] == [500, 0, 0]
    assert_array_equal(found[1:], start[1:])


@pytest.mark.parametrize("search", SEARCHES)
def test_layers_follow_the_order_of_the_strides(search):
    run = functools.partial(getattr(lagfast, search), aerial_sizes(800), (640, 384))
    ascending = run(strides=(4, 16, 64), per_layer=(4, 2, 3)).tolist()
    shuffled = run(strides=(16, 64, 4), per_layer=(2, 3, 4)).tolist()
    assert shuffled == [ascending[1], ascending[2], ascending[0]]


def test_the_baseline_is_split_by_area_and_fits_the_whole_better():
    boxes = aerial_sizes(4000)
    baseline = lagfast.kmeans_anchors(boxes)
    assert (np.diff(np.asarray(baseline).reshape(-1, 2).prod(1)) > 0).all()
    assert baseline.report.fitness > lagfast.layered_anchors(boxes).report.fitness
    assert baseline.report.fitness > lagfast.kmeans_anchors(boxes, generations=0).report.fitness


def test_clusters_finer_than_the_usual_grid_are_told_apart():
    centres = np.array([[50.1, 50.1], [50.9, 50.1], [50.1, 50.9]], np.float32)
    found = lagfast.kmeans_anchors(np.repeat(centres, 9000, axis=0), strides=[8])
    assert found.report.fitness > 0.9999


AWKWARD = {
    "one box": [[12, 7]],
    "identical": [[20, 30]] * 5000,
    "two sizes": [[20, 30], [200, 90]] * 100,
    "constant width": np.c_[np.full(500, 16), np.linspace(2, 300, 500)],
    "under 4 px": aerial_sizes(500) % 3 + 0.5,
    "huge": aerial_sizes(500) * 1e4,
    "at the limits": [[1e9, 1e9], [1e-30, 1e9], [1e9, 1e-44]] * 20,
    "slivers": np.r_[aerial_sizes(500), [[0.01, 400], [400, 0.01], [0.02, 300]]],
}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("generations", [0, 100])
def test_awkward_boxes_get_a_full_set_of_distinct_anchors(search, case, generations):
    found = getattr(lagfast, search)(AWKWARD[case], generations=generations)
    anchors = np.asarray(found)
    assert anchors.shape == (3, 3, 2)
    assert np.isfinite(anchors).all() and (anchors > 0).all()
    assert [len(np.unique(layer, axis=0)) for layer in anchors] == [3, 3, 3]
    assert lagfast.evaluate(AWKWARD[case], found) == found.report


def test_slivers_do_not_capture_an_anchor():
    assert np.min(lagfast.layered_anchors(AWKWARD["slivers"])) > 2


def test_the_most_anchors_on_one_box_are_distinct():
    found = lagfast.kmeans_anchors([[9, 9]], strides=range(1, 9), per_layer=64, generations=1)
    assert len(np.unique(np.reshape(found, (-1, 2)), axis=0)) == 512
