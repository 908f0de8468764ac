import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lagfast
from support import writers
from support.data import unpack


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (((250, 100), 100), [[0, 0, 100, 100], [80, 0, 180, 100], [150, 0, 250, 100]]),
        (((180, 60), 100), [[0, 0, 100, 60], [80, 0, 180, 60]]),
        ((50, 100), [[0, 0, 50, 50]]),
        ((20, (10, 15), 0), [[0, 0, 10, 15], [10, 0, 20, 15], [0, 5, 10, 20], [10, 5, 20, 20]]),
    ],
)
def test_windows(arguments, expected):
    assert lagfast.tile_windows(*arguments).tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((0, 9), "image_size"), ((9, 1.5), "tile"), ((99, 9, 0.99), "overlap"), ((10**9, 2), "tiles")],
)
def test_bad_windows(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.tile_windows(*arguments)


@settings(max_examples=100)
@given(
    st.integers(0, 2**32),
    st.tuples(st.integers(10, 80), st.integers(10, 80)),
    st.sampled_from([0, 0.2, 0.5, 0.8]),
    st.sampled_from([0, 0.25, 0.5, 0.7, 1]),
)
def test_tiled_is_every_box_against_every_window(tmp_path, seed, tile, overlap, min_visible):
    rng = np.random.default_rng(seed)
    scenes = []
    for size in rng.integers(40, 120, (3, 2)).tolist():
        corners = rng.integers(0, np.subtract(size, 25), (8, 2))
        boxes = np.c_[rng.integers(0, 3, 8), corners, rng.integers(1, 33, (8, 2))]
        scenes.append((*size, [[0, 1, 1, 2, 2], *boxes.tolist()]))
    labels = lagfast.load_labels(writers.csv(tmp_path, scenes)[0])

    inside = [
        box.reshape(2, 2).clip(0, labels.image_wh[image])
        for box, image in zip(labels.boxes, labels.image, strict=True)
    ]
    expected, count, waiting = [], 0, set(range(len(labels)))
    for zoom in (1, 4, 16):
        held = set()
        for image, size in enumerate(labels.image_wh):
            for window in lagfast.tile_windows(-(-size // zoom), tile, overlap):
                rows, holds = [], set()
                for index in np.flatnonzero(labels.image == image):
                    whole = inside[index] / zoom
                    piece = whole.clip(window[:2], window[2:]) - window[:2]
                    share = np.prod(piece[1] - piece[0]) / np.prod(whole[1] - whole[0])
                    if index in waiting and share >= max(0.7, min_visible):
                        holds.add(index)
                    is_seen = zoom == 1 or index in holds or max(piece[1] - piece[0]) >= 4
                    if share and share >= min_visible and is_seen:
                        rows.append((count, labels.cls[index], *piece.ravel()))
                if zoom == 1 or holds:
                    expected, count, held = expected + rows, count + 1, held | holds
        waiting -= held

    tiles = labels.tiled(tile, overlap, min_visible)
    assert not waiting
    assert sorted(zip(tiles.image, tiles.cls, *tiles.boxes.T, strict=True)) == sorted(expected)
    assert tiles.image_wh.tolist() == [list(tile)] * count and len(tiles.files) == count
    assert np.array_equal(tiles.wh, tiles.boxes[:, 2:] - tiles.boxes[:, :2])


def one_image(boxes, *size):
    return lagfast.Labels.from_arrays(boxes, image=[0] * len(boxes), image_wh=[size])


def test_a_large_object_in_a_huge_scene_keeps_a_useful_size():
    cut = one_image([[9000, 9000, 9900, 9900]], 30_720, 30_720).tiled(640)
    assert cut.wh[cut.image >= 3600].max() == 225


def test_an_overlap_that_would_fill_the_memory_is_refused():
    with pytest.raises(ValueError, match=r"6,000 objects into [\d,]+ pieces.*lower overlap"):
        one_image([[500, 200, 520, 220]] * 6000, 1000, 500).tiled(320, overlap=0.995)


@pytest.mark.real_data
def test_tiles_lose_none_of_diors_stadiums(tmp_path):
    labels = lagfast.load_labels(unpack("dior", tmp_path) / "Annotations")
    assert (np.bincount(labels.tiled(416).cls) >= np.bincount(labels.cls)).all()
