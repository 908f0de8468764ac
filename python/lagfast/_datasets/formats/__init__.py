"""One file for each format. To add one, write its file and list it here."""

from . import coco, csv, cvat, dota, fair1m, labelme, map, ndjson, visdrone, voc, xview, yolo

# Of two copies of a dataset, the one in the earlier format is read.
_MODULES = (visdrone, dota, yolo, voc, coco, csv, xview, fair1m, labelme, cvat, ndjson, map)
FORMATS = {module.FORMAT.name: module.FORMAT for module in _MODULES}
