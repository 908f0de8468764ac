"""What 0.3.0 stored opens whole. `calls.py` made the files, and their paths were then removed."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from stored import calls
from support.peers import ignore_peer_warnings, peer

FOLDER = Path(__file__).with_name("version1")


def assert_as_stored(results, first=0):
    with np.load(FOLDER / "results.npz") as stored:
        for ours, theirs in zip(results, list(stored.values())[first:], strict=True):
            assert len(theirs)
            assert_array_equal(ours, theirs)


def test_a_pickled_decoder():
    decoder = pickle.loads((FOLDER / "decoder.pickle").read_bytes())
    assert_as_stored(decoder.padded([calls.head()]), first=-2)
    [found] = decoder.in_photo([calls.head()], lagfast.Frame(32, 64))
    assert_array_equal(found.scores, decoder([calls.head()])[0][:, 4])


@ignore_peer_warnings
def test_graphs_with_our_operators():
    torch, _ = peer("torch"), peer("lagfast.torch")
    heads = torch.from_numpy(calls.head())
    assert_as_stored(torch.jit.load(FOLDER / "traced.pt")(heads))
    assert_as_stored(torch.export.load(FOLDER / "exported.pt2").module()(heads))
    assert_as_stored(
        pickle.loads((FOLDER / "torch_decoder.pickle").read_bytes()).padded([heads]), -2
    )


@pytest.mark.filterwarnings("ignore:there is no val", "ignore:left . images out")
def test_a_tiled_set(tmp_path):
    labels = lagfast.load_labels(FOLDER / "tiles/data.yaml")
    assert labels.class_names == {0: "car", 1: "hall"} and not labels.skipped
    assert_allclose(labels.boxes, [calls.BOXES[0], *calls.BOXES * 0.4], atol=1e-3)
    again = lagfast.write_tiles(FOLDER / "tiles", tmp_path / "out", 80)
    assert len(lagfast.load_labels(again.data)) == 3
