"""Wrong input is refused, and doing what the message says gives the right detections."""

import ast
import re

import numpy as np
import pytest

import lagfast
from support.data import COCO_ANCHORS, real_file
from support.detection_reference import assert_same
from support.heads import STRIDES, each_array, joined, quantised, sigmoid, split_heads, to_last

KEYWORD = re.compile(r'\b(\w+)=("[\w-]+"|True|\d+|\([\d, ]+\))')


def choices_in(call, *arguments, **options):
    """Each set of keywords that the refusal offers."""
    with pytest.raises(ValueError) as refusal:
        call(*arguments, **options)
    advice = re.split(r"\. |: ", str(refusal.value))[-1]
    return [
        {name: ast.literal_eval(value) for name, value in KEYWORD.findall(choice)}
        for choice in advice.split(", or ")
    ]


def advice_of(call, *arguments, **options):
    [advice] = choices_in(call, *arguments, **options)
    return advice


def scene(classes=6, extras=0, style="yolov8"):
    """Split heads as a trained model's are: nearly all background."""
    levels = split_heads(style, 0, classes, extras, images=1, size=(256, 256))
    for _, scores, *_ in levels:
        scores[:] = scores / 2 - 9
        scores[0, :, 2, 3] = 1 if style == "yolox" else -9
        scores[0, 0, 2, 3] = scores[0, -1, 5, 1] = 3
    return levels


def exported(**options):
    """(1, 4 + classes + extras, N), in pixels."""
    levels = scene(extras=options.get("nm", 0) + options.get("rotated", 0))
    rows = lagfast.decode(levels, None, STRIDES, style="yolov8", **options)
    return np.ascontiguousarray(rows.transpose(0, 2, 1))


def as_shares(planes, side=256):
    return np.concatenate([planes[:, :4] / side, planes[:, 4:]], axis=1)


def final_rows(label, rotated=False):
    rng = np.random.default_rng(0)
    corners, scores = rng.uniform(0, 0.5, (300, 2)), 0.9 ** np.arange(1, 301)
    angles = [rng.uniform(-1, 1, 300)] if rotated else []
    columns = [corners, corners + 0.2, scores, np.full(300, label), *angles]
    return np.column_stack(columns).astype(np.float32)[None]


def yolov5_rows():
    return lagfast.decode(scene(style="yolox"), None, STRIDES, style="yolox")


def real(name, key):
    return np.load(real_file(f"heads/{name}.npz"))[key]


def with_masks(rows):
    """As an export with `nms=True` gives them."""
    coefficients = np.random.default_rng(0).normal(0, 1, (1, 300, 32)).astype(np.float32)
    return [np.dstack([rows, coefficients]), np.ones((1, 32, 8, 8), np.float32)]


V5, V8, FINAL = {"layout": "yolov5"}, {"layout": "yolov8"}, {"layout": "end-to-end"}
LAST = {**V8, "channels_last": True}
TURNED = {"rotated": True}
# The outputs, their classes, the wrong options, and the right ones.
MISTAKES = {
    "YOLOv8 as YOLOv5": (exported, 6, V5, V8),
    "YOLOv8 as YOLOv5, shares": (lambda: as_shares(exported()), 6, V5, V8),
    "channels last as YOLOv5": (lambda: to_last(exported()), 6, V5, V8),
    "YOLOv8 as end-to-end": (exported, 6, FINAL, V8),
    "YOLOv5 as YOLOv8": (yolov5_rows, 6, V8, V5),
    "YOLOv5 as end-to-end": (yolov5_rows, 6, FINAL, V5),
    "end-to-end as YOLOv5": (lambda: final_rows(0), 80, V5, FINAL),
    "end-to-end as YOLOv8": (lambda: final_rows(0), 80, V8, FINAL),
    "end-to-end of two classes": (lambda: final_rows(0), 2, V8, FINAL),
    "end-to-end, masks": (lambda: with_masks(final_rows(3)), 80, V8, {**FINAL, "masks": 32}),
    "end-to-end, rotated": (lambda: final_rows(1, True), 15, FINAL, FINAL | TURNED),
    "an angle": (lambda: exported(rotated=True), 6, V8, V8 | TURNED),
    "masks": (lambda: exported(nm=32), 6, V8, {**V8, "masks": 32}),
    "poses": (lambda: real("pose", "yolov8_rows"), 1, V8, {**V8, "keypoints": (17, 3)}),
    "the bus": (lambda: as_shares(real("yolov8n_decoded", "bus"), 640), 80, V5, V8),
    "YOLO26n": (lambda: real("yolo26n_end_to_end", "rows"), 80, V5, FINAL),
    "YOLO26n-obb": (lambda: real("yolo26n_obb_raw", "end_to_end"), 15, V5, FINAL | TURNED),
}


