"""Imports the real programs that we compare with, or skips."""

import importlib
import os
import warnings

import pytest

from .required import skip_unless_required

OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLOv5_AUTOINSTALL": "false"}

# Their warnings are not ours to mend.
ignore_peer_warnings = pytest.mark.filterwarnings("ignore")


def peer(name):
    os.environ.update(OFFLINE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError:
            skip_unless_required("peers", "needs the peers: see benchmarks/peers.txt")


def yolov5_config(name):
    return os.path.join(os.path.dirname(peer("yolov5").__file__), "models", name)
