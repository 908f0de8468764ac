"""Anchor boxes for object detectors, and the decoding of their output."""

from ._anchors import Anchors
from ._datasets import load_labels
from ._detect import decode, detect, non_max_suppression
from ._files import FileContentError
from ._info import info
from ._labels import Labels
from ._nms import batched_nms, box_iou, nms
from ._primitives import fitness, ratio_kmeans, wh_iou
from ._report import LayerReport, Report, SizeReport
from ._search import evaluate, kmeans_anchors, layered_anchors
from ._settings import Settings

__version__ = "0.1.0"

__all__ = [
    "Anchors",
    "FileContentError",
    "Labels",
    "LayerReport",
    "Report",
    "Settings",
    "SizeReport",
    "batched_nms",
    "box_iou",
    "decode",
    "detect",
    "evaluate",
    "fitness",
    "info",
    "kmeans_anchors",
    "layered_anchors",
    "load_labels",
    "nms",
    "non_max_suppression",
    "ratio_kmeans",
    "wh_iou",
]
