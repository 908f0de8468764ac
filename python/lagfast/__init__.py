"""Anchor boxes for object detectors, and the decoding of their output."""

from ._anchors import Anchors
from ._info import info
from ._primitives import fitness, ratio_kmeans, wh_iou
from ._report import LayerReport, Report, SizeReport
from ._search import evaluate, kmeans_anchors, layered_anchors
from ._settings import Settings

__version__ = "0.1.0"

__all__ = [
    "Anchors",
    "LayerReport",
    "Report",
    "Settings",
    "SizeReport",
    "evaluate",
    "fitness",
    "info",
    "kmeans_anchors",
    "layered_anchors",
    "ratio_kmeans",
    "wh_iou",
]
