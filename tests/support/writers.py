"""Writes a small dataset in each format. A dataset is a list of (width, height, boxes), and a box
is (class, left, top, w, h) in whole pixels."""

import json

from PIL import Image

NAMES = ["pedestrian", "people", "bicycle"]
SMALL = [
    (200, 100, [(0, 10, 20, 30, 40), (2, 0, 0, 200, 8)]),
    (80, 160, [(1, 5, 6, 2, 64)]),
]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def put_image(path, width, height, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (width, height)).save(path, **options)


def _per_image(root, dataset, folder, row, header=""):
    files = []
    for i, (width, height, boxes) in enumerate(dataset):
        put_image(root / "images" / f"{i}.jpg", width, height)
        text = header + "".join(row(width, height, *box) + "\n" for box in boxes)
        files.append(put(root / folder / f"{i}.txt", text))
    return files


def yolo(root, dataset):
    def row(width, height, cls, x, y, w, h):
        return f"{cls} {(x + w / 2) / width} {(y + h / 2) / height} {w / width} {h / height}"

    put(root / "data.yaml", f"train: images\nnames: {NAMES}\n")
    return _per_image(root, dataset, "labels", row)


def visdrone(root, dataset):
    def row(width, height, cls, x, y, w, h):
        return f"{x},{y},{w},{h},1,{cls + 1},0,0"

    return _per_image(root, dataset, "annotations", row)


def dota(root, dataset):
    def row(width, height, cls, x, y, w, h):
        return f"{x} {y + h / 2} {x + w / 2} {y} {x + w} {y + h / 2} {x} {y + h} {NAMES[cls]} 0"

    return _per_image(root, dataset, "labelTxt", row, "imagesource:GoogleEarth\ngsd:0.2\n")


def voc_text(width, height, boxes):
    objects = "".join(
        f"<object><name>{NAMES[cls]}</name>\n<bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>\n"
        for cls, x, y, w, h in boxes
    )
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return f'<?xml version="1.0"?>\n<annotation>{size}\n{objects}</annotation>\n'


def voc(root, dataset):
    return [put(root / "Annotations" / f"{i}.xml", voc_text(*one)) for i, one in enumerate(dataset)]


def coco(root, dataset):
    document = {
        "images": [{"id": i, "width": w, "height": h} for i, (w, h, _) in enumerate(dataset)],
        "annotations": [
            {"image_id": i, "category_id": cls, "bbox": box, "segmentation": [[1, 2, 3, 4]]}
            for i, (_, _, boxes) in enumerate(dataset)
            for cls, *box in boxes
        ],
        "categories": [{"id": i, "name": name} for i, name in enumerate(NAMES)],
    }
    return [put(root / "boxes.json", json.dumps(document, indent=1))]


def csv(root, dataset):
    rows = [
        f"{i}.jpg,{width},{height},{NAMES[cls]},{x},{y},{x + w},{y + h}\n"
        for i, (width, height, boxes) in enumerate(dataset)
        for cls, x, y, w, h in boxes
    ]
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    return [put(root / "boxes.csv", header + "".join(rows))]


FORMATS = {writer.__name__: writer for writer in (yolo, visdrone, dota, voc, coco, csv)}


def expected(dataset):
    return sorted(
        (width, height, NAMES[cls], w, h)
        for width, height, boxes in dataset
        for cls, _, _, w, h in boxes
    )


def contents(labels):
    return sorted(
        (*labels.image_wh[image].tolist(), labels.class_names[cls], round(w, 3), round(h, 3))
        for image, cls, (w, h) in zip(labels.image, labels.cls, labels.wh.tolist(), strict=True)
    )
