"""Reads and rewrites the anchors of model configs."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence

from .._base.anchor_layers import Layer
from .._base.files import MAX_CONFIG_BYTES, fault, read_text
from .config import Config
from .darknet import DarknetConfig
from .yolo_yaml import YamlConfig

KINDS: dict[str, type[Config]] = {".yaml": YamlConfig, ".yml": YamlConfig, ".cfg": DarknetConfig}


def open_config(path: str | os.PathLike[str]) -> Config:
    path = os.path.expanduser(path)
    # A byte-order mark stays in the text, so that it is written back.
    text = read_text(path, MAX_CONFIG_BYTES, keep_mark=True)
    kind = KINDS.get(os.path.splitext(path)[1].lower())
    if kind is None:
        raise fault(path, None, "a config must be a YOLO .yaml or a darknet .cfg")
    return kind(path, text)


def write_anchors(config: Config, layers: Sequence[Layer], strides: Sequence[int]) -> None:
    """`layers` and `strides` run fine to coarse."""
    config.require_fit(strides, [len(layer) for layer in layers])
    text = config.with_anchors(layers, strides)
    written = type(config)(config.path, text).layers
    if written is None or [a.tolist() for a in written] != [a.tolist() for a in layers]:
        raise fault(config.path, None, "its anchors cannot be replaced in place: paste an export")
    _replace_atomically(config.path, text.encode())


def _replace_atomically(path: str, data: bytes) -> None:
    target = os.path.realpath(path)
    if not os.access(target, os.W_OK):
        raise PermissionError(f"{path}: the file is read-only")
    handle, draft = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".lagfast-")
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        shutil.copymode(target, draft)
        if hasattr(os, "chown") and os.geteuid() == 0:
            # Run as root, as in most containers, this would otherwise take the file from its owner.
            owner = os.stat(target)
            os.chown(draft, owner.st_uid, owner.st_gid)
        os.replace(draft, target)
    except BaseException:
        os.unlink(draft)
        raise
