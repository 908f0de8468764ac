"""How arrays reach a GPU and come back. What is computed there, the `engine` tests check."""

import pytest
from numpy.testing import assert_array_equal

import lagfast
from support.data import aerial_sizes

BOXES = aerial_sizes(500)
ANCHORS = BOXES[:3]


def test_results_follow_the_data_wherever_the_work_is_done(gpu):
    expected = lagfast.wh_iou(BOXES, ANCHORS)
    assert_array_equal(lagfast.wh_iou(BOXES.astype(">f4"), ANCHORS, device="cuda"), expected)
    for device in (None, "cpu", "cuda:0"):
        result = lagfast.wh_iou(gpu.asarray(BOXES)[::-1], ANCHORS, device=device)
        assert_array_equal(result.get(), expected[::-1])


def test_a_gpu_that_is_not_there(gpu):
    with pytest.raises(RuntimeError, match="no cuda:99"):
        lagfast.layered_anchors(BOXES, device="cuda:99")


def test_info_names_the_gpu(gpu):
    assert lagfast.info()["gpus"] and not lagfast.info()["cuda_missing"]
