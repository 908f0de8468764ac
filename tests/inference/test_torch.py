"""`lagfast.torch` under each of PyTorch's tracers, and the plain calls under the same."""

import importlib
import inspect
import io

import numpy as np
import pytest

import lagfast
from support.data import COCO_ANCHORS, aerial_sizes, run_python
from support.peers import ignore_peer_warnings, peer

pytestmark = ignore_peer_warnings

FOUND = lagfast.layered_anchors(aerial_sizes(300), strides=(32, 8, 16), generations=0)
CALLS = {
    "box_iou": lambda api, x: api.box_iou(x[:, :5] * 9, x[::2, 1:6] * 9, "cxcywhr"),
    "nms": lambda api, x: api.nms(x[:, :4], x[:, 4], 0.3, fmt="xywh"),
    "batched_nms": lambda api, x: api.batched_nms(
        x[:, :5], x[:, 5], x[:, 6] > 0.5, 0.3, fmt="xywhr"
    ),
    "decode": lambda api, x: api.decode(
        heads(x), np.float32(COCO_ANCHORS), (8, 16, 32), style="yolov4", scale_xy=1.1
    ),
    "detect": lambda api, x: api.detect(
        heads(x), COCO_ANCHORS, (8, 16, 32), style="yolov5", nm=1, classes=[0]
    ),
    "detect, a result": lambda api, x: api.detect(heads(x), FOUND, (8, 16, 32), style="yolov5"),
    "decode, split": lambda api, x: api.decode(
        split(x), None, (8, 16, 32), style="yolov8", bins=2, rotated=True
    ),
    "detect, split": lambda api, x: api.detect(split(x), None, (8, 16, 32), style="yolov8", bins=2),
    "detect, integers": lambda api, x: api.detect(
        (x.reshape(1, -1, 8)[:, :84] * 99).byte(),
        strides=(8, 16, 32),
        style="yolox",
        quantization=(0.05, 50),
        input_size=64,
    ),
    "non_max_suppression, rotated": lambda api, x: api.non_max_suppression(
        x[None], layout="yolov8", channels_last=True, rotated=True
    ),
    "non_max_suppression": lambda api, x: api.non_max_suppression(
        (x.reshape(2, -1, 8), None), 0.3, labels=[[], [[1, 0.5, 0.5, 0.2, 0.2]]]
    ),
}
every_call = pytest.mark.parametrize("call", CALLS)


def heads(values):
    logits = values.flatten() * 8 - 4
    return [logits[: 2 * 24 * n * n].reshape(2, 24, n, n) for n in (4, 2, 1)]


def split(values):
    return [(head[:, :8], head[:, 8:23], head[:, 23:]) for head in heads(values)]


@pytest.fixture
def torch():
    torch = peer("torch")
    importlib.import_module("lagfast.torch")
    torch.manual_seed(0)
    torch.compiler.reset()
    return torch


def model_of(torch, call, api):
    class Model(torch.nn.Module):
        def forward(self, values):
            return CALLS[call](api, values)

    return Model()


def traced(torch, how, model, example):
    if how == "compile":
        return torch.compile(model, fullgraph=True, backend="aot_eager")
    if how == "export":
        return torch.export.export(model, (example,)).module()
    if how == "jit":
        return torch.jit.trace(model, example, strict=False)
    if how == "make_fx":
        return importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx(model)(example)
    return torch.fx.symbolic_trace(model)


@every_call
@pytest.mark.parametrize("how", ["compile", "export", "jit"])
def test_a_second_input_gets_its_own_result(torch, call, how):
    first, second = torch.rand(2, 100, 8)
    model = traced(torch, how, model_of(torch, call, lagfast.torch), first)
    for values in (first, second):
        torch.testing.assert_close(model(values), CALLS[call](lagfast, values), rtol=0, atol=0)


@every_call
def test_opcheck(torch, call):
    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if str(function).startswith("lagfast."):
                calls.append((function, args))
            return function(*args, **(kwargs or {}))

    calls = []
    with Recorder():
        result = CALLS[call](lagfast.torch, torch.rand(100, 8, requires_grad=True))
    assert not result[0].requires_grad
    [(operator, arguments)] = calls
    fresh = torch.utils._pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, arguments)
    torch.library.opcheck(operator, fresh)


