import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import detection_reference as reference
from support.backends import on_plain_cpu
from support.data import aerial_sizes, real_file
from support.detection_reference import assert_same
from support.peers import ignore_peer_warnings, peer

STRIDES = (16, 8, 32)
ANCHORS = [aerial_sizes(count, seed) + 20 for seed, count in enumerate((2, 3, 1))]


def random_heads(seed=0, classes=19, nm=0, images=2, dtype=np.float32, size=(96, 192)):
    rng = np.random.default_rng(seed)
    return [
        rng.normal(
            -1, 2, (images, len(anchors) * (5 + classes + nm), *np.floor_divide(size, stride))
        )
        .round(1)  # makes ties
        .astype(dtype)
        for anchors, stride in zip(ANCHORS, STRIDES, strict=True)
    ]


def channels_last(heads):
    return [
        head.reshape(len(head), len(anchors), -1, *head.shape[2:]).transpose(0, 1, 3, 4, 2)
        for head, anchors in zip(heads, ANCHORS, strict=True)
    ]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    "options",
    [
        {"style": "yolov3"},
        {"style": "yolov4", "scale_xy": [1.2, 1.1, 1.05]},
        {"style": "yolov5", "nm": 4},
    ],
    ids=lambda options: options["style"],
)
def test_decode_matches_the_reference(engine, options, dtype):
    heads = random_heads(classes=30, dtype=dtype)
    rows = engine.decode(heads, ANCHORS, STRIDES, **options)
    assert_allclose(rows, reference.decode(heads, ANCHORS, STRIDES, **options), 1e-6, 1e-5)
    assert_array_equal(rows, on_plain_cpu(lagfast.decode, heads, ANCHORS, STRIDES, **options))
    assert_array_equal(rows, engine.decode(channels_last(heads), ANCHORS, STRIDES, **options))


def test_every_float16_and_the_whole_range_of_the_sigmoid(engine):
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    head = np.repeat(values.reshape(1, 1, 256, 256), 7, axis=1)
    [rows] = engine.decode([head], [[[9, 9]]], [8], style="yolov3", nm=1)
    assert_array_equal(rows[:, 6], values)
    with np.errstate(over="ignore", invalid="ignore"):
        assert_allclose(rows[:, 5], 1 / (1 + np.exp(-values.astype(float))), 3e-7, 1e-37)
    assert np.isfinite(rows[~np.isnan(values), :6]).all()


def test_yolov3_at_416_has_10647_rows():
    found = lagfast.layered_anchors(aerial_sizes(500), generations=0)
    heads = [np.zeros((1, 255, side, side)) for side in (13, 26, 52)]
    rows = lagfast.decode(heads, found, (32, 16, 8), style="yolov3")
    assert rows.shape == (1, 10_647, 85)
    assert_array_equal(rows[0, [0, -1], 2:4], [found[2][0], found[0][2]])
    assert lagfast.decode(heads[::-1], found, style="yolov3").shape == rows.shape


options = st.fixed_dictionaries(
    {
        "conf_thres": st.sampled_from([0, 0.01, 0.25, 0.5, 0.9, 1]),
        "iou_thres": st.sampled_from([0, 0.3, 0.6, 1]),
        "classes": st.sampled_from([None, None, [], [0, 2, 99]]),
        "agnostic": st.booleans(),
        "multi_label": st.booleans(),
        "max_det": st.sampled_from([0, 1, 20, 300]),
        "nm": st.sampled_from([0, 3]),
    }
)


@settings(max_examples=20)
@given(options, st.integers(0, 999), st.sampled_from([1, 3, 19]), st.booleans())
def test_detect_is_decode_then_suppression(engine, options, seed, classes, half):
    nm = options["nm"]
    heads = random_heads(seed, classes, nm, dtype="f2" if half else "f4", size=(64, 96))
    rows = lagfast.decode(heads, ANCHORS, STRIDES, style="yolov5", nm=nm)
    expected = [reference.detections(image, **options) for image in rows]
    assert_same(engine.non_max_suppression(rows, **options), expected)
    for layout in (heads, channels_last(heads)):
        assert_same(engine.detect(layout, ANCHORS, STRIDES, style="yolov5", **options), expected)

    rows[..., 4] = 1
    expected = [reference.detections(image, **options) for image in rows]
    planes = np.delete(rows, 4, axis=2).transpose(0, 2, 1)
    assert_same(engine.non_max_suppression(planes, **options, layout="yolov8"), expected)


def test_there_is_no_cap_on_candidates():
    rows = np.tile(np.float32([50, 50, 20, 20, 1, 0.9]), (1, 40_000, 1))
    rows[0, -1] = [500, 500, 20, 20, 1, 0.3]
    assert lagfast.non_max_suppression(rows)[0][:, 0].tolist() == [40, 490]


