"""Lets PyPI's YOLOv5 train with no network. It changes the process, so use it in a new one."""

import runpy
from pathlib import Path

from .data import ROOT


def offline_trainer(folder):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "accuracy" / "offline.py"))
    benchmark["go_offline"](Path(folder))

    from yolov5 import train
    from yolov5.utils import downloads

    train.check_git_status = train.check_requirements = lambda *_, **__: None
    train.attempt_download_from_hub = downloads.attempt_download_from_hub = lambda *_, **__: None
    train.check_amp = lambda _: False
    return train
