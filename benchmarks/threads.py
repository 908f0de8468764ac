"""The CPU engine on 1, 2, 4 and 16 threads, as far as the machine has the cores."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

import lagfast
import workloads
from harness import Row, timed
from inputs import aerial_sizes, load_heads
from lagfast import _core
from report import times

THREADS = (1, 2, 4, 16)


def run(options: Namespace) -> Iterator[Row]:
    sizes = aerial_sizes(min(10**7, options.max_boxes))
    images = min(32, max(options.max_boxes // 25_200, 1))
    heads = [np.repeat(head, images, axis=0) for head in load_heads(options.heads)]
    usual = lagfast.info()["threads"]
    for load in (
        workloads.layered_anchors(sizes),
        workloads.fitness(sizes[: 10**6]),
        workloads.decode(heads),
        workloads.detect(heads),
    ):
        alone = 0.0
        for count in (count for count in THREADS if count <= usual):
            _core.set_thread_count(count)
            seconds, answer = timed(partial(load.ours, *load.inputs))
            alone = alone or seconds
            note = f"{times(alone / seconds)} one thread"
            yield Row(
                f"{load.work}, {count} thread{'s' * (count > 1)}", load.boxes, seconds, note=note
            )
        _core.set_thread_count(usual)
        load.check(answer)