def decoded(api, outputs, **options):
    return api.Decoder(**options)(outputs)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_shapes_of_rows_show_the_right_options(mistake):
    make, classes, wrong, right = MISTAKES[mistake]
    choices = choices_in(decoded, lagfast, make(), num_classes=classes, **wrong)
    assert right in [wrong | choice for choice in choices]
    for choice in choices:  # where there are two, both fit the shapes
        lagfast.Decoder(num_classes=classes, **wrong | choice).padded(make())
    assert len(decoded(lagfast, make(), num_classes=classes, **right)[0])


@pytest.mark.parametrize(
    "mistake",
    [
        "YOLOv8 as YOLOv5",
        "YOLOv8 as YOLOv5, shares",
        "YOLOv8 as end-to-end",
        "YOLOv5 as YOLOv8",
        "YOLOv5 as end-to-end",
        "end-to-end, masks",
        "an angle",
        "masks",
        "the bus",
        "YOLO26n",
    ],
)
def test_without_num_classes_a_refusal_asks_for_it_and_guesses_nothing(engine, mistake):
    make, _, wrong, _ = MISTAKES[mistake]
    with pytest.raises(ValueError, match=r"num_classes, so that the shapes show what fits$"):
        decoded(engine, make(), **wrong)


def test_a_seventh_column_must_be_named():
    rows = real("yolo26n_obb_raw", "end_to_end")
    assert choices_in(decoded, lagfast, rows, **FINAL) == [TURNED, {"nm": 1}]


@pytest.mark.parametrize(
    ("make", "classes", "options"),
    [
        (exported, 6, V8),
        (lambda: to_last(exported()), 6, LAST),
        (yolov5_rows, 6, V5),
        (lambda: final_rows(3), 6, FINAL),
    ],
)
def test_num_classes_alone_tells_the_layout(engine, make, classes, options):
    assert_same(decoded(engine, make(), num_classes=classes), decoded(lagfast, make(), **options))


def test_where_two_readings_fit_both_are_named():
    assert choices_in(decoded, lagfast, final_rows(0), num_classes=1) == [V5, FINAL]
    assert choices_in(decoded, lagfast, final_rows(0), num_classes=2) == [LAST, FINAL]


@pytest.mark.parametrize(
    ("extras", "wrong", "right"),
    [
        (1, {}, TURNED),
        (51, {}, {"keypoints": (17, 3)}),
        (0, {"style": "yolo26"}, {"style": "yolov8"}),
    ],
)
@pytest.mark.parametrize("form", [joined, list])
def test_the_shapes_of_heads_show_the_right_options(extras, wrong, right, form):
    model = {"strides": STRIDES, "style": "yolov8", "num_classes": 6} | wrong
    assert right in choices_in(decoded, lagfast, form(scene(extras=extras)), **model)
    assert len(decoded(lagfast, form(scene(extras=extras)), **model | right)[0])


def test_channels_that_no_usual_option_explains_get_no_number():
    model = {"strides": STRIDES, "style": "yolov8", "num_classes": 6}
    assert advice_of(decoded, lagfast, joined(scene(extras=9)), **model) == {}


def test_classes_before_boxes_are_not_taken_for_bins():
    levels = [(scores, box) for box, scores in scene(80, style="yolo26")]
    with pytest.raises(ValueError, match="boxes must come first") as refusal:
        lagfast.detect(levels, None, STRIDES, style="yolo26")
    assert "bins=" not in str(refusal.value)


def test_two_outputs_of_one_shape_are_refused():
    with pytest.raises(ValueError, match="In YOLOv9, that is the second"):
        lagfast.Decoder(**V8)([exported(), exported()])


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_an_image_of_nan_stops_a_decoder_but_no_training(engine, dtype):
    rows = np.concatenate([exported(), exported() * np.nan]).astype(dtype)
    heads = each_array(lambda array: (array * np.nan).astype(dtype), scene())
    for outputs, model, counts in (
        (rows, V8, [6, -1]),
        (heads, {"strides": STRIDES, "style": "yolov8"}, [-1]),
    ):
        with pytest.raises(ValueError, match="only NaN"):
            decoded(engine, outputs, **model)
        assert engine.Decoder(**model).padded(outputs)[1].tolist() == counts
    assert list(map(len, engine.non_max_suppression(rows, **V8))) == [6, 0]
    assert list(map(len, engine.ultralytics.non_max_suppression(rows))) == [6, 0]


