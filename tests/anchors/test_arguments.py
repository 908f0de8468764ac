import numpy as np
import pytest

import lagfast
from support.data import COCO_ANCHORS, aerial_sizes
from support.peers import peer

BOXES = np.ceil(aerial_sizes(200)).clip(1, 100)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -1, 2e9, 1e300])
def test_the_first_bad_row_is_named(engine, bad):
    boxes = np.full((300_000, 2), 9.0)
    boxes[[140_001, 140_007, 299_999], [1, 0, 0]] = bad
    with pytest.raises(ValueError, match="row 140001 "):
        engine.layered_anchors(boxes)


@pytest.mark.parametrize(
    ("boxes", "error", "message"),
    [
        ([], ValueError, "no boxes"),
        (np.zeros((3, 2)), ValueError, "all 3 have zero"),
        (BOXES / 100, ValueError, "look normalised: multiply"),
        (np.ones((3, 4)), ValueError, "box_format"),
        (np.ones((3, 3)), ValueError, r"shape \(N, 2\)"),
        (5, ValueError, "shape"),
        ([[1, 2], [3]], ValueError, "equal length"),
        ([["a", "b"]], TypeError, "real numbers"),
        (BOXES.astype(complex), TypeError, "real numbers"),
        (None, TypeError, "real numbers"),
        (np.broadcast_to(np.float32(2), (2**31, 2)), ValueError, "limit"),
    ],
)
def test_unusable_boxes(boxes, error, message):
    with pytest.raises(error, match=message):
        lagfast.layered_anchors(boxes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("I", [0, -416, 416.5, np.nan, np.inf, 10**7, (1, 2, 3), "416", None, True]),
        ("b", [0, -0.1, 1.5, np.nan, "x"]),
        ("threshold", [-0.1, 1, 4.0, np.nan]),
        ("per_layer", [0, 65, 2.5, [3, 3], [3, 0, 3]]),
        ("strides", [8, [], [8, 8, 16], [0, 8], range(1, 10), range(10**12)]),
        ("metric", ["giou", None]),
        ("generations", [-1, 10**10, 0.5]),
        ("seed", [-1, 2**64, None]),
        ("box_format", ["ltrb", "xyxy"]),
        ("device", ["tpu"]),
    ],
)
def test_a_bad_argument_is_named(name, values):
    for value in values:
        for search in (lagfast.layered_anchors, lagfast.kmeans_anchors):
            with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
                search(BOXES, **{name: value})


@pytest.mark.parametrize(
    "anchors", [[], [[]], [[1, 2, 3]], [[[0, 5]]], [[[np.nan, 5]]], "10,13", 7, np.ones((9, 3, 2))]
)
def test_bad_anchors(anchors):
    with pytest.raises((ValueError, TypeError), match="anchors"):
        lagfast.evaluate(BOXES, anchors)


def test_anchors_must_fit_the_strides():
    with pytest.raises(ValueError, match="3 layers for 2 strides"):
        lagfast.evaluate(BOXES, COCO_ANCHORS, strides=(8, 16))


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "f8", ">f4"])
def test_any_type_and_layout_reads_alike(dtype):
    expected = lagfast.evaluate(BOXES, COCO_ANCHORS)
    corners = np.c_[BOXES, 2 * BOXES].astype(dtype)
    corners.flags.writeable = False
    assert lagfast.evaluate(np.asfortranarray(corners)[::-1, :2], COCO_ANCHORS) == expected
    assert lagfast.evaluate(corners, COCO_ANCHORS, box_format="xyxy") == expected
    assert lagfast.evaluate(corners[:, [2, 3, 0, 1]], COCO_ANCHORS, box_format="xywh") == expected


def test_inverted_unsigned_corners_do_not_wrap(engine):
    with pytest.raises(ValueError, match="row 0 is -4 x 5"):
        engine.layered_anchors(np.array([[9, 0, 5, 5]], np.uint8), box_format="xyxy")


def test_tensors_come_back_as_tensors():
    torch = peer("torch")
    boxes = torch.tensor(BOXES, dtype=torch.bfloat16, requires_grad=True)
    ious = lagfast.wh_iou(boxes, torch.tensor([[8, 8]]))
    assert torch.equal(ious, torch.from_numpy(lagfast.wh_iou(BOXES, [[8, 8]])))
    assert lagfast.layered_anchors(boxes, strides=torch.tensor([8.0, 16.0])).strides == (8, 16)
