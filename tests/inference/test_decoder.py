"""Every kind of head and array, through `Decoder`."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import detection_reference as reference
from support import heads
from support.backends import on_plain_cpu
from support.data import COCO_ANCHORS, real_file
from support.detection_reference import assert_same
from support.heads import STRIDES, each_array, joined, quantised, sigmoid, split_heads, to_last
from support.peers import ignore_peer_warnings, peer

ANCHOR_FREE = ["yolov8", "yolo26", "yolox"]

filters = st.fixed_dictionaries(
    {
        "conf_thres": st.sampled_from([0, 0.01, 0.25, 0.5, 0.9, 1]),
        "iou_thres": st.sampled_from([0, 0.3, 0.6, 1]),
        "classes": st.sampled_from([None, None, None, [], [0, 2, 99]]),
        "agnostic": st.booleans(),
        "multi_label": st.booleans(),
        "max_det": st.sampled_from([0, 1, 20, 300, 700]),
    }
)


def anchored_heads(seed=0, classes=5):
    rng, shapes = np.random.default_rng(seed), [(2, 3 * (5 + classes), n, n) for n in (8, 4, 2)]
    return [rng.normal(-1, 2, shape).astype(np.float32) for shape in shapes]


def model_of(style, seed=0, classes=5):
    if style in ANCHOR_FREE:
        return split_heads(style, seed, classes), {"strides": STRIDES, "style": style}
    model = {"anchors": COCO_ANCHORS, "strides": STRIDES, "style": style}
    return anchored_heads(seed, classes), model


@pytest.mark.parametrize(
    ("style", "options"),
    [
        *((style, {}) for style in ANCHOR_FREE),
        ("yolov8", {"nm": 3}),
        ("yolox", {"nm": 2}),
        ("yolov8", {"bins": 7}),
        ("yolov8", {"rotated": True}),
        ("yolov8", {"rotated": True, "bins": 1}),
        ("yolo26", {"rotated": True}),
    ],
    ids=str,
)
def test_anchor_free_heads_decode_as_the_reference_does(engine, style, options):
    extras = options.get("nm", 0) + options.get("rotated", 0)
    levels = split_heads(style, classes=19, extras=extras, bins=options.get("bins"))
    model = {"strides": STRIDES, "style": style, **options}
    rows = engine.decode(levels, **model)
    assert_allclose(rows, heads.decode(levels, style, options.get("rotated")), 1e-5, 1e-4)
    assert_array_equal(rows, on_plain_cpu(lagfast.decode, joined(levels), **model))
    for form in (levels, joined(levels)):
        last = each_array(to_last, form)
        assert_array_equal(rows, engine.decode(last, **model, channels_last=True))


@settings(max_examples=25)
@given(filters, st.sampled_from(ANCHOR_FREE), st.integers(0, 999), st.data())
def test_anchor_free_detections_match_the_reference(engine, keep, style, seed, data):
    classes, nm = data.draw(st.sampled_from([1, 3, 19])), data.draw(st.sampled_from([0, 3]))
    levels = split_heads(style, seed, classes, nm, size=(128, 256))
    dtype = data.draw(st.sampled_from(["f2", "f4"]))
    levels = each_array(lambda array: array.astype(dtype), levels)
    rows = lagfast.decode(levels, None, STRIDES, style=style)
    rows = rows if style == "yolox" else np.insert(rows, 4, 1, axis=2)
    expected = [reference.detections(image, **keep, nm=nm) for image in rows]

    model = {"strides": STRIDES, "style": style, **keep}
    if data.draw(st.booleans()):
        levels, model["nm"] = joined(levels), nm
    if data.draw(st.booleans()):
        levels, model["channels_last"] = each_array(to_last, levels), True
    decoder = engine.Decoder(**model)
    assert_same(decoder(levels), expected)
    padded, counts = decoder.padded(levels)
    assert (padded.shape, counts.dtype) == ((2, keep["max_det"], 6 + nm), np.int32)
    assert_same([image[:count] for image, count in zip(padded, counts, strict=True)], expected)
    assert not any(image[count:].any() for image, count in zip(padded, counts, strict=True))


@settings(max_examples=12)
@given(filters, st.sampled_from(["yolov8", "yolo26"]), st.integers(0, 999))
def test_rotated_detections_are_suppressed_by_exact_iou(engine, keep, style, seed):
    levels = split_heads(style, seed, classes=3, extras=1, size=(128, 128))
    rows = lagfast.decode(levels, None, STRIDES, style=style, rotated=True)
    found = engine.detect(levels, None, STRIDES, style=style, rotated=True, **keep)
    planes = np.ascontiguousarray(rows.transpose(0, 2, 1))
    assert_same(engine.non_max_suppression(planes, layout="yolov8", rotated=True, **keep), found)

    every = {**keep, "iou_thres": 1, "max_det": 10**6, "nm": 4 + 1}
    for image, own in zip(rows, found, strict=True):
        with_boxes = np.c_[image[:, :4], np.ones(len(image)), image[:, 4:], image[:, :4]]
        ranked = reference.detections(with_boxes.astype(np.float32), **every)
        degrees = np.degrees(-ranked[:, 6].astype(float))
        ranked = np.c_[ranked[:, 7:], degrees, ranked[:, 4:6]].astype(np.float32)
        labels = ranked[:, 6] * (not keep["agnostic"])
        boxes, scores = ranked[:, :5], ranked[:, 5]
        kept = lagfast.batched_nms(boxes, scores, labels, keep["iou_thres"], fmt="cxcywhr")
        assert_array_equal(own, ranked[kept[: keep["max_det"]]])


@settings(max_examples=20)
@given(filters, st.sampled_from([*ANCHOR_FREE, "yolov3", "yolov5"]), st.integers(0, 999), st.data())
def test_integers_give_the_bits_of_their_floats(engine, keep, style, seed, data):
    levels, model = model_of(style, seed, classes=21)
    if data.draw(st.booleans()):
        levels, model["channels_last"] = each_array(to_last, levels), True
    pairs, floats = [], []

    def quantise(array):
        dtype = data.draw(st.sampled_from(["i1", "u1", "u2", "f4"]))
        integers, pair, values = (array, None, array) if dtype == "f4" else quantised(array, dtype)
        pairs.append(pair)
        floats.append(values)
        return integers

    integers = each_array(quantise, levels)
    expected = lagfast.detect(floats, **model, **keep)
    assert_same(engine.detect(integers, **model, **keep, quantization=pairs), expected)
    decoded = engine.decode(integers, **model, quantization=pairs)
    assert_array_equal(decoded, lagfast.decode(floats, **model))


@pytest.mark.parametrize("dtype", ["i1", "u1"])
@pytest.mark.parametrize("channels_last", [False, True])
def test_every_integer_meets_the_threshold_as_its_float_does(engine, dtype, channels_last):
    limits = np.iinfo(dtype)
    rows = np.full((1, 6, 256), limits.min + 9, dtype)
    rows[0, 4], rows[0, 5] = limits.min, np.arange(limits.min, limits.max + 1)
    floats = (rows.astype(np.float32) - limits.min) * np.float32(1 / 255)
    rows, floats = (to_last(a) if channels_last else a for a in (rows, floats))
    for conf_thres in (0, 1 / 255, 0.25, float(np.float32(1 / 255) * 200), 0.999, 1):
        options = {"layout": "yolov8", "channels_last": channels_last, "iou_thres": 1}
        found = engine.non_max_suppression(
            rows, conf_thres, quantization=(1 / 255, limits.min), **options
        )
        assert_same(found, lagfast.non_max_suppression(floats, conf_thres, **options))


@pytest.mark.parametrize("style", [*ANCHOR_FREE, "yolov4", "yolov5"])
def test_heads_may_have_had_their_sigmoid(engine, style):
    levels, model = model_of(style)
    if style in ANCHOR_FREE:
        activated = [(box, sigmoid(scores)) for box, scores in levels]
    else:
        is_size = np.tile(np.isin(range(10), [2, 3] if style == "yolov4" else []), 3)
        activated = [np.where(is_size[:, None, None], head, sigmoid(head)) for head in levels]
    rows = engine.decode(activated, **model, activated=True)
    assert_allclose(rows, lagfast.decode(levels, **model), 1e-5, 1e-4)
    layout = "yolov8" if style in ("yolov8", "yolo26") else "yolov5"
    expected = lagfast.non_max_suppression(rows, layout=layout, channels_last=True)
    assert_same(engine.detect(activated, **model, activated=True), expected)


def test_yolox_may_keep_its_objectness_apart_or_all_levels_together(engine):
    levels, model = model_of("yolox")
    expected = lagfast.detect(levels, **model)
    apart = [(box, scores[:, :1], scores[:, 1:]) for box, scores in levels]
    assert_same(engine.detect(apart, **model), expected)
    rows = np.concatenate([to_last(head).reshape(2, -1, 10) for head in joined(levels)], axis=1)
    assert_same(engine.detect(rows, **model, input_size=(96, 64)), expected)


@pytest.mark.parametrize("extras", [0, 1, 32])
def test_end_to_end_rows_are_only_filtered(engine, extras):
    rows = np.random.default_rng(0).random((2, 1500, 6 + extras), np.float32)
    rows[..., 5] = (rows[..., 5] * 3).round()
    keep = {"conf_thres": 0.1, "classes": [1, 2], "max_det": 600}
    decoder = engine.Decoder(layout="end-to-end", nm=extras % 2, **keep)
    passes = (rows[..., 4] > np.float32(0.1)) & np.isin(rows[..., 5], [1, 2])
    assert_same(decoder(rows), [own[kept][:600] for own, kept in zip(rows, passes, strict=True)])


def test_a_huge_bin_gives_a_finite_box(engine):
    head = np.zeros((1, 65, 1, 1), np.float32)
    head[0, [3, 16, 37, 63, 64], 0, 0] = np.inf, 3e38, 100, np.inf, np.inf
    [found] = engine.detect([head], None, [8], style="yolov8")
    assert found.tolist() == [[-20, 4, 44, 124, 1, 0]]


@pytest.mark.parametrize(
    ("name", "options"), [("yolov8n_raw", {}), ("yolo26n_obb_raw", {"bins": 1, "rotated": True})]
)
def test_real_anchor_free_heads(engine, name, options):
    data = np.load(real_file(f"heads/{name}.npz"))
    parts = [part for part in ("box", "cls", "extra") if f"{part}0" in data]
    levels = [tuple(data[f"{part}{level}"] for part in parts) for level in range(3)]
    model = {"strides": data["strides"], "style": "yolov8", **options}
    rows = lagfast.decode(levels, **model)
    assert_allclose(rows[0, data["rows"]], data["decoded_rows"], rtol=1e-5, atol=1e-3)

    [found] = engine.Decoder(**model, iou_thres=0.7)(levels)
    expected = data["detections"]
    if options:
        # The peer compares by ProbIoU, which drops a few more.
        expected = np.c_[expected[:, :4], np.degrees(-expected[:, 6]), expected[:, 4:6]]
        [final] = engine.Decoder(layout="end-to-end", rotated=True)(data["end_to_end"])
        assert_allclose(final[0] * [1024, 1024, 1024, 1024, 1, 1, 1], found[0], atol=0.05)
    alike = np.isclose(found[:, None], expected, rtol=1e-5, atol=1e-3).all(2).any(0)
    assert alike.all() and len(found) <= len(expected) * 1.1


@ignore_peer_warnings
@pytest.mark.parametrize(
    "name", ["yolov8n", "yolo11n-seg", "yolo26n", "yolo11n-obb", "yolo26n-obb"]
)
def test_the_rows_are_those_of_ultralytics_own_head(name):
    torch, tasks = peer("torch"), peer("ultralytics.nn.tasks")
    torch.manual_seed(0)
    model = tasks.DetectionModel({**tasks.yaml_model_load(f"{name}.yaml"), "nc": 3}, verbose=False)
    head, seen = model.eval().model[-1], {}
    head.end2end = False
    branches = [getattr(head, f"cv{n}") for n in (2, 3, 4) if hasattr(head, f"cv{n}")]
    for branch in branches:
        for last in branch:
            noisy = lambda own, _, out: seen.setdefault(own, torch.randn_like(out) - 1)  # noqa: E731
            last.register_forward_hook(noisy)
    with torch.no_grad():
        expected = model(torch.rand(1, 3, 64, 96))[0]
    expected = expected[0] if isinstance(expected, tuple) else expected
    levels = [tuple(seen[branch[level]] for branch in branches) for level in range(3)]
    style = "yolo26" if "26" in name else "yolov8"
    rows = lagfast.decode(levels, None, head.stride, style=style, rotated="obb" in name)
    torch.testing.assert_close(rows, expected.transpose(1, 2), rtol=1e-4, atol=1e-3)


def test_one_decoder_serves_any_shapes_and_threads():
    decoder = lagfast.Decoder(strides=STRIDES, style="yolov8", multi_label=True)
    inputs = [split_heads("yolov8", n, images=n % 3, size=(32 * n, 96)) for n in range(1, 9)] * 4
    with ThreadPoolExecutor(4) as pool:
        for levels, found in zip(inputs, pool.map(decoder, inputs), strict=True):
            assert_same(
                found, lagfast.detect(levels, None, STRIDES, style="yolov8", multi_label=True)
            )


def test_a_later_call_leaves_a_result_alone():
    decoder = lagfast.Decoder(strides=STRIDES, style="yolo26")
    first = decoder(split_heads("yolo26", 0))
    saved = copy.deepcopy(first)
    decoder(split_heads("yolo26", 1))
    assert_same(first, saved)


def test_a_decoder_can_go_to_another_process():
    levels, model = model_of("yolov5")
    anchors = np.float32(COCO_ANCHORS)
    decoder = lagfast.Decoder(**model | {"anchors": anchors}, max_det=7)
    anchors *= 2
    assert_same(pickle.loads(pickle.dumps(decoder))(levels), decoder(levels))
