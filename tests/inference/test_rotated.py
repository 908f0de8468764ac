import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import rotated_reference as reference
from support.backends import on_plain_cpu
from support.peers import ignore_peer_warnings, peer


@st.composite
def awkward_boxes(draw):
    """Twins, shared edges, right angles and slivers are common, and all may lie far away."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(1, 12))
    centres = rng.integers(0, 4, (count, 2)) * 2 + draw(st.sampled_from([0, 30_000]))
    sizes = rng.choice([0.001, 2, 4, 4, 8, 300], (count, 2))
    angles = rng.choice([0, 90, -90, 180, 45, 1e-6, 30, 750, rng.uniform(-180, 180)], count)
    return np.c_[centres, sizes, angles].astype(draw(st.sampled_from(["f4", "f8"])))


def crowd(count, seed=0, spread=300):
    rng = np.random.default_rng(seed)
    objects = np.c_[
        rng.uniform(0, spread, (count, 2)), rng.uniform((20, 4, -90), (60, 15, 90), (count, 3))
    ]
    boxes = objects[rng.integers(0, count // 5, count)] + rng.normal(
        0, (2, 2, 2, 0.5, 4), (count, 5)
    )
    return boxes.astype("f4"), rng.random(count).round(3).astype("f4")


def greedy(clashes, scores):
    kept = []
    for i in np.argsort(-scores, kind="stable"):
        if not clashes[kept, i].any():
            kept.append(i)
    return kept


@given(awkward_boxes())
def test_iou_matches_a_polygon_clip_in_every_format(engine, boxes):
    points = reference.corners(boxes)
    expected = reference.iou(points, points)
    from_a_corner = np.c_[points[:, 0], boxes[:, 2:]]
    for fmt, given_boxes in (
        ("cxcywhr", boxes),
        ("xywhr", from_a_corner),
        ("xyxyxyxy", points.reshape(-1, 8)),
        ("xyxyxyxy", points[:, ::-1].reshape(-1, 8)),
        ("xyxyxyxy", points[:, [0, 1, 3, 2]].reshape(-1, 8)),
    ):
        ious = engine.box_iou(given_boxes, given_boxes, fmt)
        assert_allclose(ious, expected, atol=1e-6)
        assert_array_equal(ious, on_plain_cpu(lagfast.box_iou, given_boxes, given_boxes, fmt))
        assert ious.dtype == given_boxes.dtype and ious.max() <= 1


def test_any_simple_quadrilateral(engine):
    shapely = peer("shapely")
    points = np.random.default_rng(0).uniform(0, 9, (80, 4, 2))
    points = points[shapely.is_valid(shapely.polygons(points))]
    shapes = shapely.polygons(points)
    shared = shapely.area(shapely.intersection(shapes[:, None], shapes))
    expected = shared / shapely.area(shapely.union(shapes[:, None], shapes))
    rows = points.reshape(-1, 8)
    assert_allclose(engine.box_iou(rows, rows, "xyxyxyxy"), expected, atol=1e-9)


@ignore_peer_warnings
@pytest.mark.parametrize("fmt", ["cxcywhr", "xywhr", "xyxyxyxy"])
def test_the_angles_are_torchvisions(fmt):
    torch, ops = peer("torch"), peer("torchvision.ops")
    boxes = ops.box_convert(torch.tensor(crowd(60, spread=50)[0]), "cxcywhr", fmt)
    first, second = boxes[:30], boxes[30:]
    assert_allclose(lagfast.box_iou(first, second, fmt), ops.box_iou(first, second, fmt), atol=1e-4)


@pytest.mark.parametrize("angle", [0, 90, 30, 45])
def test_boxes_that_only_touch_survive_a_threshold_of_zero(engine, angle):
    points = reference.corners(np.array([[30_000, 30_000, 8, 4, angle]]))[0]
    boxes = np.array([[*points[0], 8, 4, angle], [*points[3], 8, 4, angle]])
    assert engine.nms(boxes, np.ones(2), 0, fmt="xywhr").tolist() == [0, 1]


@pytest.mark.parametrize(("count", "spread"), [(300, 100), (4500, 1500), (900, 1)])
@pytest.mark.parametrize(
    ("threshold", "fmt"), [(0, "cxcywhr"), (0.3, "xyxyxyxy"), (0.8, "cxcywhr")]
)
def test_nms_is_greedy_on_that_iou(engine, count, spread, threshold, fmt):
    boxes, scores = crowd(count, spread=spread)
    boxes = reference.corners(boxes).reshape(-1, 8) if fmt == "xyxyxyxy" else boxes.astype(float)
    labels = np.arange(count) % 2
    clashes = (lagfast.box_iou(boxes, boxes, fmt) > threshold) & (labels[:, None] == labels)
    expected = greedy(clashes, scores)
    assert engine.batched_nms(boxes, scores, labels, threshold, fmt=fmt).tolist() == expected


@pytest.mark.parametrize("fmt", ["cxcywhr", "xyxyxyxy"])
@given(
    seed=st.integers(0, 2**32),
    scale=st.sampled_from([1e-60, 1e-20, 1e-3, 1, 1e12, 1e25]),
    second_town=st.sampled_from([0, 1e5, 1e9]),
    threshold=st.sampled_from([0, 0.05, 0.3, 0.5, 0.9]),
)
def test_the_quick_test_in_floats_misses_no_clash(fmt, seed, scale, second_town, threshold):
    boxes, scores = crowd(400, seed)
    boxes = boxes.astype(float)
    boxes[::2, :2] += second_town
    boxes[::7, 2:4] *= (5, 2)
    boxes[:, :4] *= scale
    boxes = reference.corners(boxes).reshape(-1, 8) if fmt == "xyxyxyxy" else boxes
    expected = greedy(lagfast.box_iou(boxes, boxes, fmt) > threshold, scores)
    assert lagfast.nms(boxes, scores, threshold, fmt=fmt).tolist() == expected


def test_concave_points_are_taken_in_their_order(engine):
    corners_and_one_within = np.array([[0, 0], [6, 0], [0, 6], [1, 2]])
    shapes = corners_and_one_within[[[0, 1, 2, 3], [0, 3, 1, 2]]].reshape(2, 8)
    assert engine.box_iou(shapes, shapes, "xyxyxyxy")[0, 1] == pytest.approx(9 / 18)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", range(5))
def test_odd_values(engine, bad, column):
    boxes = np.float32(
        [[5, 5, 4, 2, 30]] * 2 + [[5, 5, -4, -2, 30], [5, 5, 0, 2, 30], [99, 9, 1, 1, 0]]
    )
    boxes[0, column] = bad
    assert engine.nms(boxes, np.ones(5), 0, fmt="cxcywhr").tolist() == [1, 2, 3, 4]
    ious = engine.box_iou(boxes, boxes, "cxcywhr")
    assert np.isnan(ious[0]).all() and np.isnan(ious[:, 0]).all() and not ious[2:4, 1:].any()


def test_the_format_and_the_columns_must_agree():
    with pytest.raises(ValueError, match=r"\(N, 5\) for fmt='cxcywhr'"):
        lagfast.nms(np.ones((2, 4)), [1, 2], 0.5, fmt="cxcywhr")


@ignore_peer_warnings
def test_obb_is_the_form_that_ultralytics_has(engine):
    torch, ops = peer("torch"), peer("ultralytics.utils.ops")
    boxes = np.random.default_rng(0).uniform((0, 0, 9, 3, -4), (60, 60, 50, 20, 4), (80, 5))
    corners = ops.xywhr2xyxyxyxy(torch.tensor(boxes)).flatten(1).numpy()
    ious = engine.box_iou(boxes, boxes, "obb")
    np.testing.assert_allclose(ious, lagfast.box_iou(corners, corners, "xyxyxyxy"), atol=1e-9)
    kept = engine.nms(boxes, boxes[:, 0], 0.3, fmt="obb")
    assert kept.tolist() == lagfast.nms(corners, boxes[:, 0], 0.3, fmt="xyxyxyxy").tolist()
