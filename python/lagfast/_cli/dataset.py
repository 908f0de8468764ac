"""The dataset that a command's options name."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from .._base.tiles import DEFAULT_OVERLAP
from .._datasets.labels import Labels
from .._datasets.load import load_labels
from .._datasets.tile_set import MIN_VISIBLE, Recipe
from .arguments import one_or_several
from .output import note


def load(options: Namespace) -> Labels:
    labels = load_labels(options.path, split=options.split, **how_to_read(options))
    labels = labels.select(wanted_classes(options, [labels])) if options.classes else labels
    note(str(labels))
    return labels


def how_to_read(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("format", "rows", "images", "class_field")}


def wanted_classes(options: Namespace, splits: Iterable[Labels]) -> list[str]:
    """Commas separate classes, unless a class has one in its name."""
    whole_names = {name for labels in splits for name in labels.class_names.values()}
    split_up = ([word] if word in whole_names else word.split(",") for word in options.classes)
    return [name for names in split_up for name in names if name]


def recipe_of(options: Namespace) -> Recipe | None:
    if not options.tile:
        return None
    given = (options.overlap, options.scale, options.min_visible)
    usual = (DEFAULT_OVERLAP, 1, MIN_VISIBLE)
    values = (default if own is None else own for own, default in zip(given, usual, strict=True))
    return Recipe.checked(one_or_several(options.tile), *values)
