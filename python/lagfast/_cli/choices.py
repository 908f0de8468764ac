"""Settles each setting: from a flag, or else from the target, or else by default."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._anchors import defaults
from .._anchors.settings import Settings, checked_settings
from .._base.resizing import DEFAULT_RESIZE
from .._configs.config import Config
from .._configs.trainers import TRAINERS, Trainer

DEFAULT = "default"


@dataclass
class Choices:
    settings: Settings
    sources: dict[str, str]
    """Where each setting came from: a flag, a target's name, or `DEFAULT`."""


def settle(options: Namespace, config: Config | None, export: str | None) -> Choices:
    """`config` is the model whose anchors are replaced or judged."""
    targets: dict[str, Trainer] = {}
    if export and not (config and export == config.export_target):
        targets[f"--export {export}"] = TRAINERS[export]
    if config:
        own = {config.path: config.trainer}
        targets = own | targets if getattr(options, "write", None) else targets | own
    sources = {}

    def choose(name: str, flag: str, given: Any, default: Any, source: str = DEFAULT) -> Any:
        offers = [(flag, given), *((t, getattr(targets[t], name, None)) for t in targets)]
        sources[name], value = next((o for o in offers if o[1] is not None), (source, default))
        return value

    if options.tile:
        size = choose("input_size", "--img-size", options.img_size, options.tile, "--tile")
    else:
        size = choose("input_size", "--img-size", options.img_size, [defaults.INPUT_SIZE])
    levels = len(config.counts) if config else len(defaults.STRIDES)
    strides = choose("strides", "--strides", options.strides, defaults.strides(levels))
    counts = choose("per_layer", "--per-layer", getattr(options, "per_layer", None), None)
    if sources["per_layer"] != "--per-layer":
        counts = _counts_for(strides, counts or [defaults.PER_LAYER])
    settings = checked_settings(
        one_or_several(size),
        choose("b", "-b", options.b, defaults.COMMAND_B),
        strides,
        one_or_several(counts),
        choose("metric", "--metric", options.metric, defaults.METRIC),
        choose("threshold", "--threshold", options.threshold, defaults.THRESHOLD),
        choose("resize", "--resize", options.resize, DEFAULT_RESIZE),
    )
    return Choices(settings, sources)


def one_or_several(numbers: Sequence[int]) -> int | Sequence[int]:
    return numbers[0] if len(numbers) == 1 else numbers


def _counts_for(strides: Sequence[int], fine_to_coarse: Sequence[int]) -> Sequence[int]:
    if len(strides) != len(fine_to_coarse):
        return fine_to_coarse[:1]
    return [fine_to_coarse[sorted(strides).index(stride)] for stride in strides]
