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
from .._datasets import FORMATS, ROW_KINDS

SIZE_OPTIONS = ("--img-size", "--imgsz", "--img")
NUMBER_LISTS = (*SIZE_OPTIONS, "--strides", "--per-layer", "--tile")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)} (see {self.prog} --help)\n")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="lagfast", description="Anchor boxes for object detectors.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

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
    if getattr(options, "overlap", None) is not None and not options.tile:
        commands.choices[options.command].error("--overlap needs --tile")
    if getattr(options, "force", False) and not options.write:
        commands.choices[options.command].error("--force needs --write")
    return options


def _add_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("dataset").add_argument
    add("path", nargs="?", metavar="PATH", help="a dataset's folder, data.yaml or label file")
    add("--split", help="such as train, val or all (the training split of a whole dataset)")
    add("--format", choices=FORMATS, type=str.lower, help="(recognised from the path)")
    add("--rows", choices=ROW_KINDS, help="what long YOLO rows are (the rows tell)")
    add("--classes", nargs="+", action="extend", metavar="CLASS", help="names or numbers (all)")
    add("--tile", type=_numbers, metavar="N", help="or WxH: the images are trained on as tiles")
    add("--overlap", type=float, metavar="SHARE", help=f"of the tiles ({DEFAULT_OVERLAP})")

    about = "Each is the target's own, where it has one, and otherwise as in brackets."
    add = parser.add_argument_group("detector", about).add_argument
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
