"""From a scene that is larger than the network's input, by tiles, to one set of boxes.

python examples/detect_in_scene.py merged.png                          # a toy scene and model
python examples/detect_in_scene.py merged.png yolov5n.onnx scene.jpg   # upright or oriented
"""

import sys
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

import lagfast
import toy
from photos import open_photo, show


def detect_in_scene(
    scene: Image.Image,
    detect: Callable[[Image.Image], np.ndarray],
    tile: tuple[int, int],
    rotated: bool,
    picture: str,
) -> None:
    fmt, columns = ("cxcywhr", 7) if rotated else ("xyxy", 6)

    def detect_in_batch(tiles: np.ndarray) -> list[np.ndarray]:
        return [detect(Image.fromarray(pixels))[:, :columns] for pixels in tiles]

    found = lagfast.detect_by_tiles(scene, detect_in_batch, tile, fmt=fmt)

    show(found, rotated)
    pen = ImageDraw.Draw(scene)
    for window in lagfast.tile_windows(scene.size, tile):
        pen.polygon(outline(window), outline="white", width=2)
    for box in found[:, :-2]:
        pen.polygon(outline(box), outline="#2ee68a", width=4)
    scene.save(picture)


def outline(box: np.ndarray) -> list[tuple[float, float]]:
    if len(box) == 4:
        x1, y1, x2, y2 = box.tolist()
        return [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
    x, y, width, height, degrees = box.tolist()
    offsets = np.array([-1, 1, 1, -1]) * width + np.array([-1, -1, 1, 1]) * height * 1j
    points = complex(x, y) + offsets / 2 * np.exp(-1j * np.radians(degrees))
    return [(point.real, point.imag) for point in points.tolist()]


if __name__ == "__main__":
    match sys.argv[1:]:
        case [picture]:
            detect_in_scene(toy.scene(), toy.detect, (toy.SIZE, toy.SIZE), False, picture)
        case [picture, model, scene]:
            from detect_in_photo import OnnxDetector

            detector = OnnxDetector(model)
            detect_in_scene(open_photo(scene), detector, detector.size, detector.rotated, picture)
        case _:
            sys.exit(__doc__)
