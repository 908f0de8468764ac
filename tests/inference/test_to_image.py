import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lagfast
from support.peers import ignore_peer_warnings, peer

sizes = st.tuples(st.integers(40, 3000), st.integers(40, 3000))


@ignore_peer_warnings
@given(sizes, st.sampled_from([(640, 640), (640, 384), (321, 500)]))
def test_a_letterbox_is_undone_as_ultralytics_does(photo, network):
    rows = np.random.default_rng(0).uniform(-20, 660, (9, 6))
    scale_boxes = peer("ultralytics.utils.ops").scale_boxes
    expected = scale_boxes(network[::-1], rows[:, :4].copy(), photo[::-1])
    assert_allclose(lagfast.to_image(rows, network, photo), np.c_[expected, rows[:, 4:]], atol=1e-6)


@pytest.mark.parametrize(
    ("fmt", "resize", "box", "expected"),
    [
        ("xyxy", "letterbox", [10, 170, 50, 500], [20, 20, 100, 640]),
        ("xyxy", "top-left", [10, 170, 50, 500], [20, 340, 100, 640]),
        ("xyxy", "stretch", [10, 170, 50, 500], [20, 170, 100, 500]),
        ("xywh", "letterbox", [10, 170, 40, 330], [20, 20, 80, 620]),
        ("cxcywh", "letterbox", [30, 335, 40, 330], [60, 330, 80, 620]),
        ("cxcywhr", "letterbox", [0, 335, 40, 30, 45], [0, 350, 80, 60, 45]),
        ("obb", "letterbox", [0, 335, 40, 30, 0.5], [0, 350, 80, 60, 0.5]),
        ("xyxyxyxy", "stretch", [0, 1, 2, 3, 4, 5, -6, 7], [0, 1, 4, 3, 8, 5, -12, 7]),
    ],
)
def test_each_format_and_resize(fmt, resize, box, expected):
    rows = np.float32([[*box, 0.5, 3]])
    mapped = lagfast.to_image(rows, 640, (1280, 640), fmt=fmt, resize=resize)
    assert (mapped.tolist(), mapped.dtype) == ([[*expected, 0.5, 3]], np.float32)
    assert rows.tolist() == [[*box, 0.5, 3]]


def test_tensors_and_no_detections():
    torch = peer("torch")
    assert lagfast.to_image(torch.zeros(0, 38), 640, 99).shape == torch.Size([0, 38])
    assert lagfast.to_image([], 640, 99).shape == (0, 6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fmt": "xyxyxyxy"}, "8 numbers"),
        ({"fmt": "cxcywhr", "resize": "stretch"}, "no rectangle"),
        ({"input_size": 1}, "shares"),
        ({"resize": "crop"}, "resize"),
        ({"image_size": (480, 640, 3)}, "image_size"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.to_image(np.ones((1, 7)), **{"input_size": 640, "image_size": (9, 5), **options})
