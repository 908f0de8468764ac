"""From what was read to the fields of a `Labels`, through the checks that every source gets."""

from __future__ import annotations

import re
from itertools import count
from typing import Any

import numpy as np

from ... import _core
from . import plausibility
from .part import Part


def checked_fields(whole: Part, place: str, format: str) -> dict[str, Any]:
    plausibility.require_images(whole, place)
    plausibility.require_pixels(whole, place, format)
    plausibility.drop_boxes_outside(whole, place)

    # Classes that are numbers keep them. The rest follow, alphabetically.
    keys = sorted({*map(str, whole.code_of), *whole.class_names})
    numerals = filter(None, (re.fullmatch(r"(\d{1,18})(\.0*)?", key) for key in keys))
    number = {numeral[0]: int(numeral[1]) for numeral in numerals}
    rest = [key for key in keys if key not in number]
    number.update(zip(rest, count(max(number.values(), default=-1) + 1)))

    boxes, wh, image, code, corners = whole.columns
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
        "corners": None if whole.has_outlines else corners,
        "ignored": ignored.clip(-_core.MAX_SIDE, _core.MAX_SIDE).astype(np.float32),
        "ignored_image": ignored_image,
        "image_names": tuple(whole.image_names),
    }