def test_the_advice_on_yoloxs_raw_rows_works(engine):
    levels = [(box, sigmoid(scores)) for box, scores in scene(style="yolox")]
    rows = np.concatenate([to_last(head).reshape(1, -1, 11) for head in joined(levels)], axis=1)
    advice = advice_of(engine.non_max_suppression, rows)
    assert advice == {"style": "yolox", "strides": STRIDES, "activated": True}
    assert_same(engine.detect(rows, **advice, input_size=256), lagfast.detect(levels, **advice))


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda levels: each_array(to_last, levels), {"channels_last": True}),
        (lambda levels: each_array(to_last, joined(levels)), {"channels_last": True}),
        (lambda levels: [(box, sigmoid(c)) for box, c in levels], {"activated": True}),
    ],
    ids=["channels last", "channels last, joined", "activated"],
)
def test_the_advice_on_heads_works(engine, change, advice):
    levels, model = scene(), {"strides": STRIDES, "style": "yolov8"}
    assert advice_of(engine.detect, change(levels), **model) == advice
    [found] = engine.detect(change(levels), **model | advice)
    np.testing.assert_allclose(found, lagfast.detect(levels, **model)[0], rtol=1e-5)


def test_logits_are_not_taken_as_activated(engine):
    with pytest.raises(ValueError, match="They are logits"):
        decoded(engine, scene(), strides=STRIDES, style="yolov8", num_classes=6, activated=True)


def test_integers_need_their_quantization_and_floats_have_none():
    integers, pair, floats = quantised(joined(scene())[0], "i1")
    model = {"strides": [8], "style": "yolov8"}
    with pytest.raises(
        ValueError, match=r"heads\[0\] holds int8.*quantization=\(scale, zero_point\)"
    ):
        lagfast.detect([integers], **model)
    with pytest.raises(ValueError, match="holds floats"):
        lagfast.detect([floats], **model, quantization=pair)
    expected = lagfast.detect([floats], **model, quantization=(0.0, 0))
    assert_same(lagfast.detect([integers], **model, quantization=pair), expected)


@pytest.mark.parametrize("levels", [COCO_ANCHORS, [[3, 4, 7, 8, 18, 16], [31, 17, 21, 28, 44, 34]]])
def test_anchors_in_strides_are_refused(levels):
    strides = STRIDES[: len(levels)]
    with pytest.raises(ValueError, match=r"in pixels.*multiply each layer's anchors by its stride"):
        lagfast.Decoder(np.divide(levels, np.c_[list(strides)]), strides, style="yolov5")
    lagfast.Decoder(levels, strides, style="yolov5")


@pytest.mark.parametrize(
    "specks",
    [
        [[2, 2, 2.5, 3, 3, 3], [3, 5, 5, 4, 4, 6], [7, 5, 6, 8, 12, 9]],
        [[4, 4, 6, 6, 9, 9], [8, 8, 11, 11, 13, 13], [12, 12, 15, 15, 12, 9]],
        [[2.5, 25, 8, 8, 21, 3], [26, 2.5, 2, 30, 2.5, 25], [2, 44, 2, 50, 12, 9]],
    ],
    ids=["growing", "whole", "thin"],
)
def test_tiny_anchors_in_pixels_pass(specks):
    head = np.zeros((1, 18, 4, 4), np.float32)
    rows = lagfast.decode(
        [head, head[..., :2, :2], head[..., :1, :1]], specks, STRIDES, style="yolov5"
    )
    assert rows[0, -1, 2:4].tolist() == [12, 9]


def one_class(rows):
    return np.concatenate([rows[..., :5], np.ones_like(rows[..., :1])], axis=2)


def padded_with(value, rows, length=1500):
    rows = np.float32(rows)
    return np.pad(rows, ((0, length - len(rows)), (0, 0)), constant_values=value)[None]


WHOLE_BODIES = [[50, 50, 90, 90, 0.9, 0, *[60] * 399]] * 4
SORTED = [[50, 50, 80, 80, 0.9, 1], [52, 52, 80, 80, 0.8, 1], [100, 90, 120, 150, 0.7, 1]]
ODD = {
    "wide and padded": (lambda: padded_with(0, WHOLE_BODIES, 300), FINAL, 4),
    "padded with -1": (lambda: padded_with(-1, SORTED), FINAL, 3),
    "sorted and padded": (lambda: padded_with(0, SORTED), {}, 2),
    "no objects": (lambda: exported() * np.c_[[1] * 4 + [1e-3] * 6].astype("f4"), V8, 0),
    "all zeros": (lambda: np.zeros((1, 8400, 85), np.float32), {}, 0),
    "shares": (lambda: as_shares(exported()), V8, 6),
    "YOLOv5's shares": (lambda: to_last(as_shares(to_last(yolov5_rows()), 4096)), {}, 3),
    "one class, always 1": (lambda: one_class(yolov5_rows()), {}, 3),
    "more classes than rows": (
        lambda: np.random.default_rng(0).random((1, 9, 1208)),
        {"iou_thres": 1, "conf_thres": 0},
        9,
    ),
    "sorted, of one class": (lambda: one_class(final_rows(0)), {"iou_thres": 1}, 13),
    "no final detections": (lambda: final_rows(0) * np.r_[1, 1, 1, 1, 0.01, 1], FINAL, 0),
}


