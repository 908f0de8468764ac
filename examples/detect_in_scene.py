"""From a scene that is larger than the network's input, by tiles, to one set of boxes.

python examples/detect_in_scene.py merged.png    # with a toy scene and model
"""

import sys

import numpy as np
from PIL import Image, ImageDraw

import lagfast
import toy


def detect_in_batch(tiles: np.ndarray) -> list[np.ndarray]:
    return [toy.detect(Image.fromarray(pixels)) for pixels in tiles]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    scene = toy.scene()
    found = lagfast.detect_by_tiles(scene, detect_in_batch, toy.SIZE)

    pen = ImageDraw.Draw(scene)
    for window in lagfast.tile_windows(scene.size, toy.SIZE).tolist():
        pen.rectangle(window, outline="white", width=2)
    for *box, score, label in found.tolist():
        print(f"class {label:.0f}, score {score:.2f}:", *map(round, box))
        pen.rectangle(box, outline="#2ee68a", width=4)
    scene.save(sys.argv[1])
