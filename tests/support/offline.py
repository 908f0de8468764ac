"""Lets PyPI's YOLOv5 train with no network. It changes the process, so use it in a new one."""

import os
import shutil
import sys
from pathlib import Path
from unittest.mock import MagicMock

from .peers import OFFLINE

# Upload and dataset services that this edition imports, and that training does not use.
UNUSED_SERVICES = ("roboflow", "roboflow.core.version", "sahi.utils.file", "sahi.utils.coco")


def offline_trainer(folder):
    import matplotlib

    os.environ.update(OFFLINE, YOLOV5_CONFIG_DIR=str(folder))
    sys.modules.update({name: MagicMock() for name in UNUSED_SERVICES})
    # The trainer downloads a font unless it finds one.
    font = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
    shutil.copy(font, Path(folder) / "Arial.ttf")

    from yolov5 import train
    from yolov5.utils import downloads

    train.check_git_status = train.check_requirements = lambda *_, **__: None
    train.attempt_download_from_hub = downloads.attempt_download_from_hub = lambda *_, **__: None
    train.check_amp = lambda _: False
    return train
