import dataclasses
import json
import shlex

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lagfast
from lagfast._training_set.findable import FOUND, SIZES
from support import writers
from support.data import classes_of, labels_of, unpack
from support.writers import put


def scene_of(kinds, side, seed=0):
    """One square image, with its objects anywhere in it."""
    sizes, numbers = classes_of(kinds, seed=seed)
    sizes = sizes.clip(max=side)
    corners = np.random.default_rng(seed).uniform(0, side - sizes).astype(np.float32)
    return dataclasses.replace(
        labels_of(sizes, numbers, side), boxes=np.c_[corners, corners + sizes]
    )


def chosen(plan):
    return plan.options[plan.recommended]


def found(sizes):
    return np.interp(np.log(sizes), np.log(SIZES), FOUND)


kinds = st.lists(st.tuples(st.integers(1, 60), *[st.integers(3, 500)] * 2), min_size=1, max_size=4)


@given(kinds, st.sampled_from([500, 1300, 4000]), st.sampled_from([416, 640]))
def test_each_option_is_as_a_plain_reference_has_it(mix, side, unit):
    labels = scene_of(mix, side)
    sizes = np.sqrt(labels.wh.prod(axis=1))
    for option in lagfast.plan(labels, unit).options:
        if option.tile:
            scales, cost, zoom, is_last = np.zeros(len(labels)), 0, 1, False
            while not is_last:
                windows = lagfast.tile_windows(-(-round(side * option.scale) // zoom), option.tile)
                boxes = labels.boxes[:, None] * (scale := option.scale / zoom)
                low, high = np.maximum(boxes, windows)[..., :2], np.minimum(boxes, windows)[..., 2:]
                is_held = (high - low).clip(0).prod(2).max(1) >= 0.7 * (sizes * scale) ** 2
                scales[is_held & (scales == 0)] = scale
                cost, zoom, is_last = cost + len(windows), zoom * 4, len(windows) == 1
        elif option.strides == (8, 16, 32):
            scales, cost = min(option.img_size / side, 1), (option.img_size / unit) ** 2
        else:
            assert (option.strides, option.cost) == ((4, 8, 16, 32), 1.2)
            continue
        by_class = np.bincount(labels.cls, found(sizes * scales)) / np.bincount(labels.cls)
        mean = np.average(by_class, weights=np.bincount(labels.cls).clip(max=200))
        assert (option.cost, option.findable) == pytest.approx((cost, mean), abs=2e-3)


def test_a_few_rare_boxes_do_not_decide():
    trees = (914, 30, 30)
    alone, mixed = (
        lagfast.plan(scene_of(mix, 2000)) for mix in ([trees], [trees, (20, 9, 9), (17, 400, 400)])
    )
    assert str(chosen(alone)) == str(chosen(mixed))


def test_no_advice_costs_a_common_class_much():
    labels = scene_of([*[(300, 200, 200)] * 19, (300, 14, 14)], 800)
    sizes = np.sqrt(labels.wh[labels.cls == 19].prod(axis=1))
    assert (sizes * chosen(lagfast.plan(labels)).img_size / 800 < 8).mean() <= (
        sizes < 8
    ).mean() + 0.1


@pytest.mark.parametrize("degrees", [0, 45])
def test_an_oriented_object_counts_by_its_own_area(degrees):
    points = np.array([0, 14, 14 + 4j, 4j]) * np.exp(1j * np.radians(degrees)) + 50 + 50j
    boat = lagfast.Labels.from_arrays(
        [np.c_[points.real, points.imag]], image=[0], image_wh=[[640, 640]]
    )
    assert chosen(lagfast.plan(boat)).too_small == 1


@pytest.mark.parametrize(
    ("mix", "side", "advice"),
    [
        ([(50, 300, 300)], 1000, "a smaller input would do: whole images at 320"),
        ([(50, 10, 10)], 640, "Nothing needs changing: train on whole images at 640"),
        ([(50, 5, 5)], 640, "No other option finds clearly more than whole images at 640"),
        ([(50, 20, 20)], 1280, "Train on whole images at 1280"),
        ([(50, 20, 20)], 8000, "Train on tiles of 640 at scale 1."),
        ([(50, 250, 250)], 20_000, "Train on tiles of 640 at scale 0.18"),
        ([(50, 4, 4), (50, 30, 30)], 640, "classes are too small: kind0 (100%)."),
    ],
)
def test_the_advice(mix, side, advice):
    assert advice in str(lagfast.plan(scene_of(mix, side)))


@given(kinds, st.sampled_from([500, 1300, 4000, 9000]))
def test_the_advice_does_not_depend_on_the_unit(mix, side):
    labels = scene_of([(count, w / 5, h / 5) for count, w, h in mix], side)
    advised = [chosen(lagfast.plan(labels, unit)) for unit in (640, 1376, 1952)]
    assert (
        len({(option.scale, option.tile or option.img_size)[not option.tile] for option in advised})
        == 1
    )


def test_a_budget_bounds_the_advice():
    labels = scene_of([(50, 20, 20)], 8000)
    costs = [chosen(lagfast.plan(labels, budget=budget)).cost for budget in (0.3, 1, 30, 1000)]
    assert costs[:2] == [0.25, 1] and 1 < costs[2] <= 30 < costs[3]
    with pytest.raises(ValueError, match=r"budget must be at least 0\.25"):
        lagfast.plan(labels, budget=0.1)


@pytest.mark.parametrize("budget", [0.3, 1])
def test_a_tight_budget_is_not_taken_for_enough(budget):
    plan = lagfast.plan(scene_of([(50, 20, 20)], 2000), budget=budget)
    assert plan.limited and "Within the budget" in str(plan) and "Nothing needs" not in str(plan)


def test_the_commands_work_from_inside_the_dataset_and_keep_val(run, tmp_path, monkeypatch):
    for split in ("train", "val"):
        writers.visdrone(tmp_path / "in" / split, [(3000, 700, [(0, 9, 9, 12, 12)])])
    monkeypatch.chdir(tmp_path / "in")
    for command in json.loads(run("plan", ".", "--split", "train", "--json")[1])["commands"]:
        assert run(*shlex.split(command.replace("\\", "/"))[1:])[0] == 0
    assert (tmp_path / "in-tiles/images/val").is_dir()


@pytest.mark.parametrize("side", [1200, 3000])
def test_the_commands_that_it_ends_with_settle_the_verdict(run, tmp_path, monkeypatch, side):
    monkeypatch.chdir(tmp_path)
    boxes = [(0, x, x, 12, 12) for x in range(0, side - 20, 50)]
    writers.visdrone(tmp_path / "my data", [(side, side, boxes)])
    result = json.loads(run("plan", "my data", "--json")[1])
    best = result["options"][result["recommended"]]
    flags = (
        f"--tile 640 --scale {best['scale']:g}"
        if best["tile"]
        else f"--img-size {best['img_size']}"
    )
    assert f"recommends {flags}." in run("anchors", "my data", "--img-size", 640)[1]
    for command in result["commands"]:
        status, out, err = run(*shlex.split(command)[1:])
        assert status == 0, err
    assert "Verdict" in out and "too small" not in out


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_plot(run, tmp_path):
    writers.csv(tmp_path, [(3000, 2000, [(0, 5, 5, 20, 20)])])
    assert run("plan", tmp_path, "--plot", tmp_path / "a.svg")[0] == 0
    assert "tiles, by scale" in (tmp_path / "a.svg").read_text()


def test_an_anchor_free_config_points_to_the_plan(run, tmp_path):
    config = put(tmp_path / "v8.yaml", "nc: 80\nbackbone: []\nhead: [[[1], 1, Detect, [nc]]]\n")
    status, _, err = run("anchors", tmp_path, "--img-size", 640, "--write", config)
    assert status == 1 and "anchor-free" in err and "lagfast plan" in err


@pytest.mark.real_data
def test_the_advice_on_visdrone_settles(tmp_path):
    labels = lagfast.load_labels(unpack("visdrone", tmp_path) / "VisDrone2019-DET-val")
    assert len({str(chosen(lagfast.plan(labels, unit))) for unit in (416, 640, 1376, 1952)}) == 1
