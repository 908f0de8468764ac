import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import detection_reference as reference
from support.peers import peer
from support.scenes import KINDS, scene_of

thresholds = st.sampled_from([0, 0.2, 0.25, 1 / 3, 0.45, 0.5, 0.6, 0.75, 1])


@st.composite
def awkward_scenes(draw):
    """Small whole corners, so that ties, exact thresholds, empty and inverted boxes are common."""
    count = draw(st.integers(0, 60))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    corner = rng.integers(-3, 3, (count, 2))
    boxes = np.c_[corner, corner + rng.integers(-1, 7, (count, 2))]
    scores = draw(arrays(np.float32, count, elements=st.sampled_from([-1, -0.0, 0, 0.5, 0.75])))
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    return boxes.astype(dtype), scores.astype(dtype), rng.integers(-1, 2, count)


@given(awkward_scenes(), thresholds)
def test_matches_the_textbook(engine, scene, threshold):
    boxes, scores, labels = scene
    kept = engine.nms(boxes, scores, threshold)
    assert kept.dtype == np.int64
    assert kept.tolist() == reference.nms(boxes, scores, threshold)
    kept = engine.batched_nms(boxes, scores, labels, threshold)
    assert kept.tolist() == reference.nms(boxes, scores, threshold, labels)


def test_matches_torchvision(engine):
    torch, ops = peer("torch"), peer("torchvision.ops")

    @given(awkward_scenes(), thresholds)
    def check(scene, threshold):
        boxes, scores, _ = scene
        tensor = torch.from_numpy(boxes)
        theirs = ops.nms(tensor, torch.from_numpy(scores), threshold)
        assert engine.nms(boxes, scores, threshold).tolist() == theirs.tolist()
        assert_array_equal(engine.box_iou(boxes, boxes[::2]), ops.box_iou(tensor, tensor[::2]))

    check()


_expected = {}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("threshold", [0, 0.1, 0.5, 0.8])
def test_large_scenes(engine, kind, threshold):
    boxes, scores, labels = scene_of(kind)
    if threshold == 0.8:
        boxes = boxes.astype(float)
    elif threshold == 0.1:
        labels = labels << 40
    else:
        labels = labels * 0
    if (kind, threshold) not in _expected:
        _expected[kind, threshold] = reference.nms(boxes, scores, threshold, labels)
    assert (
        engine.batched_nms(boxes, scores, labels, threshold).tolist() == _expected[kind, threshold]
    )


def test_a_chain_in_which_each_box_decides_the_next(engine):
    left = np.arange(1500, dtype=np.float32)
    boxes = np.c_[left, left * 0, left + 4, left * 0 + 1]
    assert engine.nms(boxes, -left, 0.5).tolist() == list(range(0, 1500, 2))


@pytest.mark.parametrize(
    ("dtype", "kept"), [("f2", [0]), ("f4", [0]), ("i2", [0]), ("i4", [0, 1]), ("f8", [0, 1])]
)
def test_an_iou_of_three_fifths_at_point_six(engine, dtype, kept):
    boxes = np.array([[0, 0, 500, 400], [0, 0, 300, 400]], dtype)
    assert engine.nms(boxes, np.array([2, 1], dtype), 0.6).tolist() == kept


def test_lists_and_wide_integers_are_not_rounded():
    longitudes = [[151.200001, 33.800001, 151.200003, 33.800003]] * 2
    assert lagfast.nms(longitudes, [2, 1], 0.5).tolist() == [0]
    for dtype in ("i4", "u4", "i8"):
        boxes = np.array([[0, 0, 2, 2], [0, 0, 2, 1]], dtype) + 50_000_001
        assert lagfast.box_iou(boxes, boxes)[0].tolist() == [1, 0.5]


def test_scores_keep_their_own_precision(engine):
    boxes = np.float32([[0, 0, 5, 5]] * 2)
    assert engine.nms(boxes, np.array([0.5, 0.5 + 1e-12]), 0.5).tolist() == [1]


@pytest.mark.parametrize(
    "labels", [[0.5, 0.25, 0.5], [2**63, 2**63 + 1, 2**63], [0.0, 1, -0.0], [True, False, True]]
)
def test_any_numbers_are_labels(engine, labels):
    boxes = np.float32([[0, 0, 5, 5]] * 3)
    assert engine.batched_nms(boxes, np.ones(3), np.array(labels), 0.5).tolist() == [0, 1]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", range(5))
def test_a_row_that_is_not_finite_is_left_out(engine, bad, column):
    rows = np.float32([[0, 0, 5, 5, 0.9], [0, 0, 5, 5, 0.8]])
    rows[0, column] = bad
    assert engine.nms(rows[:, :4], rows[:, 4], 0.5).tolist() == [1]
    assert engine.nms(rows[:1, :4], rows[:1, 4], 0.5).tolist() == []


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (37, 1100), (600, 900)])
def test_box_iou_matches_the_reference(engine, shape):
    boxes = scene_of("spread")[0]
    first, second = boxes[: shape[0]], boxes[::-1][: shape[1]]
    assert_array_equal(engine.box_iou(first, second), reference.box_iou(first, second), strict=True)


@pytest.mark.parametrize(("fmt", "iou"), [("xyxy", 1 / 12), ("xywh", 1 / 19), ("cxcywh", 1 / 4)])
def test_box_iou_formats(engine, fmt, iou):
    assert_allclose(engine.box_iou(np.array([[1, 1, 4, 4]]), [[0, 0, 2, 2]], fmt), [[iou]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((2, 5)), [1, 2], [0, 0], 0.5), "boxes"),
        ((np.ones((2, 4)), [1], [0, 0], 0.5), "scores"),
        ((np.ones((2, 4)), [1, 2], [0], 0.5), "idxs"),
        ((np.ones((2, 4)), [1, 2], [0, 0], 1.5), "iou_threshold"),
        ((np.ones((2, 4)), [1, 2], [0, 0], np.nan), "iou_threshold"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.batched_nms(*arguments)


def test_tensors_and_empty_lists():
    assert lagfast.nms([], [], 0.5).shape == (0,)
    torch = peer("torch")
    kept = lagfast.nms(torch.ones(2, 4, requires_grad=True), torch.tensor([1.0, 2.0]), 0.5)
    assert torch.equal(kept, torch.tensor([1, 0]))


def test_box_iou_broadcasts_over_batches(engine):
    boxes = scene_of("spread")[0] / 50
    first, second = boxes[:30].reshape(2, 1, 15, 4), boxes[30:51].reshape(3, 7, 4)
    expected = [[reference.box_iou(rows, columns) for columns in second] for [rows] in first]
    assert_array_equal(engine.box_iou(first, second), expected)
