"""From an ONNX export of YOLOv5 or YOLOv8 to boxes in a photo's own pixels.

python examples/detect_in_photo.py yolov5n.onnx photo.jpg
"""

import sys
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

import lagfast

SIZE = 640
GREY = (114, 114, 114)
# Only a model that was cut before its last layer needs these. A stock export holds its own.
STRIDES = (8, 16, 32)
ANCHORS = [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]

Network = Callable[[np.ndarray], list[np.ndarray]]


def onnx_network(path: str) -> Network:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})


def detect(network: Network, image: Image.Image) -> np.ndarray:
    """Rows of x1, y1, x2, y2, score and class, for an image that fits the network's input."""
    canvas = Image.new("RGB", (SIZE, SIZE), GREY)
    canvas.paste(image)
    outputs = network(np.asarray(canvas, np.float32).transpose(2, 0, 1)[None] / 255)
    if outputs[0].ndim > 3:
        return lagfast.detect(outputs, ANCHORS, STRIDES, style="yolov5")[0]
    # YOLOv5 gives (1, 25200, 85), and YOLOv8 gives (1, 84, 8400).
    _, first, second = outputs[0].shape
    return lagfast.non_max_suppression(outputs[0], layout="yolov5" if first > second else "yolov8")[
        0
    ]


def detect_in_photo(network: Network, photo: Image.Image) -> np.ndarray:
    resized = ImageOps.contain(photo, (SIZE, SIZE))
    found = detect(network, resized)
    corners = found[:, :4].reshape(-1, 2, 2) * photo.size / resized.size
    found[:, :4] = corners.clip(0, photo.size).reshape(-1, 4)
    return found


def open_photo(path: str) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def show(found: np.ndarray) -> None:
    for x1, y1, x2, y2, score, label in found:
        print(f"class {label:.0f}, score {score:.2f}: {x1:.0f} {y1:.0f} {x2:.0f} {y2:.0f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    show(detect_in_photo(onnx_network(sys.argv[1]), open_photo(sys.argv[2])))
