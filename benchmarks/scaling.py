"""Each op from 10,000 boxes up: on the CPU, on a GPU, and on a GPU with the transfers."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial

import lagfast
from device import on_gpu, profiled_loads, rival
from harness import Row, race
from workloads import Workload, workloads


def run(options: Namespace) -> Iterator[Row]:
    if missing := lagfast.info()["cuda_missing"]:
        print(f"No GPU is measured: {'; and '.join(missing)}", file=sys.stderr)
    if not options.profile:
        yield from on_each_device(workloads(options))
    elif not missing:
        yield from profiled_loads(workloads(options))


def on_each_device(loads: Iterable[Workload]) -> Iterator[Row]:
    for load in loads:
        seconds, answers = race({"": partial(load.ours, *load.inputs), **rival(load, "cpu")})
        load.check(answers[""])
        row = Row(load.work, load.boxes, seconds.pop(""), seconds)
        yield row
        if not lagfast.info()["cuda_missing"]:
            yield from on_gpu(load, answers[""], row.seconds)
