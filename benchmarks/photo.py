"""From a photo to finished results, beside ultralytics, EdgeFirst and OpenCV."""

from __future__ import annotations

import os
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import lagfast
from answers import check
from harness import Row, compared, peer, quiet, timed, writing
from inputs import load_decoded

IOU = 0.7
OTHER_SIZES = ((1001, 667), (4000, 3000))  # in which the border does not end on a cell, and large


def run(options: Namespace) -> Iterator[Row]:
    if not (peer("cv2") and peer("ultralytics.utils.nms")):
        return
    yield from letterboxing()
    yield boxes("boxes", load_decoded(options.decoded), 640, (810, 1080), num_classes=80)
    if options.poses:
        rows = np.load(options.poses)["yolov8_rows"]
        pixels = rows * np.float32([320] * 4 + [1] + [320, 320, 1] * 17)[:, None]
        yield boxes("keypoints", pixels, 320, (810, 1080), num_classes=1, keypoints=(17, 3))
    if options.segments:
        data = np.load(options.segments)
        for name in ("bus", "crowd"):
            outputs = [data[f"{name}_rows"], data[f"{name}_protos"]]
            for size in (tuple(data[f"{name}_size"].tolist()), *OTHER_SIZES):
                yield from masks(name, outputs, data["quantization"], size)
    if peer("onnxruntime"):
        yield from whole_frames()


