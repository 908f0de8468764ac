"""Inputs too large for the plain references, which reach the kernels' later rounds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lagfast
from support.scenes import KINDS, scene_of


def test_sizes_that_outgrow_the_first_table(gpu):
    boxes = 10 ** np.random.default_rng(0).uniform(-5, 8, (700_000, 2)).astype(np.float32)
    options = {"generations": 0, "per_layer": 2}
    found = lagfast.kmeans_anchors(gpu.asarray(boxes), **options)
    assert found == lagfast.kmeans_anchors(boxes, **options)


@pytest.mark.parametrize("max_det", [1500, 2500, 10**6])
def test_images_whose_candidates_fill_several_spans(gpu, max_det):
    rng = np.random.default_rng(0)
    rows = rng.uniform((0, 0, 10, 10, 0, 0, 0), (600, 600, 40, 40, 1, 1, 1), (3, 7000, 7))
    rows[1, 3000:, 4] = 0
    options = {"conf_thres": 0, "iou_thres": 0.3, "max_det": max_det}
    found = lagfast.non_max_suppression(gpu.asarray(rows), **options)
    for ours, expected in zip(found, lagfast.non_max_suppression(rows, **options), strict=True):
        assert_array_equal(ours.get(), expected)
    assert min(max_det, 2500) <= len(found[0]) < 5000


def test_sums_that_outgrow_a_shared_slot(gpu):
    boxes = np.float32([[10.24, 20.49], [100, 50]]).repeat([90_000, 10], axis=0)
    options = {"generations": 1, "strides": [8], "per_layer": 1}
    assert lagfast.kmeans_anchors(gpu.asarray(boxes), **options) == lagfast.kmeans_anchors(
        boxes, **options
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("threshold", [0, 0.5])
def test_scenes_that_get_a_tree(gpu, kind, threshold):
    boxes, scores, labels = scene_of(kind, 5000)
    boxes[7], scores[9] = np.nan, np.inf
    kept = lagfast.batched_nms(*map(gpu.asarray, (boxes, scores, labels)), threshold)
    assert_array_equal(kept.get(), lagfast.batched_nms(boxes, scores, labels, threshold))


def test_a_chain_that_rounds_would_never_finish(gpu):
    left = np.arange(5000, dtype=np.float32)
    boxes = np.c_[left, left * 0, left + 4, left * 0 + 1]
    kept = lagfast.nms(gpu.asarray(boxes), gpu.asarray(-left), 0.5)
    assert kept.get().tolist() == list(range(0, 5000, 2))
