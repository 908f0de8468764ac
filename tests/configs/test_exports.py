"""Each export, pasted into the program that it is for."""

import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from support import configs
from support.data import aerial_sizes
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


def test_torchvision():
    torch, detection = peer("torch"), peer("torchvision.models.detection")
    exec(FOUND.export("torchvision"), scope := {})
    generator = scope["anchor_generator"]
    images = detection.image_list.ImageList(torch.zeros(1, 3, 32, 32), [(32, 32)])
    [boxes] = generator(images, [torch.zeros(1, 1, side, side) for side in (4, 2, 1)])
    assert generator.num_anchors_per_location() == [3, 3, 3]
    assert_allclose(
        (boxes[:, 2:] - boxes[:, :2])[np.r_[0:3, 48:51, 60:63]], FINE_FIRST.reshape(9, 2)
    )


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


def test_an_rpn_export_for_other_strides_warns():
    with pytest.warns(UserWarning, match="stock RPN"):
        FOUND.export("mmdet-rpn")