def photo_of(width: int, height: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def letterboxing() -> Iterator[Row]:
    cv2 = peer("cv2")
    settings = cv2.dnn.Image2BlobParams((1 / 255,) * 3, (640, 640))
    settings.paddingmode, settings.borderValue = cv2.dnn.DNN_PMODE_LETTERBOX, (114,) * 3

    def in_steps(photo: np.ndarray, frame: lagfast.Frame) -> np.ndarray:
        (x, y), (width, height) = frame.corner, frame.resized_size
        batch = np.full((1, 3, 640, 640), 114 / 255, np.float32)
        planes = cv2.split(cv2.resize(photo, (width, height)))
        for plane, own in zip(batch[0], planes, strict=True):
            inner = plane[y : y + height, x : x + width]
            cv2.multiply(own, 1 / 255, inner, dtype=cv2.CV_32F)
        return batch

    for size in ((1920, 1080), (500, 375), (4000, 3000)):
        photo = photo_of(*size)
        batch, frame = lagfast.letterbox(photo, 640)
        works = {
            "": lambda photo=photo: lagfast.letterbox(photo, 640)[0],
            "OpenCV": partial(cv2.dnn.blobFromImageWithParams, photo, settings),
            "OpenCV, in steps": partial(in_steps, photo, frame),
        }
        work = "`letterbox`, from {} x {} to floats at 640".format(*size)
        row, answers = compared(work, 0, works, writing(batch))
        check(np.abs(answers[""] - answers["OpenCV, in steps"]).max() < 1.01 / 255, "pixels differ")
        yield row


def boxes(name: str, rows: np.ndarray, side: int, size: tuple[int, int], **facts: Any) -> Row:
    torch, ops = peer("torch"), peer("ultralytics.utils.ops")
    suppress, shape = peer("ultralytics.utils.nms").non_max_suppression, (side, side)
    tensor = torch.tensor(rows)

    @torch.inference_mode()
    def theirs() -> tuple[Any, Any]:
        # It overwrites the boxes of its input, so its copy is of those alone.
        saved = tensor[:, :4].clone()
        [found] = suppress(tensor, iou_thres=IOU, nc=facts["num_classes"])
        tensor[:, :4] = saved
        points = found[:, 6:].view(len(found), -1, 3) if "keypoints" in facts else None
        corners = ops.scale_boxes(shape, found[:, :4], size[::-1])
        return corners, None if points is None else ops.scale_coords(shape, points, size[::-1])

    decoder = lagfast.Decoder(layout="yolov8", iou_thres=IOU, **facts)
    works = {"": partial(decoder.in_photo, rows, lagfast.Frame(side, size)), "ultralytics": theirs}
    row, answers = compared(f"Outputs to {name} in the photo", rows.shape[2], works)
    [found], (corners, points) = answers.values()
    check(np.allclose(found.boxes, corners, atol=1), "the boxes differ")
    check(points is None or np.allclose(found.keypoints, points, atol=1), "the keypoints differ")
    return row


def masks(name: str, outputs: list[Any], pairs: Any, size: tuple[int, int]) -> Iterator[Row]:
    frame = lagfast.Frame(320, size)
    facts = {"layout": "yolov8", "num_classes": 80, "masks": 32, "iou_thres": IOU}
    rows, prototypes = (
        np.float32((own - zero) * scale) for own, (scale, zero) in zip(outputs, pairs, strict=True)
    )
    rows[:, :4] *= 320
    rows[:, 4:84] -= np.arange(rows.shape[2]) * 1e-7  # or the peer would break ties in its own way
    floats = [rows, np.ascontiguousarray(prototypes.transpose(0, 3, 1, 2))]
    decoder = lagfast.Decoder(**facts)
    title = "Outputs to masks, `{}` at {} x {}".format(name, *size)

    works = {"": partial(decoder.in_photo, floats, frame)}
    works["ultralytics"] = partial(ultralytics_masks, floats, size)
    yield checked_masks(*compared(f"{title}, floats", rows.shape[2], works), 0.99)

    works = {"": partial(lagfast.Decoder(**facts, quantization=pairs).in_photo, outputs, frame)}
    works["OpenCV inside each box"] = partial(opencv_masks, decoder, floats, frame)
    if peer("edgefirst.image"):
        works["EdgeFirst"] = edgefirst_masks(outputs, pairs, frame)
    yield checked_masks(*compared(f"{title}, int8", rows.shape[2], works), 0.9)


def checked_masks(row: Row, answers: dict[str, Any], least_iou: float) -> Row:
    [found] = answers.pop("")
    area = sum(int(mask.sum()) for mask in found.masks)
    for name, theirs in answers.items():
        if name == "ultralytics":
            ours, theirs = found.masks.dense(), theirs[theirs.any(axis=(1, 2))].astype(bool)
            alike = (ours & theirs).sum() / (ours | theirs).sum()
        else:  # their crops have other borders
            areas = area, sum(np.count_nonzero(mask) for mask in theirs)
            alike = min(areas) / max(areas)
        check(alike >= least_iou, f"the masks differ from those of {name}")
    row.note = f"{len(found)} objects"
    return row


def ultralytics_masks(floats: list[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    torch, ops = peer("torch"), peer("ultralytics.utils.ops")
    with torch.inference_mode():
        rows, prototypes = torch.tensor(floats[0]), torch.from_numpy(floats[1])
        [found] = peer("ultralytics.utils.nms").non_max_suppression(rows, iou_thres=IOU, nc=80)
        corners = ops.scale_boxes((320, 320), found[:, :4], size[::-1])
        return ops.process_mask_native(prototypes[0], found[:, 6:], corners, size[::-1]).numpy()


def opencv_masks(decoder: Any, floats: list[np.ndarray], frame: Any) -> list[np.ndarray]:
    """It gets our boxes, and prototypes that are already floats."""
    cv2, [rows] = peer("cv2"), decoder(floats)
    _, channels, height, width = floats[1].shape
    logits = (rows[:, 6:] @ floats[1].reshape(channels, -1)).reshape(-1, height, width)
    across, down = np.divide(frame.resized_size, frame.image_size) / 4
    left, top = np.divide(frame.corner, 4) - 0.5
    found = []
    for own, box in zip(logits, np.ceil(frame.to_image(rows)[:, :4]).astype(int), strict=True):
        x1, y1, x2, y2 = box.tolist()
        shift = left + (x1 + 0.5) * across, top + (y1 + 0.5) * down
        transform = np.array([[across, 0, shift[0]], [0, down, shift[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        if x2 > x1 and y2 > y1:
            size = x2 - x1, y2 - y1
            found.append(
                cv2.warpAffine(own, transform, size, None, flags, cv2.BORDER_REPLICATE) > 0
            )
    return found


def edgefirst_masks(outputs: list[np.ndarray], pairs: Any, frame: Any) -> Any:
    os.environ["EDGEFIRST_FORCE_BACKEND"] = "cpu"  # or it loads an LLVM that clashes with PyTorch's
    decoding, image, tensors = (peer(f"edgefirst.{own}") for own in ("decoder", "image", "tensor"))
    described, held = [], []
    kinds = decoding.Output.detection, decoding.Output.protos
    for array, (scale, zero), kind in zip(outputs, pairs.tolist(), kinds, strict=True):
        described.append(kind(shape=list(array.shape)).with_quantization(scale, int(zero)))
        held.append(tensors.Tensor(list(array.shape), "int8", tensors.TensorMemory.MEM))
        held[-1].from_numpy(array)
    decoder = decoding.Decoder.new_from_outputs(described, iou_threshold=IOU)
    processor, resolution = image.ImageProcessor(), image.MaskResolution.Scaled(*frame.image_size)
    corners = np.r_[frame.corner, np.add(frame.corner, frame.resized_size)]
    region = tuple((corners / 320).tolist())
    return lambda: processor.materialize_masks(*decoder.decode_proto(held), region, resolution)


def whole_frames() -> Iterator[Row]:
    """With untrained models, whose class biases are raised until they find some objects."""
    torch, ultralytics, photo = peer("torch"), peer("ultralytics"), photo_of(1920, 1080)
    for name in ("yolo11n", "yolo11n-seg"):
        with tempfile.TemporaryDirectory() as folder, quiet():
            torch.manual_seed(0)
            model = ultralytics.YOLO(f"{name}.yaml")
            model.model.model[-1].cv3[2][-1].bias.data[0] = 0
            model.model.pt_path = os.path.join(folder, f"{name}.pt")  # the export goes beside it
            path = model.export(format="onnx", simplify=False)
            detector = lagfast.Detector(path, max_det=10)
            settings = {"max_det": 10, "retina_masks": True, "verbose": False}
            predict = partial(ultralytics.YOLO(path).predict, photo[..., ::-1].copy(), **settings)
            # One after the other, since the peer's idle threads spin and would slow our turns.
            seconds, found = timed(partial(detector, photo))
            their_seconds, [result] = timed(predict)
            speeds = np.median([list(predict()[0].speed.values()) for _ in range(9)], axis=0)
        check(len(found) == len(result), "the detections differ")
        work = f"A 1080p frame through `Detector`, {name}"
        row = Row(work, 8400, seconds, {"ultralytics": their_seconds})
        before, (batch, frame) = timed(partial(lagfast.letterbox, photo))
        inside, outputs = timed(partial(detector.session.run, None, {"images": batch}))
        after, _ = timed(partial(detector.decoder.in_photo, outputs, frame))
        ours = np.multiply([before, inside, after], 1000)
        row.note = "before, in and after the network: {:.2f}, {:.0f} and {:.2f} ms".format(*ours)
        row.note += "; peer {:.1f}, {:.0f} and {:.1f}".format(*speeds)
        yield row
