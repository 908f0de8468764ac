import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import cut_objects
from support.backends import THREADS, use
from support.peers import peer

ROTATED = ["cxcywhr", "xywhr", "obb", "xyxyxyxy"]
SIDE_BY_SIDE = [[0, 0, 100, 100], [80, 0, 180, 100]]


def merged(left, right, windows=SIDE_BY_SIDE, **options):
    return lagfast.merge_tiles([left, right], windows, **options).tolist()


def seen_by(window, objects):
    pieces = objects.copy()
    pieces[:, :4] = objects[:, :4].clip(np.tile(window[:2], 2), np.tile(window[2:], 2)) - np.tile(
        window[:2], 2
    )
    return pieces[(pieces[:, 2:4] > pieces[:, :2]).all(1)]


@pytest.mark.parametrize("simd", THREADS)
@given(st.integers(0, 2**32), st.integers(30, 200), st.sampled_from([0.1, 0.2, 0.6]), st.booleans())
def test_objects_cut_by_tiles_come_back_whole(simd, seed, tile, overlap, with_whole_scene):
    rng = np.random.default_rng(seed)
    # One object to a cell, and a last one, of its own class, that may be larger than any tile.
    cells = np.argwhere(rng.random((10, 7)) < 0.7) * 30
    boxes = np.c_[
        cells + rng.integers(0, 10, cells.shape), cells + rng.integers(14, 30, cells.shape)
    ]
    boxes = np.r_[boxes, [[*rng.integers(0, 99, 2), *rng.integers(110, 210, 2)]]]
    classes = np.r_[rng.integers(0, 2, len(cells)), 2]
    objects = np.c_[boxes, np.linspace(1, 0.3, len(boxes)), classes].astype("f4")
    windows = lagfast.tile_windows((300, 210), tile, overlap)
    if with_whole_scene:
        windows = np.r_[windows, [[0, 0, 300, 210]]]
    with use(simd):
        found = lagfast.merge_tiles([seen_by(window, objects) for window in windows], windows)
    assert_array_equal(found, objects, strict=True)


def assert_one_box_each(objects, windows, fmt, seed=0):
    found = lagfast.merge_tiles(cut_objects.seen_by(windows, objects, fmt, seed), windows, fmt=fmt)
    ious = lagfast.box_iou(cut_objects.as_format(objects, fmt), found[:, :-2], fmt)
    assert len(found) == len(objects) and ious.max(axis=1).min() > 0.9


def windows_of(side, tile, with_whole_scene):
    windows = lagfast.tile_windows(side, tile)
    return np.r_[windows, [[0, 0, side, side]]] if with_whole_scene else windows


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh", *ROTATED])
@given(
    centre=st.tuples(st.integers(800, 1400), st.integers(800, 1400)),
    size=st.sampled_from([(600, 20), (1500, 10), (20, 900)]),
    degrees=st.integers(-180, 180),
    with_whole_scene=st.booleans(),
)
def test_a_long_object_at_any_angle_comes_back_whole(fmt, centre, size, degrees, with_whole_scene):
    bar = np.array([[*centre, *size, degrees]], float)
    assert_one_box_each(bar, windows_of(2200, 640, with_whole_scene), fmt)


@pytest.mark.parametrize("with_whole_scene", [False, True])
@pytest.mark.parametrize("degrees", [0, 17, 45, -62])
@pytest.mark.parametrize(
    ("fmt", "size", "rows", "columns"),
    [("xyxy", (40, 18), 16, 8), ("cxcywhr", (40, 18), 16, 8), ("obb", (500, 20), 12, 1)],
)
def test_parked_cars_and_moored_ships_stay_apart(
    fmt, size, rows, columns, degrees, with_whole_scene
):
    places = (np.argwhere(np.ones((columns, rows))) - (columns / 2, rows / 2)) * np.add(size, 3)
    centres = places @ [1, 1j] * np.exp(-1j * np.radians(degrees)) + 600 + 600j
    objects = np.c_[centres.real, centres.imag, np.tile([*size, degrees], (len(centres), 1))]
    assert_one_box_each(objects, windows_of(1200, 256, with_whole_scene), fmt)


