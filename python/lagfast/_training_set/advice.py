"""What a verdict on anchors says about the input's size. It is the plan's own advice."""

from __future__ import annotations

from .._base.resizing import image_scales
from .._datasets.labels import Labels
from .._datasets.tile_set import Recipe
from .findable import TOO_SMALL, is_too_small
from .plan import Planner


def advice_on_size(
    labels: Labels, input_size: tuple[int, int], resize: str, recipe: Recipe | None
) -> str | None:
    """`labels` are those of the whole images, which `recipe` cuts into tiles if it is given."""
    planner = Planner(labels, max(*input_size, 32))
    if recipe:
        octaves = planner.objects.tiled(recipe.tiling, recipe.scale, input_size)
    else:
        octaves = planner.objects.resized(image_scales(labels.image_wh, input_size, resize))
    if not (share := is_too_small(octaves).mean()):
        return None
    plan = planner.plan()
    best = plan.options[plan.recommended]
    if planner.objects.findable(octaves) >= plan.enough or best.too_small >= share:
        return None
    flags = (
        f"--tile {best.tile} --scale {best.scale:g}" if best.tile else f"--img-size {best.img_size}"
    )
    return (
        f"At this input, {share:.1%} of the objects are too small: under {TOO_SMALL} pixels. "
        f"`lagfast plan` weighs the options, and recommends {flags}."
    )
