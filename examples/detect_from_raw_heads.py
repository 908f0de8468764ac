"""From a model's raw heads to boxes in the original image's pixels.

    python examples/detect_from_raw_heads.py                        # a toy PyTorch model
    python examples/detect_from_raw_heads.py model.onnx photo.jpg   # ONNX Runtime

The ONNX model is a YOLOv5 at 640 x 640 whose outputs are its three raw heads, fine to coarse.
"""

import sys

import numpy as np
from PIL import Image, ImageOps

import lagfast

SIZE = 640
STRIDES = (8, 16, 32)
ANCHORS = [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]


def detect(network, image: Image.Image) -> np.ndarray:
    """Rows of x1, y1, x2, y2, score and class."""
    resized = ImageOps.contain(image.convert("RGB"), (SIZE, SIZE))
    padding = (SIZE - resized.width) // 2, (SIZE - resized.height) // 2
    canvas = Image.new("RGB", (SIZE, SIZE), (114, 114, 114))
    canvas.paste(resized, padding)
    batch = np.asarray(canvas, np.float32).transpose(2, 0, 1)[None] / 255

    [found] = lagfast.detect(network(batch), ANCHORS, STRIDES, style="yolov5")

    found = np.asarray(found)
    corners = (found[:, :4].reshape(-1, 2, 2) - padding) * image.size / resized.size
    found[:, :4] = corners.clip(0, image.size).reshape(-1, 4)
    return found


def onnx_network(path: str):
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})


def toy_model():
    """Needs no weights: it reports each cell of stride 32 that is white, with its first anchor."""
    import torch

    class Toy(torch.nn.Module):
        def forward(self, batch):
            heads = []
            for stride in STRIDES:
                brightness = torch.nn.functional.avg_pool2d(batch[:, :1], stride)
                zero = brightness * 0
                objectness = (brightness - 0.9) * 100 if stride == 32 else zero - 20
                heads.append(torch.cat([*[zero] * 4, objectness, zero + 20, *[zero - 20] * 12], 1))
            return heads

    return Toy()


def toy_image() -> Image.Image:
    image = Image.new("RGB", (1280, 768))
    image.paste("white", (640, 320, 704, 384))
    return image


def main() -> None:
    if len(sys.argv) == 3:
        found = detect(onnx_network(sys.argv[1]), ImageOps.exif_transpose(Image.open(sys.argv[2])))
    else:
        import torch

        found = detect(lambda batch: toy_model()(torch.from_numpy(batch)), toy_image())
    for x1, y1, x2, y2, score, label in found:
        print(f"class {label:.0f}, score {score:.2f}: {x1:.0f} {y1:.0f} {x2:.0f} {y2:.0f}")


if __name__ == "__main__":
    main()
