"""Each op from 10,000 boxes up: on the CPU, on a GPU, and on a GPU with the transfers."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import lagfast
from answers import check
from harness import Row, peer, race
from report import duration, times
from workloads import Workload, workloads

# Set for an H100 beside 16 cores: times the peer, times our CPU engine, and seconds.
OVER_PEER = {
    ("`fitness`, 256 x 9 anchors", 10**7): 50,
    ("`nms`", 10**4): 2,
    ("`nms`", 10**5): 2,
    ("`detect`", 32 * 25_200): 10,
}
OVER_CPU = {("`fitness`, 256 x 9 anchors", 10**7): 5}
SECONDS = {("`layered_anchors`", 10**8): 0.025}


def run(options: Namespace) -> Iterator[Row]:
    missing = lagfast.info()["cuda_missing"]
    if missing:
        print(f"No GPU is measured: {'; and '.join(missing)}", file=sys.stderr)
    for load in workloads(options):
        seconds, answers = race({"": partial(load.ours, *load.inputs), **rival(load, "cpu")})
        load.check(answers[""])
        row = Row(load.work, load.boxes, seconds.pop(""), seconds)
        yield row
        if not missing and fits_on_gpu(load):
            yield from on_gpu(load, answers[""], row.seconds)


def fits_on_gpu(load: Workload) -> bool:
    """It holds the inputs three times, and a peer's temporaries are many times their size."""
    cupy = peer("cupy")
    cupy.get_default_memory_pool().free_all_blocks()
    if (torch := peer("torch")) and torch.cuda.is_available():
        torch.cuda.empty_cache()
    return 20 * sum(array.nbytes for array in load.inputs) < cupy.cuda.Device().mem_info[0]


def rival(load: Workload, device: str) -> dict[str, Callable[[], Any]]:
    if not load.rival or not (torch := peer("torch")):
        return {}
    if device == "cuda" and not torch.cuda.is_available():
        return {}
    if load.boxes > (load.rival.most_on_cpu if device == "cpu" else load.rival.most_on_gpu):
        return {}
    if (
        device == "cuda"
        and load.rival.has_a_matrix
        and load.boxes**2 / 4 > torch.cuda.mem_get_info()[0]
    ):
        return {}
    tensors = (torch.from_numpy(array).to(device) for array in load.inputs)
    return {load.rival.name: load.rival.prepare(*tensors)}


def on_gpu(load: Workload, expected: Any, cpu_seconds: float) -> Iterator[Row]:
    cupy = peer("cupy")
    resident = [cupy.asarray(array) for array in load.inputs]
    works = {
        "resident": partial(load.ours, *resident),
        "moved": lambda: on_host(load.ours(*map(cupy.asarray, load.inputs))),
        **rival(load, "cuda"),
    }
    if (torch := peer("torch")) and torch.cuda.is_available():
        tensors = [torch.from_numpy(array).cuda() for array in load.inputs]
        works["tensors"] = partial(load.ours, *tensors)
    seconds, answers = race(works, cupy.cuda.Device().synchronize)
    for way in {"resident", "moved", "tensors"} & answers.keys():
        check(
            identical(on_host(answers[way]), expected),
            f"{load.work} on the GPU differs from the CPU",
        )

    key = load.work, load.boxes
    took, with_transfer = seconds.pop("resident"), seconds.pop("moved")
    with_tensors = seconds.pop("tensors", None)
    note = f"{times(cpu_seconds / took)} our CPU engine"
    if target := OVER_CPU.get(key):
        note += f"; target {target}x" + " **missed**" * (cpu_seconds / took < target)
    if budget := SECONDS.get(key):
        note += f"; target {duration(budget)}" + " **missed**" * (took > budget)
    if seconds and (target := OVER_PEER.get(key)):
        note += f"; target {target}x the peer" + " **missed**" * (
            min(seconds.values()) / took < target
        )
    yield Row(*key, took, seconds, "cuda", note)
    if with_tensors:
        yield Row(*key, with_tensors, seconds, "cuda, tensors")
    note = f"{times(cpu_seconds / with_transfer)} our CPU engine"
    yield Row(*key, with_transfer, device="cuda + transfer", note=note)


def on_host(answer: Any) -> Any:
    if isinstance(answer, list):
        return list(map(on_host, answer))
    if isinstance(answer, (lagfast.Anchors, np.ndarray)):
        return answer
    return answer.get() if hasattr(answer, "get") else answer.cpu().numpy()


def identical(answer: Any, expected: Any) -> bool:
    if isinstance(answer, list):
        return len(answer) == len(expected) and all(map(np.array_equal, answer, expected))
    return np.array_equal(answer, expected)
