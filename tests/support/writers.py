"""Writes a small dataset in each format. A dataset is a list of (width, height, boxes), and a box
is (class, left, top, w, h) in whole pixels."""

import json
import re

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
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": w, "height": h}
            for i, (w, h, _) in enumerate(dataset)
        ],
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


def xview(root, dataset):
    features = []
    for i, (width, height, boxes) in enumerate(dataset):
        put_image(root / "train_images" / f"{i}.tif", width, height)
        for cls, x, y, w, h in boxes:
            bounds = f"{x},{y},{x + w},{y + h}"
            own = {"bounds_imcoords": bounds, "image_id": f"{i}.tif", "type_id": NAMES[cls]}
            features.append({"type": "Feature", "properties": own, "geometry": None})
    document = {"type": "FeatureCollection", "features": features}
    return [put(root / "boxes.geojson", json.dumps(document, indent=1))]


def fair1m(root, dataset):
    def as_fair1m(box):
        x1, y1, x2, y2 = box.groups()[1:]
        ring = [(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)]
        points = "".join(f"<point>{x},{y}</point>" for x, y in ring)
        return f"<possibleresult>{box[1]}</possibleresult>\n<points>{points}</points>"

    pattern = r"(<name>\w+</name>)\n<bndbox>" + r"<\w+>([\d.]+)</\w+>" * 4 + "</bndbox>"
    texts = (re.sub(pattern, as_fair1m, voc_text(*one)) for one in dataset)
    return [put(root / "labelXml" / f"{i}.xml", text) for i, text in enumerate(texts)]


def labelme_text(width, height, shapes):
    document = {"shapes": shapes, "imagePath": "a.png", "imageWidth": width, "imageHeight": height}
    return json.dumps(document, indent=1)


def labelme(root, dataset):
    def shape(cls, x, y, w, h):
        return {"label": NAMES[cls], "points": [[x + w, y], [x, y + h]], "shape_type": "rectangle"}

    texts = (labelme_text(w, h, [shape(*box) for box in boxes]) for w, h, boxes in dataset)
    return [put(root / f"{i}.json", text) for i, text in enumerate(texts)]


def cvat_text(images):
    return f"<annotations>\n<version>1.1</version>\n{images}</annotations>\n"


def cvat(root, dataset):
    text = ""
    for i, (width, height, boxes) in enumerate(dataset):
        text += f'<image name="{i}.jpg" width="{width}" height="{height}">\n'
        for cls, x, y, w, h in boxes:
            text += f'<box label="{NAMES[cls]}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>\n'
        text += "</image>\n"
    return [put(root / "annotations.xml", cvat_text(text))]


def ndjson_text(images):
    first = {"type": "dataset", "class_names": dict(enumerate(NAMES))}
    return "".join(json.dumps(record) + "\n" for record in (first, *images))


def ndjson(root, dataset):
    images = []
    for i, (width, height, boxes) in enumerate(dataset):
        rows = [
            [cls, (x + w / 2) / width, (y + h / 2) / height, w / width, h / height]
            for cls, x, y, w, h in boxes
        ]
        size = {"width": width, "height": height}
        images.append(
            {"file": f"{i}.jpg", **size, "split": "train", "annotations": {"boxes": rows}}
        )
    return [put(root / "boxes.ndjson", ndjson_text(images))]


WRITERS = (yolo, visdrone, dota, voc, coco, csv, xview, fair1m, labelme, cvat, ndjson)
FORMATS = {writer.__name__: writer for writer in WRITERS}


def tree(root, files):
    """Each file's text; or None for an image of 1000 x 500."""
    for name, text in files.items():
        put_image(root / name, 1000, 500) if text is None else put(root / name, text)
    return root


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
