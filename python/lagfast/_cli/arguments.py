"""The command line's grammar."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from .._anchors import defaults
from .._anchors.search import METHODS
from .._anchors.settings import METRICS
from .._base.resizing import DEFAULT_RESIZE, RESIZE_RULES
from .._base.text import printable
from .._base.tiles import DEFAULT_OVERLAP
from .._configs.exports import TARGETS
from .._datasets.load import ROW_KINDS, formats
from .._datasets.tile_set import MIN_VISIBLE
from .._inference.decoder import CONFIDENCE
from .._training_set.plan import IMG_SIZE
from .._training_set.tasks import TASKS
from .._training_set.tiles import KEEP_EMPTY

SIZE_OPTIONS = ("--img-size", "--imgsz", "--img")
NUMBER_LISTS = (*SIZE_OPTIONS, "--strides", "--per-layer", "--tile", "--bands")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)} (see {self.prog} --help)\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="lagfast", description="Anchor boxes for object detectors.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    _add_plan(commands.add_parser("plan", help="choose an input size, or tiles, for a dataset"))
    _add_tile(commands.add_parser("tile", help="write a dataset as tiles, for YOLO to train on"))
    _add_detect(commands.add_parser("detect", help="run an ONNX model on photos and scenes"))

    anchors = commands.add_parser("anchors", help="find anchors for a dataset")
    _add_shared(anchors)
    add = anchors.add_argument_group("search").add_argument
    add("--per-layer", type=_numbers, metavar="N", help=f"or one per stride ({defaults.PER_LAYER})")
    add("--method", choices=METHODS, default="lag", help="kmeans is the classic way (lag)")
    add("--generations", type=int, default=defaults.GENERATIONS, metavar="N", help="(%(default)s)")
    add("--seed", type=int, default=defaults.SEED, metavar="N", help="(%(default)s)")
    output = _add_output(anchors)
    output.add_argument("--export", choices=TARGETS, help="print only the text to paste")
    add = anchors.add_argument
    add(
        "--compare",
        type=_file,
        metavar="CONFIG",
        help="the model whose anchors would be replaced (that of --write, or the stock one)",
    )
    add(
        "--write",
        type=_file,
        metavar="CONFIG",
        help="replace the anchors in this YOLO yaml or darknet cfg, if the verdict is to change",
    )
    add("--force", action="store_true", help="write even if the verdict is to keep")

    check = commands.add_parser("check", help="report on anchors that you have")
    _add_shared(check)
    check.add_argument(
        "--anchors", required=True, metavar="CONFIG", help="YOLO yaml or darknet cfg"
    )
    _add_output(check)

    info = commands.add_parser("info", help="show what is installed and in use")
    info.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args(_with_lists_joined(argv))
    if getattr(options, "path", "") is None:
        if len(options.classes or ()) < 2:
            commands.choices[options.command].error("the following arguments are required: PATH")
        options.path = options.classes.pop()  # it stood after --classes
    for name in ("overlap", "scale", "min_visible") if options.command != "detect" else ():
        if getattr(options, name, None) is not None and not options.tile:
            commands.choices[options.command].error(f"--{name.replace('_', '-')} needs --tile")
    if getattr(options, "force", False) and not options.write:
        commands.choices[options.command].error("--force needs --write")
    return options


def one_or_several(numbers: Sequence[int] | None) -> int | Sequence[int] | None:
    return numbers[0] if numbers and len(numbers) == 1 else numbers


def _add_plan(parser: argparse.ArgumentParser) -> None:
    _add_dataset(parser)
    add, unit = parser.add_argument, "the unit of cost, and the size of tiles (%(default)s)"
    add(*SIZE_OPTIONS, type=int, default=IMG_SIZE, metavar="N", help=unit)
    add("--budget", type=float, metavar="COST", help="recommend nothing that costs more")
    add("--plot", type=_file, metavar="FILE", help="draw what each option finds, against its cost")
    add("--json", action="store_true", help="print one JSON object")


def _add_tile(parser: argparse.ArgumentParser) -> None:
    _add_dataset(parser, "(every split)", is_last=False)
    parser.add_argument("output", type=_file, metavar="OUTPUT", help="a new or empty folder")
    add = _add_tiling(parser, required=True).add_argument
    add("--task", choices=TASKS, type=str.lower, help="(as the labels are)")
    add("--val-share", type=float, metavar="SHARE", help="hold this out, from a set with no val")
    about = "of train's tiles that have no object (%(default)s)"
    add("--keep-empty", type=float, default=KEEP_EMPTY, metavar="SHARE", help=about)
    add("--seed", type=int, default=0, metavar="N", help="chooses those (%(default)s)")
    add("--png", action="store_true", help="write PNG, which loses nothing, in place of JPEG")
    _add_look(parser)


def _add_detect(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=_file, metavar="MODEL", help="an ONNX export of a YOLO model")
    add("scenes", type=_file, nargs="+", metavar="SCENE", help="a photo, a GeoTIFF or a folder")
    add("--output", type=_file, required=True, metavar="FILE", help=".geojson, .gpkg or .csv")
    add("--plot", type=_file, metavar="FILE", help="draw the result on a small copy of the scene")
    add("--conf", type=float, default=CONFIDENCE, metavar="SCORE", help="the least (%(default)s)")
    add = parser.add_argument_group("tiles", "As the model was trained.").add_argument
    add("--tile", type=_numbers, metavar="N", help="or WxH (the model's input)")
    add("--scale", type=float, default=1, metavar="FACTOR", help="shrinks the scene (%(default)s)")
    add("--overlap", type=float, default=DEFAULT_OVERLAP, metavar="SHARE", help="(%(default)s)")
    _add_look(parser)


def _add_look(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("colours").add_argument
    add("--bands", type=_numbers, metavar="N", help="red, green and blue, or one (as marked)")
    about = "the values of black and white (8 bits stay; others: 2nd and 98th percentile)"
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help=about)


def _add_dataset(
    parser: argparse.ArgumentParser,
    usual_split: str = "(the training split of a whole dataset)",
    is_last: bool = True,
) -> None:
    add = parser.add_argument_group("dataset").add_argument
    about = "a dataset's folder, data.yaml or label file"
    add("path", nargs="?" if is_last else None, metavar="PATH", help=about)
    add("--split", help=f"such as train, val or all {usual_split}")
    add(
        "--format",
        choices=list(formats()),
        type=str.lower,
        metavar="FORMAT",
        help="%(choices)s (recognised)",
    )
    add("--images", metavar="FOLDER", help="where the images are (where the format has them)")
    add("--rows", choices=ROW_KINDS, help="what long YOLO rows are (the rows tell)")
    add("--class-field", metavar="NAME", help="for shapes on a map (class, label or category)")
    add("--classes", nargs="+", action="extend", metavar="CLASS", help="names or numbers (all)")


def _add_tiling(parser: argparse.ArgumentParser, required: bool) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("tiles")
    add = group.add_argument
    add("--tile", type=_numbers, required=required, metavar="N", help="or WxH: the size of a tile")
    add("--scale", type=float, metavar="FACTOR", help="shrinks each image before it is cut (1)")
    add("--overlap", type=float, metavar="SHARE", help=f"of the tiles ({DEFAULT_OVERLAP})")
    about = f"of an object that a tile must hold, to have its label ({MIN_VISIBLE})"
    add("--min-visible", type=float, metavar="SHARE", help=about)
    return group


def _add_shared(parser: argparse.ArgumentParser) -> None:
    _add_dataset(parser)
    _add_tiling(parser, required=False)
    about = "Each is the target's own, where it has one, and otherwise as in brackets."
    add = parser.add_argument_group("detector", about).add_argument
    add(
        "--target",
        choices=TARGETS,
        type=str.lower,
        metavar="TARGET",
        help="the trainer, whose rule judges: %(choices)s (that of the config or of --export)",
    )
    strides = " ".join(map(str, defaults.STRIDES))
    add(
        *SIZE_OPTIONS,
        type=_numbers,
        metavar="N",
        help=f"or WxH (the tile, or {defaults.INPUT_SIZE})",
    )
    add("--resize", choices=RESIZE_RULES, help=f"({DEFAULT_RESIZE})")
    add("--strides", type=_numbers, metavar="N", help=f"({strides})")
    add(
        "-b",
        type=_share_or_auto,
        help=f"sets the layers' borders: auto or a share ({defaults.COMMAND_B})",
    )
    add("--metric", choices=METRICS, help=f"({defaults.METRIC})")
    add("--threshold", type=float, metavar="T", help=f"for a match to count ({defaults.THRESHOLD})")
    add("--device", help="cpu, cuda or cuda:N (cpu)")


def _add_output(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    parser.add_argument("--plot", type=_file, metavar="FILE", help="draw the boxes and anchors")
    instead_of_report = parser.add_mutually_exclusive_group()
    instead_of_report.add_argument("--json", action="store_true", help="print one JSON object")
    return instead_of_report


def _file(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the file's name is empty")
    return text


def _share_or_auto(text: str) -> float | str:
    try:
        return "auto" if text.lower() == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or auto, not {text!r}") from None


def _numbers(text: str) -> list[int]:
    try:
        numbers = [int(part) for part in re.split(r"[,xX\s]+", text.strip("[](), "))]
    except ValueError:
        numbers = [0]
    if min(numbers) < 1:
        raise argparse.ArgumentTypeError(f"expected positive whole numbers, not {text!r}")
    return numbers


def _with_lists_joined(argv: Sequence[str]) -> list[str]:
    """Makes `--strides 8 16 32` one value. With nargs, the option would swallow a PATH after it."""
    joined: list[str] = []
    for word in argv:
        if len(joined) > 1 and joined[-2] in NUMBER_LISTS and re.fullmatch(r"\d+[,\]]?", word):
            joined[-1] += f",{word}"
        else:
            joined.append(word)
    return joined
