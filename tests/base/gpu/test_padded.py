"""`Decoder.padded` never stops for the host, so a graph can capture it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lagfast
from emulation import fake_cupy
from support.data import COCO_ANCHORS
from support.detection_reference import assert_same
from support.heads import STRIDES, each_array, joined, split_heads, to_last


def anchored(seed):
    return joined(split_heads("yolo26", seed, classes=20))


def integers(seed):
    return each_array(lambda a: to_last(a * 10).astype("i1"), split_heads("yolov8", seed))


def rows(seed):
    return [np.random.default_rng(seed).random((2, 700, 7), np.float32)]


MODELS = {
    "anchored": (anchored, {"anchors": COCO_ANCHORS, "strides": STRIDES, "style": "yolov5"}),
    "integers, multi-label": (
        integers,
        {"strides": STRIDES, "style": "yolov8", "channels_last": True, "quantization": (0.1, 0)}
        | {"multi_label": True, "classes": [1, 2, 4], "conf_thres": 0.01},
    ),
    "oriented": (
        lambda seed: split_heads("yolo26", seed, extras=1),
        {"strides": STRIDES, "style": "yolo26", "rotated": True},
    ),
    "rows": (rows, {"layout": "yolov5", "max_det": 5000}),
    "end-to-end": (rows, {"layout": "end-to-end", "rotated": True}),
}
every_model = pytest.mark.parametrize("model", MODELS)


def overwrite(cupy, buffers, arrays):
    for buffer, array in zip(buffers, arrays, strict=True):
        if type(buffer) is tuple:
            overwrite(cupy, buffer, array)
        else:
            buffer[...] = cupy.asarray(array)


@every_model
def test_a_later_call_only_launches_and_allocates_its_results(log, allocations, model):
    make, options = MODELS[model]
    decoder = lagfast.Decoder(**options)
    decoder.padded(each_array(fake_cupy.asarray, make(0)))
    log.launches = log.memsets = 0
    allocations.clear()

    found, counts = decoder.padded(each_array(fake_cupy.asarray, make(1)))
    assert (log.launches, log.memsets, allocations) == (2, 1, [found.shape, counts.shape])
    assert log.synchronisations == log.bytes_to_host == log.bytes_to_device == 0
    assert_same([found.get(), counts.get()], decoder.padded(make(1)))


@every_model
def test_a_graph_replays_on_other_data(gpu, model):
    make, options = MODELS[model]
    decoder = lagfast.Decoder(**options)
    with gpu.cuda.Stream(non_blocking=True) as stream:
        buffers = each_array(gpu.asarray, make(0))
        decoder.padded(buffers)
        stream.begin_capture()
        found, counts = decoder.padded(buffers)
        graph = stream.end_capture()
        # A larger batch outgrows the decoder's memory, but the graph still needs the old block.
        decoder.padded(each_array(lambda array: gpu.asarray(array.repeat(4, axis=0)), make(0)))
        for seed in (1, 2):
            overwrite(gpu, buffers, make(seed))
            graph.launch()
            assert_same([found.get(), counts.get()], decoder.padded(make(seed)))


def test_each_stream_has_its_own_scratch_memory(log, allocations):
    decoder, given = lagfast.Decoder(layout="yolov5"), fake_cupy.asarray(rows(0)[0])
    for stream in (8, 16, 8, 16):
        with fake_cupy.Stream(stream):
            decoder.padded(given)
    assert len(allocations) == 4 * 2 + 2


def test_the_per_thread_stream_has_scratch_memory_for_each_thread(log, allocations):
    decoder, given = lagfast.Decoder(layout="yolov5"), fake_cupy.asarray(rows(0)[0])
    with fake_cupy.Stream(2), ThreadPoolExecutor(1) as pool:
        decoder.padded(given)
        pool.submit(decoder.padded, given).result()
    assert len(allocations) == 2 * 2 + 2


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("rotated", [False, True])
def test_there_is_no_cap_on_candidates(gpu, multi_label, rotated):
    """Thousands of twins, many with equal scores, come before the last three objects."""
    given = np.tile(np.float32([50, 50, 20, 20, 0, 0, 0, 0][: 7 + rotated]), (1, 2500, 1))
    given[0, :, 4:7] = np.random.default_rng(0).integers(50, 54, (2500, 3)) / 100
    given[0, [7, 1200, 2499], :5] = [[x, 0, 9, 9, 0.3] for x in (100, 200, 300)]
    given[0, [7, 1200, 2499], 5:7] = 0
    options = {"layout": "yolov8", "channels_last": True, "agnostic": True}
    decoder = lagfast.Decoder(**options, multi_label=multi_label, rotated=rotated)
    found, counts = decoder.padded(gpu.asarray(given))
    assert counts.tolist() == [4]
    assert_array_equal(found.get(), decoder.padded(given)[0])


def test_the_limits_of_a_gpu_are_named(gpu):
    decoder = lagfast.Decoder([[[9, 9]] * 65], [8], style="yolov5")
    with pytest.raises(ValueError, match="64 anchors"):
        decoder.padded([gpu.asarray(np.zeros((1, 65 * 6, 1, 1), np.float32))])
