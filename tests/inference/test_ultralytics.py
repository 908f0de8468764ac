"""The drop-in, beside the real function and inside the real predictor and validator."""

import inspect
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lagfast.ultralytics import non_max_suppression
from support.data import real_file
from support.exports import lively_model
from support.peers import ignore_peer_warnings, peer
from support.writers import put

pytestmark = ignore_peer_warnings


def prediction(classes, extra=0, count=400, seed=0):
    rows = np.random.default_rng(seed).random((2, 4 + classes + extra, count), np.float32)
    rows[:, :2] *= 200
    rows[:, 2:4] = rows[:, 2:4] * 60 + 4
    rows[:, 4 + classes :] *= 3
    return rows


@pytest.fixture
def no_time_limit(monkeypatch):
    """On a busy machine, the stock function would drop a batch's later images."""
    monkeypatch.setattr(peer("ultralytics.utils.nms"), "time", SimpleNamespace(time=lambda: 0))


def theirs(rows, **options):
    peer("torchvision")
    stock = peer("ultralytics.utils.nms").non_max_suppression
    return stock(peer("torch").tensor(rows), **options, return_idxs=True)


def test_the_signature():
    functions = non_max_suppression, peer("ultralytics.utils.nms").non_max_suppression
    ours, stock = (
        [(p.name, p.default) for p in inspect.signature(f).parameters.values()] for f in functions
    )
    assert ours == [*stock, ("labels", ())]


def test_the_labels_of_older_validators_join(engine):
    labels = [np.float32([[2, 900, 900, 10, 20]]), np.zeros((0, 5))]
    found = engine.ultralytics.non_max_suppression(prediction(3, 2), nc=3, labels=labels)
    plain = non_max_suppression(prediction(3, 2), nc=3)
    assert found[0][0].tolist() == [895, 890, 905, 910, 1, 2, 0, 0]
    assert_array_equal(found[1], plain[1])


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (prediction(3), {}),
        (prediction(3), {"multi_label": True, "classes": [0, 2], "max_det": 40}),
        (prediction(2, 32), {"nc": 2, "agnostic": True}),
        (prediction(1, 51), {"nc": 1, "multi_label": True}),
        (prediction(3, 1), {"nc": 3, "rotated": True, "iou_thres": 0.2}),
        (prediction(3, 1), {"nc": 3, "rotated": True, "iou_thres": 0.7, "multi_label": True}),
        (prediction(1, 1, 3000), {"nc": 1, "rotated": True, "max_det": 20}),
        (
            prediction(1, 1) * np.float32([[1], [1], [0.002], [0.002], [1], [1]]),
            {"nc": 1, "rotated": True},
        ),
        (prediction(2).transpose(0, 2, 1), {"max_det": 99}),
        (prediction(2, 4).round(1).transpose(0, 2, 1), {"end2end": True, "classes": [1]}),
    ],
    ids=[
        "boxes",
        "settings",
        "masks",
        "keypoints",
        "rotated",
        "rotated, many",
        "rotated, few",
        "specks",
        "six",
        "end2end",
    ],
)
@pytest.mark.usefixtures("no_time_limit")
def test_the_results_are_that_packages(engine, rows, options):
    before = rows.copy()
    found, places = engine.ultralytics.non_max_suppression(rows, **options, return_idxs=True)
    expected, expected_places = theirs(rows, **options)
    for image in range(2):
        assert len(found[image])
        assert_array_equal(found[image], expected[image].numpy(), strict=True)
        assert_array_equal(places[image], expected_places[image].numpy(), strict=True)
    assert_array_equal(rows, before)


@pytest.mark.usefixtures("no_time_limit")
@pytest.mark.parametrize("threshold", [0.1, 0.7])
@pytest.mark.parametrize("spread", [0.005, 0.2, 5])
@pytest.mark.parametrize(
    "scales", [(1e-2, 1e-2), (3e-4, 3e-4), (1e-5, 1e-5), (0.1, 1e-4), (0.1, 0)]
)
def test_specks_clash_from_as_far_as_in_that_package(scales, spread, threshold):
    rows = prediction(1, 1) * np.float32([spread, spread, *scales, 1, 1])[:, None]
    options = {"nc": 1, "rotated": True, "iou_thres": threshold}
    _, [places, _] = non_max_suppression(rows, **options, return_idxs=True)
    _, [expected, _] = theirs(rows.astype(float), **options)
    assert len(set(places.tolist()) ^ set(expected.tolist())) <= 1


