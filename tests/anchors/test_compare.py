"""`compare_anchors`, and the verdict for each target."""

import json
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import lagfast
from lagfast._configs.exports import TARGETS
from support import configs
from support.data import (
    COCO_ANCHORS,
    SAMPLE,
    aerial_sizes,
    classes_of,
    labels_of,
    real_sizes,
    unpack,
)
from support.writers import put

PEOPLE_AND_CARS = [(2300, 11, 19), (1100, 45, 50)]


def as_json(value):
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("target", TARGETS)
def test_python_gives_what_the_command_prints(run, target):
    found = lagfast.compare_anchors(SAMPLE, target, I=320)
    words = "anchors", SAMPLE, "--target", target, "--img-size", 320
    result = json.loads(run(*words, "--json")[1])
    assert result["verdict"] == {"change": found.change, "reasons": found.reasons}
    assert result["report"] == as_json(found.report.to_dict())
    assert result["compared"]["matched"] == found.compared.matched
    assert run(*words)[1].endswith(f"{found}\n")
    _, text, notes = run("anchors", SAMPLE, "--export", target, "--img-size", 320)
    assert text == found.anchors.export(target) and found.verdict in notes


def test_torchvision_with_retinanets_strides_is_retinanet(run):
    strides = "--strides", 8, 16, 32, 64, 128
    _, text, notes = run("anchors", SAMPLE, "--export", "torchvision", *strides)
    found = lagfast.compare_anchors(SAMPLE, "retinanet")
    assert text == found.anchors.export("retinanet") and found.verdict in notes
    assert found.compared.settings.per_layer == (9,) * 5


@pytest.mark.parametrize(
    ("target", "written_for", "is_one_trainer"),
    [
        ("torchvision", "retinanet", False),
        ("yolov5", "retinanet", False),
        ("darknet", "yolov5", False),
        ("retinanet", "torchvision", True),
        ("yolov5", "darknet", True),
    ],
)
def test_anchors_for_one_trainer_are_not_exported_for_another(
    run, target, written_for, is_one_trainer
):
    flags = "--target", target, "--export", written_for, "--img-size", 320
    status, text, notes = run("anchors", SAMPLE, *flags)
    assert (status == 0) == bool(text) == is_one_trainer
    assert (
        is_one_trainer or f"{target}, but the anchors would be written for {written_for}" in notes
    )


def test_anchors_for_one_trainer_are_not_written_for_another(run, tmp_path):
    yaml = put(tmp_path / "a.yaml", configs.YAML)
    flags = "--target", "darknet", "--write", yaml, "--img-size", 320, "--force"
    status, _, notes = run("anchors", SAMPLE, *flags)
    assert status and "written for yolov5" in notes and yaml.read_text() == configs.YAML


def test_yolor_reads_a_cfg_and_has_yolov5s_rule(run, tmp_path):
    cfg = put(tmp_path / "a.cfg", configs.darknet(configs.COARSE_FIRST))
    expected = lagfast.compare_anchors(SAMPLE, "yolov5", current=cfg)
    for flags in (["--target", "yolov5"], ["--metric", "ratio", "--resize", "letterbox"]):
        result = json.loads(run("anchors", SAMPLE, "--compare", cfg, *flags, "--json")[1])
        assert result["report"] == as_json(expected.report.to_dict())
        assert result["compared"]["matched"] == result["compared"]["bpr"] < 1


@pytest.mark.parametrize(
    ("target", "said", "never_said"),
    [
        ("yolov5", "YOLOv5 never learns from the others", "real places"),
        ("darknet", "every box its best anchor", "never learns"),
        ("mmdet", "every box its best anchor", "recall"),
        ("torchvision", "an IoU of 0.7", "never learns"),
        ("retinanet", "an IoU of 0.5", "recall"),
        ("mmdet-rpn", "the RPN never learns from", "recall"),
    ],
)
def test_the_report_speaks_of_its_own_trainer(target, said, never_said):
    text = str(lagfast.compare_anchors(aerial_sizes(2000), target))
    assert said in text and never_said not in text


@pytest.mark.parametrize("target", ["torchvision", "mmdet-rpn", "retinanet"])
def test_small_people_need_new_anchors_though_their_recall_is_good(target):
    labels = labels_of(*classes_of(PEOPLE_AND_CARS, 0.15))
    found = lagfast.compare_anchors(labels, target, resize="none")
    assert found.compared.bpr > 0.9 and found.compared.matched < 0.5 and found.change


IOU_TARGETS = ["darknet", "mmdet", "mmdet-rpn", "torchvision", "retinanet"]


@pytest.mark.parametrize("target", IOU_TARGETS)
def test_large_objects_keep_the_stock_anchors_though_new_ones_fit_closer(target):
    found = lagfast.compare_anchors(classes_of([(500, 100, 80)], 0.1)[0], target, resize="none")
    assert found.report.mean_iou > found.compared.mean_iou + 0.05 and not found.change


@pytest.mark.parametrize("target", IOU_TARGETS)
def test_blood_cells_keep_the_stock_anchors_as_their_trainings_say(target):
    assert not lagfast.compare_anchors(real_sizes("bccd", 480), target, resize="none").change