def test_the_default_compiler_and_a_models_own_anchors(torch):
    def detect(values, anchors, strides):
        return lagfast.torch.detect(heads(values), anchors, strides, style="yolov5")[1] + 1

    compiled = torch.compile(detect, fullgraph=True)
    for scale in (1, 2):
        inputs = torch.rand(100, 8), torch.rand(3, 3, 2) * 99, torch.tensor([8.0, 16, 32]) * scale
        assert torch.equal(compiled(*inputs), detect(*inputs))


@pytest.mark.parametrize("how", ["compile", "export", "jit"])
@pytest.mark.parametrize("call", ["padded", "__call__"])
@pytest.mark.parametrize(
    ("outputs", "options"),
    [
        (heads, {"anchors": FOUND, "strides": np.array([8, 16, 32]), "style": "yolov5", "nm": 2}),
        (split, {"strides": (8, 16, 32), "style": "yolov8", "bins": 2, "classes": {1, 2}}),
        (lambda x: x.reshape(2, 8, -1), {"layout": "yolov8", "rotated": True}),
        (lambda x: [x[None], x], {"layout": "end-to-end"}),
    ],
    ids=["yolov5", "split", "rotated", "end-to-end"],
)
def test_a_decoder_is_an_operator(torch, outputs, options, call, how):
    decoder, plain = (api.Decoder(**options, max_det=40) for api in (lagfast.torch, lagfast))

    class Model(torch.nn.Module):
        def forward(self, values):
            given = outputs(values)
            return [
                part + 0 for part in (decoder.padded(given) if call == "padded" else decoder(given))
            ]

    first, second = torch.rand(2, 100, 8)
    model, expected = traced(torch, how, Model(), first), getattr(plain, call)(outputs(second))
    torch.testing.assert_close(list(model(second)), list(expected), rtol=0, atol=0)


def test_padded_has_static_shapes_and_is_safe_to_capture(torch):
    decoder = lagfast.torch.Decoder(strides=(8, 16, 32), style="yolov8", bins=2, max_det=7)
    arrays = [array.contiguous() for level in split(torch.rand(100, 8)) for array in level]
    torch.library.opcheck(torch.ops.lagfast.padded, (arrays, decoder._options))
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        rows, counts = decoder.padded(split(torch.rand(100, 8)))
    assert (rows.shape, counts.shape, counts.dtype) == ((2, 7, 7), (2,), torch.int32)
    operators = importlib.import_module("lagfast._inference.operators").SCHEMAS
    tags = {name: getattr(torch.ops.lagfast, name).default.tags for name in operators}
    assert [name for name in tags if torch.Tag.cudagraph_unsafe not in tags[name]] == [
        "box_iou",
        "padded",
    ]


def test_an_old_pytorch_is_named(torch):
    result = run_python("import torch; del torch.library.register_fake; import lagfast.torch")
    assert "ImportError: lagfast.torch needs PyTorch 2.4" in result.stderr


def test_the_arguments_are_those_of_the_plain_calls(torch):
    for name in lagfast.torch.__all__:
        ours, plain = (inspect.signature(getattr(api, name)) for api in (lagfast.torch, lagfast))
        described = [
            [(p.name, p.kind, p.default) for p in s.parameters.values()] for s in (ours, plain)
        ]
        assert described[0] == described[1]


@pytest.mark.parametrize("call", ["box_iou", "nms", "detect", "non_max_suppression"])
@pytest.mark.parametrize("how", ["compile", "export", "jit", "make_fx", "fx"])
def test_a_plain_call_is_never_frozen(torch, call, how):
    with pytest.raises(Exception, match=r"lagfast\.torch"):
        traced(torch, how, model_of(torch, call, lagfast), torch.rand(100, 8))(torch.rand(100, 8))


@pytest.mark.parametrize("call", ["nms", "detect"])
def test_a_plain_call_may_break_a_compiled_graph(torch, call):
    model = torch.compile(model_of(torch, call, lagfast), backend="aot_eager")
    for values in torch.rand(2, 100, 8):
        torch.testing.assert_close(model(values), CALLS[call](lagfast, values))


@pytest.mark.parametrize(
    ("api", "named"), [("lagfast", r"lagfast\.torch"), ("lagfast.torch", "lagfast::nms")]
)
def test_onnx_export_is_refused(torch, api, named):
    model = model_of(torch, "nms", importlib.import_module(api))
    with pytest.raises(RuntimeError, match=named):
        torch.onnx.export(model, (torch.rand(100, 8),), io.BytesIO(), dynamo=False)


def test_the_drop_ins_do_not_import_pytorch():
    code = "import sys, lagfast.autoanchor, lagfast.ultralytics; print('torch' in sys.modules)"
    assert run_python(code).stdout.strip() == "False"
