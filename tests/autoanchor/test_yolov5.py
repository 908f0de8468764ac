"""With the real model, data loader and training loop of PyPI's yolov5."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lagfast
from lagfast.autoanchor import check_anchors
from support.data import aerial_sizes, run_python, unpack
from support.peers import ignore_peer_warnings, peer, yolov5_config
from support.trainer import dataset_of, pixels_of

pytestmark = ignore_peer_warnings


def build(name, **options):
    return peer("yolov5.models.yolo").Model(yolov5_config(name), **options).eval()


@pytest.mark.parametrize(
    "name", ["yolov5n.yaml", "segment/yolov5n-seg.yaml", "hub/yolov3-tiny.yaml"]
)
def test_a_model_that_has_run_predicts_with_the_new_anchors(name):
    torch = peer("torch")
    model, image = build(name), torch.rand(1, 3, 64, 64)
    with torch.no_grad():
        before, old = model(image)[0], pixels_of(model)
        check_anchors(dataset_of(aerial_sizes(999) / 4), model, b=0.05)
        after = model(image)[0]
    growth = pixels_of(model)[0, 0] / old[0, 0]
    assert (growth < 0.9).all()
    assert_allclose(after[0, 0, 2:4] / before[0, 0, 2:4], growth, rtol=1e-5)


def test_real_placeholders_are_replaced():
    model = build("yolov5n.yaml", anchors=3)
    check_anchors(dataset_of([[8, 10]] * 9), model)
    assert pixels_of(model).min() > 5


@pytest.mark.real_data
def test_the_real_loader_gives_what_our_reader_does(tmp_path):
    cars = unpack("cars", tmp_path)
    create = peer("yolov5.utils.dataloaders").create_dataloader
    _, dataset = create(str(cars / "train" / "images"), 320, 4, 32, workers=0)
    model, other = build("yolov5n.yaml"), build("yolov5n.yaml")
    check_anchors(dataset, model=model, thr=4.0, imgsz=320, force=True)
    check_anchors(cars / "data.yaml", other, imgsz=320, force=True)
    ours, theirs = (
        lagfast.evaluate(cars, pixels_of(m), 320, metric="ratio") for m in (other, model)
    )
    assert theirs.layers[0].fitness == pytest.approx(ours.layers[0].fitness, abs=0.001)


TRAIN = """
import torch
from lagfast.autoanchor import check_anchors
from support.offline import offline_trainer

train = offline_trainer({folder!r})

def spy(dataset, model, **options):
    check_anchors(dataset, model, **options)
    head = model.model[-1]
    torch.save(head.anchors.clone(), {folder!r} + "/installed.pt")

train.check_anchors = spy
train.run(data={folder!r} + "/data.yaml", cfg={config!r}, weights="", imgsz=128, batch_size=16,
          epochs=1, workers=0, device="cpu", noplots=True, project={folder!r}, name="run")
"""


@pytest.mark.real_data
def test_a_short_training_saves_our_anchors(tmp_path):
    torch, cars = peer("torch"), unpack("cars", tmp_path)
    config = yolov5_config("yolov5n.yaml")
    (tmp_path / "data.yaml").write_text(
        f"train: {cars}/train/images\nval: {cars}/valid/images\nnc: 4\nnames: [a, b, c, d]\n"
    )
    code = TRAIN.format(folder=str(tmp_path), config=config)
    result = run_python(code, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1")
    assert result.returncode == 0, result.stderr[-3000:]
    assert "lagfast: installing" in result.stdout

    losses = np.loadtxt(tmp_path / "run" / "results.csv", delimiter=",", skiprows=1)[1:4]
    assert np.isfinite(losses).all() and (losses > 0).all()
    peer("yolov5.models.yolo")
    saved = torch.load(tmp_path / "run" / "weights" / "last.pt", weights_only=False)["model"]
    installed = torch.load(tmp_path / "installed.pt")
    assert_array_equal(saved.model[-1].anchors, installed.half())
    assert not torch.equal(installed, build("yolov5n.yaml").model[-1].anchors)
