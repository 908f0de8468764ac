"""Paints an image for each scene of synthetic_aerial.csv, and saves them as a YOLO dataset.

python examples/draw_sample.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import yaml
from PIL import Image, ImageDraw

import lagfast

COLOURS = {"building": "#b5651d", "car": "#2060e0", "pedestrian": "#f0e020", "truck": "#f4f4f4"}
GROUND = "#46553c"
EVERY_NTH_VALIDATES = 6


def draw(folder: Path) -> None:
    labels = lagfast.load_labels(Path(__file__).with_name("synthetic_aerial.csv"))
    for index, size in enumerate(labels.image_wh.tolist()):
        own = np.flatnonzero(labels.image == index)
        largest_first = own[np.argsort(-labels.wh[own].prod(axis=1))]
        image, rows = Image.new("RGB", size, GROUND), []
        for box, cls in zip(labels.boxes[largest_first], labels.cls[largest_first], strict=True):
            ImageDraw.Draw(image).rectangle(box.tolist(), COLOURS[labels.class_names[cls]], "black")
            rows.append([cls, *(box[:2] + box[2:]) / 2 / size, *(box[2:] - box[:2]) / size])

        split = "train" if index % EVERY_NTH_VALIDATES else "val"
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
        image.save(folder / "images" / split / f"{index}.jpg")
        np.savetxt(folder / "labels" / split / f"{index}.txt", rows, "%d %f %f %f %f")
    places = {"path": str(folder.resolve()), "train": "images/train", "val": "images/val"}
    (folder / "data.yaml").write_text(yaml.safe_dump({**places, "names": labels.class_names}))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    draw(Path(sys.argv[1]))
