"""Checks on a whole dataset, which a few odd rows neither trip nor defeat."""

from __future__ import annotations

import numpy as np

from ... import _core
from ..._base.files import FileContentError, fault
from ..._base.warn import warn
from .part import NO_IMAGE, OUTSIDE, ZERO_SIZE, Part

FAR_PAST_THE_EDGE = 0.25  # of the image's side
MOST_ASTRAY = 0.15  # of the boxes
A_FEW = 2


def drop_empty_boxes(part: Part) -> None:
    wh = part.columns.wh
    has_area = (wh[:, 0] > 0) & (wh[:, 1] > 0)
    part.skipped[ZERO_SIZE] += len(wh) - int(np.count_nonzero(has_area))
    part.keep_boxes(has_area)


def require_images(part: Part, place: str) -> None:
    orphans = part.skipped[NO_IMAGE]
    if orphans > part.labels_with_image:
        total = orphans + part.labels_with_image
        message = f"{orphans:,} of {total:,} labels have no image. {part.first_orphan}"
        raise fault(place, None, message)
    if orphans:
        warn(f"skipped {orphans:,} labels with no image. {part.first_orphan}")


def require_pixels(part: Part, place: str, format: str) -> None:
    wh = part.columns.wh
    if 2 * np.count_nonzero(np.maximum(wh[:, 0], wh[:, 1]) <= _core.NORMALISED_SIDE) > len(wh):
        cause = f"The coordinates look normalised, but the format {format!r} is in pixels"
        raise fault(place, None, f"most boxes have no side above 1 pixel. {cause}")


def drop_boxes_outside(part: Part, place: str) -> None:
    boxes, image = part.columns.boxes, part.columns.image
    outside, astray = np.zeros((2, len(boxes)), bool)
    for axis, sides in enumerate(np.array(part.image_wh, np.float32).reshape(-1, 2).T):
        low, high, side = boxes[:, axis], boxes[:, axis + 2], sides.take(image)
        outside |= (high <= 0) | (low >= side)
        astray |= (low < -FAR_PAST_THE_EDGE * side) | (high > (1 + FAR_PAST_THE_EDGE) * side)
    astray |= outside
    count = int(np.count_nonzero(astray))
    if 2 * count > len(boxes) or count > max(A_FEW, MOST_ASTRAY * len(boxes)):
        first = int(astray.argmax())
        width, height = part.image_wh[image[first]]
        corners = ", ".join(f"{value:g}" for value in boxes[first])
        raise FileContentError(
            f"{place}: {count:,} of {len(boxes):,} boxes lie outside their image or reach far past "
            f"its edge, so the image's size or the box format is wrong. {part.files[image[first]]} "
            f"is {width:g} x {height:g}, and has a box with the corners {corners}"
        )
    part.skipped[OUTSIDE] += int(np.count_nonzero(outside))
    part.keep_boxes(~outside)
