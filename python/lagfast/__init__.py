"""Anchor boxes for object detectors, and the decoding of their output."""

from ._anchors.figures import LayerReport, SizeReport
from ._anchors.kernels import fitness, ratio_kmeans, wh_iou
from ._anchors.report import Report
from ._anchors.result import Anchors
from ._anchors.search import evaluate, kmeans_anchors, layered_anchors
from ._anchors.settings import Settings
from ._base.files import FileContentError
from ._base.tiles import tile_windows
from ._compare import Comparison, compare_anchors
from ._datasets.labels import Labels
from ._datasets.load import load_labels
from ._inference.box_ops import batched_nms, box_iou, nms
from ._inference.decoder import Decoder
from ._inference.detect import decode, detect, non_max_suppression
from ._inference.detections import Detections, Masks
from ._inference.detector import Detector
from ._inference.frame import Frame, letterbox, to_image
from ._inference.merge import merge_tiles
from ._inference.scene import detect_by_tiles
from ._info import info
from ._training_set.plan import Option, Plan, plan
from ._training_set.tiles import WrittenTiles, write_tiles

__version__ = "0.4.0"

__all__ = [
    "Anchors",
    "Comparison",
    "Decoder",
    "Detections",
    "Detector",
    "FileContentError",
    "Frame",
    "Labels",
    "LayerReport",
    "Masks",
    "Option",
    "Plan",
    "Report",
    "Settings",
    "SizeReport",
    "WrittenTiles",
    "batched_nms",
    "box_iou",
    "compare_anchors",
    "decode",
    "detect",
    "detect_by_tiles",
    "evaluate",
    "fitness",
    "info",
    "kmeans_anchors",
    "layered_anchors",
    "letterbox",
    "load_labels",
    "merge_tiles",
    "nms",
    "non_max_suppression",
    "plan",
    "ratio_kmeans",
    "tile_windows",
    "to_image",
    "wh_iou",
    "write_tiles",
]
