import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import lagfast
from lagfast._base import runtime
from support.data import aerial_sizes, run_python
from support.writers import put

PRELUDE = """
import os, signal, sys, threading
import numpy as np, lagfast
boxes = np.random.default_rng(0).uniform(2, 200, (100_000, 2))
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@posix_only
def test_a_child_forked_during_a_search_can_search():
    result = run_python(
        PRELUDE
        + """
expected = lagfast.layered_anchors(boxes)
busy = threading.Thread(target=lambda: lagfast.layered_anchors(boxes, generations=1000))
busy.start()
for _ in range(3):
    if (child := os.fork()) == 0:
        os._exit(lagfast.layered_anchors(boxes) != expected)
    print(os.waitpid(child, 0)[1])
""",
        LAGFAST_NUM_THREADS="3",
    )
    assert result.stdout.split() == ["0"] * 3, result.stderr


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "layered_anchors(boxes, generations=10**9)",
        "fitness(np.tile(boxes, (100, 1)), np.ones((100_000, 9, 2)))",
    ],
)
def test_ctrl_c_stops_a_long_call(call):
    # The timer is a Python thread, so this also shows that the GIL is released.
    result = run_python(
        PRELUDE
        + f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    lagfast.{call}
except KeyboardInterrupt:
    print("stopped", len(lagfast.layered_anchors(boxes, generations=1)))
"""
    )
    assert result.stdout.strip() == "stopped 3", result.stderr


def test_concurrent_calls_do_not_disturb_each_other():
    boxes = aerial_sizes(5000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: lagfast.layered_anchors(boxes), range(8)))
    assert results == [lagfast.layered_anchors(boxes)] * 8


def test_the_environment_overrides_the_defaults():
    code = "import lagfast; i = lagfast.info(); print(i['simd'], i['threads'])"
    result = run_python(code, LAGFAST_SIMD="Baseline", LAGFAST_NUM_THREADS="5")
    assert result.stdout.split() == ["baseline", "5"]


@pytest.mark.parametrize("name", ["LAGFAST_SIMD", "LAGFAST_NUM_THREADS"])
def test_a_bad_override_is_named(name):
    result = run_python("import lagfast; lagfast.info()", **{name: "0"})
    assert f"ValueError: {name} must be" in result.stderr


def test_the_array_api_imports_only_numpy():
    result = run_python(
        "import sys, numpy.random; before = set(sys.modules)\n"
        + PRELUDE
        + """
lagfast.layered_anchors(boxes, generations=1)
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(loaded - set(sys.stdlib_module_names) - {"lagfast", "numpy"})
"""
    )
    assert result.stdout.strip() == "set()", result.stderr


@posix_only
def test_ctrl_c_reaches_the_pools_threads():
    # The caller finishes the empty image at once. The other image takes a helper minutes.
    result = run_python(
        PRELUDE
        + """
rows = np.zeros((2, 2_000_000, 6), np.float32)
low, high = (0, 0, 100, 100, 1, 0.5), (99, 99, 200, 200, 1, 1)
rows[1] = np.random.default_rng(0).uniform(low, high, rows.shape[1:])
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    lagfast.non_max_suppression(rows, iou_thres=0.99, max_det=10**9)
except KeyboardInterrupt:
    print("stopped")
""",
        LAGFAST_NUM_THREADS="2",
    )
    assert result.stdout.strip() == "stopped", result.stderr


@pytest.mark.parametrize(
    "call",
    [
        "layered_anchors(boxes, generations=10**9)",
        "fitness(boxes, np.ones((100_000, 9, 2)))",
        "nms(np.c_[boxes, boxes + 9][:999], boxes[:999, 0], 0.5)",
        "non_max_suppression(np.ones((9, 99, 6)))",
    ],
)
def test_a_program_may_end_while_a_daemon_thread_is_in_a_call(call):
    result = run_python(
        PRELUDE
        + f"""
import time
class SlowToGo:
    def __del__(self, now=time.monotonic):
        end = now() + 0.3
        while now() < end:  # on Windows, Python can no longer sleep by now
            pass
def work():
    while True:
        lagfast.{call}
for _ in range(8):
    threading.Thread(target=work, daemon=True).start()
    time.sleep(0.02)
sys.modules["lingering"] = SlowToGo()
time.sleep(0.2)
"""
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [1.5]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/pod/app", {"pod/cpu.max": "200000 100000", "pod/app/cpu.max": "max 100000"}, [2]),
        (
            "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [0.5],
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_quota_is_read(tmp_path, groups, files, quotas):
    put(tmp_path / "proc/self/cgroup", groups)
    for name, text in files.items():
        put(tmp_path / "sys/fs/cgroup" / name, text)
    assert list(runtime.cpu_quotas(tmp_path)) == quotas


def test_the_quota_bounds_the_threads():
    code = "import lagfast; lagfast._base.runtime.cpu_quotas = lambda _: [0.5]\n"
    assert run_python(code + "print(lagfast.info()['threads'])").stdout.strip() == "1"
