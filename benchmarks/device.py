"""Times one workload on a GPU: whole, in its kernels, and beside its peer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

import lagfast
from answers import check
from harness import Row, peer, race
from report import times
from workloads import Workload

PROFILED_CALLS = 3


def torch_device() -> str | None:
    """Under emulation, PyTorch's part runs on the CPU, so that no line of it goes untried."""
    if not (torch := peer("torch")):
        return None
    is_emulated = lagfast.info()["gpus"] == ["Emulated GPU"]
    return "cpu" if is_emulated else "cuda" if torch.cuda.is_available() else None


def synchronise() -> None:
    peer("cupy").cuda.Device().synchronize()


def free_bytes() -> int:
    cupy = peer("cupy")
    cupy.get_default_memory_pool().free_all_blocks()
    if torch_device():
        peer("torch").cuda.empty_cache()
    return cupy.cuda.Device().mem_info[0]


@functools.cache
def bandwidth() -> float:
    """Bytes a second that one large copy reads and writes."""
    size = min(2**30, free_bytes() // 4)
    source, target = (peer("cupy").empty((size,), np.uint8) for _ in range(2))
    seconds, _ = race({"": partial(target.__setitem__, Ellipsis, source)}, synchronise)
    return 2 * size / seconds[""]


def in_kernels(work: Callable[[], Any]) -> float | None:
    """The seconds for which one call keeps the GPU busy. PyTorch's profiler sees any library's."""
    if not torch_device():
        return None
    torch = peer("torch")
    with torch.profiler.profile() as profile:
        for _ in range(PROFILED_CALLS):
            work()
        synchronise()
    events = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    return sum(event.time_range.elapsed_us() for event in events) / PROFILED_CALLS / 1e6


def profiled(
    name: str, boxes: int, work: Callable[[], Any], inputs: list[np.ndarray]
) -> Iterator[Row]:
    """The profiler stays attached, and slows later calls. So such a run times nothing else."""
    reading = sum(array.nbytes for array in inputs) / bandwidth()
    work()
    if busy := in_kernels(work):
        note = f"{reading / busy:.1%} of {bandwidth() / 1e9:,.0f} GB/s"
        yield Row(name, boxes, busy, device="cuda, in kernels", note=note)


def rival(load: Workload, device: str | None) -> dict[str, Callable[[], Any]]:
    if not (load.rival and device and (torch := peer("torch"))):
        return {}
    if load.boxes > (load.rival.most_on_cpu if device == "cpu" else load.rival.most_on_gpu):
        return {}
    if device == "cuda" and load.rival.has_a_matrix and load.boxes**2 / 4 > free_bytes():
        return {}
    tensors = (torch.from_numpy(array).to(device) for array in load.inputs)
    return {load.rival.name: load.rival.prepare(*tensors)}


def fits(load: Workload) -> bool:
    """A run holds the inputs three times, and a peer's temporaries are many times their size."""
    return 20 * sum(array.nbytes for array in load.inputs) <= free_bytes()


def profiled_loads(loads: Iterable[Workload]) -> Iterator[Row]:
    for load in filter(fits, loads):
        work = partial(load.ours, *map(peer("cupy").asarray, load.inputs))
        yield from profiled(load.work, load.boxes, work, load.inputs)


def on_gpu(load: Workload, expected: Any, cpu_seconds: float) -> Iterator[Row]:
    if not fits(load):
        return
    cupy = peer("cupy")
    works = {
        "resident": partial(load.ours, *map(cupy.asarray, load.inputs)),
        "moved": lambda: on_host(load.ours(*map(cupy.asarray, load.inputs))),
        **rival(load, torch_device()),
    }
    if device := torch_device():
        tensors = [peer("torch").from_numpy(array).to(device) for array in load.inputs]
        works["tensors"] = partial(load.ours, *tensors)
    seconds, answers = race(works, synchronise)
    for way in {"resident", "moved", "tensors"} & answers.keys():
        check_as_on_the_cpu(answers[way], expected, load.work)

    took, with_transfer = seconds.pop("resident"), seconds.pop("moved")
    with_tensors = seconds.pop("tensors", None)
    notes = [f"{times(cpu_seconds / took)} our CPU engine"]
    notes += load.target.notes(took, cpu_seconds, seconds)
    yield Row(load.work, load.boxes, took, seconds, "cuda", "; ".join(notes))
    if with_tensors:
        yield Row(load.work, load.boxes, with_tensors, seconds, "cuda, tensors")
    note = f"{times(cpu_seconds / with_transfer)} our CPU engine"
    yield Row(load.work, load.boxes, with_transfer, device="cuda + transfer", note=note)


def on_host(answer: Any) -> Any:
    if isinstance(answer, (list, tuple)):
        return list(map(on_host, answer))
    if isinstance(answer, (lagfast.Anchors, np.ndarray)):
        return answer
    return answer.get() if hasattr(answer, "get") else answer.cpu().numpy()


def check_as_on_the_cpu(answer: Any, expected: Any, work: str) -> None:
    answer = on_host(answer)
    if isinstance(answer, list):
        same = len(answer) == len(expected) and all(map(np.array_equal, answer, expected))
    else:
        same = np.array_equal(answer, expected)
    check(same, f"{work} on the GPU differs from the CPU")