@pytest.mark.parametrize("target", IOU_TARGETS)
def test_small_anchors_on_coarse_layers_are_replaced_though_they_fit_best(target):
    sizes = aerial_sizes(2000)
    classic = lagfast.compare_anchors(sizes, target, method="kmeans")
    found = lagfast.compare_anchors(sizes, target, current=classic.anchors)
    assert found.compared.mean_iou > found.report.mean_iou
    assert found.change and not classic.change


def test_the_verdict_gives_the_shares_that_decide_it():
    labels = labels_of(*classes_of([*PEOPLE_AND_CARS, (8, 300, 20), (2, 90, 90)], 0.15))
    found = lagfast.compare_anchors(labels, "retinanet", resize="none")
    reports = found.compared, found.report
    in_a_class = [
        np.average([own.classes[f"kind{n}"].matched for n in range(4)], weights=[1, 1, 0.8, 0.2])
        for own in reports
    ]
    said = re.findall(r"[\d.]+%", " ".join(found.reasons[:2]))
    assert said == [f"{share:.1%}" for share in (*(own.matched for own in reports), *in_a_class)]


@pytest.mark.parametrize("target", ["darknet", "mmdet-rpn", "torchvision"])
def test_reached_is_what_retinanet_would_match_with_those_anchors(target):
    labels = labels_of(*classes_of(PEOPLE_AND_CARS))
    own = lagfast.compare_anchors(labels, target, resize="none")
    other = lagfast.evaluate(labels, own.anchors, target="retinanet")
    for part in ("by_size", "classes"):
        ours, theirs = getattr(own.report, part), getattr(other, part)
        assert {name: ours[name].reached for name in ours} == {
            name: theirs[name].matched for name in theirs
        }


@pytest.mark.parametrize("target", IOU_TARGETS)
def test_useless_anchors_go_though_the_objects_are_too_small_for_the_grid(target):
    sizes, current = np.full((500, 2), 3.0), np.full((2, 3, 2), 400)
    found = lagfast.compare_anchors(sizes, target, strides=(16, 32), current=current)
    assert found.report.reached < 0.05 and found.change
    assert "more than double" in found.reasons[1]


def test_a_crowd_of_specks_does_not_replace_the_anchors_of_large_objects():
    labels = labels_of(*classes_of([(8000, 3, 3), (1000, 150, 150)], 0.15))
    found = lagfast.compare_anchors(labels, "retinanet", resize="none")
    assert found.report.mean_iou > 2 * found.compared.mean_iou and not found.change


@pytest.mark.parametrize("target", IOU_TARGETS)
@pytest.mark.parametrize("strays", [[(1, 10, 10)], [(9, 6, 14)], [(1, 10, 10)] * 9])
def test_a_few_stray_labels_cause_no_change(target, strays):
    labels = labels_of(*classes_of([(500, 100, 80), *strays], 0.1))
    assert not lagfast.compare_anchors(labels, target, resize="none").change


def test_a_few_stray_labels_stop_no_change_but_their_loss_is_named():
    labels = labels_of(*classes_of([(2000, 25, 147), (8, 122, 40)], 0.15))
    found = lagfast.compare_anchors(labels, "torchvision", resize="none")
    assert found.change and "these classes reach 0.5 less often: kind1" in found.verdict
    assert "leaves out the classes with too few boxes" in found.reasons[1]


@pytest.mark.parametrize(
    ("target", "mix"),
    [
        ("darknet", [(2000, 28, 5)] + [(9, 31, 24)] * 3),
        ("retinanet", [(5000, 25, 147)] + [(1, 100, 50)] * 10),
    ],
)
def test_rare_classes_get_an_anchor_back_together(target, mix):
    found = lagfast.compare_anchors(labels_of(*classes_of(mix, 0.1)), target, resize="none")
    rare = [f"kind{n}" for n in range(1, len(mix))]
    losses = [found.compared.classes[n].reached - found.report.classes[n].reached for n in rare]
    assert found.change and np.mean(losses) <= 0.2


def test_a_loss_is_called_a_loss():
    found = lagfast.compare_anchors(aerial_sizes(2000), "darknet", method="kmeans")
    assert found.report.reached < found.compared.reached - 0.02
    assert found.reasons[1] == "That is a loss."


@pytest.mark.parametrize("target", IOU_TARGETS)
def test_many_rare_classes_count_together(target):
    labels = labels_of(*classes_of([(10, 100, 80)] + [(9, 60, 10)] * 30, 0.1))
    assert lagfast.compare_anchors(labels, target, resize="none").change


def test_dior_is_not_changed_for_the_worse(tmp_path):
    with pytest.warns(UserWarning, match="zero width"):
        found = lagfast.compare_anchors(unpack("dior", tmp_path) / "Annotations", "retinanet")
    assert found.compared.matched == pytest.approx(0.72, abs=0.02) and not found.change


