"""PyTorch's CUDA tensors, which only a real GPU can give."""

import importlib
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import lagfast
from lagfast._base import gpu
from support import backends
from support.data import COCO_ANCHORS
from support.peers import ignore_peer_warnings, peer

MODEL = {"anchors": COCO_ANCHORS, "strides": (8, 16, 32), "style": "yolov5"}


@pytest.fixture
def torch():
    with backends.cuda():
        torch = peer("torch")
        torch.manual_seed(0)
        yield torch


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("confidence", [0.25, 1])
def test_results_come_back_on_the_inputs_device(torch, dtype, confidence):
    last = torch.device("cuda", torch.cuda.device_count() - 1)
    heads = [torch.randn(2, 24, n, n).to(getattr(torch, dtype)) for n in (16, 8, 4)]
    found = lagfast.detect([head.to(last) for head in heads], conf_thres=confidence, **MODEL)
    expected = lagfast.detect(heads, conf_thres=confidence, **MODEL)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.device == last and torch.equal(ours.cpu(), theirs)


def test_columns_of_one_table(torch):
    table = torch.rand(500, 5) + torch.tensor([0, 0, 1, 1, 0])
    kept = lagfast.nms(table.cuda()[:, :4], table.cuda()[:, 4], 0.5)
    assert torch.equal(kept.cpu(), lagfast.nms(table[:, :4], table[:, 4], 0.5))


@pytest.mark.parametrize("side_stream", [False, True])
def test_the_engine_gets_the_callers_memory_and_stream(torch, side_stream, monkeypatch):
    engine, seen = sys.modules["lagfast._cuda"], []
    box_iou = engine.box_iou

    def spy(boxes, *rest):
        result = box_iou(boxes, *rest)
        seen.extend([boxes.data_ptr(), result.data_ptr(), gpu.active().stream])
        return result

    monkeypatch.setattr(engine, "box_iou", spy)
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else None):
        boxes = torch.rand(9, 4, device="cuda")
        ious = lagfast.box_iou(boxes, boxes)
        assert seen == [boxes.data_ptr(), ious.data_ptr(), torch.cuda.current_stream().cuda_stream]


def test_results_are_pytorchs_own_memory(torch):
    boxes = torch.rand(1000, 4, device="cuda")
    before = torch.cuda.memory_allocated()
    ious = lagfast.box_iou(boxes, boxes)
    assert torch.cuda.memory_allocated() - before >= ious.nbytes


def test_the_operators_on_cuda_tensors(torch):
    import lagfast.torch

    boxes, scores = torch.rand(99, 5, device="cuda"), torch.rand(99, device="cuda")
    torch.library.opcheck(torch.ops.lagfast.nms, (boxes, scores, 0.3, "cxcywhr"))
    kept = lagfast.torch.nms(boxes, scores, 0.3, fmt="cxcywhr")
    assert torch.equal(kept.cpu(), lagfast.nms(boxes.cpu(), scores.cpu(), 0.3, fmt="cxcywhr"))


def small_model(torch, device):
    """Images to three raw heads. Its arithmetic is exact, so it is the same on each device."""

    def heads(images):
        return [images[:, :, ::step, ::step].contiguous() * 2 - 1 for step in (1, 2, 4)]

    return heads, [torch.randint(-99, 99, (2, 24, 16, 16), device=device) / 64 for _ in range(4)]


def assert_as_on_the_cpu(torch, found, heads):
    expected = lagfast.Decoder(**MODEL).padded([head.cpu() for head in heads])
    assert expected[1].min() > 0
    torch.testing.assert_close([part.cpu() for part in found], list(expected), rtol=0, atol=0)


def test_threads_on_their_own_streams_share_a_decoder(torch):
    decoder, (model, batches) = lagfast.Decoder(**MODEL), small_model(torch, "cuda")
    torch.cuda.synchronize()

    def work(images):
        with torch.cuda.stream(torch.cuda.Stream()):
            results = [decoder.padded(model(images)) for _ in range(50)]
            [kept, _] = decoder(model(images))
            assert torch.equal(kept, results[0][0][0, : len(kept)])
            for found in results:
                assert_as_on_the_cpu(torch, found, model(images))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, batches))


def test_pytorch_captures_a_model_with_padded(torch):
    decoder, (model, batches) = lagfast.Decoder(**MODEL), small_model(torch, "cuda")
    buffer, graph = batches[0].clone(), torch.cuda.CUDAGraph()
    decoder.padded(model(buffer))
    with torch.cuda.graph(graph):
        found = decoder.padded(model(buffer))
    for images in batches:
        buffer.copy_(images)
        graph.replay()
        assert_as_on_the_cpu(torch, found, model(images))


@ignore_peer_warnings
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_model_compiles_with_reduced_overhead(request, device):
    torch = request.getfixturevalue("torch") if device == "cuda" else peer("torch")
    operators = importlib.import_module("lagfast.torch")
    decoder, (model, batches) = operators.Decoder(**MODEL), small_model(torch, device)
    anchors = torch.tensor(
        COCO_ANCHORS, device=device
    )  # a model's buffer, which the host must read

    def decode(images):
        return operators.decode(model(images), anchors, (8, 16, 32), style="yolov5") + 0

    options = {"mode": "reduce-overhead", "fullgraph": True}
    padded = torch.compile(lambda images: decoder.padded(model(images)), **options)
    decoded = torch.compile(decode, **options)
    for images in batches:
        assert_as_on_the_cpu(torch, padded(images), model(images))
    for images in batches:
        assert torch.equal(decoded(images), decode(images))
