"""Synthetic boxes, and the real data where it is at hand."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np

import lagfast

from .required import skip_unless_required

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("LAGFAST_DATA", ROOT.parent / "shared" / "data"))
SAMPLE = ROOT / "examples" / "synthetic_aerial.csv"

COCO_ANCHORS = [
    [10, 13, 16, 30, 33, 23],
    [30, 61, 62, 45, 59, 119],
    [116, 90, 156, 198, 373, 326],
]
TINY_ANCHORS = [[10, 14, 23, 27, 37, 58], [81, 82, 135, 169, 344, 319]]


def aerial_sizes(count, seed=0):
    """Mostly small objects, with a tail of large ones."""
    rng = np.random.default_rng(seed)
    scale = rng.lognormal(2.9, 0.9, (count, 1))
    return (scale * rng.lognormal(0, 0.35, (count, 2))).astype(np.float32)


def classes_of(kinds, spread=0.3, seed=0):
    """Sizes and class numbers, from each class's count, usual width and usual height."""
    rng = np.random.default_rng(seed)
    sizes = [rng.lognormal(np.log([w, h]), spread, (count, 2)) for count, w, h in kinds]
    numbers = np.repeat(range(len(kinds)), [len(own) for own in sizes])
    return np.concatenate(sizes).astype(np.float32), numbers


def labels_of(sizes, numbers, side=640):
    """A dataset of one square image."""
    return lagfast.Labels(
        wh=sizes,
        boxes=np.c_[np.zeros_like(sizes), sizes],
        cls=numbers,
        image=np.zeros_like(numbers),
        image_wh=np.array([[side, side]]),
        files=("a",),
        class_names={number: f"kind{number}" for number in np.unique(numbers).tolist()},
        skipped={},
        format="csv",
    )


def real_file(relative):
    path = DATA / relative
    if not path.exists():
        skip_unless_required("data", "needs the real data: set LAGFAST_DATA")
    return path


def real_sizes(name, I):
    data = np.load(real_file(f"boxes/{name}.npz"))
    sizes = data["wh"] * (I / data["image_wh"].max(1))[data["image"], None]
    return sizes[(sizes > 0).all(1)].astype(np.float32)


def python_environment(**more):
    """For a new interpreter, which can then import `support` too."""
    paths = [str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **more}


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=python_environment(**environment),
        capture_output=True,
        text=True,
        timeout=300,
    )


def unpack(archive, folder):
    with tarfile.open(real_file(f"datasets/{archive}.tar.xz")) as tar:
        tar.extractall(folder, filter="data")
    return folder / archive
