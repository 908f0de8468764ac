import runpy

import pytest

from support.data import ROOT
from support.peers import ignore_peer_warnings, peer

SCRIPT = str(ROOT / "examples" / "detect_from_raw_heads.py")


@ignore_peer_warnings
@pytest.mark.parametrize("runtime", ["torch", "onnxruntime"])
def test_the_box_is_centred_on_the_white_square(runtime, tmp_path, monkeypatch, capsys):
    torch, example, arguments = peer("torch"), runpy.run_path(SCRIPT), []
    if runtime == "onnxruntime":
        peer("onnx"), peer("onnxruntime")
        arguments = [str(tmp_path / "toy.onnx"), str(tmp_path / "toy.png")]
        batch = torch.zeros(1, 3, 640, 640)
        torch.onnx.export(example["toy_model"](), (batch,), arguments[0], dynamo=False)
        example["toy_image"]().save(arguments[1])
    monkeypatch.setattr("sys.argv", [SCRIPT, *arguments])
    example["main"]()
    assert capsys.readouterr().out == "class 0, score 1.00: 556 262 788 442\n"
