"""Random heads of every style, their other forms, and their decoding as a textbook has it."""

import numpy as np

STRIDES = (8, 16, 32)
BOX_CHANNELS = {"yolov8": 64, "yolo26": 4, "yolox": 4}


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def split_heads(style, seed=0, classes=5, extras=0, images=2, size=(64, 96), bins=None):
    """For each level, its box, class and extra arrays. YOLOX's classes begin with objectness."""
    rng = np.random.default_rng(seed)
    levels = []
    for stride in STRIDES:
        grid = np.floor_divide(size, stride)
        box = rng.normal(1, 1, (images, 4 * bins if bins else BOX_CHANNELS[style], *grid))
        scores = rng.normal(-1.5, 2, (images, classes + (style == "yolox"), *grid))
        more = [rng.normal(0, 1, (images, extras, *grid))] if extras else []
        levels.append(tuple(part.round(1).astype(np.float32) for part in (box, scores, *more)))
    return levels


def joined(levels):
    return [np.concatenate(level, axis=1) for level in levels]


def each_array(change, heads):
    return [tuple(map(change, level)) if type(level) is tuple else change(level) for level in heads]


def to_last(array):
    return np.ascontiguousarray(np.moveaxis(array, 1, -1))


def quantised(array, dtype):
    """The integers, their scale and zero point, and the floats that they stand for."""
    limits, low, high = np.iinfo(dtype), min(array.min(), 0), array.max()
    scale = np.float32((high - low) / (limits.max - limits.min))
    zero_point = round(limits.min - low / scale)
    integers = (array / scale + zero_point).round().clip(limits.min, limits.max).astype(dtype)
    return integers, (scale, zero_point), (integers.astype(np.float32) - zero_point) * scale


def decode(levels, style, rotated=False):
    """In float64, from split heads."""
    rows = []
    for level, stride in zip(levels, STRIDES, strict=True):
        box, scores, *extras = (to_last(part).astype(float) for part in level)
        images, height, width, _ = box.shape
        cell = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)
        if style == "yolox":
            centre, size = box[..., :2] + cell, np.exp(box[..., 2:])
        else:
            if box.shape[-1] > 4:
                weights = np.exp(box.reshape(images, height, width, 4, -1))
                box = weights @ np.arange(weights.shape[-1]) / weights.sum(-1)
            offset, size = (box[..., 2:] - box[..., :2]) / 2, box[..., 2:] + box[..., :2]
            if rotated:
                angle = (sigmoid(extras[0]) - 0.25) * np.pi if style == "yolov8" else extras[0]
                turned = (offset[..., :1] + 1j * offset[..., 1:]) * np.exp(1j * angle)
                offset, extras = np.concatenate([turned.real, turned.imag], -1), [angle]
            centre = cell + 0.5 + offset
        decoded = np.concatenate([centre * stride, size * stride, sigmoid(scores), *extras], -1)
        rows.append(decoded.reshape(images, height * width, -1))
    return np.concatenate(rows, axis=1)
