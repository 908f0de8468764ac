"""Imports the real programs that we compare with, or skips."""

import os
import warnings

import pytest

from .backends import REQUIRED

OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLOv5_AUTOINSTALL": "false"}

# Their warnings are not ours to mend.
ignore_peer_warnings = pytest.mark.filterwarnings("ignore")


def peer(name):
    os.environ.update(OFFLINE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if "peers" in REQUIRED:
            __import__(name)
        return pytest.importorskip(name)


def yolov5_config(name):
    return os.path.join(os.path.dirname(peer("yolov5").__file__), "models", name)
