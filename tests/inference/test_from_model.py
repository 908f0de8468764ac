"""Where an export keeps its metadata, and what follows from it."""

import json
import zipfile

import numpy as np
import pytest
import yaml

import lagfast
from support.peers import peer
from support.writers import put

POSE = {"task": "pose", "names": {0: "no"}, "kpt_shape": [2, 3], "imgsz": [64, 64], "stride": 32}
ROW = [30, 30, 20, 20, 0.9, 25, 25, 1, 35, 35, 0.5]
FRAME = lagfast.Frame(64, 128)


def keypoints_by(model, outputs):
    [found] = lagfast.Decoder.from_model(model).in_photo(outputs, FRAME)
    assert found.names == ["no"]
    return found.keypoints.tolist()


@pytest.mark.parametrize(
    ("more", "is_final"),
    [
        ({}, False),
        ({"end2end": False, "args": {"nms": None}}, False),
        ({"end2end": True}, True),
        ({"end2end": False, "args": {"nms": True}}, True),
    ],
)
def test_every_form_of_the_metadata(tmp_path, more, is_final):
    metadata = POSE | more
    final = [20, 20, 40, 40, 0.9, 0, *ROW[5:]]
    outputs = np.float32([[final]]) if is_final else np.float32(ROW).reshape(1, -1, 1)
    forms = [
        metadata,
        {key: str(value) for key, value in metadata.items()},
        json.loads(json.dumps(metadata)),
        put(tmp_path / "metadata.yaml", yaml.safe_dump(metadata)),
        tmp_path,
        put(tmp_path / "model.rknn", b"\0"),
    ]
    for model in forms:
        assert keypoints_by(model, outputs) == [[[50, 50, 1], [70, 70, 0.5]]]


def test_the_iou_is_that_of_the_exports_trainer():
    boxes = [[10, 10, 10, 10, 0.9], [12, 10, 10, 10, 0.8]]  # an IoU of 2/3
    yolov5 = lagfast.Decoder.from_model({"names": ["a"], "stride": 32})
    assert len(yolov5(np.float32([np.c_[boxes, [1, 1]]]))[0]) == 1
    metadata, rows = {"names": ["a"], "task": "detect"}, np.float32([boxes]).swapaxes(1, 2)
    assert len(lagfast.Decoder.from_model(metadata)(rows)[0]) == 2
    assert len(lagfast.Decoder.from_model(metadata, iou_thres=0.5)(rows)[0]) == 1


def tflite_model(path, outputs, metadata):
    """Only its tensors, written by TFLite's own schema."""
    schema, flatbuffers = peer("ai_edge_litert.schema_py_generated"), peer("flatbuffers")
    graph = schema.SubGraphT()
    graph.tensors, graph.inputs, graph.outputs = [], [0], list(range(1, len(outputs) + 1))
    for shape, pair in [((1, 128, 128, 3), None), *outputs]:
        tensor = schema.TensorT()
        tensor.shape, tensor.quantization = shape, schema.QuantizationParametersT()
        if pair:
            tensor.quantization.scale, tensor.quantization.zeroPoint = [pair[0]], [pair[1]]
        graph.tensors.append(tensor)
    model, builder = schema.ModelT(), flatbuffers.Builder()
    model.subgraphs = [graph]
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(*metadata)
    return path


@pytest.mark.parametrize(("name", "dump"), [("metadata.json", json.dumps), ("temp_meta.txt", str)])
def test_a_tflite_file_brings_its_scales_and_its_order_of_axes(tmp_path, name, dump):
    rows = np.full((1, 37, 3), 10, np.int8)
    rows[0, :6, 0] = 42, 42, 74, 74, 70, 74
    prototypes = np.full((1, 32, 32, 32), -100, np.int8)  # either order would fit
    prototypes[0, :8, :, 0] = -90
    prototypes[0, 8:, :, 0] = -110
    ports = [(rows.shape, (1 / 64, 10)), (prototypes.shape, (0.1, -100))]
    metadata = name, dump({"task": "segment", "names": {0: "a"}})
    decoder = lagfast.Decoder.from_model(tflite_model(tmp_path / "a.tflite", ports, metadata))
    [found] = decoder.in_photo([rows, prototypes], lagfast.Frame(128, 128))
    assert found.boxes.tolist() == [[0, 0, 128, 128]]
    assert found.masks[0][:32].all() and not found.masks[0][32:].any()


def test_an_older_end_to_end_file_is_told_by_its_shape(tmp_path):
    metadata = "metadata.json", json.dumps({"task": "detect", "names": ["a", "b"]})
    path = tflite_model(tmp_path / "a.tflite", [((1, 300, 6), None)], metadata)
    rows = np.zeros((1, 300, 6), np.float32)
    rows[0, 0] = 1, 2, 30, 40, 0.5, 1
    assert lagfast.Decoder.from_model(path)(rows)[0].tolist() == rows[0, :1].tolist()


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({}, "Pass layout"),
        ({"names": "__import__('os').getcwd()"}, "wrong names"),
        ({"names": "[" * 9999}, "wrong names"),
        ({"names": {"car": 0}}, "numbers as its keys"),
        ({"names": {10**12: "a"}}, "num_classes"),
        ({"names": ["a"], "task": "classify"}, "no YOLO detector"),
        ({"names": ["a"], "task": "detect", "head": "RTDETRDecoder"}, "no YOLO detector"),
        ({"names": ["a"], "task": "pose"}, "pass keypoints"),
    ],
)
def test_metadata_that_does_not_serve_is_named(metadata, cause):
    with pytest.raises(ValueError, match=cause):
        lagfast.Decoder.from_model(metadata)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.tflite", "damaged"), ("a.pt", "Export it"), ("a.onnx", "cannot load"), ("a.bin", "Pass")],
)
def test_a_file_that_does_not_serve_is_named(tmp_path, name, cause):
    if name == "a.onnx":
        peer("onnxruntime")
    with pytest.raises(FileNotFoundError):
        lagfast.Decoder.from_model(tmp_path / name)
    with pytest.raises(lagfast.FileContentError, match=f"{name}: .*{cause}"):
        lagfast.Decoder.from_model(put(tmp_path / name, "this is no model at all"))