def test_many_detections_in_an_uneven_batch(engine):
    rows = lagfast.decode(random_heads(classes=2, images=3), ANCHORS, STRIDES, style="yolov5")
    rows[1, :, 4] = 0
    options = {"conf_thres": 0, "iou_thres": 0.6, "multi_label": True, "max_det": 10**12}
    found = engine.non_max_suppression(rows, **options)
    assert_same(found, [reference.detections(image, **options) for image in rows])
    assert len(found[0]) > 1024 and len(found[1]) == 0


def test_given_labels_join_with_a_score_of_one(engine):
    rows = np.float32([[[50, 50, 20, 20, 0.9, 0.1, 0.9, 7]]] * 2)
    found = engine.non_max_suppression(rows, labels=[[], np.array([[1, 51, 50, 20, 20]])], nm=1)
    assert_allclose(found[0], [[40, 40, 60, 60, 0.81, 1, 6.3]], rtol=1e-6)
    assert found[1].tolist() == [[41, 40, 61, 60, 1, 1, 0]]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", range(6))
def test_a_candidate_that_is_not_finite_is_left_out(engine, bad, column):
    rows = np.float32([[[50, 50, 20, 20, 1, 0.75], [50, 50, 20, 20, 1, 0.5]]])
    rows[0, 0, column] = bad
    assert engine.non_max_suppression(rows)[0].tolist() == [[40, 40, 60, 60, 0.5, 0]]


@pytest.mark.parametrize("logit", [100, 3e38, np.inf])
def test_a_huge_logit_gives_a_finite_box(engine, logit):
    head = np.full((1, 6, 1, 1), logit, np.float32)
    [found] = engine.detect([head], [[[300, 300]]], [32], style="yolov3")
    assert found.shape == (1, 6) and np.isfinite(found).all()


def test_empty_input(engine):
    assert engine.non_max_suppression(np.zeros((0, 9, 8))) == []
    assert [a.shape for a in engine.non_max_suppression(np.zeros((2, 0, 8)), nm=2)] == [(0, 8)] * 2
    assert engine.decode(random_heads(images=0), ANCHORS, STRIDES, style="yolov5").shape == (
        0,
        1026,
        24,
    )
    assert engine.decode([np.zeros((2, 6, 0, 0))], [[[4, 4]]], [8], style="yolov5").shape == (
        2,
        0,
        6,
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"strides": (8, 16, 32)}, "same order"),
        ({"strides": (8, 16)}, "2 strides"),
        ({"strides": None}, "strides"),
        ({"anchors": ANCHORS[::-1]}, "channels per anchor"),
        ({"anchors": [np.ones((7, 2))] * 3}, r"heads\[0\] has shape"),
        ({"anchors": lagfast.layered_anchors([[5, 5]], strides=(4, 8, 16))}, "are for strides"),
        ({"heads": np.zeros((3, 24, 4, 4))}, "list"),
        ({"nm": 19}, "nm=19"),
        ({"style": "yolov8"}, "style"),
        ({"scale_xy": 1.1}, "scale_xy"),
        ({"conf_thres": -0.1}, "conf_thres"),
        ({"iou_thres": 45}, "iou_thres"),
        ({"max_det": -1}, "max_det"),
        ({"classes": ["car"]}, "classes"),
    ],
)
def test_bad_arguments_are_named(change, cause):
    arguments = {"heads": random_heads(), "anchors": ANCHORS, "strides": STRIDES, "style": "yolov5"}
    with pytest.raises((ValueError, TypeError), match=cause):
        lagfast.detect(**{**arguments, **change})


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_tensors_are_neither_copied_nor_changed(dtype):
    torch = peer("torch")
    heads = [torch.from_numpy(head) for head in random_heads(dtype=dtype, size=(256, 256))]
    # tracemalloc sees NumPy's memory, and only PyTorch's own profiler sees that of tensors.
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True
    ) as profile:
        tracemalloc.start()
        found = lagfast.detect(heads, ANCHORS, torch.tensor(STRIDES), style="yolov5", max_det=5)
        _, of_arrays = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        heads[0].clone()  # which shows that a copy would be seen
    of_tensors = sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())
    assert isinstance(found[1], torch.Tensor)
    assert of_tensors >= heads[0].nbytes
    assert of_tensors - heads[0].nbytes + of_arrays < heads[1].nbytes / 4
    assert_same([head.numpy() for head in heads], random_heads(dtype=dtype, size=(256, 256)))