def test_a_class_that_the_search_drops_gets_a_stock_anchor_back(tmp_path):
    labels = lagfast.load_labels(unpack("cars", tmp_path) / "data.yaml")
    found = lagfast.compare_anchors(labels, "torchvision")
    plain = lagfast.layered_anchors(
        labels, (1333, 800), "auto", strides=found.anchors.strides, resize="long-short"
    )
    reports = found.compared, lagfast.evaluate(labels, plain, target="torchvision"), found.report
    stock, searched, mended = (report.classes["2"].matched for report in reports)
    assert searched < stock - 0.2 < mended and found.change


@pytest.mark.parametrize(
    ("target", "mix"),
    [
        ("darknet", [(2000, 28, 5), (50, 31, 24)]),
        ("torchvision", [(2000, 25, 147), (10, 122, 40), (500, 25, 147)]),
    ],
)
def test_a_class_that_would_not_be_reached_is_mended_or_else_stops_the_change(target, mix):
    labels = labels_of(*classes_of(mix, 0.15))
    mended = lagfast.compare_anchors(labels, target, resize="none")
    stock, new = (own.classes["kind1"].reached for own in (mended.compared, mended.report))
    assert mended.change and new >= stock - 0.2
    plain = lagfast.compare_anchors(labels, target, resize="none", b=mended.report.settings.b)
    assert not plain.change and "far fewer boxes of these classes" in plain.verdict


sides = st.floats(2, 8.6).map(lambda octaves: 2**octaves)


@given(
    st.lists(st.tuples(st.sampled_from([10, 200, 2000]), sides, sides), min_size=1, max_size=8),
    st.sampled_from(["darknet", "torchvision", "retinanet"]),
)
def test_no_change_matches_clearly_less_or_loses_a_class(mix, target):
    found = lagfast.compare_anchors(labels_of(*classes_of(mix)), target, resize="none")
    old, new = found.compared, found.report
    pairs = [(own, new.classes[name]) for name, own in old.classes.items()]
    losses = [(one.matched - other.matched, one.reached - other.reached) for one, other in pairs]
    is_safe = np.max(losses) <= 0.2 and np.mean(losses, axis=0)[1] <= 0.02
    is_safe &= new.matched >= old.matched - 0.02
    assert is_safe or not found.change


@given(st.lists(st.tuples(st.sampled_from([200, 2000]), sides, sides), min_size=1, max_size=4))
@example([(2400, 78, 75), (200, 160, 147), (200, 29, 28), (100, 20, 20)])
def test_retinanet_gets_no_anchor_that_floods_a_fine_layer_with_positives(mix):
    sizes, _ = classes_of(mix, 0.1)
    found = lagfast.compare_anchors(sizes, "retinanet", resize="none")
    for layer in found.report.layers[:-1]:
        assert np.sqrt(np.prod(layer.anchors, axis=1)).max() <= 7 * layer.stride


def test_the_current_anchors_come_in_any_form(tmp_path):
    boxes, yaml = aerial_sizes(500), put(tmp_path / "a.yaml", configs.YAML)
    stock = lagfast.compare_anchors(boxes, "yolov5")
    for current in (COCO_ANCHORS, np.reshape(COCO_ANCHORS, (9, 2)), yaml):
        found = lagfast.compare_anchors(boxes, "yolov5", current=current)
        assert (found.compared, found.report) == (stock.compared, stock.report)


@pytest.mark.parametrize("target", TARGETS)
def test_new_anchors_are_kept_the_next_time(target):
    boxes = aerial_sizes(2000)
    first = lagfast.compare_anchors(boxes, target)
    second = lagfast.compare_anchors(boxes, target, current=first.anchors)
    assert second.compared == first.report and not second.change


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "yolov8"}, "target must be one of"),
        ({"target": "retinanet", "current": COCO_ANCHORS}, "3 layers for 5 strides"),
        ({"target": "yolov5", "per_layer": [4, 2, 3]}, "same number"),
        ({"target": "yolov5", "method": "best"}, "method must be"),
    ],
)
def test_a_bad_argument_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.compare_anchors(aerial_sizes(10), **arguments)


@pytest.mark.parametrize(
    ("box_format", "row"),
    [
        ("xyxy", [5, 5, 35, 15]),
        ("xywh", [5, 5, 30, 10]),
        ("cxcywh", [5, 5, 30, 10]),
        ("cxcywhr", [5, 5, 10, 30, 90]),
        ("xywhr", [5, 5, 30, 10, 180]),
        ("obb", [5, 5, 10, 30, np.pi / 2]),
        ("xyxyxyxy", [5, 10, 20, 5, 35, 10, 20, 15]),
    ],
)
def test_box_format_takes_the_names_of_fmt(engine, box_format, row):
    overlap = engine.wh_iou(np.array([row]), [[30, 10]], box_format=box_format)
    assert overlap.item() == pytest.approx(1)


def test_anchors_are_judged_at_the_size_that_they_were_made_for():
    boxes = np.random.default_rng(0).lognormal(4, 0.5, (500, 2))
    anchors = lagfast.compare_anchors(boxes, "darknet", I=1280).anchors
    again = lagfast.compare_anchors(boxes, "darknet", current=anchors)
    assert again.report.settings.input_size == (1280, 1280) and not again.change
