"""Keeps PyPI's YOLOv5 off the network."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from unittest.mock import MagicMock

OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false", "YOLOv5_AUTOINSTALL": "false"}
# Upload and dataset services that this edition imports, and that training does not use.
UNUSED_SERVICES = ("roboflow", "roboflow.core.version", "sahi.utils.file", "sahi.utils.coco")


def go_offline(folder: Path) -> None:
    """Call this before importing yolov5."""
    import matplotlib

    os.environ.update(OFFLINE, YOLOV5_CONFIG_DIR=str(folder))
    sys.modules.update({name: MagicMock() for name in UNUSED_SERVICES})
    # The trainer downloads a font unless it finds one.
    font = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
    shutil.copy(font, folder / "Arial.ttf")
