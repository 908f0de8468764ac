"""The anchor searches, beside YOLOv5's `kmean_anchors`."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

import lagfast
import plain
from answers import check, check_layers
from harness import Row, in_new_process, peer, quiet, timed
from inputs import aerial_sizes, load_dataset


def run(options: Namespace) -> Iterator[Row]:
    dataset = load_dataset(options.dataset)
    boxes = dataset.sizes(416)
    peers, peer_fitness = {}, None
    if yolov5 := peer("yolov5.utils.autoanchor"):
        np.random.seed(0)
        with quiet():
            work = partial(yolov5.kmean_anchors, dataset.as_trainers_hold_it(), 9, 416)
            peers["YOLOv5"], theirs = timed(work)
        peer_fitness = plain.ratio_fitness(boxes, theirs)

    seconds, found = timed(partial(lagfast.layered_anchors, boxes))
    check_layers(boxes, found)
    note = "fitness " + " / ".join(f"{layer.fitness or 0:.4f}" for layer in found.report.layers)
    yield Row("`layered_anchors`", len(boxes), seconds, peers, 1000, note=note)

    seconds, found = timed(partial(lagfast.kmeans_anchors, boxes, metric="ratio"))
    fitness = plain.ratio_fitness(boxes, found)
    check(abs(fitness - found.report.fitness) < 1e-5, "the reported fitness")
    check(fitness >= (peer_fitness or 0), "kmeans_anchors is less fit than the peer")
    note = f"fitness {fitness:.4f}" + (f", peer {peer_fitness:.4f}" if peer_fitness else "")
    yield Row('`kmeans_anchors(metric="ratio")`', len(boxes), seconds, peers, 500, note=note)

    for count in (n for n in (10**7, 10**8) if n <= options.max_boxes):
        many = aerial_sizes(count)
        seconds, found = timed(partial(lagfast.layered_anchors, many))
        check_layers(many, found)
        row = Row("`layered_anchors`, distinct synthetic boxes", count, seconds)
        if count == 10**7:
            row.peers, row.target, row.note = peers, 250, f"the peer had {len(boxes):,} boxes"
        elif sys.platform == "linux":
            setup = f"import inputs, lagfast; boxes = inputs.aerial_sizes({count})"
            _, megabytes = in_new_process(setup, "lagfast.layered_anchors(boxes)")
            row.note = f"{megabytes:.0f} MB beyond the input"
        yield row
