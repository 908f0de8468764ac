"""Real models as their makers export them to ONNX. They have no weights, but do detect things."""

import numpy as np
import yaml
from PIL import Image

from .peers import peer, yolov5_config
from .writers import put


def photo():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8))


def batch():
    return peer("torch").tensor(np.array(photo())).permute(2, 0, 1)[None] / 255


def detector(name):
    torch = peer("torch")
    torch.manual_seed(0)
    if is_yolov5 := name.startswith("yolov5n"):
        folder = "segment/" if name.endswith("seg") else ""
        model = peer("yolov5.models.yolo").Model(yolov5_config(f"{folder}{name}.yaml"), nc=2)
    else:
        model = peer("ultralytics.nn.tasks").DetectionModel(f"{name}.yaml", nc=2, verbose=False)
    with torch.no_grad():
        # Statistics from the photo keep the signal from fading, and the bias lifts the scores.
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
        model.train()(batch())
        head = model.eval().model[-1]
        for last in head.m if is_yolov5 else [branch[-1] for branch in head.cv3]:
            last.bias.fill_(-0.5 if is_yolov5 else -2)
    return model


def export(name, path):
    """Returns the model."""
    model, onnx, _ = detector(name), peer("onnx"), peer("onnxruntime")
    head = model.model[-1]
    head.export, head.format = True, "onnx"
    peer("torch").onnx.export(model, (batch(),), path, dynamo=False)
    metadata = {"stride": "32", "names": "{0: 'cat', 1: 'dog'}"}
    if not name.startswith("yolov5"):
        metadata |= {"task": "segment" if name.endswith("seg") else "detect", "imgsz": "[640, 640]"}
    graph = onnx.load(path)
    onnx.helper.set_model_props(graph, metadata)
    onnx.save(graph, path)
    return model


def lively_model(name, images, folder, class_bias=None):
    """With no weights to load, its statistics come from the images, so that its scores vary."""
    torch = peer("torch")
    torch.manual_seed(0)
    # Two classes, since the stock function's shift by class rounds the boxes of the later ones.
    config = {**peer("ultralytics.nn.tasks").yaml_model_load(name), "nc": 2}
    model = peer("ultralytics").YOLO(put(folder / name, yaml.safe_dump(config)))
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    model.model.train()(torch.tensor(images).flip(3).permute(0, 3, 1, 2) / 255)
    head = model.model.eval().model[-1]
    for branch in [*head.cv3, *getattr(head, "one2one_cv3", [])] if class_bias else []:
        branch[-1].bias.data.fill_(class_bias)
    return model


def to_float16(path):
    """With its input and output, as an export with `half=True` has them."""
    onnx, converter = peer("onnx"), peer("onnxruntime.transformers.float16")
    onnx.save(converter.convert_float_to_float16(onnx.load(path)), path)
