import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import lagfast
from support import backends
from support.data import real_file
from support.peers import ignore_peer_warnings, peer

sizes = st.tuples(st.integers(40, 3000), st.integers(40, 3000))


@ignore_peer_warnings
@given(sizes, st.sampled_from([(640, 640), (640, 384), (321, 500)]))
def test_a_letterbox_is_undone_as_ultralytics_does(photo, network):
    rows = np.random.default_rng(0).uniform(-20, 660, (9, 6))
    scale_boxes = peer("ultralytics.utils.ops").scale_boxes
    expected = scale_boxes(network[::-1], rows[:, :4].copy(), photo[::-1])
    assert_allclose(lagfast.to_image(rows, network, photo), np.c_[expected, rows[:, 4:]], atol=1e-6)


@pytest.mark.parametrize(
    ("fmt", "resize", "box", "expected"),
    [
        ("xyxy", "letterbox", [10, 170, 50, 500], [20, 20, 100, 640]),
        ("xyxy", "top-left", [10, 170, 50, 500], [20, 340, 100, 640]),
        ("xyxy", "stretch", [10, 170, 50, 500], [20, 170, 100, 500]),
        ("xywh", "letterbox", [10, 170, 40, 330], [20, 20, 80, 620]),
        ("cxcywh", "letterbox", [30, 335, 40, 330], [60, 330, 80, 620]),
        ("cxcywhr", "letterbox", [0, 335, 40, 30, 45], [0, 350, 80, 60, 45]),
        ("obb", "letterbox", [0, 335, 40, 30, 0.5], [0, 350, 80, 60, 0.5]),
        ("xyxyxyxy", "stretch", [0, 1, 2, 3, 4, 5, -6, 7], [0, 1, 4, 3, 8, 5, -12, 7]),
    ],
)
def test_each_format_and_resize(fmt, resize, box, expected):
    rows = np.float32([[*box, 0.5, 3]])
    mapped = lagfast.to_image(rows, 640, (1280, 640), fmt=fmt, resize=resize)
    assert (mapped.tolist(), mapped.dtype) == ([[*expected, 0.5, 3]], np.float32)
    assert rows.tolist() == [[*box, 0.5, 3]]


def test_tensors_and_no_detections():
    torch = peer("torch")
    assert lagfast.to_image(torch.zeros(0, 38), 640, 99).shape == torch.Size([0, 38])
    assert lagfast.to_image([], 640, 99).shape == (0, 6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fmt": "xyxyxyxy"}, "8 numbers"),
        ({"fmt": "cxcywhr", "resize": "stretch"}, "no rectangle"),
        ({"input_size": 1}, "shares"),
        ({"resize": "crop"}, "resize"),
        ({"image_size": (480, 640, 3)}, "image_size"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        sizes = {"input_size": 640, "image_size": (9, 5), "fmt": "xyxy"}
        lagfast.to_image(np.full((1, 7), 9), **sizes | options)


def test_rotated_rows_and_shares_are_not_taken_for_pixel_corners():
    data = np.load(real_file("heads/yolo26n_obb_raw.npz"))
    with pytest.raises(ValueError, match='fmt="cxcywhr"'):
        lagfast.to_image(data["detections"], 1024, 2048)
    with pytest.raises(ValueError, match="shares of the input"):
        lagfast.to_image(np.load(real_file("heads/yolo26n_end_to_end.npz"))["rows"][0], 640, 999)


def test_the_frame_knows_the_least_padding():
    batch, frame = lagfast.letterbox(np.zeros((1080, 1920, 3), np.uint8), 640, stride=32)
    assert batch.shape == (1, 3, 384, 640) and frame.corner == (0, 12)
    assert frame.to_image([[0, 120, 640, 264]]).tolist() == [[0, 324, 1920, 756]]


def noise(size):
    return np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)


@ignore_peer_warnings
@given(
    st.tuples(st.integers(1, 900), st.integers(1, 900)),
    st.sampled_from([(320, 320), (640, 384), (96, 160)]),
    st.sampled_from([None, 32]),
)
def test_letterbox_is_within_a_grey_level_of_ultralytics(size, network, stride):
    photo, theirs = noise(size), peer("ultralytics.data.augment").LetterBox
    expected = theirs(network[::-1], auto=bool(stride))(image=photo)
    batch, frame = lagfast.letterbox(photo, network, stride=stride, channels_last=True, dtype="u1")
    assert batch.shape == (1, *expected.shape) and frame.input_size == expected.shape[1::-1]
    assert np.abs(batch[0].astype(int) - expected).max() <= 1


@pytest.mark.parametrize("level", backends.THREADS)
@given(st.tuples(st.integers(1, 700), st.integers(1, 99)), st.booleans())
def test_every_form_of_the_input_has_the_same_pixels(level, size, channels_last):
    photo = noise(size)
    plain = backends.on_plain_cpu(lagfast.letterbox, photo, (600, 128), dtype=np.uint8)[0]
    expected = np.moveaxis(plain, 1, 3) if channels_last else plain
    wider = np.pad(photo, ((0, 1), (2, 1), (0, 0)))[:-1, 2:-1]
    views = photo, photo[..., ::-1].copy()[..., ::-1], photo[::-1].copy()[::-1], wider
    with backends.use(level):
        for view in (*views, np.dstack([photo, photo[..., 0]]), Image.fromarray(photo)):
            batch, _ = lagfast.letterbox(view, (600, 128), channels_last=channels_last)
            assert_array_equal(batch, expected / np.float32(255), strict=True)


@pytest.mark.parametrize(
    ("resize", "rows"), [("letterbox", [1, 2]), ("top-left", [0, 1]), ("stretch", [0, 1, 2, 3])]
)
def test_each_way_to_fill_the_input(resize, rows):
    batch, _ = lagfast.letterbox(np.full((4, 8), 255, np.uint8), 4, resize=resize, dtype="f2")
    expected = np.where(np.isin(range(4), rows), 1, 114 / 255).astype("f2")
    assert_array_equal(batch[0, 1, :, 2], expected, strict=True)


def test_a_file_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (40, 20)).save(tmp_path / "a.jpg", exif=exif)
    assert lagfast.letterbox(tmp_path / "a.jpg")[1].image_size == (20, 40)
    (tmp_path / "b.jpg").write_text("no photo")
    with pytest.raises(lagfast.FileContentError, match=r"b\.jpg: cannot be read"):
        lagfast.letterbox(tmp_path / "b.jpg")


@pytest.mark.parametrize(
    ("photo", "options", "cause"),
    [
        (np.zeros((9, 9, 3)), {}, "uint8"),
        (np.zeros((3, 9, 9), "u1"), {}, "height, width, 3"),
        (np.zeros((0, 9, 3), "u1"), {}, "no pixels"),
        (Image.new("I;16", (9, 9)), {}, "8 bits"),
        (noise((9, 9)), {"size": 10**6}, "size"),
        (noise((9, 9)), {"dtype": "i4"}, "dtype"),
        (noise((9, 9)), {"resize": "none"}, "resize"),
    ],
)
def test_letterbox_names_a_bad_argument(photo, options, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.letterbox(photo, **options)
