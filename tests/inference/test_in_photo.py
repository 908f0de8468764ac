"""`Decoder.in_photo`, and the masks."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import backends
from support.data import real_file
from support.heads import quantised, to_last
from support.peers import ignore_peer_warnings, peer


def final_rows(rng, size, count=6, masks=32):
    corners = np.sort(rng.uniform(-0.1, 1.1, (count, 2, 2)), axis=1).reshape(count, 4)
    columns = [corners * np.tile(size, 2), np.full(count, 0.9), np.arange(count) % 2]
    return np.column_stack([*columns, rng.normal(0, 1, (count, masks))]).astype(np.float32)[None]


def resized(values, width, height):
    """Bilinearly, with pixel centres at halves and the edges clamped."""
    for axis, pixels in ((1, height), (2, width)):
        length = values.shape[axis]
        places = ((np.arange(pixels) + 0.5) * length / pixels - 0.5).clip(0, length - 1)
        weights = (1 - np.abs(places[:, None] - np.arange(length))).clip(0)
        values = np.moveaxis(np.tensordot(values, weights, (axis, 1)), -1, axis)
    return values


def plain_logits(coefficients, prototypes, frame):
    """At every pixel of the photo, in float64."""
    unit = np.gcd.reduce([4, *frame.corner, *frame.resized_size])
    logits = np.tensordot(coefficients.astype(float), prototypes, 1)
    fine = resized(logits, *frame.input_size // unit)
    (x, y), (width, height) = frame.corner // unit, frame.resized_size // unit
    return resized(fine[:, y : y + height, x : x + width], *frame.image_size)


@pytest.mark.parametrize("level", backends.THREADS)
@given(
    st.tuples(st.integers(1, 500), st.integers(1, 300)),
    st.sampled_from(["letterbox", "top-left", "stretch"]),
    st.sampled_from(["f4", "f2", "i1", "u1", "u2"]),
    st.sampled_from([3, 32, 40]),
    st.booleans(),
)
def test_masks_match_a_plain_reference(level, photo, resize, dtype, count, channels_last):
    rng, frame = np.random.default_rng(photo), lagfast.Frame((96, 64), photo, resize)
    rows, stored = final_rows(rng, (96, 64), masks=count), rng.normal(0, 1, (1, count, 16, 24))
    if dtype[0] == "f":
        stored, pair, values = stored.astype(dtype), None, stored.astype(dtype)
    else:
        stored, pair, values = quantised(stored, dtype)
    decoder = lagfast.Decoder(layout="end-to-end", masks=count, quantization=[None, pair])
    outputs = [rows, to_last(stored) if channels_last else stored]
    with backends.use(level):
        [found] = decoder.in_photo(outputs, frame)
    [plain] = backends.on_plain_cpu(decoder.in_photo, outputs, frame)
    assert_array_equal(found.masks.dense(), plain.masks.dense())

    boxes, logits = frame.to_image(rows[0])[:, :4], plain_logits(rows[0, :, 6:], values[0], frame)
    y, x = np.ogrid[: photo[1], : photo[0]]
    x1, y1, x2, y2 = boxes.T[..., None, None]
    expected = (logits > 0) & (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2)
    has_pixels = expected.any(axis=(1, 2))
    assert_array_equal(found.boxes, boxes[has_pixels])
    differs = found.masks.dense() != expected[has_pixels]
    assert (np.abs(logits[has_pixels][differs]) < 1e-3).all()
    assert_array_equal(found.masks.origins, np.ceil(found.boxes[:, :2]))


@ignore_peer_warnings
@pytest.mark.parametrize(("name", "count"), [("bus", 5), ("crowd", 14)])
@pytest.mark.parametrize("other_size", [None, (777, 1031), (200, 117)])
def test_real_masks_are_those_of_ultralytics(name, count, other_size):
    data, torch = np.load(real_file("heads/yolov8n_seg_int8.npz")), peer("torch")
    outputs, pairs = [data[f"{name}_rows"], data[f"{name}_protos"]], data["quantization"]
    size = other_size or data[f"{name}_size"].tolist()
    metadata = {"task": "segment", "names": dict.fromkeys(range(80), "thing")}
    decoder = lagfast.Decoder.from_model(metadata, quantization=pairs)
    [found] = decoder.in_photo(outputs, lagfast.Frame(320, size))

    [rows], ops = decoder(outputs), peer("ultralytics.utils.ops")
    boxes = ops.scale_boxes((320, 320), torch.tensor(rows[:, :4] * 320), size[::-1])
    prototypes = torch.tensor((outputs[1][0] - pairs[1, 1]) * pairs[1, 0]).permute(2, 0, 1)
    masks = ops.process_mask_native(
        prototypes.contiguous(), torch.tensor(rows[:, 6:]), boxes, size[::-1]
    ).numpy()
    has_pixels = masks.any(axis=(1, 2))
    assert len(rows) == count
    assert_allclose(found.boxes, boxes[has_pixels], atol=0.01)
    ours, theirs = found.masks.dense(), masks[has_pixels].astype(bool)
    ious = (ours & theirs).sum(axis=(1, 2)) / (ours | theirs).sum(axis=(1, 2))
    assert ious.mean() >= 0.99 and ious.min() >= 0.95


def test_masks_take_memory_only_inside_their_boxes():
    rows = final_rows(np.random.default_rng(0), (640, 640), count=300)
    rows[..., 2:4], rows[..., 6:] = rows[..., :2] + 5, 1
    outputs = [rows, np.ones((1, 32, 160, 160), np.float32)]
    decoder = lagfast.Decoder(layout="end-to-end", masks=32)
    [found] = decoder.in_photo(outputs, lagfast.Frame(640, 8000))
    assert len(found) > 150 and found.masks[0].all() and found.masks[0].base.nbytes < 300 * 65**2


def test_real_poses_in_shares_of_the_input():
    rows = np.load(real_file("heads/pose.npz"))["yolov8_rows"]
    metadata = {"task": "pose", "names": {0: "person"}, "kpt_shape": [17, 3]}
    decoder, frame = lagfast.Decoder.from_model(metadata), lagfast.Frame(320, (810, 1080))
    [found] = decoder.in_photo(rows, frame)
    assert found.names == ["person"] * 3 and found.keypoints.shape == (3, 17, 3)
    noses, boxes = found.keypoints[:, 0, :2], found.boxes
    assert ((boxes[:, :2] < noses) & (noses < boxes[:, 2:])).all() and found.masks is None
    in_pixels = rows * np.float32([320] * 4 + [1] + [320, 320, 1] * 17)[:, None]
    assert_allclose(decoder.in_photo(in_pixels, frame)[0].keypoints, found.keypoints, atol=0.01)


def test_each_image_of_a_batch_has_its_frame():
    rows = np.float32([[[0, 160, 320, 320, 0.9, 1]], [[0.25, 0, 0.5, 0.5, 0.8, 0]]])
    frames = [lagfast.Frame(640, size) for size in ((1280, 640), (32, 64))]
    decoder = lagfast.Decoder(layout="end-to-end", names=["cat", "dog"])
    first, second = decoder.in_photo(rows, frames)
    assert (first.boxes.tolist(), first.names) == ([[0, 0, 640, 320]], ["dog"])
    assert (second.boxes.tolist(), second.classes.tolist()) == ([[0, 0, 16, 32]], [0])
    assert pickle.loads(pickle.dumps(decoder)).names == {0: "cat", 1: "dog"}
    with pytest.raises(ValueError, match="4 frames for 2 images"):
        decoder.in_photo(rows, frames * 2)


def some_masks():
    rng = np.random.default_rng(0)
    return [final_rows(rng, (96, 64)), rng.normal(0, 1, (1, 32, 16, 24)).astype(np.float32)]


SEGMENTER, FRAME = {"layout": "end-to-end", "masks": 32}, lagfast.Frame((96, 64), (300, 200))


def test_any_kind_of_array_gives_the_same(gpu):
    decoder = lagfast.Decoder(**SEGMENTER)
    [expected] = decoder.in_photo(some_masks(), FRAME)
    forms = [
        list(map(gpu.asarray, some_masks())),
        dict(enumerate(some_masks())),
        some_masks()[::-1],
    ]
    for outputs in forms:
        assert_array_equal(
            decoder.in_photo(outputs, FRAME)[0].masks.dense(), expected.masks.dense()
        )


def test_detections_can_be_picked_printed_pickled_and_drawn():
    decoder = lagfast.Decoder(**SEGMENTER, names=["cat\x1b", "dog"])
    [found] = decoder.in_photo(some_masks(), FRAME)
    dogs = pickle.loads(pickle.dumps(found[found.classes == 1]))
    assert set(dogs.names) == {"dog"} and len(list(found)) == len(found) > len(dogs)
    assert_array_equal(dogs.masks.dense(), found.masks.dense()[found.classes == 1])
    assert "cat\\x1b 0.90: " in repr(found)
    picture = np.array(dogs.draw(np.zeros((200, 300, 3), np.uint8)))
    assert picture.any(axis=2)[dogs.masks.dense().any(axis=0)].all()


def test_an_image_with_nothing_in_it_has_empty_results():
    [found] = lagfast.Decoder(**SEGMENTER, conf_thres=1).in_photo(some_masks(), FRAME)
    assert found.boxes.shape == (0, 4) and found.masks.dense().shape == (0, 200, 300)


@pytest.mark.parametrize(
    ("outputs", "frame", "options", "cause"),
    [
        (some_masks()[0], FRAME, {}, "need the prototypes"),
        (some_masks(), lagfast.Frame(96, (300, 200)), {}, "input is 96 x 96"),
        (some_masks(), lagfast.Frame((96, 64), 999, "none"), {}, "does not fit the frame"),
        (some_masks(), (96, 64), {}, "must be the Frame"),
        (
            [own.astype("u1") for own in some_masks()],
            FRAME,
            {"quantization": (0.01, 0)},
            "each output",
        ),
    ],
)
def test_a_misfit_is_named(outputs, frame, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        lagfast.Decoder(**SEGMENTER, **options).in_photo(outputs, frame)


def test_raw_heads_must_fit_their_frame():
    decoder = lagfast.Decoder(strides=[32], style="yolo26")
    with pytest.raises(ValueError, match="input of 640 x 384, but the frame's is 640 x 640"):
        decoder.in_photo([np.zeros((1, 5, 12, 20), np.float32)], lagfast.Frame(640, (1920, 1080)))
