import random

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from lagfast.autoanchor import check_anchor_order, check_anchors, kmean_anchors
from support import anchor_reference as reference
from support import writers
from support.data import COCO_ANCHORS, aerial_sizes, real_sizes
from support.peers import peer
from support.trainer import dataset_of, model_with, pixels_of

# Multiples of 5/8 pass through the dataset's normalisation unchanged.
SMALL = np.ceil(aerial_sizes(2000) / 2) * 0.625
ORDINARY = SMALL + 20
COCO = np.reshape(COCO_ANCHORS, (3, 3, 2))


def lag(sizes, b="auto", **options):
    return np.asarray(lagfast.layered_anchors(sizes, 640, b, metric="ratio", **options))


def test_poor_anchors_give_way_to_lags_and_the_log_can_be_pasted(capsys):
    model = model_with(COCO, second_buffer=True)
    buffer = model.model[-1].anchors
    check_anchors(dataset_of(SMALL), model=model, thr=3.0, imgsz=640, b=0.03)
    expected = lag(SMALL, threshold=1 / 3, b=0.03)
    assert model.model[-1].anchors is buffer
    assert_array_equal(pixels_of(model), expected)
    assert_array_equal(model.model[-1].anchor_grid.reshape(3, 3, 2), expected)
    log = capsys.readouterr().out
    assert log.count("best possible recall") == 2
    pasted = yaml.safe_load(log[log.index("anchors:\n") :])["anchors"]
    assert_array_equal(np.float32(pasted), expected.reshape(3, 6))


def test_good_anchors_stay_unless_forced(capsys):
    model = model_with(COCO)
    check_anchors(dataset_of(ORDINARY), model)
    assert_array_equal(pixels_of(model), COCO)
    assert "force=True" in capsys.readouterr().out
    check_anchors(dataset_of(ORDINARY), model, force=True)
    assert_array_equal(pixels_of(model), lag(ORDINARY))


@pytest.mark.parametrize(
    ("missed", "classes", "stay"),
    [
        (100, [0] * 2100, False),
        (100, [*range(1, 10), *[0] * 2091], True),
        (100, [0] * 2000 + [1] * 100, False),
        (100, [*range(1, 101)] * 20 + [0] * 100, False),
        (10, [0] * 2000 + [1] * 10, True),
    ],
    ids=["one class", "a little of one in ten", "one of two", "one of 101", "what YOLOv5 keeps"],
)
def test_recall_counts_over_all_boxes_or_over_classes(missed, classes, stay):
    model = model_with(COCO)
    check_anchors(dataset_of(np.r_[ORDINARY, [[2.5, 2.5]] * missed], classes), model, b=0.05)
    assert np.array_equal(pixels_of(model), COCO) == stay


def test_the_trainers_classes_choose_the_layers(capsys):
    sizes = [[20, 20]] * 90 + [[40, 40]] * 10
    for classes, side in (0, 20), ([0] * 90 + [7] * 10, 40):
        check_anchors(dataset_of(sizes, classes), model_with(COCO), force=True)
        assert f"b={side / 640:.3g}" in capsys.readouterr().out


def test_anchors_stay_if_recall_would_not_rise(capsys):
    dataset, model = dataset_of(SMALL), model_with(COCO)
    check_anchors(dataset, model, thr=1.25)
    check_anchors(dataset, model, thr=1.25)
    assert "which is no more. force=True" in capsys.readouterr().out.splitlines()[-1]


def test_placeholders_go_even_with_perfect_recall():
    model = model_with([range(6)] * 3)
    check_anchors(dataset_of([[7.5, 10]] * 8), model)
    assert_array_equal(pixels_of(model), lag([[7.5, 10]] * 8))


