"""Reads and rewrites the anchors of model configs."""

from __future__ import annotations

import os
from collections.abc import Sequence

from .._base.anchor_layers import Layer
from .._base.files import MAX_CONFIG_BYTES, fault, read_text, replace_atomically
from .config import Config
from .darknet import DarknetConfig
from .exports import as_written
from .yolo_yaml import YamlConfig

KINDS: dict[str, type[Config]] = {".yaml": YamlConfig, ".yml": YamlConfig, ".cfg": DarknetConfig}


def open_config(path: str | os.PathLike[str]) -> Config:
    path = os.path.expanduser(path)
    kind = KINDS.get(os.path.splitext(path)[1].lower())
    if kind is None:
        needed = "this must be a YOLO .yaml or a darknet .cfg"
        raise fault(path, None, f"a model's config is needed, and not its weights: {needed}")
    # A byte-order mark stays in the text, so that it is written back.
    return kind(path, read_text(path, MAX_CONFIG_BYTES, keep_mark=True))


def reopened(config: Config) -> Config:
    """The config with any edits since it was opened, if they leave its anchors' job as it was."""
    latest = open_config(config.path)
    if (latest.trainer, _numbers(latest.layers)) != (config.trainer, _numbers(config.layers)):
        message = "its anchors, strides or input changed during the run, so nothing was written"
        raise fault(config.path, None, f"{message}: run this again")
    return latest


def write_anchors(config: Config, layers: Sequence[Layer], strides: Sequence[int]) -> None:
    """`layers` and `strides` run fine to coarse."""
    config.require_fit(strides, [len(layer) for layer in layers])
    layers = as_written(config.export_target, layers)
    text = config.with_anchors(layers, strides)
    if _numbers(type(config)(config.path, text).layers) != _numbers(layers):
        raise fault(config.path, None, "its anchors cannot be replaced in place: paste an export")
    replace_atomically(config.path, text.encode(), expected=config.text.encode())


def _numbers(layers: Sequence[Layer] | None) -> list[list[list[float]]]:
    return [layer.tolist() for layer in layers or ()]
