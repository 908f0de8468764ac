"""Outputs in the forms that boards and their runtimes give, and keypoints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lagfast
from support.backends import on_plain_cpu
from support.data import real_file
from support.detection_reference import assert_same
from support.heads import STRIDES, each_array, joined, sigmoid, split_heads, to_last
from support.peers import ignore_peer_warnings, peer

V8 = {"strides": STRIDES, "style": "yolov8"}


def assert_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-5, atol=1e-3)


def side_by_side(arrays):
    """(B, channels, the cells of all levels)."""
    return np.concatenate([own.reshape(*own.shape[:2], -1) for own in arrays], axis=2)


def test_real_keypoints_from_raw_heads(engine):
    data = np.load(real_file("heads/pose.npz"))
    levels = [tuple(data[f"{part}{j}"] for part in ("box", "cls", "extra")) for j in range(3)]
    facts = {"num_classes": 1, "keypoints": (17, 3)}
    [found] = engine.Decoder(strides=STRIDES, style="yolo26", **facts)(levels)
    assert_allclose(found[0, 6:9], [64.5, 105.2, 0.98], atol=0.05)
    [rounded] = lagfast.Decoder(**facts)(data["rows"])
    assert_allclose(found[0, 6:], rounded[0, 6:] * np.tile([256, 256, 1], 17), atol=3.2)  # its step


@ignore_peer_warnings
@pytest.mark.parametrize(("name", "width"), [("yolov8n", 3), ("yolo11n", 2), ("yolo26n", 3)])
def test_keypoints_are_those_of_ultralytics_own_head(engine, name, width):
    torch, tasks = peer("torch"), peer("ultralytics.nn.tasks")
    config = {**tasks.yaml_model_load(f"{name}-pose.yaml"), "kpt_shape": [5, width]}
    head = tasks.parse_model(config, 3, verbose=False)[0][-1].eval()
    style = "yolo26" if "26" in name else "yolov8"
    levels = split_heads(style, classes=1, extras=5 * width)
    grids = [torch.tensor(box) for box, _, _ in levels]
    points = peer("ultralytics.utils.tal").make_anchors(grids, STRIDES, 0.5)
    head.anchors, head.strides = (own.T for own in points)
    expected = head.kpts_decode(torch.tensor(side_by_side([level[2] for level in levels])))

    every = {"conf_thres": 0, "iou_thres": 1, "keypoints": (5, width)}
    found = engine.Decoder(strides=STRIDES, style=style, **every)(levels)
    order = np.argsort(-side_by_side([level[1] for level in levels])[:, 0], kind="stable")
    for rows, own, best_first in zip(found, expected.numpy(), order, strict=True):
        assert_allclose(rows[:, 6:], own.T[best_first], rtol=1e-5, atol=1e-4)
    plain = on_plain_cpu(lagfast.Decoder(strides=STRIDES, style=style, **every), joined(levels))
    assert_same(found, plain)


def test_objectness_does_not_move_a_keypoint(engine):
    rows = np.float32([[[300, 240, 80, 90, 0.6, 1, 310, 250, 0.9]]])
    [found] = engine.Decoder(layout="yolov7", keypoints=(1, 3))(rows)
    assert found[0, 6:].tolist() == rows[0, 0, 6:].tolist()


def test_hailo_and_rockchip_each_activate_a_part_of_an_oriented_head(engine):
    levels = [(box, scores, 0 * angle) for box, scores, angle in split_heads("yolov8", extras=1)]
    expected = lagfast.detect(levels, **V8, rotated=True)
    assert (expected[0][:, 4] == -45).all()
    hailo = [(box, sigmoid(scores), angle) for box, scores, angle in levels]
    assert_close(engine.Decoder(**V8, rotated=True, activated="classes")(hailo), expected)
    angles = sigmoid(side_by_side([angle for _, _, angle in levels]))
    rockchip = [*joined([level[:2] for level in levels]), angles]
    assert_close(engine.Decoder(**V8, rotated=True, activated=["angle"])(rockchip), expected)


def test_the_advice_on_a_half_activated_head_names_the_part(engine):
    levels = split_heads("yolov8", extras=1)
    hailo = [(box, sigmoid(scores), angle) for box, scores, angle in levels]
    for activated in (False, True):
        with pytest.raises(ValueError, match='pass activated="classes"'):
            engine.Decoder(**V8, rotated=True, activated=activated)(hailo)
    with pytest.raises(ValueError, match="pass rotated=True"):
        engine.Decoder(**V8, activated="classes")(hailo)


def with_sums(levels):
    for box, scores, *extras in levels:
        yield from (box, sigmoid(scores), sigmoid(scores).sum(1, keepdims=True), *extras)


@pytest.mark.parametrize("num_classes", [None, 5])
def test_rockchips_sum_of_the_classes_is_left_out(engine, num_classes):
    levels = split_heads("yolov8")
    decoder = engine.Decoder(**V8, activated=True, num_classes=num_classes)
    assert_close(decoder(list(with_sums(levels))), lagfast.detect(levels, **V8))


def test_rockchips_thirteen_arrays_give_masks():
    levels, frame = split_heads("yolov8", extras=32), lagfast.Frame((96, 64), (192, 100))
    prototypes = np.random.default_rng(0).normal(0, 1, (2, 32, 16, 24)).astype(np.float32)
    model = {**V8, "num_classes": 5, "masks": 32}
    expected = lagfast.Decoder(**model).in_photo([*joined(levels), prototypes], frame)
    found = lagfast.Decoder(**model, activated=True).in_photo(
        [*with_sums(levels), prototypes], frame
    )
    assert found[1].masks.dense().any()
    assert np.array_equal(found[1].masks.dense(), expected[1].masks.dense())


def test_rockchips_keypoints_are_already_decoded(engine):
    levels = split_heads("yolov8", classes=1, extras=51)
    every = {"conf_thres": 0, "iou_thres": 1, "keypoints": (17, 3)}
    ranked = np.array(lagfast.Decoder(**V8, **every)(levels))[..., 6:]
    order = np.argsort(-side_by_side([level[1] for level in levels])[:, 0], kind="stable")
    decoded = np.take_along_axis(ranked, order.argsort()[..., None], axis=1)
    outputs = [*joined([own[:2] for own in levels]), decoded.swapaxes(1, 2).reshape(2, 17, 3, -1)]
    model = {**V8, "num_classes": 1, "keypoints": (17, 3)}
    assert_same(engine.Decoder(**model)(outputs), lagfast.Decoder(**model)(levels))


def test_axes_of_length_one_may_be_added_or_left_out(engine):
    levels = split_heads("yolov8", images=1)
    expected = lagfast.detect(levels, **V8)
    assert_same(engine.Decoder(**V8)(each_array(lambda array: array[0], levels)), expected)
    rows = np.ascontiguousarray(lagfast.decode(levels, **V8).swapaxes(1, 2))
    for form in (rows[:, None], rows[..., None], rows[0]):
        assert_same(engine.Decoder(layout="yolov8")(form), expected)


def test_a_dict_of_results_is_read_in_its_order():
    heads = joined(split_heads("yolov8"))
    assert_same(lagfast.Decoder(**V8)(dict(enumerate(heads))), lagfast.detect(heads, **V8))


@pytest.mark.parametrize("declared", [False, True])
def test_num_classes_tells_the_order_of_a_heads_axes(engine, declared):
    levels = split_heads("yolov8")
    decoder = engine.Decoder(**V8, num_classes=5, channels_last=declared)
    for form in (levels, each_array(to_last, levels), each_array(to_last, joined(levels))):
        assert_same(decoder(form), lagfast.detect(levels, **V8))
