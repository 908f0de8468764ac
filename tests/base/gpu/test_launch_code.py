"""What the back end asks of the device, as the emulation logs it."""

import contextlib
import gc
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import lagfast.ultralytics
from emulation import fake_cupy as cupy
from support import backends
from support.data import COCO_ANCHORS, aerial_sizes
from support.peers import peer


def on_device(*shape):
    return cupy.asarray(np.random.default_rng(0).normal(0, 2, shape), np.float32)


def heads():
    return [on_device(5, 21, n, n) for n in (4, 2, 1)], COCO_ANCHORS, (8, 16, 32)


OPS = {
    "search": lambda: lagfast.layered_anchors(
        cupy.asarray(aerial_sizes(50)), strides=[8], per_layer=1, generations=1
    ),
    "fitness": lambda: lagfast.fitness(cupy.asarray(aerial_sizes(50)), np.ones((2, 2, 2))),
    "nms": lambda: lagfast.nms(on_device(2100, 4), on_device(2100), 0),
    "large nms": lambda: lagfast.nms(on_device(5000, 5), on_device(5000), 0, fmt="cxcywhr"),
    "decode": lambda: lagfast.decode(*heads(), style="yolov5"),
    "detect": lambda: lagfast.detect(*heads(), style="yolov5", classes=[1]),
    "detect, rotated by ProbIoU": lambda: lagfast.ultralytics.non_max_suppression(
        cupy.asarray(np.random.default_rng(0).random((2, 6, 20)), np.float32), nc=1, rotated=True
    ),
    "small nms": lambda: lagfast.nms(on_device(20, 4), on_device(20), 0),
    "padded": lambda: lagfast.Decoder(*heads()[1:], style="yolov5").padded(heads()[0]),
}


@pytest.mark.parametrize(("op", "waits"), [("decode", 0), ("nms", 1), ("detect", 1)])
def test_a_batch_waits_at_most_once_and_only_for_counts(log, op, waits):
    OPS[op]()
    assert log.synchronisations == waits and log.bytes_to_host < 100


@pytest.mark.parametrize("op", ["small nms", "nms", "large nms"])
def test_nms_allocates_its_result_and_one_block_of_scratch_memory(log, allocations, op):
    kept = OPS[op]()
    assert allocations[1:] == [(20,) if op == "small nms" else kept.shape]


@pytest.mark.parametrize("b", [0.05, "auto"])
def test_only_the_summary_comes_to_the_host(log, monkeypatch, b):
    monkeypatch.delattr(cupy.ndarray, "get")
    boxes = np.tile(aerial_sizes(100), (2000, 1))
    lagfast.layered_anchors(cupy.asarray(boxes), b=b, strides=[8], per_layer=1, generations=1)
    assert log.bytes_to_host < boxes.nbytes / 30


@pytest.mark.parametrize("op", OPS)
def test_everything_goes_to_the_current_stream_and_no_upload_is_left_in_flight(log, op):
    log.stream = 77
    with cupy.Stream(77):
        OPS[op]()
    assert log.calls_on_other_streams == 0 and log.uploads_in_flight == 0


@pytest.mark.parametrize("op", OPS)
def test_any_call_that_fails_is_raised(log, op):
    OPS[op]()
    for call in range(-log.calls_until_failure):
        log.calls_until_failure = call + 1
        with pytest.raises(RuntimeError, match="CUDA failed in"):
            OPS[op]()


def test_running_out_of_memory_says_so(log, monkeypatch):
    def refuse(size, dtype):
        raise cupy.cuda.memory.OutOfMemoryError(f"{size} bytes")

    monkeypatch.setattr(cupy, "empty", refuse)
    with pytest.raises(RuntimeError, match="cuda:0 is out of memory"):
        OPS["nms"]()


@pytest.mark.parametrize("count", [1, 513, 2048])
def test_a_small_nms_is_one_launch_and_one_copy(log, count):
    corners = np.random.default_rng(0).uniform(0, 99, (count, 2))
    boxes, scores = np.c_[corners, corners + 9], corners[:, 0].round()  # with many ties
    kept = lagfast.nms(cupy.asarray(boxes), cupy.asarray(scores), 0.3)
    assert (log.launches, log.synchronisations, log.bytes_to_host) == (1, 1, 4)
    assert log.memsets == log.bytes_to_device == log.sorted_bits == 0
    assert np.array_equal(kept.get(), lagfast.nms(boxes, scores, 0.3))