def test_any_better_box_suppresses_a_rotated_one_kept_or_not(engine):
    rows = np.float32([[[x, 0, 40, 10, 1 - x / 100, 0] for x in (0, 10, 20, 200)]])
    rows[0, 3, 4] = 0.5
    [found] = engine.ultralytics.non_max_suppression(
        rows.transpose(0, 2, 1), 0.25, 0.6, nc=1, rotated=True
    )
    assert found[:, 0].tolist() == [0, 200]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nc": 9}, "nc"),
        ({"rotated": True}, "angle"),
        ({"nc": 1, "conf_thres": 2}, "conf_thres"),
        ({}, "classes as nc"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        non_max_suppression(prediction(3, 2), **options)


def test_a_real_export(engine):
    data = np.load(real_file("heads/yolov8n_decoded.npz"))
    for name, options in (("predict", {}), ("val", {"conf_thres": 0.001, "multi_label": True})):
        [found] = engine.ultralytics.non_max_suppression(data["bus"], iou_thres=0.7, **options)
        assert_allclose(found, data[f"bus_{name}"], atol=1e-3)


@pytest.mark.parametrize(
    "name", ["yolov8n", "yolov8n-seg", "yolov8n-pose", "yolov8n-obb", "yolov10n"]
)
@pytest.mark.usefixtures("no_time_limit")
def test_inside_the_predictor(name, tmp_path, monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (2, 96, 96, 3), np.uint8)
    model = lively_model(f"{name}.yaml", images, tmp_path)
    expected = model.predict(list(images), imgsz=96, conf=0.001, verbose=False)
    calls = []
    spy = lambda *args, **kwargs: calls.append(1) or non_max_suppression(*args, **kwargs)  # noqa: E731
    monkeypatch.setattr(peer("ultralytics.utils.nms"), "non_max_suppression", spy)
    for ours, stock in zip(
        model.predict(list(images), imgsz=96, conf=0.001, verbose=False), expected, strict=True
    ):
        assert calls and len(stock) and ours.summary() == stock.summary()


@pytest.mark.usefixtures("no_time_limit")
def test_inside_the_validator(tmp_path, monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (4, 96, 96, 3), np.uint8)
    model = lively_model("yolov8n.yaml", images, tmp_path)
    (tmp_path / "images").mkdir()
    for i, result in enumerate(model.predict(list(images), imgsz=96, conf=0.001, verbose=False)):
        peer("cv2").imwrite(str(tmp_path / "images" / f"{i}.png"), images[i])
        rows = np.c_[result.boxes.cls, result.boxes.xywhn][:20:2]
        put(tmp_path / "labels" / f"{i}.txt", "\n".join(" ".join(map(str, row)) for row in rows))
    data = put(tmp_path / "data.yaml", f"path: {tmp_path}\ntrain: images\nval: images\nnc: 2")
    # It downloads a font unless it finds one.
    fonts = Path(peer("matplotlib").get_data_path()) / "fonts" / "ttf"
    shutil.copy(fonts / "DejaVuSans.ttf", tmp_path / "Arial.ttf")
    monkeypatch.setattr(peer("ultralytics.utils.checks"), "USER_CONFIG_DIR", tmp_path)

    options = {
        "data": data,
        "imgsz": 96,
        "rect": False,
        "plots": False,
        "workers": 0,
        "project": tmp_path,
    }
    expected = model.val(**options).results_dict
    monkeypatch.setattr(peer("ultralytics.utils.nms"), "non_max_suppression", non_max_suppression)
    assert model.val(**options).results_dict == pytest.approx(expected)
    assert expected["metrics/mAP50(B)"] > 0.01
