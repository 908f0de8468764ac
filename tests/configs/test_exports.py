"""Each export, pasted into the program that it is for."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import configs
from support.data import aerial_sizes, classes_of
from support.peers import ignore_peer_warnings, peer, yolov5_config
from support.writers import put

BOXES = aerial_sizes(3000)
# Out of order, so that each export has to sort the levels.
FOUND = lagfast.layered_anchors(BOXES, strides=(16, 32, 8), generations=10)
FINE_FIRST = np.asarray(FOUND)[[2, 0, 1]]


def pasted(text):
    return eval(f"dict({text})")


def test_pasted_anchors_score_exactly_as_reported():
    anchors = yaml.safe_load(FOUND.export("yolov5"))["anchors"]
    assert lagfast.evaluate(BOXES, anchors).sizes == FOUND.report.sizes


def test_tiny_sizes_have_no_exponent_for_yaml_to_take_for_text():
    found = lagfast.layered_anchors([[1e-5, 20]] * 50, per_layer=1)
    assert_array_equal(
        np.float32(yaml.safe_load(found.export("yolov5"))["anchors"][0]), found[0][0]
    )


def test_only_darknet_holds_uneven_counts():
    uneven = lagfast.layered_anchors(BOXES, per_layer=[4, 2, 3], generations=0)
    assert "# stride 16: mask = 4,5\n" in uneven.export("darknet")
    for target in ("yolov5", "mmdet", "mmyolo", "mmdet-rpn", "torchvision"):
        with pytest.raises(ValueError, match=r"same number .* not \[4, 2, 3\]"):
            uneven.export(target)


@ignore_peer_warnings
def test_yolov5():
    with open(yolov5_config("yolov5n.yaml"), encoding="utf-8") as file:
        config = {**yaml.safe_load(file), **yaml.safe_load(FOUND.export("yolov5"))}
    head = peer("yolov5.models.yolo").Model(config).model[-1]
    assert_array_equal(head.anchors * head.stride[:, None, None], FINE_FIRST)


@ignore_peer_warnings
def test_yolov5_does_not_reverse_the_papers_levels():
    found = lagfast.layered_anchors(classes_of([(1000, 30, 30), (1000, 300, 2)], 0.1)[0], 640)
    assert found[0].prod(1).mean() > found[2].prod(1).mean()
    with pytest.warns(UserWarning, match="by area"):
        pasted = yaml.safe_load(found.export("yolov5"))
    with open(yolov5_config("yolov5n.yaml"), encoding="utf-8") as file:
        head = peer("yolov5.models.yolo").Model(yaml.safe_load(file) | pasted).model[-1]
    used = (head.anchors * head.stride[:, None, None]).numpy()
    assert_array_equal(used.reshape(3, 6), np.float32(pasted["anchors"]))
    assert sorted(used.reshape(9, 2).tolist()) == sorted(np.concatenate(list(found)).tolist())


@pytest.mark.parametrize("way", ["pasted", "written"])
def test_darknet_in_opencv(tmp_path, way):
    cv2 = peer("cv2")
    text = configs.darknet(configs.COARSE_FIRST)
    if way == "pasted":
        text = "".join(
            FOUND.export("darknet") if line.startswith("anchors") else line
            for line in text.splitlines(keepends=True)
        )
    path = put(tmp_path / "model.cfg", text)
    if way == "written":
        FOUND.write(path)
    # With all weights 0, each predicted box is its anchor.
    weights = put(tmp_path / "zero.weights", np.r_[0, 2, np.zeros(999)].astype("i4").tobytes())
    net = cv2.dnn.readNetFromDarknet(str(path), str(weights))
    net.setInput(np.zeros((1, 3, 64, 64), np.float32))
    outputs = sorted(net.forward(net.getUnconnectedOutLayersNames()), key=len, reverse=True)
    assert_allclose([rows[:3, 2:4] * 64 for rows in outputs], FINE_FIRST.round(), rtol=1e-5)


@pytest.mark.parametrize(
    ("builder", "strides", "keyword"),
    [
        ("fasterrcnn_resnet50_fpn", (4, 8, 16, 32, 64), "rpn_anchor_generator"),
        ("maskrcnn_resnet50_fpn", (4, 8, 16, 32, 64), "rpn_anchor_generator"),
        ("retinanet_resnet50_fpn", (8, 16, 32, 64, 128), "anchor_generator"),
    ],
)
def test_torchvisions_detectors_train_with_the_export(builder, strides, keyword):
    torch, detection = peer("torch"), peer("torchvision.models.detection")
    found = lagfast.layered_anchors(BOXES, strides=strides, per_layer=2, generations=1)
    exec(text := found.export("torchvision"), scope := {})
    assert f"it as {keyword}=anchor_generator" in text
    generator, used = scope["anchor_generator"], []
    generator.register_forward_hook(lambda _, __, boxes: used.extend(boxes))
    options = {"weights_backbone": None, "min_size": 128, "box_batch_size_per_image": 8}
    model = getattr(detection, builder)(num_classes=2, **options, **{keyword: generator})
    target = {
        "boxes": torch.tensor([[8.0, 8, 40, 30]]),
        "labels": torch.tensor([1]),
        "masks": torch.ones(1, 128, 128),
    }
    with torch.no_grad():
        losses = model([torch.rand(3, 128, 128)] * 2, [target] * 2)
    assert all(loss.isfinite() for loss in losses.values())
    cells = [(128 // stride) ** 2 for stride in strides]
    expected = np.concatenate(
        [np.tile(level, (n, 1)) for level, n in zip(found, cells, strict=True)]
    )
    assert_allclose(used[0][:, 2:] - used[0][:, :2], expected, rtol=1e-4)


@pytest.fixture
def mmdet(monkeypatch):
    # Generators use none of mmcv's compiled ops, which do not install from PyPI.
    monkeypatch.setitem(sys.modules, "mmcv._ext", MagicMock())
    peer("mmdet.models")
    return peer("mmdet")


def generated_sizes(generator):
    return [(boxes[:, 2:] - boxes[:, :2]).numpy() for boxes in generator.base_anchors]


@ignore_peer_warnings
@pytest.mark.parametrize(("target", "step"), [("mmdet", -1), ("mmyolo", 1)])
def test_mmdets_generator(mmdet, target, step):
    [settings] = pasted(FOUND.export(target)).values()
    generator = mmdet.registry.TASK_UTILS.build(settings)
    assert generator.strides == [(8, 8), (16, 16), (32, 32)][::step]
    assert_allclose(generated_sizes(generator), FINE_FIRST[::step], rtol=1e-5)


@ignore_peer_warnings
def test_cascade_rcnns_rpn(mmdet):
    found = lagfast.layered_anchors(BOXES, strides=(4, 8, 16, 32, 64), generations=1)
    base = f"{mmdet.__path__[0]}/.mim/configs/_base_/models/cascade-rcnn_r50_fpn.py"
    config = peer("mmengine").Config.fromfile(base)
    config.merge_from_dict({"model": {"rpn_head": pasted(found.export("mmdet-rpn"))}})
    mmdet.utils.register_all_modules()
    head = mmdet.registry.MODELS.build(config.model.rpn_head)
    assert head.rpn_cls.out_channels == 3
    assert_allclose(generated_sizes(head.prior_generator), found, rtol=1e-5)


@pytest.mark.parametrize("target", ["mmdet-rpn", "torchvision"])
def test_an_export_for_other_strides_warns(target):
    with pytest.warns(UserWarning, match=r"has \(4, 8, 16, 32, 64\)"):
        FOUND.export(target)
