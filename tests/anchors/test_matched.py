"""`matched`, against the trainers' own generators and matchers, on boxes where they really lie."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lagfast
from support.backends import on_plain_cpu
from support.data import SAMPLE, aerial_sizes, unpack
from support.peers import ignore_peer_warnings, peer

WIDTH, HEIGHT = 1344, 1344  # holds 1333 x 800 either way up
IOU = {"torchvision": 0.7, "mmdet-rpn": 0.7, "retinanet": 0.5}


@pytest.fixture(scope="module", params=["sample", "visdrone", "dior"])
def labels(request, tmp_path_factory):
    """2,000 boxes."""
    places = {"visdrone": "VisDrone2019-DET-val", "dior": "Annotations"}
    path = SAMPLE
    if request.param in places:
        path = unpack(request.param, tmp_path_factory.mktemp("data")) / places[request.param]
    whole = lagfast.load_labels(path)
    rows = np.random.default_rng(0).choice(len(whole), 2000, replace=False)
    columns = {"image": whole.image[rows], "image_wh": whole.image_wh, "cls": whole.cls[rows]}
    return lagfast.Labels.from_arrays(whole.boxes[rows], **columns)


def corners_at_input(labels):
    scales = labels.resized((1333, 800), "long-short") / labels.wh
    return peer("torch").tensor(labels.boxes * np.tile(scales, 2))


def each_with_its_anchors(boxes, anchors):
    """Only the anchors that touch a box, which keeps this quick."""
    anchors = anchors[anchors[:, 1].argsort()]
    x1, y1, x2, y2 = anchors.T.numpy().copy()
    for box in boxes:
        left, top, right, bottom = box.tolist()
        end = np.searchsorted(y1, np.float32(bottom))
        near = (y2[:end] > top) & (x1[:end] < right) & (x2[:end] > left)
        yield box[None], anchors[np.flatnonzero(near)]


@ignore_peer_warnings
@pytest.mark.slow
@pytest.mark.parametrize("target", ["torchvision", "retinanet"])
def test_torchvisions_matchers_agree(labels, target):
    torch, detection = peer("torch"), peer("torchvision.models.detection")
    backbone = torch.nn.Identity()
    backbone.out_channels = 8
    if target == "retinanet":
        model = detection.RetinaNet(backbone, 2)
    else:
        model = detection.FasterRCNN(backbone, 2).rpn
    matcher = model.proposal_matcher
    matcher.allow_low_quality_matches = False

    found = lagfast.compare_anchors(labels, target)
    exec(found.anchors.export(target), scope := {})
    images = detection.image_list.ImageList(torch.empty(1, 3, HEIGHT, WIDTH), [(HEIGHT, WIDTH)])
    levels = [torch.empty(1, 1, -(-HEIGHT // s), -(-WIDTH // s)) for s in found.anchors.strides]
    for generator, report in (
        (model.anchor_generator, found.compared),
        (scope["anchor_generator"], found.report),
    ):
        [anchors] = generator(images, levels)
        shapes = [(own[:, 2:] - own[:, :2]).tolist() for own in generator.cell_anchors]
        for own, layer in zip(shapes, report.layers, strict=True):
            np.testing.assert_allclose(sorted(own), sorted(layer.anchors), rtol=1e-6)
        matched = [
            (matcher(peer("torchvision.ops").box_iou(*pair)) >= 0).any()
            for pair in each_with_its_anchors(corners_at_input(labels), anchors)
        ]
        assert report.matched == pytest.approx(np.mean(matched), abs=0.03)
        assert report.untrained == 0


@ignore_peer_warnings
@pytest.mark.slow
def test_mmdets_assigner_agrees(labels, monkeypatch):
    monkeypatch.setitem(sys.modules, "mmcv._ext", MagicMock())
    peer("mmdet.models")
    mmdet, mmengine = peer("mmdet"), peer("mmengine")
    mmdet.utils.register_all_modules()
    base = f"{mmdet.__path__[0]}/.mim/configs/_base_/models/cascade-rcnn_r50_fpn.py"
    config, build = mmengine.Config.fromfile(base), mmdet.registry.TASK_UTILS.build
    assigner = build(config.model.train_cfg.rpn.assigner)
    instances = peer("mmengine.structures").InstanceData

    found = lagfast.compare_anchors(labels, "mmdet-rpn")
    for report in (found.compared, found.report):
        generator = build(config.model.rpn_head.anchor_generator)
        grids = [(HEIGHT // stride, WIDTH // stride) for stride in found.anchors.strides]
        anchors = peer("torch").cat(generator.grid_priors(grids, device="cpu"))
        results = [
            assigner.assign(instances(priors=near), instances(bboxes=box, labels=box[:, 0].long()))
            for box, near in each_with_its_anchors(corners_at_input(labels), anchors)
        ]
        trained = [(own.gt_inds > 0).any() for own in results]
        full = [own.max_overlaps.max() >= assigner.pos_iou_thr for own in results]
        assert report.matched == pytest.approx(np.mean(full), abs=0.03)
        assert report.untrained == pytest.approx(1 - np.mean(trained), abs=0.03)
        pasted = eval(f"dict({found.anchors.export('mmdet-rpn')})")
        config.merge_from_dict({"model": {"rpn_head": pasted}})


def plain_matched(size, layers, strides, iou):
    """One box at 4,000 random places."""
    centres = np.random.default_rng(0).uniform(0, max(strides), (4000, 1, 2))
    is_matched = np.zeros(len(centres), bool)
    for anchors, stride in zip(layers, strides, strict=True):
        nearest = np.round(centres / stride) * stride
        low = np.maximum(centres - size / 2, nearest - anchors / 2)
        high = np.minimum(centres + size / 2, nearest + anchors / 2)
        shared = (high - low).clip(0).prod(axis=2)
        is_matched |= (shared / (size.prod() + anchors.prod(axis=1) - shared) >= iou).any(axis=1)
    return is_matched.mean()


@given(st.sampled_from(list(IOU)), st.integers(0, 999))
def test_one_size_agrees_with_random_places(target, seed):
    rng = np.random.default_rng(seed)
    size, strides = np.float32(2 ** rng.uniform(2, 7, 2)), [16, 4, 8]
    layers = size * 2 ** rng.uniform(-0.4, 0.4, (3, 2, 2))
    report = lagfast.evaluate([size], layers, strides=strides, target=target)
    expected = plain_matched(size, layers, strides, IOU[target])
    # With one size alone, the errors of our few hundred places do not cancel.
    assert report.matched == pytest.approx(expected, abs=0.05)
    assert [own.matched for own in report.sizes.values() if own.boxes] == [report.matched]
    for layer, anchors in zip(report.layers, layers, strict=True):
        alone = plain_matched(size, [anchors], [layer.stride], IOU[target])
        assert layer.trains_on == pytest.approx(alone, abs=0.05)


def test_a_size_whose_only_box_shares_a_cell_has_a_figure():
    boxes = [[30.2, 34.2]] * 99 + [[30.05, 34.05]]
    sizes = lagfast.evaluate(boxes, [[[30, 34]]], strides=[4], target="torchvision").sizes
    assert (sizes["small"].boxes, sizes["small"].matched, sizes["medium"].matched) == (1, 1, 1)


@pytest.mark.parametrize("target", list(IOU))
def test_every_back_end_gives_the_same_bits(engine, target):
    boxes = aerial_sizes(3000)
    found = engine.compare_anchors(boxes, target, generations=1)
    plain = on_plain_cpu(lagfast.compare_anchors, boxes[::-1], target, generations=1)
    assert (found.report, found.compared) == (plain.report, plain.compared)


def test_yolo_trainers():
    boxes = aerial_sizes(3000)
    by_ratio, by_best = (lagfast.compare_anchors(boxes, t).compared for t in ("yolov5", "darknet"))
    assert by_ratio.matched == by_ratio.bpr == 1 - by_ratio.untrained < 1
    assert (by_best.bpr, by_best.matched, by_best.untrained) == (by_ratio.bpr, 1, 0)
    assert sum(layer.trains_on for layer in by_best.layers) == pytest.approx(1)


def test_the_target_and_not_the_metric_says_what_a_layer_trains_on():
    boxes, stock = aerial_sizes(3000), [[10, 13, 16, 30], [30, 61, 62, 45], [116, 90, 156, 198]]
    reports = [lagfast.evaluate(boxes, stock, metric=m, target="yolov5") for m in ("iou", "ratio")]
    first, second = ([layer.trains_on for layer in report.layers] for report in reports)
    assert first == second and sum(first) > 1
