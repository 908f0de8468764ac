"""The anchor searches on their own. In `autoanchor`, a peer does the same work beside them."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

import lagfast
from answers import check_layers
from harness import Row, compared, in_new_process, reading
from inputs import aerial_sizes, load_dataset


def run(options: Namespace) -> Iterator[Row]:
    sizes = load_dataset(options.dataset).sizes(416)
    inputs = [("", sizes)]
    counts = (count for count in (10**7, 10**8) if count <= options.max_boxes)
    inputs += [(", distinct synthetic boxes", aerial_sizes(count)) for count in counts]
    for name, boxes in inputs:
        works = {"": partial(lagfast.layered_anchors, boxes)}
        row, answers = compared(f"`layered_anchors`{name}", len(boxes), works, reading(boxes))
        check_layers(boxes, answers[""])
        fitness = (f"{layer.fitness or 0:.4f}" for layer in answers[""].report.layers)
        row.note = f"fitness {' / '.join(fitness)}"
        if len(boxes) == 10**8 and sys.platform == "linux":
            setup = f"import inputs, lagfast; boxes = inputs.aerial_sizes({len(boxes)})"
            _, megabytes = in_new_process(setup, "lagfast.layered_anchors(boxes)")
            row.note += f"; {megabytes:.0f} MB beyond the input"
        yield row
    yield choosing_b(sizes)


def choosing_b(boxes: np.ndarray) -> Row:
    works = {"": partial(lagfast.layered_anchors, boxes, b="auto")}
    one_search = "one search", partial(lagfast.layered_anchors, boxes)
    row, answers = compared('`layered_anchors`, `b="auto"`', len(boxes), works, one_search)
    check_layers(boxes, answers[""])
    row.note = f"chose {answers[''].report.settings.b:.3g}"
    return row
