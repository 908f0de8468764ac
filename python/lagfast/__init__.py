"""Anchor boxes for object detectors, and the decoding of their output."""

from ._anchors import Anchors
from ._datasets import load_labels
from ._files import FileContentError
from ._info import info
from ._labels import Labels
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
    "evaluate",
    "fitness",
    "info",
    "kmeans_anchors",
    "layered_anchors",
    "load_labels",
    "ratio_kmeans",
    "wh_iou",
]