@pytest.mark.parametrize("degrees", [-100, 3, 100, 400])
def test_a_union_keeps_the_angle_and_the_sides_as_its_best_piece_has_them(degrees):
    ship = np.array([[90, 50, 8, 80, degrees + 90]], float)
    windows = [[0, 0, 100, 55], [80, 0, 180, 55], [0, 45, 100, 100], [80, 45, 180, 100]]
    tiles = [np.c_[ship - [x, y, 0, 0, 0], 0.5, 0] for x, y, _, _ in windows]
    assert_allclose(lagfast.merge_tiles(tiles, windows, fmt="cxcywhr")[:, :5], ship)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 1, 0, 3]])
def test_a_union_keeps_the_order_of_the_points(order):
    def points(left, right):
        return np.array([[left, 10], [right, 10], [right, 30], [left, 30]])[order].ravel().tolist()

    found = merged([[*points(50, 100), 0.5, 0]], [[*points(0, 60), 0.5, 0]], fmt="xyxyxyxy")
    assert found == [[*points(50, 140), 0.5, 0]]


@pytest.mark.parametrize("weak", [[8, 1, 638, 640, 0.01, 0], [480, 1, 600, 640, 0.01, 0]])
def test_a_far_weaker_box_does_not_set_the_box(weak):
    windows = [[0, 0, 640, 640], [512, 0, 1152, 640]]
    found = merged([weak], [[0, 5, 632, 637, 0.9, 0]], windows)
    assert found == [[512, 5, 1144, 637, 0.9, 0]]


def test_a_weak_view_of_the_whole_object_beats_a_stub():
    assert merged([[95, 10, 100, 30, 0.9, 0]], [[15, 10, 70, 30, 0.2, 0]]) == [
        [95, 10, 150, 30, 0.9, 0]
    ]


def test_the_empty_corners_of_a_stub_do_not_swell_a_rotated_box():
    tiles = [[500, 300, 300, 300, 45, 0.9, 0]], [[100, 300, 200, 400, 0, 0.3, 0]]
    found = lagfast.merge_tiles(tiles, [[0, 0, 640, 640], [512, 0, 1152, 640]], fmt="cxcywhr")
    assert_allclose(found, tiles[0], atol=0.01)


def test_the_stubs_of_slanted_trucks_find_their_own():
    trucks = np.array([[469.0, 607, 150, 30, -18], [457, 643, 150, 30, -18]])
    assert_one_box_each(trucks, lagfast.tile_windows(1152, 640), "xyxy")


def test_slivers_that_pair_up_still_join_their_object():
    whole = [50, 398, 244, 903, 0.9, 0]
    tiles = [[0, 486, 32, 639, 0.34, 0]], [[0, 48, 41, 451, 0.56, 0]], [whole]
    windows = [[170, 0, 810, 640], [170, 440, 810, 1080], [0, 0, 810, 1080]]
    assert lagfast.merge_tiles(tiles, windows).tolist() == [whole]


def test_far_windows_do_not_round_a_box_away():
    rows = np.float32([[10, 10, 10.35, 20, 0.5, 0]])
    [box] = lagfast.merge_tiles([rows], np.array([[0, 0, 640, 640]]) + 5_000_000.25)
    assert box[2] - box[0] == pytest.approx(0.35, abs=1e-5)


@pytest.mark.parametrize("crowd", [0, 300])
def test_a_giant_object_among_a_crowd_is_one_box(crowd):
    """Its group is large enough to be indexed, and the crowd takes the search to the tree."""
    windows = lagfast.tile_windows(1000, 50)
    tiles = [np.float32([[0, 0, 50, 50, 0.5, 0]])] * len(windows)
    tiles[0] = np.r_[tiles[0], np.tile(np.float32([5, 5, 9, 9, 0.4, 1]), (crowd, 1))]
    tiles[300] = np.repeat(tiles[300], 2, axis=0)
    found = lagfast.merge_tiles(tiles, windows)
    assert len(found) == 2 + crowd and found[0, :4].tolist() == [0, 0, 1000, 1000]


