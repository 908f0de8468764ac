"""Runs a script with the emulated GPU as its GPU: `python run.py SCRIPT [ARGUMENT...]`."""

import runpy
import sys
from pathlib import Path

import fake_cupy
from lagfast._emulated import _cuda

if __name__ == "__main__":
    sys.modules.update({"lagfast._cuda": _cuda, "cupy": fake_cupy})
    sys.argv.pop(0)
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