@ignore_peer_warnings
@pytest.mark.parametrize(
    "options",
    [{}, {"multi_label": True, "nm": 2}, {"agnostic": True, "classes": [1, 2], "max_det": 9}],
)
def test_matches_yolov5(options):
    torch, general = peer("torch"), peer("yolov5.utils.general")
    rng = np.random.default_rng(0)
    heads = [head + rng.uniform(0, 0.1, head.shape) for head in random_heads(classes=5, images=1)]
    rows = torch.from_numpy(lagfast.decode(heads, ANCHORS, STRIDES, style="yolov5"))
    options = {**options, "labels": [torch.tensor([[2, 40.0, 40, 30, 30]])]}
    [found] = lagfast.non_max_suppression((rows, None), **options)
    assert_array_equal(found, general.non_max_suppression(rows.clone(), **options)[0])


@ignore_peer_warnings
def test_matches_ultralytics_on_the_yolov8_layout():
    torch, theirs = peer("torch"), peer("ultralytics.utils.nms")
    rows = np.random.default_rng(0).random((1, 9, 500), np.float32)
    rows[:, :4] *= 100
    [found] = lagfast.non_max_suppression(rows, nm=2, layout="yolov8")
    assert_array_equal(found, theirs.non_max_suppression(torch.tensor(rows), nc=3)[0])


@pytest.mark.parametrize(
    "name", ["yolov3_dog", "yolov3_one_class", "yolov4_dog", "yolov5n_drone", "yolov5n_crowd_fp16"]
)
def test_real_heads(engine, name):
    data = np.load(real_file(f"heads/{name}.npz"))
    heads = [data[f"head{level}"] for level in range(len(data["strides"]))]
    model = heads, data["anchors"], data["strides"]
    style = {"style": name[:6], "scale_xy": data.get("scale_x_y", 1.0)}
    rows = lagfast.decode(*model, **style)[0, data["rows"]]
    assert_allclose(rows, data["decoded_rows"], rtol=1e-5, atol=1e-4)
    assert_allclose(engine.detect(*model, **style)[0], data["detections"], rtol=1e-5, atol=1e-3)

    [found] = engine.detect(*model, **style, conf_thres=0.001, iou_thres=0.6, multi_label=True)
    expected = data["detections_val"]
    alike = np.isclose(found[:, None], expected, rtol=1e-5, atol=1e-3).all(2).any(1)
    # The peer's class shift and unstable ties change a row or so.
    assert len(found) == len(expected) and (~alike).sum() <= 2


def test_yolov7_scores_a_single_class_by_objectness(engine):
    heads = random_heads(classes=1)
    rows = lagfast.decode(heads, ANCHORS, STRIDES, style="yolov7")
    found = engine.detect(heads, ANCHORS, STRIDES, style="yolov7")
    assert_same(engine.non_max_suppression(rows, layout="yolov7"), found)
    rows[..., 5] = 1
    assert_same(found, [reference.detections(image) for image in rows])
    several = [
        engine.detect(random_heads(), ANCHORS, STRIDES, style=s) for s in ("yolov5", "yolov7")
    ]
    assert_same(*several)


@pytest.mark.parametrize("conf_thres", [0.25, 0.9])
def test_heads_that_have_had_their_sigmoid_are_refused(engine, conf_thres):
    heads = [1 / (1 + np.exp(-head)) for head in random_heads()]
    with pytest.raises(ValueError, match="had their sigmoid"):
        engine.detect(heads, ANCHORS, STRIDES, style="yolov5", conf_thres=conf_thres)
    with pytest.raises(ValueError, match="had their sigmoid"):
        lagfast.decode(heads, ANCHORS, STRIDES, style="yolov5")


@pytest.mark.parametrize("dtype", ["u1", "i1", "i4"])
def test_quantised_heads_are_refused(engine, dtype):
    heads = [np.abs(head).astype(dtype) for head in random_heads()]
    with pytest.raises(ValueError, match=r"heads\[0\] holds .*dequantise"):
        engine.detect(heads, ANCHORS, STRIDES, style="yolov5")


def test_the_wrong_layout_is_refused(engine):
    rows = lagfast.decode(random_heads(), ANCHORS, STRIDES, style="yolov5")
    with pytest.raises(ValueError, match="num_classes"):
        engine.non_max_suppression(rows, layout="yolov8")
    with pytest.raises(ValueError, match="num_classes"):
        engine.non_max_suppression(np.delete(rows, 4, axis=2).transpose(0, 2, 1))
    with pytest.raises(ValueError, match="outside 0 to 1"):
        engine.non_max_suppression((rows * 255).clip(0, 255).astype(np.uint8))


def test_anchors_that_change_in_place_are_read_again():
    anchors, head = np.float32([[[10, 20]]]), np.zeros((1, 6, 1, 1), np.float32)
    for _ in range(2):
        anchors *= 2
        assert_array_equal(lagfast.decode([head], anchors, [8], style="yolov3")[..., 2:4], anchors)