def test_a_large_nms_sorts_no_labels_that_it_does_not_have(log):
    OPS["large nms"]()
    assert log.sorted_bits == 32 + 64 + 16  # scores, places, and sizes


def test_a_probe_selects_no_other_device(log):
    sys.modules["lagfast._cuda"].probe(1)
    assert log.device_selections == 1


def test_a_batch_of_box_iou_is_one_launch(log):
    lagfast.box_iou(on_device(3, 1, 5, 4), on_device(4, 6, 4))
    assert log.launches == 1


def test_a_start_spreads_over_many_blocks(log):
    lagfast.layered_anchors(
        cupy.asarray(aerial_sizes(20_000)), strides=[8], per_layer=1, generations=1
    )
    assert log.most_blocks > 2 * 16  # the most starts in a round


def test_shared_memory_catches_most_boxes(log):
    boxes = aerial_sizes(300_000)
    lagfast.kmeans_anchors(cupy.asarray(boxes), generations=0)
    assert 0 < log.global_swaps < len(boxes) / 3


def test_a_large_scene_takes_few_launches_and_the_whole_grid(log):
    rng, log.multiprocessors = np.random.default_rng(0), 132
    corners = rng.uniform(0, 4000, (100_000, 2))
    boxes, scores = np.c_[corners, corners + 20].astype("f4"), rng.random(100_000)
    kept = lagfast.nms(cupy.asarray(boxes), cupy.asarray(scores), 0.5)
    assert np.array_equal(kept.get(), lagfast.nms(boxes, scores, 0.5))
    assert log.launches < 40 and log.blocks / log.launches > 132


def test_the_search_on_a_gpu_gets_the_hosts_threads(log, monkeypatch):
    counts = []
    monkeypatch.setattr(sys.modules["lagfast._cuda"], "set_thread_count", counts.append)
    with backends.emulated():
        assert [lagfast.info()["threads"]] == counts


@pytest.fixture
def torch(log, monkeypatch):
    """The real PyTorch, whose tensors claim to be on a GPU, and no CuPy."""
    torch = peer("torch")
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.Tensor, "get_device", lambda _: 0, raising=False)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=55))
    with backends.with_modules({"cupy": None}):
        lagfast.info()
        log.stream, log.calls_on_other_streams, log.launches = 55, 0, 0
        yield torch


BOXES = np.random.default_rng(0).uniform(1, 9, (50, 5))
CALLS = {
    "nms": lambda a: lagfast.nms(a(BOXES)[:, :4], a(BOXES)[:, 4], 0.1, fmt="xywh"),
    "batched_nms": lambda a: lagfast.batched_nms(
        a(BOXES), BOXES[:, 0], a(BOXES[:, 1].round()), 0.1, fmt="xywhr"
    ),
    "box_iou": lambda a: lagfast.box_iou(a(BOXES.reshape(2, 25, 5)), BOXES.astype("f4"), "cxcywhr"),
    "detect": lambda a: lagfast.detect(
        [a(BOXES.reshape(1, 10, 5, 5) - 5)], [[[9, 9]]], [8], style="yolov5"
    )[0],
    "wh_iou": lambda a: lagfast.wh_iou(a(BOXES[:, :4].cumsum(1)), [[3, 4]], box_format="xyxy"),
    "ratio_kmeans": lambda a: lagfast.ratio_kmeans(a(BOXES[:, :2]), 2),
}


@pytest.mark.parametrize("call", CALLS)
def test_tensors_bring_their_own_stream_and_memory_and_need_no_cupy(log, torch, call):
    found = CALLS[call](torch.from_numpy)
    assert log.launches > 0 and log.calls_on_other_streams == 0
    assert len(found) and np.array_equal(found.numpy(), CALLS[call](np.asarray))


def test_a_call_keeps_no_input_alive(torch):
    tensor = torch.rand(50, 4)
    alive = weakref.ref(tensor)
    gc.disable()
    try:
        lagfast.nms(tensor, tensor[:, 0], 0.5)
        del tensor
        assert alive() is None
    finally:
        gc.enable()
