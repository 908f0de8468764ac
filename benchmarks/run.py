"""Runs the benchmarks. Each checks its answer, and times its peers in the same run."""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path

import charts
import harness
import report
from harness import Row

SECTIONS = (
    "autoanchor",
    "search",
    "kernels",
    "loading",
    "nms",
    "detection",
    "decoder",
    "photo",
    "rotated",
    "tiles",
    "training_set",
    "scenes",
    "everyday",
    "threads",
    "scaling",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--dataset", type=Path, help="a dataset's folder, or an .npz of its boxes")
    parser.add_argument("--scenes", type=Path, help="a dataset of large images, to cut into tiles")
    parser.add_argument("--model", type=Path, help="an ONNX export at 640, for `lagfast detect`")
    parser.add_argument("--heads", type=Path, help="an .npz of YOLOv5's head0, head1 and head2")
    parser.add_argument("--decoded", type=Path, help="an .npz whose first array is YOLOv8's output")
    parser.add_argument("--split-heads", type=Path, help="an .npz of YOLOv8's box0, cls0 and so on")
    parser.add_argument("--poses", type=Path, help="an .npz with `yolov8_rows`, as shares of 320")
    parser.add_argument("--segments", type=Path, help="an .npz of int8 rows and prototypes at 320")
    parser.add_argument(
        "--previous", type=Path, help="a folder that an older lagfast is installed in"
    )
    parser.add_argument("--max-boxes", type=int, default=10**8, help="skip larger inputs")
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--once", action="store_true", help="only check the answers")
    parser.add_argument("--profile", action="store_true", help="only the time in GPU kernels")
    options = parser.parse_args()
    harness.keep_freed_memory()
    if options.once:
        harness.rounds = 0

    results: dict[str, list[Row]] = {}
    for section in options.only:
        print(f"\n### {section}\n\n{report.HEADER}")
        results[section] = []
        for row in importlib.import_module(section).run(options):
            print(report.table_row(row), flush=True)
            results[section].append(row)
            report.save(results, options.out)  # so that a run that is cut short leaves its rows
    charts.save(results, options.out)
    print(f"\nSaved in {options.out}")


if __name__ == "__main__":
    main()
