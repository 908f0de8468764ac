"""How arrays reach a GPU and come back. What is computed there, the `engine` tests check."""

import pytest
from numpy.testing import assert_array_equal

import lagfast
from support import backends
from support.data import COCO_ANCHORS, aerial_sizes
from support.peers import peer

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


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("side_stream", [False, True])
def test_torch_tensors_stay_on_their_device_and_stream(dtype, side_stream):
    with backends.cuda():
        torch = peer("torch")
        generator = torch.Generator().manual_seed(0)
        heads = [torch.randn(2, 24, n, n, generator=generator) for n in (16, 8, 4)]
        heads = [head.to(getattr(torch, dtype)) for head in heads]
        model = {"anchors": COCO_ANCHORS, "strides": (8, 16, 32), "style": "yolov5"}
        staged = [head.cuda() for head in heads]
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
            # The input is not ready for a while, so work on any other stream would read zeros.
            inputs = [torch.zeros_like(head) for head in staged]
            torch.cuda._sleep(10**8)
            found = lagfast.detect(list(map(torch.Tensor.copy_, inputs, staged)), **model)
            for ours, expected in zip(found, lagfast.detect(heads, **model), strict=True):
                assert ours.is_cuda and torch.equal(ours.cpu(), expected)
