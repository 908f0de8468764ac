"""Detections as a picture."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .._base.box_formats import corner_points
from .._base.photos import rgb_pixels
from .._base.text import COLOURS

MASK_OPACITY = 128
VISIBLE = 0.5


def colour_of(label: int) -> str:
    return COLOURS[label % (len(COLOURS) - 1)]  # the last is black


def drawn_on(
    photo: Any,
    boxes: NDArray[np.float32],
    classes: NDArray[np.int64],
    captions: Sequence[str],
    keypoints: NDArray[np.float32] | None,
    masks: Any,
) -> Image.Image:
    picture = Image.fromarray(rgb_pixels(photo)).copy()
    pen, unit = ImageDraw.Draw(picture), max(1, round(max(picture.size) / 500))
    font = ImageFont.load_default(10 + 4 * unit)
    outlines = corner_points(boxes, "cxcywhr" if boxes.shape[1] == 5 else "xyxy")
    for i in reversed(range(len(boxes))):  # the best on top
        colour = colour_of(int(classes[i]))
        if masks is not None:
            opacity = Image.fromarray(masks[i] * np.uint8(MASK_OPACITY))
            picture.paste(colour, tuple(masks.origins[i].tolist()), opacity)
        points = outlines[i].clip(-(2**24), 2**24).tolist()
        pen.line([tuple(point) for point in points + points[:1]], colour, unit)
        for x, y, *visibility in [] if keypoints is None else keypoints[i].tolist():
            if min(visibility, default=1) >= VISIBLE:
                pen.ellipse(
                    (x - 2 * unit, y - 2 * unit, x + 2 * unit, y + 2 * unit), colour, "white"
                )
        corner = tuple(min(points, key=sum))
        pen.rectangle(pen.textbbox(corner, captions[i], font), colour)
        pen.text(corner, captions[i], "white", font)
    return picture
