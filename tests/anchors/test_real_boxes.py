import numpy as np
import pytest
from pytest import approx

import lagfast
from support.data import COCO_ANCHORS, real_sizes

# The best that a long multi-start search found: LAG's three layers, then nine anchors on all boxes.
BEST_KNOWN = {
    ("visdrone_train", 416, "iou"): [0.5466, 0.7001, 0.7410, 0.6843],
    ("visdrone_train", 416, "ratio"): [0.6333, 0.7641, 0.7999, 0.7535],
    ("dior_trainval", 416, "iou"): [0.5511, 0.6339, 0.5947, 0.6449],
    ("dior_trainval", 416, "ratio"): [0.6492, 0.7171, 0.6739, 0.7232],
    ("kitti", 640, "iou"): [0.6378, 0.6489, 0.7167, 0.7190],
    ("kitti", 640, "ratio"): [0.7134, 0.7261, 0.7739, 0.7858],
    ("bccd", 640, "iou"): [0.8487, 0.8451, 0.8407, 0.8841],
    ("bccd", 640, "ratio"): [0.8875, 0.8844, 0.8818, 0.9148],
}


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "I", "metric"), BEST_KNOWN)
def test_ten_seeds_reach_the_best_known_fitness(name, I, metric):
    boxes = real_sizes(name, I)
    for seed in range(10):
        layers = lagfast.layered_anchors(boxes, I, metric=metric, seed=seed).report.layers
        whole = lagfast.kmeans_anchors(boxes, I, metric=metric, seed=seed).report
        reached = [part.fitness for part in (*layers, whole)]
        assert np.subtract(BEST_KNOWN[name, I, metric], reached).max() < 0.001


def test_visdrone_gives_the_published_figures():
    report = lagfast.evaluate(real_sizes("visdrone_train", 640), COCO_ANCHORS, 640)
    assert report.bpr == approx(0.933, abs=0.002)  # the trainer jitters sizes by 10%
    assert report.anchors_per_target == approx(2.95, abs=0.01)
    layers = lagfast.evaluate(real_sizes("visdrone_train", 416), COCO_ANCHORS).layers
    assert [layer.boxes for layer in layers] == approx([337_283, 38_005, 5_921], abs=2)
