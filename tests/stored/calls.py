"""What the stored files were made from. `python calls.py FOLDER` stores those of a release."""

import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import lagfast
from lagfast._cli import main

ANCHORS, STRIDES = [[10, 13, 16, 30]], [8]
BOXES = np.float32([[10, 10, 30, 20], [60, 5, 200, 70]])


def head():
    return (np.sin(np.arange(224, dtype="f4") * 7).round(2) * 3).reshape(1, 14, 4, 4)


def decoder(api):
    return api.Decoder(ANCHORS, STRIDES, style="yolov5", conf_thres=0.3, classes=[1], max_det=5)


def every_operator():
    import torch

    import lagfast.torch as ops

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.decoder = decoder(ops)

        def forward(self, heads):
            rows = ops.decode([heads], ANCHORS, STRIDES, style="yolov5")
            boxes, scores = rows[0, :, :4], rows[0, :, 4]
            return (
                rows,
                *ops.detect([heads], ANCHORS, STRIDES, style="yolov5"),
                *ops.non_max_suppression(rows),
                ops.nms(boxes, scores, 0.3, fmt="cxcywh"),
                ops.batched_nms(boxes, scores, (scores > 0.5).long(), 0.3, fmt="cxcywh"),
                ops.box_iou(boxes, boxes, "cxcywh"),
                *self.decoder.padded([heads]),
            )

    return Model()


def store(folder):
    import torch

    (folder / "decoder.pickle").write_bytes(pickle.dumps(decoder(lagfast)))
    model, heads = every_operator(), torch.from_numpy(head())
    (folder / "torch_decoder.pickle").write_bytes(pickle.dumps(model.decoder))
    torch.jit.trace(model, heads).save(folder / "traced.pt")
    torch.export.save(torch.export.export(model, (heads,)), folder / "exported.pt2")
    np.savez_compressed(folder / "results.npz", *(own.numpy() for own in model(heads)))

    (source := folder / "source").mkdir()
    Image.new("L", (200, 80)).save(source / "a.png")
    rows = (
        f"a.png,{name},{','.join(map(str, box))}\n"
        for name, box in zip(["car", "hall"], BOXES, strict=True)
    )
    (source / "a.csv").write_text("filename,class,xmin,ymin,xmax,ymax\n" + "".join(rows))
    main(["tile", str(source), str(folder / "tiles"), "--tile", "80", "--png"])


if __name__ == "__main__":
    store(Path(sys.argv[1]))
