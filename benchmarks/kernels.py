"""`fitness` and `wh_iou` at each SIMD level and thread count, beside NumPy and PyTorch."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

import lagfast
import plain
from answers import check
from harness import Row, peer, reading, timed, writing
from inputs import aerial_sizes
from lagfast import _core


def run(options: Namespace) -> Iterator[Row]:
    boxes = aerial_sizes(10**6)
    population = aerial_sizes(16 * 9, seed=1).reshape(16, 9, 2)
    torch = peer("torch")
    usual = lagfast.info()
    for name, ours, theirs, anchors in (
        ("`fitness`, 16 x 9 anchors", lagfast.fitness, plain.fitness, population),
        ("`wh_iou`, 3 anchors", lagfast.wh_iou, plain.wh_iou, population[0, :3]),
    ):
        peers = {}
        what, least = reading(boxes) if ours is lagfast.fitness else writing(ours(boxes, anchors))
        limit = what, timed(least)[0]
        peers["NumPy"], expected = timed(partial(theirs, np, boxes, anchors))
        if torch:
            tensors = map(torch.from_numpy, (boxes, anchors))
            peers["PyTorch"], _ = timed(partial(theirs, torch, *tensors))
        for simd in usual["simd_available"]:
            for threads in sorted({1, usual["threads"]}):
                _core.set_simd_level(simd)
                _core.set_thread_count(threads)
                seconds, answer = timed(partial(ours, boxes, anchors))
                check(np.allclose(answer, expected, atol=1e-5), name)
                yield Row(f"{name}, {simd} x {threads}", len(boxes), seconds, peers, limit=limit)
    _core.set_simd_level(usual["simd"])
    _core.set_thread_count(usual["threads"])
