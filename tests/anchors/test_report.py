import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import lagfast
from support import anchor_reference as reference
from support.data import COCO_ANCHORS, SAMPLE, aerial_sizes

PAIRS = np.reshape(COCO_ANCHORS, (9, 2))


@pytest.mark.parametrize("metric", ["iou", "ratio"])
def test_every_figure_matches_the_reference(engine, metric):
    boxes, layers = aerial_sizes(20_000), np.split(PAIRS, [4, 6])
    report = engine.evaluate(boxes, layers, (640, 384), 0.04, metric=metric, threshold=0.3)

    classes = np.digitize(boxes.prod(1), [32**2, 96**2])
    parts = [(report, boxes)]
    parts += [(part, boxes[classes == i]) for i, part in enumerate(report.sizes.values())]
    for part, own in parts:
        matched = reference.ratio_match(own, PAIRS) > 0.3
        assert part.boxes == len(own)
        assert part.bpr == approx(matched.any(1).mean())
        assert part.anchors_per_target == approx(matched.sum(1).mean())
        assert part.mean_iou == approx(reference.wh_iou(own, PAIRS).max(1).mean())
        assert part.fitness == approx(reference.fitness(own, PAIRS, metric, 0.3))

    diagonals = reference.default_diagonals((640, 384), 0.04, [8, 16, 32])
    split = reference.split_into_layers(boxes, diagonals)
    assert report.layers[1].diagonal_range == approx(diagonals[[0, 2]])
    for layer, anchors, own in zip(report.layers, layers, split, strict=True):
        assert layer.boxes == len(own)
        assert layer.fitness == approx(reference.fitness(own, anchors, metric, 0.3))
        winners = reference.MATCH[metric](own, anchors).argmax(1)
        assert list(layer.wins) == np.bincount(winners, minlength=len(anchors)).tolist()

    scores = np.array([reference.MATCH[metric](boxes, anchors).max(1) for anchors in layers])
    trained = scores > 0.3 if metric == "ratio" else np.eye(3)[scores.argmax(0)].T
    assert [layer.trains_on for layer in report.layers] == approx(trained.mean(1), abs=1e-4)
    assert report.classes == {}


def test_each_class_has_the_figures_of_its_own_boxes():
    labels = lagfast.load_labels(SAMPLE)
    classes = lagfast.evaluate(labels, COCO_ANCHORS, 640).classes
    assert list(classes) == ["pedestrian", "car", "truck", "building"]
    for name, figures in classes.items():
        alone = lagfast.evaluate(labels.select(name).resized(640), COCO_ANCHORS, 640)
        assert vars(figures).items() <= vars(alone).items()


def test_a_box_on_a_default_diagonal_is_in_that_layer_alone(engine):
    report = engine.evaluate(np.array([[64, 64]]), COCO_ANCHORS, 640)
    assert [layer.boxes for layer in report.layers] == [0, 1, 0]


@pytest.mark.parametrize(("cuts", "expected"), [([3, 6], 10_647), ([4, 6], 12_675)])
def test_predictions_are_the_papers(cuts, expected):
    assert lagfast.evaluate([[5, 5]], np.split(PAIRS, cuts)).predictions == expected


def test_anchors_may_come_in_any_usual_form():
    boxes = aerial_sizes(300)
    expected = lagfast.evaluate(boxes, COCO_ANCHORS)
    for form in (PAIRS, PAIRS[::-1], PAIRS.tolist(), PAIRS.reshape(3, 3, 2)):
        assert lagfast.evaluate(boxes, form).sizes == expected.sizes


def test_evaluate_takes_its_settings_from_a_result():
    boxes = aerial_sizes(300)
    found = lagfast.layered_anchors(boxes, 640, 0.03, strides=(32, 16), metric="ratio")
    assert lagfast.evaluate(boxes, found) == found.report
    assert lagfast.evaluate(boxes, found, metric="iou").fitness < found.report.fitness


def test_zero_size_boxes_are_counted_and_warned_of_once(engine):
    boxes = aerial_sizes(300)
    with pytest.warns(UserWarning, match="skipped 2 of 302") as caught:
        found = engine.layered_anchors(np.r_[boxes, [[0, 5], [7, -0.0]]], generations=1)
    assert len(caught) == 1 and Path(caught[0].filename).parent.name in ("anchors", "support")
    assert (found.report.boxes, found.report.skipped) == (300, 2)
    assert found == lagfast.layered_anchors(boxes, generations=1)


def test_a_result_prints_pickles_and_cannot_be_changed():
    found = lagfast.layered_anchors([[12, 7]] * 3)
    found[0][:] = 0
    assert "12x7" in str(found) and "10,647 predictions" in str(found)
    assert pickle.loads(pickle.dumps(found)) == found
    plain = json.loads(json.dumps(found.report.to_dict(), allow_nan=False))
    assert plain["sizes"]["large"]["bpr"] is None


def test_uneven_layers_do_not_make_one_array():
    with pytest.raises(ValueError, match=r"\[4, 2, 3\]"):
        np.asarray(lagfast.layered_anchors([[12, 7]], per_layer=[4, 2, 3]))