@pytest.mark.parametrize("fmt", ["xyxy", "cxcywhr", "xyxyxyxy"])
@given(st.integers(0, 2**32))
def test_any_numbers_give_no_more_boxes_than_came_in(fmt, seed):
    values = [0, 1, 20, 50, 90, 99.5, 100, -30, 1e-300, 1e150, -1e308, np.nan, np.inf]
    shares = np.r_[[10] * 8, [1] * 5] / 85
    columns = cut_objects.as_format(np.ones((1, 5)), fmt).shape[1]
    boxes = np.random.default_rng(seed).choice(values, (2, 30, columns), p=shares)
    tiles = np.concatenate([boxes, np.ones((2, 30, 2))], axis=2)
    found = lagfast.merge_tiles(tiles, SIDE_BY_SIDE, fmt=fmt, threshold=seed % 2 / 2)
    assert 0 < len(found) <= 60 and not np.isnan(found).any()


@pytest.mark.parametrize(
    "form",
    [np.float32, np.float64, np.int16, np.asfortranarray, lambda rows: np.array(rows, ">f4"), list],
)
def test_tiles_may_be_any_kind_of_array(form):
    left, right = [[50, 10, 100, 30, 1, 0], [1, 2, 3, 4, 1, 0]], [[0, 10, 60, 30, 1, 0]]
    assert merged(form(left), np.float32(right)) == [[50, 10, 140, 30, 1, 0], left[1]]


def test_two_boxes_from_one_window_are_two_objects():
    twins = [[84, 10, 96, 30, 0.9, 0], [85, 10, 96, 30, 0.8, 0]]
    assert merged(twins, [[5, 10, 16, 30, 0.5, 0]]) == twins


def test_the_best_score_goes_with_the_box_that_no_seam_cut():
    assert merged([[90, 9, 103, 31, 0.9, 0]], [[10, 10, 40, 30, 0.5, 0]]) == [
        [90, 10, 120, 30, 0.9, 0]
    ]


def test_a_loosely_drawn_piece_joins_its_object():
    assert merged([[95, 12, 99, 20, 0.4, 0]], [[10, 10, 40, 30, 0.5, 0]]) == [
        [90, 10, 120, 30, 0.5, 0]
    ]


def test_a_small_object_within_a_large_one_stays():
    assert len(merged([[88, 12, 92, 20, 0.4, 0]], [[5, 10, 40, 30, 0.5, 0]])) == 2


def test_classes_stay_apart_unless_agnostic():
    views = [[85, 10, 95, 30, 0.5, 3]], [[5, 10, 15, 30, 0.9, 7]]
    assert len(merged(*views)) == 2
    assert merged(*views, agnostic=True) == [[85, 10, 95, 30, 0.9, 7]]


def test_windows_that_do_not_overlap_leave_the_pieces():
    windows = [[0, 0, 100, 100], [100, 0, 200, 100]]
    assert len(merged([[90, 10, 100, 30, 0.9, 0]], [[0, 10, 9, 30, 0.5, 0]], windows)) == 2


def test_empty_tiles_and_odd_values():
    assert lagfast.merge_tiles([], []).shape == (0, 6) and merged([], np.empty((0, 6))) == []
    rows = np.where(np.eye(7, 6), np.nan, [1, 2, 3, 4, 0.5, 0])
    assert merged([], rows) == [[81, 2, 83, 4, 0.5, 0]]


def test_tensors_come_back_as_tensors():
    torch = peer("torch")
    found = lagfast.merge_tiles(
        torch.tensor([[[1, 2, 3, 4, 1, 0]]] * 2).half(), torch.tensor(SIDE_BY_SIDE)
    )
    assert found.dtype == torch.float32 and found[:, 0].tolist() == [1, 81]


def test_the_result_returns_to_the_gpu(gpu):
    tiles = [gpu.asarray(np.float32([[1, 2, 3, 4, 1, 0]]))] * 2
    assert lagfast.merge_tiles(tiles, SIDE_BY_SIDE).get()[:, 0].tolist() == [1, 81]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[]], SIDE_BY_SIDE), "1 entries for 2 windows"),
        (([[], np.ones((2, 5))], SIDE_BY_SIDE), r"detections\[1\]"),
        (([np.ones((2, 7))] * 2, SIDE_BY_SIDE), r"\(n, 6\) for fmt='xyxy'"),
        (([[]], [[0, 0, np.inf, 9]]), r"windows\[0\] must be x1"),
        (([[], []], [[0, 0, 9, 9], [80, 0, 9, 9]]), r"windows\[1\] must be x1"),
        (([[]], [0, 0, 9, 9]), r"\(T, 4\)"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.merge_tiles(*arguments)
