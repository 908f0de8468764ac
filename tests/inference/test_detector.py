"""`Detector` against the models' own `predict`, on real exports."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import lagfast
from support import exports
from support.peers import ignore_peer_warnings, peer

pytestmark = [ignore_peer_warnings, pytest.mark.slow]

SIZE = (128, 160)  # height and width, as ultralytics has them
EXPORTS = {
    "yolov8n, float16": {},
    "yolov8n, int8": {},
    "yolov8n-seg": {},
    "yolov8n-pose, with NMS": {"nms": True},
    "yolov9t": {},
    "yolov10n, end to end": {"nms": False},
    "yolo11n, a batch of two": {"batch": 2},
    "yolo11n-seg, with NMS": {"nms": True},
    "yolo11n-seg, dynamic": {"dynamic": True},
    "yolo11n-pose": {},
    "yolo11n-obb": {},
    "yolo11n-obb, with NMS": {"nms": True},
    "yolo12n": {},
    "yolo26n": {},
    "yolo26n-seg, end to end": {"nms": False},
    "yolo26n-pose, end to end": {"nms": False},
    "yolo26n-obb, end to end": {"nms": False},
}


def exported(name, folder, photo):
    seen = lagfast.letterbox(photo, SIZE[::-1], channels_last=True, dtype="u1")[0][..., ::-1]
    model = exports.lively_model(f"{name.partition(',')[0]}.yaml", seen.copy(), folder, -1.5)
    path = model.export(format="onnx", imgsz=SIZE, simplify=False, **EXPORTS[name])
    if "float16" in name:
        exports.to_float16(path)
    if "int8" in name:
        quantization = peer("onnxruntime.quantization")
        quantization.quantize_dynamic(path, path, weight_type=quantization.QuantType.QUInt8)
    return path


def assert_masks_agree(ours, theirs):
    ious = (ours & theirs).sum(axis=(1, 2)) / (ours | theirs).sum(axis=(1, 2))
    assert ious.mean() >= 0.99 and ious.min() >= 0.95


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_what_ultralytics_predicts(tmp_path, monkeypatch, name):
    peer("onnx"), peer("onnxruntime")
    monkeypatch.chdir(tmp_path)  # where ultralytics writes its export
    # An untrained model magnifies one grey level, and halving a photo is exact in both libraries.
    photo = exports.photo().crop((0, 0, 320, 176))
    path = exported(name, tmp_path, photo)
    # ultralytics compares rotated boxes in another way, so neither suppresses those.
    is_oriented, copies = "obb" in name, EXPORTS[name].get("batch", 1)
    theirs, ours = ({"iou": 1.0}, {"iou_thres": 1}) if is_oriented else ({}, {})
    predictor = peer("ultralytics").YOLO(path)
    result = predictor.predict([photo] * copies, imgsz=SIZE, retina_masks=True, **theirs)[0]
    found = lagfast.Detector(path, **ours)(photo)

    expected = (result.obb if is_oriented else result.boxes).data.numpy()
    if is_oriented:
        expected[:, 4] = -np.degrees(expected[:, 4])
    rows = np.column_stack([found.boxes, found.scores, found.classes])
    gaps = np.abs(rows[:, None] - expected).max(axis=2)
    if "float16" in name:  # in which ultralytics computes the corners, so a pair can fall apart
        assert (gaps.min(axis=0) < 1).mean() > 0.95
        return
    assert len(rows) == len(expected) > 3
    # Equal scores may swap.
    order = (gaps + 1e-6 * np.abs(np.c_[: len(rows)] - np.r_[: len(rows)])).argmin(axis=1)
    assert_allclose(rows, expected[order], atol=0.01)
    assert found.names == [result.names[number] for number in found.classes]
    assert (found.masks is None, found.keypoints is None) == ("seg" not in name, "pose" not in name)
    if found.masks:
        assert_masks_agree(found.masks.dense(), result.masks.data.numpy()[order].astype(bool))
    if found.keypoints is not None:
        assert_allclose(found.keypoints, result.keypoints.data[order], atol=0.01)


@pytest.mark.parametrize("name", ["yolov5n", "yolov5n-seg"])
def test_an_export_gives_what_yolov5_finds(tmp_path, name):
    model, torch = exports.export(name, tmp_path / "model.onnx"), peer("torch")
    exports.photo().save(tmp_path / "photo.png")
    found = lagfast.Detector(tmp_path / "model.onnx")(tmp_path / "photo.png")
    with torch.no_grad():
        outputs = model(exports.batch())
    suppress = peer("yolov5.utils.general").non_max_suppression
    [expected] = suppress(outputs[0], nm=32 if "seg" in name else 0)
    boxes = expected[:, :4].clip(0, 640)
    # The two runtimes round differently, which can swap close scores.
    gaps = np.abs(found.boxes[:, None] - boxes.numpy()).max(2)
    is_alike = gaps.min(1) < 0.1
    assert len(found) > 10 and is_alike.mean() > 0.95
    if "seg" in name:
        rows = gaps.argmin(1)[is_alike][:20]
        masks = peer("yolov5.utils.segment.general").process_mask_native(
            outputs[1][0], expected[rows, 6:], boxes[rows], (640, 640)
        )
        ours, theirs = found[is_alike][:20].masks.dense(), masks.numpy().astype(bool)
        # It enlarges probabilities, and not logits.
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9


def test_an_export_with_no_metadata_says_what_to_pass(tmp_path):
    path, onnx = tmp_path / "model.onnx", peer("onnx")
    exports.export("yolov8n", path)
    expected = lagfast.Detector(path)(exports.photo())
    graph = onnx.load(path)
    del graph.metadata_props[:]
    onnx.save(graph, path)
    with pytest.raises(lagfast.FileContentError, match=r"model\.onnx: .* Pass layout"):
        lagfast.Decoder.from_model(path)
    found = lagfast.Detector(path, num_classes=2, iou_thres=0.7)(exports.photo())
    assert found.names is None and np.array_equal(found.boxes, expected.boxes)
    with pytest.raises(ValueError, match="takes only 640 x 640"):
        lagfast.Detector(path, num_classes=2, size=320)


def test_a_model_of_one_channel_gets_grey(tmp_path, monkeypatch):
    peer("onnx"), peer("onnxruntime")
    monkeypatch.chdir(tmp_path)
    config = peer("ultralytics.nn.tasks").yaml_model_load("yolov8n.yaml") | {"nc": 1}
    model = peer("ultralytics").YOLO("yolov8n.yaml")
    model.model = peer("ultralytics.nn.tasks").DetectionModel(config, ch=1, verbose=False)
    model.model.task, model.model.args = "detect", {"imgsz": 64, "data": None}
    path = model.export(format="onnx", imgsz=64, simplify=False)
    assert len(lagfast.Detector(path, conf_thres=0, iou_thres=1)(Image.new("L", (9, 9)))) == 84
