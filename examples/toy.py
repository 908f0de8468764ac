"""A made-up harbour, and a stand-in for a network that needs no weights."""

import numpy as np
from PIL import Image

import lagfast

SIZE = 640
STRIDES = (8, 16, 32)
ANCHORS = [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]
SHIPS = [
    (90, 110, 250, 170),
    (470, 80, 700, 150),
    (560, 200, 610, 330),
    (300, 380, 860, 470),
    (930, 470, 1010, 720),
    (500, 560, 690, 620),
    (500, 630, 690, 690),
    (150, 600, 210, 800),
]
FIRST_SHADE = 200


def scene() -> Image.Image:
    image = Image.new("RGB", (1152, 900), (20, 50, 80))
    for number, ship in enumerate(SHIPS):
        image.paste((FIRST_SHADE + number,) * 3, ship)
    return image


def detect(tile: Image.Image) -> np.ndarray:
    return lagfast.detect(network(tile), ANCHORS, STRIDES, style="yolov5")[0]


def network(tile: Image.Image) -> list[np.ndarray]:
    """YOLOv5's raw heads for one class, with a box round each of the ships' shades."""
    heads = [np.full((1, 3, SIZE // s, SIZE // s, 6), -20, np.float32) for s in STRIDES]
    red = np.asarray(tile)[..., 0]
    # Only whole 2 x 2 blocks count, since shrinking a scene blurs the ships' edges.
    blocks = np.lib.stride_tricks.sliding_window_view(red, (2, 2))
    shades = np.where(np.ptp(blocks, axis=(2, 3)) == 0, red[1:, 1:], 0)
    for shade in np.unique(shades[shades >= FIRST_SHADE]):
        points = np.argwhere(shades == shade)[:, ::-1]
        low, high = points.min(axis=0), points.max(axis=0) + 2
        cell, offset = np.divmod((low + high) / 2 / STRIDES[-1], 1)
        shares = np.r_[(offset + 0.5) / 2, np.sqrt((high - low) / ANCHORS[-1][-2:]) / 2, 0.95, 0.95]
        heads[-1][0, -1, int(cell[1]), int(cell[0])] = np.log(shares / (1 - shares))
    return heads
