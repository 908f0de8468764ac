"""A scene's objects as a picture."""

from __future__ import annotations

from collections import Counter

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from .._base.text import COLOURS, printable
from .._base.tiles import scaled_sizes
from .._scenes.scene import Scene, grey_image
from .drawing import colour_of
from .scene_objects import SceneObjects

LONGEST_COPY = 2048


def drawn_on_a_copy(scene: Scene, objects: SceneObjects) -> Image.Image:
    """A small copy of the scene, with each shape's outline and a key to the colours."""
    size = scaled_sizes(np.array(scene.size), min(LONGEST_COPY / max(scene.size), 1)).tolist()
    picture = scene.read((0, 0, size[0], size[1]), size) or grey_image(size)
    pen, factors = ImageDraw.Draw(picture), np.divide(size, scene.size)
    for shape, label in zip(objects.shapes[::-1], objects.classes[::-1].tolist(), strict=True):
        for ring in shapely.get_rings(shapely.get_parts(shape)):
            points = (shapely.get_coordinates(ring) * factors).clip(-(2**24), 2**24)
            pen.line(points.ravel().tolist(), colour_of(label), 2)
    font, counts = (
        ImageFont.load_default(14),
        Counter(zip(objects.classes.tolist(), objects.names, strict=True)),
    )
    for row, ((label, name), count) in enumerate(counts.most_common(len(COLOURS))):
        corner, caption = (4, 4 + 18 * row), f"{printable(name)}: {count:,}"
        pen.rectangle(pen.textbbox(corner, caption, font), colour_of(label))
        pen.text(corner, caption, "white", font)
    return picture
