"""Settles each setting: from the user, or else from a target, or else by default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.resizing import DEFAULT_RESIZE
from .._base.text import printable
from .._configs.config import Config
from .._configs.trainers import TRAINERS, Trainer, usual_stock
from . import defaults
from .pipeline import Current
from .settings import Settings, checked_settings, checked_strides

DEFAULT = "default"

Offer = tuple[str, Any]
"""Where a value comes from, and the value."""


@dataclass
class Choices:
    settings: Settings
    sources: dict[str, str]
    """Where each setting came from: a flag, a target's name, or `DEFAULT`."""

    def current(self, config: Config | None) -> Current:
        """The config's anchors, or else the stock ones."""
        strides, target = sorted(self.settings.strides), self.settings.target
        if config is None:
            stock = TRAINERS[target].stock(strides) if target else usual_stock(strides)
            return Current(*stock, strides) if stock else Current("none", None, strides)
        if config.strides or len(config.counts) != len(strides):
            strides = config.strides or list(defaults.strides(len(config.counts)))
        return Current(printable(config.path), config.layers, strides)


def before_config(targets: Mapping[str, Trainer], config: Config) -> dict[str, Trainer]:
    """A config knows more than the name of its own kind does, so that name is left out."""
    others = {name: own for name, own in targets.items() if own.target != config.export_target}
    return others | {config.path: config.trainer}


def settle(
    given: Mapping[str, Offer],
    targets: Mapping[str, Trainer],
    levels: int = len(defaults.STRIDES),
    usual_size: Offer = (DEFAULT, defaults.INPUT_SIZE),
) -> Choices:
    """`given` is by the name of a setting, with None where it is left open.

    `targets` is by how the user named each, and an earlier one goes before a later one.
    """
    sources = {}

    def choose(name: str, default: Any, source: str = DEFAULT) -> Any:
        offers = [given.get(name, ("", None))]
        offers += [(own, getattr(trainer, name, None)) for own, trainer in targets.items()]
        sources[name], value = next((o for o in offers if o[1] is not None), (source, default))
        return value

    size = choose("input_size", usual_size[1], usual_size[0])
    strides = checked_strides(choose("strides", defaults.strides(levels)))
    counts = choose("per_layer", defaults.PER_LAYER)
    if sources["per_layer"] in targets:
        counts = _counts_for(strides, counts)
    settings = checked_settings(
        size,
        choose("b", defaults.COMMAND_B),
        strides,
        counts,
        choose("metric", defaults.METRIC),
        choose("threshold", defaults.THRESHOLD),
        choose("resize", DEFAULT_RESIZE),
        choose("target", None),
    )
    return Choices(settings, sources)


def _counts_for(strides: Sequence[int], fine_to_coarse: Sequence[int]) -> int | Sequence[int]:
    if len(strides) != len(fine_to_coarse):
        return fine_to_coarse[0]
    return [fine_to_coarse[sorted(strides).index(stride)] for stride in strides]
