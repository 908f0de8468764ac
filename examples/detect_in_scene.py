"""From a scene that is larger than the network's input, by tiles, to one set of boxes.

python examples/detect_in_scene.py merged.png                          # a toy scene and model
python examples/detect_in_scene.py merged.png yolov5n.onnx scene.jpg
"""

import sys
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

import lagfast
import toy
from photos import open_photo, show

Detector = Callable[[Image.Image], np.ndarray]


def detect_in_scene(
    detect: Detector, tile: tuple[int, int], scene: Image.Image, picture: str
) -> np.ndarray:
    windows = lagfast.tile_windows(scene.size, tile)
    by_tile = [detect(scene.crop(tuple(window)))[:, :6] for window in windows]
    found = lagfast.merge_tiles(by_tile, windows)

    pieces = [
        rows[:, :4] + np.tile(window[:2], 2) for rows, window in zip(by_tile, windows, strict=True)
    ]
    before, after = scene.copy(), scene.copy()
    outline(before, windows, "white")
    outline(before, np.concatenate(pieces), "#ff7a1a")
    outline(after, found[:, :4], "#2ee68a")
    both = Image.new("RGB", (2 * scene.width + 20, scene.height), "white")
    both.paste(before)
    both.paste(after, (scene.width + 20, 0))
    both.thumbnail((1600, 1600))
    both.save(picture)
    return found


def outline(image: Image.Image, boxes: np.ndarray, colour: str) -> None:
    for box in boxes.tolist():
        ImageDraw.Draw(image).rectangle(box, outline=colour, width=4)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [picture]:
            show(detect_in_scene(toy.detect, (toy.SIZE, toy.SIZE), toy.scene(), picture))
        case [picture, model, scene]:
            from detect_in_photo import OnnxDetector

            detector = OnnxDetector(model)
            if detector.rotated:
                sys.exit("this example merges upright boxes")
            show(detect_in_scene(detector, detector.size, open_photo(scene), picture))
        case _:
            sys.exit(__doc__)
