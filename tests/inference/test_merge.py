import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import lagfast
from support.backends import THREADS, use
from support.peers import peer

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
        (([[], []], [[0, 0, 9, 9], [80, 0, 9, 9]]), r"windows\[1\] must be x1"),
        (([[]], [0, 0, 9, 9]), r"\(T, 4\)"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.merge_tiles(*arguments)
