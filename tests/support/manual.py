"""Runs a page's examples in order, in the working folder: `python -m support.manual PAGE`."""

import contextlib
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

from .offline import offline_trainer

BLOCK = re.compile(r"(<!-- output -->\n)?^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:lagfast|python examples/).*", re.MULTILINE)


def steps_of(page):
    """Pairs of a kind, which is python, command or output, and its text."""
    for is_output, language, text in BLOCK.findall(Path(page).read_text(encoding="utf-8")):
        if is_output:
            yield "output", text
        elif language == "python":
            yield "python", text
        elif language == "sh":
            yield from (("command", line) for line in COMMAND.findall(text))


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    start = [sys.executable, "-m", "lagfast"] if program == "lagfast" else [sys.executable]
    return subprocess.check_output([*start, *arguments], text=True)


def run_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(re.sub(r"epochs=\d+", "epochs=1", code), names)
    return printed.getvalue()


def run(page):
    steps = list(steps_of(page))
    if any("train.run(" in text for _, text in steps):
        offline_trainer(Path.cwd())
    names, printed = {}, ""
    for kind, text in steps:
        if kind == "output":
            assert text in printed, f"the page shows\n{text}\nbut this was printed:\n{printed}"
        else:
            printed = run_python(text, names) if kind == "python" else run_command(text)


if __name__ == "__main__":
    run(sys.argv[1])
