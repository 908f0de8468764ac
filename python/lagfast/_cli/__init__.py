"""The `lagfast` command."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from . import commands, detection, training_set
from .arguments import parse
from .output import note

COMMANDS = {
    "plan": training_set.plan,
    "tile": training_set.tile,
    "detect": detection.detect,
    "anchors": commands.anchors,
    "check": commands.check,
    "info": commands.info,
}


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if argv is None else argv)
    if argv is None:
        gc.freeze()  # or the collector walks all modules again and again, and once more at exit
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # to clean up as after Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class may have any name
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            COMMANDS[options.command](options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        named = (
            isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        )
        note(f"error: {named or str(error) or 'out of memory'}")
        return 1
    return 0
