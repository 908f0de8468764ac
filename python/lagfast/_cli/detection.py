"""The command `detect`."""

from __future__ import annotations

import io
import os
from argparse import Namespace
from collections import Counter
from typing import TYPE_CHECKING

from .._base.files import fault, replace_atomically
from .._base.text import listed, printable
from .._inference.detector import Detector
from .._inference.scene import Sweep
from .arguments import one_or_several
from .output import note

if TYPE_CHECKING:
    from .._scenes.places import Place

# A tile of a car park has more than the usual limit of 300.
MOST_IN_A_TILE = 10_000
PLOT_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def detect(options: Namespace) -> None:
    # Imported on use, as Pillow and shapely are.
    from .._inference import shape_files
    from .._inference.scene_drawing import drawn_on_a_copy
    from .._inference.scene_objects import objects_in
    from .._scenes.scene import Look, open_scene

    output, plot = (name and os.path.expanduser(name) for name in (options.output, options.plot))
    scenes, look = _scenes_in(options.scenes), Look.checked(options.bands, options.range)
    for path in filter(None, (output, plot)):
        _require_new(path, [os.path.expanduser(options.model), *scenes])
    plot_format = plot and PLOT_FORMATS.get(os.path.splitext(plot)[1].lower())
    if plot and not (plot_format and len(scenes) == 1):
        raise ValueError("--plot draws one scene, into a file that ends in .png or .jpg")
    places = {path: _place_of(path) for path in scenes}
    shape_files.require_writable(output, places)
    detector = Detector(options.model, conf_thres=options.conf, max_det=MOST_IN_A_TILE)
    sweep = Sweep.checked(detector, one_or_several(options.tile), options.overlap, options.scale)

    results, picture = [], io.BytesIO()
    for number, path in enumerate(scenes, start=1):
        with open_scene(path, look) as scene:
            objects = objects_in(scene, sweep, f"Detecting in scene {number} of {len(scenes)}")
            if plot:
                drawn_on_a_copy(scene, objects).save(picture, plot_format)
        results.append(shape_files.Result(path, places[path], objects))
        counts = [f"{count:,} {name}" for name, count in Counter(objects.names).most_common()]
        note(f"{path}: {listed(counts) or 'nothing'}")
    replace_atomically(output, shape_files.as_file(output, results))
    if plot:
        replace_atomically(plot, picture.getvalue())
    total = sum(len(result.objects.names) for result in results)
    where = "on the map" if any(place.is_on_a_map for place in places.values()) else "in pixels"
    print(printable(f"Wrote {total:,} objects to {output}, {where}"))


def _scenes_in(given: list[str]) -> list[str]:
    """A folder stands for its images."""
    from .._datasets.find.folders import Folders
    from .._datasets.find.names import IMAGE_SUFFIXES, suffix

    scenes = []
    for path in map(os.path.expanduser, given):
        if not os.path.isdir(path):
            scenes.append(path)
        elif names := [n for n in Folders().listing(path).files if suffix(n) in IMAGE_SUFFIXES]:
            scenes += [os.path.join(path, name) for name in names]
        else:
            raise fault(path, None, "has no images")
    return list({os.path.realpath(path): path for path in scenes}.values())


def _require_new(path: str, inputs: list[str]) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise fault(path, None, "must be a file, in a folder that exists")
    if os.path.exists(path) and any(os.path.samefile(path, own) for own in inputs):
        raise fault(path, None, "is an input, so it is not replaced")


def _place_of(path: str) -> Place:
    from .._datasets.read.image_sizes import image_size
    from .._scenes.places import Place, place_of
    from .._scenes.sources import raster_driver

    return place_of(path) if raster_driver(path) == "GTiff" else Place(image_size(path))