@pytest.mark.parametrize("kind", ODD)
def test_right_input_that_looks_odd_passes(engine, kind):
    make, options, count = ODD[kind]
    assert len(engine.non_max_suppression(make(), **options)[0]) == count


def test_padded_marks_only_the_image_that_is_refused(engine):
    batch = np.concatenate([exported(), exported() * 2, exported()])
    rows, counts = engine.Decoder(**V8).padded(batch)
    assert counts.tolist() == [6, -1, 6] and not rows[1].any()


def test_padded_marks_heads_that_have_had_their_sigmoid(engine):
    levels = [(box, sigmoid(scores)) for box, scores in split_heads("yolo26")]
    rows, counts = engine.Decoder(strides=STRIDES, style="yolo26").padded(levels)
    assert counts.tolist() == [-1, -1] and not rows.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"style": None}, "either style"),
        ({"layout": "yolov8"}, "either style"),
        ({"style": "yolo11"}, "style must be one of"),
        ({"style": "yolov5"}, "0 layers of anchors"),
        ({"strides": None}, "strides"),
        ({"strides": (8, 16, 32, 64)}, "4 strides"),
        ({"strides": (32, 16, 8)}, "same order"),
        ({"bins": 65}, "bins"),
        ({"style": "yolox", "bins": 4}, "bins"),
        ({"style": "yolox", "rotated": True}, "rotated"),
        ({"rotated": True, "nm": 1}, "leave out nm"),
        ({"nm": 6}, "nm=6"),
        ({"num_classes": 0}, "num_classes"),
        ({"masks": 32, "rotated": True}, "only one of"),
        ({"masks": 32}, "prototypes"),
        ({"keypoints": 17}, r"such as \(17, 3\)"),
        ({"keypoints": (17, 4)}, "a keypoint's length"),
        ({"style": "yolox", "keypoints": (17, 3)}, "keypoints belongs to"),
        ({"activated": "scores"}, "'classes', 'angle'"),
        ({"names": "car"}, "names must be"),
        ({"quantization": 0.1}, "quantization"),
        ({"quantization": (-1, 0)}, "scale"),
        ({"quantization": (np.nan, 0)}, "scale"),
        ({"quantization": [None] * 5}, "5 entries for 6 arrays"),
        ({"input_size": (1, 2, 3)}, "input_size"),
        ({"max_det": 0.5}, "max_det"),
        ({"conf_thres": 10**400}, "conf_thres"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        lagfast.Decoder(**{"strides": STRIDES, "style": "yolov8", **options})(scene())


def test_prototypes_of_nan_are_refused():
    rows, prototypes = np.float32([[[8, 8, 24, 24, 0.9, 0, 1, 1]]]), np.full((1, 2, 8, 8), np.nan)
    with pytest.raises(ValueError, match="prototypes hold NaN"):
        lagfast.Decoder(layout="end-to-end", masks=2).in_photo(
            [rows, prototypes], lagfast.Frame(32, 32)
        )


def test_a_drop_in_takes_more_channels_than_rows():
    assert lagfast.non_max_suppression(np.zeros((1, 100, 170), "f4"))[0].shape == (0, 6)


def test_a_drop_in_refuses_two_outputs_of_one_shape():
    with pytest.raises(ValueError, match="two outputs"):
        lagfast.non_max_suppression([np.zeros((1, 84, 210), "f4")] * 2, layout="yolov8")


def test_seven_columns_may_be_an_oriented_models():
    with pytest.raises(ValueError, match=r'layout="yolov5", or rotated=True'):
        lagfast.Decoder(num_classes=2)(np.zeros((1, 300, 7), "f4"))


def test_one_spare_channel_is_not_simply_called_an_angle():
    with pytest.raises(
        ValueError, match=r"Check num_classes.*rotated=True if the model is oriented"
    ):
        lagfast.Decoder(num_classes=79)(np.zeros((1, 84, 210), "f4"))


def test_metadata_with_no_task_may_still_say_end_to_end():
    decoder = lagfast.Decoder.from_model({"names": ["a"], "end2end": True})
    assert decoder(np.float32([[[8, 8, 24, 24, 0.9, 0]]]))[0].shape == (1, 6)
