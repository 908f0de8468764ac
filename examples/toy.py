"""A made-up harbour, and a stand-in for a network that needs no weights."""

import numpy as np
from PIL import Image

from detect_in_photo import ANCHORS, SIZE, STRIDES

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


def network(batch: np.ndarray) -> list[np.ndarray]:
    """YOLOv5's raw heads for one class, with a box round each of the ships' shades."""
    heads = [np.full((1, 3, SIZE // s, SIZE // s, 6), -20, np.float32) for s in STRIDES]
    shades = (batch[0, 0] * 255).round()
    for shade in np.unique(shades[shades >= FIRST_SHADE]):
        points = np.argwhere(shades == shade)[:, ::-1]
        low, high = points.min(axis=0), points.max(axis=0) + 1
        cell, offset = np.divmod((low + high) / 2 / STRIDES[-1], 1)
        shares = np.r_[(offset + 0.5) / 2, np.sqrt((high - low) / ANCHORS[-1][-2:]) / 2, 0.95, 0.95]
        heads[-1][0, -1, int(cell[1]), int(cell[0])] = np.log(shares / (1 - shares))
    return heads
