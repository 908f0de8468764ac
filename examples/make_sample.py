"""Writes synthetic_aerial.csv: made-up labels, shaped like a drone's view of a town."""

from pathlib import Path

import numpy as np

WIDTH, HEIGHT = 1360, 765
# Each class's share of the objects, and its width and height in pixels from the usual altitude.
CLASSES = {
    "pedestrian": (0.38, 13, 27),
    "car": (0.47, 44, 33),
    "truck": (0.11, 92, 64),
    "building": (0.04, 230, 190),
}

rng = np.random.default_rng(0)
lines = ["filename,width,height,class,xmin,ymin,xmax,ymax"]
for image in range(60):
    zoom = rng.lognormal(0, 0.45)
    for name in rng.choice(list(CLASSES), 40, p=[share for share, _, _ in CLASSES.values()]):
        size = np.multiply(CLASSES[name][1:], zoom * rng.lognormal(0, 0.28, 2))
        w, h = size.round().clip(2, (WIDTH, HEIGHT)).astype(int)
        x, y = rng.integers(0, (WIDTH - w + 1, HEIGHT - h + 1))
        lines.append(f"synthetic-{image}.jpg,{WIDTH},{HEIGHT},{name},{x},{y},{x + w},{y + h}")
Path(__file__).with_name("synthetic_aerial.csv").write_text("\n".join(lines) + "\n")
