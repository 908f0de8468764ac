from types import SimpleNamespace

import numpy as np
import pytest

import lagfast
from emulation import fake_cupy
from lagfast._cli import main
from support.backends import with_modules
from support.peers import peer


def no_driver():
    raise RuntimeError("driver version is insufficient")


def engine(probe=lambda index: "A GPU"):
    return SimpleNamespace(device_count=lambda: 1, set_thread_count=int, probe=probe)


def no_code(index):
    raise RuntimeError("no kernel image is available")


@pytest.mark.parametrize(
    ("module", "cupy", "advice"),
    [
        (None, fake_cupy, "built without CUDA.*LAGFAST_CUDA=ON"),
        (engine(), None, "CuPy is not installed.*cuda12"),
        (SimpleNamespace(device_count=no_driver), fake_cupy, "driver.*insufficient.*nvidia-smi"),
        (engine(no_code), fake_cupy, "cuda:0 does not run this build.*no kernel image"),
    ],
    ids=["build", "cupy", "driver", "architecture"],
)
def test_the_missing_piece_is_named(module, cupy, advice, capsys):
    with with_modules({"lagfast._cuda": module, "cupy": cupy}):
        with pytest.raises(RuntimeError, match=advice) as caught:
            lagfast.layered_anchors([[5, 5]], device="cuda")
        [problem] = lagfast.info()["cuda_missing"]
        main(["info"])
    assert problem in str(caught.value) and problem in capsys.readouterr().out


@pytest.mark.parametrize("module", [None, engine(no_code)], ids=["build", "architecture"])
def test_only_the_drop_in_falls_back_to_the_host(monkeypatch, module):
    torch = peer("torch")
    moves = []

    class OnGpu(torch.Tensor):
        is_cuda, is_cpu, device = True, False, torch.device("cuda", 0)

        def get_device(self):
            return 0

    monkeypatch.setattr(torch.Tensor, "to", lambda self, device: moves.append(device) or self)
    rows = torch.tensor([[[50, 50, 20, 20, 1, 0.5]]]).as_subclass(OnGpu)
    with with_modules({"lagfast._cuda": module}):
        [found] = lagfast.non_max_suppression(rows)
        gpus = lagfast.info()["gpus"]
        with pytest.raises(RuntimeError, match="cannot use a GPU"):
            lagfast.nms(rows[0, :, :4], np.ones(1), 0.5)
    assert (
        found.tolist() == [[40, 40, 60, 60, 0.5, 0]]
        and moves == [torch.device("cuda", 0)]
        and not gpus
    )


def test_a_failure_that_passes_is_not_remembered():
    def full_at_first(index):
        module.probe = lambda index: "A GPU"
        raise RuntimeError("out of memory")

    with with_modules({"lagfast._cuda": (module := engine(full_at_first)), "cupy": fake_cupy}):
        with pytest.raises(RuntimeError, match="cannot be used now"):
            lagfast.layered_anchors([[5, 5]], device="cuda")
        assert lagfast.info()["gpus"] == ["A GPU"]
