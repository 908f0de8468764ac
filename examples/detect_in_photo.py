"""From an ONNX export of a YOLO model to boxes in a photo's own pixels.

python examples/detect_in_photo.py yolov8n.onnx photo.jpg
"""

import ast
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

import lagfast
from photos import open_photo, show

GREY = (114, 114, 114)


class OnnxDetector:
    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        [self.input] = self.session.get_inputs()
        height, width = (side if isinstance(side, int) else 640 for side in self.input.shape[2:])
        self.size = width, height
        shape = self.run(Image.new("RGB", self.size)).shape
        options = describe(shape, self.session.get_modelmeta().custom_metadata_map)
        self.decoder, self.rotated = lagfast.Decoder(**options), options["rotated"]

    def __call__(self, photo: Image.Image) -> np.ndarray:
        resized, canvas = ImageOps.contain(photo, self.size), Image.new("RGB", self.size, GREY)
        canvas.paste(resized, tuple(np.subtract(self.size, resized.size) // 2))
        [found] = self.decoder(self.run(canvas))
        fmt = "cxcywhr" if self.rotated else "xyxy"
        return lagfast.to_image(found, self.size, photo.size, fmt=fmt)

    def run(self, image: Image.Image) -> np.ndarray:
        dtype = np.float16 if "float16" in self.input.type else np.float32
        batch = np.asarray(image, dtype).transpose(2, 0, 1)[None] / dtype(255)
        return self.session.run(None, {self.input.name: batch})[0]


def describe(shape: tuple[int, ...], metadata: dict[str, str]) -> dict:
    """YOLOv5 gives (1, 25200, 85), YOLOv8 (1, 84, 8400), and YOLO26 (1, 300, 6)."""
    _, first, second = shape
    options = {"rotated": metadata.get("task") == "obb"}
    if metadata.get("end2end") == "True" or first == 300:
        return options | {"layout": "end-to-end"}
    layout, classes = ("yolov5", second - 5) if first > second else ("yolov8", first - 4)
    if "names" in metadata and not options["rotated"]:  # any other channels are masks or keypoints
        options["nm"] = classes - len(ast.literal_eval(metadata["names"]))
    return options | {"layout": layout}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    detector = OnnxDetector(sys.argv[1])
    show(detector(open_photo(sys.argv[2])), detector.rotated)
