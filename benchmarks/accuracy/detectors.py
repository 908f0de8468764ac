"""Trained models as the function that `lagfast.detect_by_tiles` takes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lagfast
from lagfast._base.tiles import GREY
from lagfast._inference.scene import Detect
from models import allow_only_layers_in_checkpoints

LEAST_SCORE = 0.01


@dataclass
class Detector:
    detect: Detect
    fmt: str


def load(path: Path) -> Detector:
    return _end_to_end_tflite(path) if path.suffix == ".tflite" else _yolov5(path)


def _yolov5(path: Path) -> Detector:
    import torch

    allow_only_layers_in_checkpoints()
    # A training also saves its best fitness, as an array.
    rebuild_array = np.empty(0).__reduce__()[0]
    torch.serialization.add_safe_globals(
        [rebuild_array, np.ndarray, np.dtype, np.dtypes.Float64DType]
    )
    checkpoint = torch.load(path, "cpu", weights_only=True)
    model = (checkpoint.get("ema") or checkpoint["model"]).float().eval()

    def detect(tiles: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            rows, _ = model(torch.from_numpy(tiles).permute(0, 3, 1, 2) / 255)
        return lagfast.non_max_suppression(rows.numpy(), conf_thres=LEAST_SCORE)

    return Detector(detect, "xyxy")


def _end_to_end_tflite(path: Path) -> Detector:
    """An export of YOLO26. A tile that is smaller than its input is padded."""
    from ai_edge_litert.interpreter import Interpreter

    model = Interpreter(str(path))
    model.allocate_tensors()
    [given], [result] = model.get_input_details(), model.get_output_details()
    _, height, width, _ = given["shape"]
    rotated = bool(result["shape"][-1] == 7)
    decoder = lagfast.Decoder(layout="end-to-end", rotated=rotated, conf_thres=LEAST_SCORE)

    def rows_of(tile: np.ndarray) -> np.ndarray:
        pixels = np.full(given["shape"], GREY, np.float32)
        pixels[0, : tile.shape[0], : tile.shape[1]] = tile
        model.set_tensor(given["index"], pixels / 255)
        model.invoke()
        [rows] = decoder(model.get_tensor(result["index"]))
        rows[:, :4] *= (width, height, width, height)
        return rows

    return Detector(lambda tiles: list(map(rows_of, tiles)), "cxcywhr" if rotated else "xyxy")