@pytest.mark.parametrize("strides", [(16, 32), (32, 16, 8), (4, 8, 16, 32, 64)])
@pytest.mark.parametrize("precision", ["float16", "bfloat16", "float64"])
def test_any_head(strides, precision):
    torch = peer("torch")
    model = model_with([range(8)] * len(strides), strides, True).to(getattr(torch, precision))
    check_anchors(dataset_of(SMALL), torch.nn.DataParallel(model))
    assert model.model[-1].anchors.dtype == getattr(torch, precision)
    expected = lag(SMALL, strides=strides, per_layer=4)
    assert_allclose(np.sort(pixels_of(model), axis=1), np.sort(expected, axis=1), rtol=2**-8)


def test_the_classic_method_deals_kmean_anchors_by_stride():
    model = model_with(COCO[::-1], (32, 16, 8))
    check_anchors(dataset_of(SMALL), model, method="kmeans")
    assert_array_equal(pixels_of(model)[::-1].reshape(9, 2), kmean_anchors(dataset_of(SMALL)))


@pytest.mark.parametrize(
    ("sizes", "options", "cause"),
    [
        (np.r_[SMALL, [[np.nan, 1]]], {}, "row 2000"),
        (np.empty((0, 2)), {}, "no boxes"),
        (SMALL, {"thr": 0.25}, "thr"),
        (SMALL, {"method": "best"}, "method"),
    ],
)
def test_an_error_is_raised_and_changes_nothing(sizes, options, cause):
    model = model_with(COCO)
    with pytest.raises(ValueError, match=cause):
        check_anchors(dataset_of(sizes), model, **options)
    assert_array_equal(pixels_of(model), COCO)


def test_an_anchor_free_head_is_explained():
    model = model_with(COCO)
    model.model[-1].anchors = peer("torch").empty(0)
    with pytest.raises(ValueError, match="anchor-free"):
        check_anchors(dataset_of(SMALL), model)


def test_global_generators_are_left_alone():
    torch, model = peer("torch"), model_with(COCO)

    def states():
        return random.getstate(), repr(np.random.get_state()), torch.get_rng_state().tolist()

    before = states()
    check_anchors(dataset_of(SMALL), model, method="kmeans")
    assert states() == before


@pytest.mark.parametrize("n", [1, 7, 70])
def test_kmean_anchors_are_floored_and_sorted(n, capsys):
    anchors = kmean_anchors(dataset_of(SMALL), n, gen=20, verbose=False)
    assert (anchors.shape, anchors.dtype) == ((n, 2), np.float32)
    assert anchors.min() >= 2 and (np.diff(anchors.prod(1)) >= 0).all()
    assert "under 3 pixels" in capsys.readouterr().out


def test_kmean_anchors_keeps_boxes_with_either_side_of_two_pixels():
    sizes = [[1.25, 1.25]] * 50 + [[1.25, 40]] * 4
    assert_allclose(kmean_anchors(dataset_of(sizes), 1)[0, 0], 2)
    assert kmean_anchors(dataset_of(sizes), 1)[0, 1] > 24


def test_kmean_anchors_reads_a_data_yaml(tmp_path):
    writers.yolo(tmp_path, writers.SMALL)
    anchors = kmean_anchors(path=str(tmp_path / "data.yaml"), n=3, img_size=400)
    assert_allclose(anchors, [[5, 160], [60, 80], [400, 16]])


def test_kmean_anchors_on_visdrone():
    sizes = real_sizes("visdrone_train", 640)
    anchors = kmean_anchors(dataset_of(sizes))
    assert reference.fitness(sizes[sizes.max(1) >= 2], anchors, "ratio") >= 0.7535


@pytest.mark.parametrize("step", [1, -1])
def test_check_anchor_order(step):
    head = model_with(COCO[::step], (1, 1, 1), second_buffer=True).model[-1]
    head.stride = peer("torch").tensor([8.0, 16.0, 32.0])
    check_anchor_order(head)
    assert_array_equal(head.anchors, COCO)
    assert_array_equal(head.anchor_grid.reshape(3, 3, 2), COCO)
