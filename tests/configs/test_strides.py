import pytest
import yaml

from lagfast._configs import open_config
from support import configs
from support.writers import put

HALVE = [-1, 1, "Conv", [16, 3, 2]]
ATTEND = [-1, 1, "CBAM", [16]]
DOUBLE = [-1, 1, "nn.Upsample", [None, 2, "nearest"]]


def traced(folder, layers, inputs, head="Detect"):
    model = {"anchors": 3, "backbone": layers, "head": [[inputs, 1, head, ["nc", "anchors"]]]}
    return open_config(put(folder / "m.yaml", yaml.safe_dump(model))).strides


def test_yolov7s_modules(tmp_path):
    layers = [[-1, 1, "ReOrg", []], HALVE, [-1, 1, "DownC", [64]], [-1, 1, "MP", []]]
    layers += [[-1, 1, "SP", [5]], [-1, 1, "DownC", [64, 1, 4]], [-1, 1, "RepConv", [64, 3, 1]]]
    assert traced(tmp_path, layers, [2, 4, 6], "IDetect") == [8, 16, 64]
    # The second half of the inputs feeds the auxiliary head, which has the same anchors.
    assert traced(tmp_path, layers, [2, 4, 2, 3], "IAuxDetect") == [8, 16]


@pytest.mark.parametrize(
    ("layers", "inputs", "strides"),
    [
        ([HALVE, HALVE, HALVE, ATTEND], [1, 2], [4, 8]),
        ([HALVE, HALVE, HALVE, ATTEND], [1, 3], None),
        ([HALVE, HALVE, HALVE, ATTEND, DOUBLE, [[-1, 1], 1, "Concat", [1]]], [5, 3], [4, 8]),
        ([HALVE, HALVE, [-1, 1, "SPD", []], DOUBLE, [[-1, 1], 1, "Concat", [1]]], [4, 2], [4, 8]),
        ([ATTEND, HALVE, HALVE, DOUBLE, [[-1, 1], 1, "Concat", [1]]], [4, 2], None),
        ([HALVE, HALVE, [[-1, 0], 1, "Concat", [1]]], [0, 2], None),
        ([HALVE, [-1, 2, "Conv", [16, 3, 2]]], [0, 1], None),
    ],
    ids=["unused", "last", "joined", "joined, halving", "stem", "contradiction", "repeated"],
)
def test_unknown_modules_are_settled_by_the_graph_or_not_at_all(tmp_path, layers, inputs, strides):
    assert traced(tmp_path, layers, inputs) == strides


def test_darknet_strides_below_four(tmp_path):
    text = configs.darknet([(4, "3,4,5"), (2, "0,1,2")])
    assert open_config(put(tmp_path / "a.cfg", text)).strides == [2, 4]
