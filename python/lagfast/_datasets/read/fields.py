"""From what was read to the fields of a `Labels`, through the checks that every source gets.

A few odd rows neither trip nor defeat a check.
"""

from __future__ import annotations

import re
from itertools import count
from typing import Any

import numpy as np

from ... import _core
from ..._base import outlines
from ..._base.files import FileContentError, fault
from ..._base.warn import warn
from ..geometry import uncrossed, upright_corners
from .part import NO_IMAGE, OUTSIDE, ZERO_SIZE, Part

FAR_PAST_THE_EDGE = 0.25  # of the image's side
MOST_ASTRAY = 0.15  # of the boxes
A_FEW = 2


def checked_fields(whole: Part, place: str, format: str) -> dict[str, Any]:
    _require_images(whole, place)
    _require_pixels(whole, place, format)
    _drop_boxes_outside(whole, place)

    # Classes that are numbers keep them. The rest follow, alphabetically.
    keys = sorted({*map(str, whole.code_of), *whole.class_names})
    numerals = filter(None, (re.fullmatch(r"(\d{1,18})(\.0*)?", key) for key in keys))
    number = {numeral[0]: int(numeral[1]) for numeral in numerals}
    rest = [key for key in keys if key not in number]
    number.update(zip(rest, count(max(number.values(), default=-1) + 1)))

    boxes, wh, image, code, corners, drawn = whole.columns
    corners = None if corners is None else uncrossed(corners)
    if drawn is not None:
        plain = np.flatnonzero([one is None for one in drawn])
        own = upright_corners(boxes[plain]) if corners is None else corners[plain]
        drawn[plain], corners = outlines.from_corners(own), None
    ignored, ignored_image = whole.ignored
    return {
        "wh": wh,
        "boxes": boxes,
        "cls": np.array([number[str(key)] for key in whole.code_of], np.int64).take(code),
        "image": image.astype(np.int64),
        "image_wh": np.array(whole.image_wh, np.int64).reshape(-1, 2),
        "files": tuple(whole.files),
        "class_names": dict(sorted((number[k], whole.class_names.get(k, k)) for k in keys)),
        "skipped": dict(+whole.skipped),
        "format": format,
        "corners": corners,
        "outlines": drawn,
        "has_keypoints": whole.has_keypoints,
        "ignored": ignored.clip(-_core.MAX_SIDE, _core.MAX_SIDE).astype(np.float32),
        "ignored_image": ignored_image,
        "image_names": tuple(whole.image_names),
    }


def drop_empty_boxes(part: Part) -> None:
    wh = part.columns.wh
    has_area = (wh[:, 0] > 0) & (wh[:, 1] > 0)
    part.skipped[ZERO_SIZE] += len(wh) - int(np.count_nonzero(has_area))
    part.keep_boxes(has_area)


def _require_images(part: Part, place: str) -> None:
    orphans = part.skipped[NO_IMAGE]
    if orphans > part.labels_with_image:
        total = orphans + part.labels_with_image
        message = f"{orphans:,} of {total:,} labels have no image. {part.first_orphan}"
        raise fault(place, None, message)
    if orphans:
        warn(f"skipped {orphans:,} labels with no image. {part.first_orphan}")


def _require_pixels(part: Part, place: str, format: str) -> None:
    wh = part.columns.wh
    if 2 * np.count_nonzero(np.maximum(wh[:, 0], wh[:, 1]) <= _core.NORMALISED_SIDE) > len(wh):
        cause = f"The coordinates look normalised, but the format {format!r} is in pixels"
        raise fault(place, None, f"most boxes have no side above 1 pixel. {cause}")


def _drop_boxes_outside(part: Part, place: str) -> None:
    boxes, image = part.columns.boxes, part.columns.image
    outside, astray = np.zeros((2, len(boxes)), bool)
    for axis, sides in enumerate(np.array(part.image_wh, np.float32).reshape(-1, 2).T):
        low, high, side = boxes[:, axis], boxes[:, axis + 2], sides.take(image)
        outside |= (high <= 0) | (low >= side)
        astray |= (low < -FAR_PAST_THE_EDGE * side) | (high > (1 + FAR_PAST_THE_EDGE) * side)
    astray |= outside
    strays = int(np.count_nonzero(astray))
    if 2 * strays > len(boxes) or strays > max(A_FEW, MOST_ASTRAY * len(boxes)):
        first = int(astray.argmax())
        width, height = part.image_wh[image[first]]
        corners = ", ".join(f"{value:g}" for value in boxes[first])
        raise FileContentError(
            f"{place}: {strays:,} of {len(boxes):,} boxes lie outside their image or reach far "
            f"past its edge, so the image's size or the box format is wrong. "
            f"{part.files[image[first]]} is {width:g} x {height:g}, and has a box with the "
            f"corners {corners}"
        )
    part.skipped[OUTSIDE] += int(np.count_nonzero(outside))
    part.keep_boxes(~outside)
