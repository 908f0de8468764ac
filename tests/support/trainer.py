"""Stand-ins for a trainer's dataset and model."""

from types import SimpleNamespace

import numpy as np

from .peers import peer


def dataset_of(sizes, classes=0):
    """A dataset whose boxes have these sizes at an input of 640, with one background image."""
    rows = np.zeros((len(sizes), 5), np.float32)
    rows[:, 0] = classes
    rows[:, 3:] = np.divide(sizes, (640, 320))
    labels = [*np.array_split(rows, 4), np.zeros((0, 5), np.float32)]
    return SimpleNamespace(shapes=np.full((5, 2), (2048.0, 1024.0)), labels=labels)


def model_with(pixels, strides=(8, 16, 32), second_buffer=False):
    """With `second_buffer`, it keeps a copy in pixels, as YOLOv7 and YOLOR do."""
    torch = peer("torch")
    pixels = torch.tensor(np.array(pixels, np.float32).reshape(len(strides), -1, 2))
    model, head = torch.nn.Module(), torch.nn.Module()
    head.stride = torch.tensor(strides, dtype=torch.float32)
    head.register_buffer("anchors", pixels / head.stride[:, None, None])
    if second_buffer:
        head.register_buffer("anchor_grid", pixels[:, None, :, None, None].clone())
    model.model = torch.nn.Sequential(torch.nn.Identity(), head)
    return model


def pixels_of(model):
    head = model.model[-1]
    return (head.anchors.float() * head.stride.float()[:, None, None]).numpy()
