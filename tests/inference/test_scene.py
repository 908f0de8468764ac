"""`detect_by_tiles`, with a perfect detector of painted boxes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image, ImageDraw

import lagfast
from support import cut_objects, rotated_reference

# Each has a channel to itself. The first is larger than any tile.
BOXES = np.array([[20, 30, 380, 110], [90, 140, 130, 180], [300, 200, 340, 260]])


def scene():
    pixels = np.zeros((280, 400, 3), np.uint8)
    for channel, (x1, y1, x2, y2) in enumerate(BOXES):
        pixels[y1:y2, x1:x2, channel] = 255
    return pixels


def perfect(batch):
    def rows(tile):
        for channel in range(3):
            if len(points := np.argwhere(tile[..., channel] > 127)[:, ::-1]):
                yield [*points.min(axis=0), *points.max(axis=0) + 1, 0.9, channel]

    return [list(rows(tile)) for tile in batch]


@given(
    tile=st.sampled_from([96, 128, (160, 96), 512]),
    scale=st.sampled_from([1, 0.71, 0.5]),
    batch_size=st.integers(1, 9),
    wrap=st.sampled_from([np.asarray, Image.fromarray]),
)
def test_each_object_comes_back_once_in_the_scenes_pixels(tile, scale, batch_size, wrap):
    found = lagfast.detect_by_tiles(
        wrap(scene()), perfect, tile, scale=scale, batch_size=batch_size
    )
    found = found[found[:, 5].argsort()]
    assert found[:, 5].tolist() == [0, 1, 2]
    assert_allclose(found[:, :4], BOXES, atol=5)


@pytest.mark.parametrize("fmt", ["xywh", "cxcywh", "cxcywhr", "xywhr", "obb", "xyxyxyxy"])
@pytest.mark.parametrize("scale", [1, 0.6])
def test_a_slanted_ship_comes_back_once_in_every_format(fmt, scale):
    ship, image = np.array([[300, 200, 480, 50, 30]]), Image.new("L", (600, 400))
    ImageDraw.Draw(image).polygon(rotated_reference.corners(ship).ravel().tolist(), 255)

    def rows(tile):
        points = np.argwhere(tile[..., 0] > 127)[:, ::-1] + 0.5
        return [[*cut_objects.box_around(points, fmt, [30]), 0.9, 0]] if len(points) > 9 else []

    found = lagfast.detect_by_tiles(image, lambda b: list(map(rows, b)), 200, scale=scale, fmt=fmt)
    [[iou]] = lagfast.box_iou(found[:, :-2], cut_objects.as_format(ship, fmt), fmt)
    assert iou > 0.88


def test_a_strip_keeps_the_length_of_a_rotated_box():
    def in_the_whole_scene(batch):
        return [[[200, 3, 128, 4, 0, 0.9, 0]] if (tile[6:] == 114).all() else [] for tile in batch]

    found = lagfast.detect_by_tiles(
        np.zeros((300, 30_000), "u1"), in_the_whole_scene, 640, fmt="obb"
    )
    assert_allclose(found[:, :4], [[12_800, 192, 8192, 256]])


def test_the_repeats_of_a_model_with_no_nms_go():
    rows = [[10, 10, 50, 50, 0.9, 0], [11, 10, 50, 50, 0.5, 0], [11, 10, 50, 50, 0.4, 1]]
    arguments = np.zeros((64, 64), np.uint8), lambda _: [rows], 64
    assert_allclose(lagfast.detect_by_tiles(*arguments), rows[::2])
    assert_allclose(lagfast.detect_by_tiles(*arguments, iou_thres=1), rows)


def test_it_sees_the_windows_of_the_training_set_and_then_a_coarser_grid():
    pixels, seen = np.random.default_rng(0).integers(0, 256, (100, 200), np.uint8), []

    def record(batch):
        seen.extend(batch)
        return [[]] * len(batch)

    assert lagfast.detect_by_tiles(pixels, record, 64, batch_size=3).shape == (0, 6)
    *tiles, whole = seen
    for tile, (x1, y1, x2, y2) in zip(tiles, lagfast.tile_windows((200, 100), 64), strict=True):
        assert (tile == pixels[y1:y2, x1:x2, None]).all()
    assert (whole[25:] == 114).all() and (whole[:, 50:] == 114).all()
    assert_allclose(whole[:25, :50, 0], pixels.reshape(25, 4, 50, 4).mean((1, 3)), atol=0.51)


def test_a_photo_is_turned_upright_as_its_labels_are(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(scene())).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as photo:
        assert_allclose(lagfast.detect_by_tiles(photo, perfect, 512)[:, :4], BOXES)


def test_boxes_in_the_padding_are_cut_off():
    rows = [[10, 10, 60, 60, 0.9, 0], [50, 50, 60, 60, 0.8, 1]]
    found = lagfast.detect_by_tiles(np.zeros((40, 30), np.uint8), lambda _: [rows], 64)
    assert_allclose(found, [[10, 10, 30, 40, 0.9, 0]])
    rows = [[28, 10, 9, 4, 20, 0.9, 0], [50, 50, 9, 4, 20, 0.8, 0]]
    found = lagfast.detect_by_tiles(np.zeros((40, 30), "u1"), lambda _: [rows], 64, fmt="cxcywhr")
    assert_allclose(found, rows[:1])


@pytest.mark.parametrize(
    ("image", "detect", "cause"),
    [
        (scene() > 0, perfect, "numbers"),
        (scene().transpose(2, 0, 1), perfect, "height, width"),
        ([[1, 2]], perfect, "Pillow image"),
        (scene(), lambda batch: perfect(batch)[:1], "1 results for a batch of 8"),
        (scene(), lambda batch: None, "detect gave NoneType"),
        (scene(), lambda batch: np.ones((len(batch), 2, 7)), r"result of detect .*\(n, 6\)"),
    ],
)
def test_wrong_input_is_named(image, detect, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lagfast.detect_by_tiles(image, detect, 96)
