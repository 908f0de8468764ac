"""What the examples share: opening a photo, and printing detections."""

import numpy as np
from PIL import Image, ImageOps


def open_photo(path: str) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def show(found: np.ndarray, rotated: bool = False) -> None:
    box_columns = 5 if rotated else 4
    for row in found:
        score, label = row[box_columns : box_columns + 2]
        box = " ".join(f"{value:.0f}" for value in row[:box_columns])
        print(f"class {label:.0f}, score {score:.2f}: {box}")
