#!/usr/bin/python3
"""Times `milserve inspect` on inputs of two sizes, to show that reading grows no faster than the input.

Each time is the least processor time of several runs. Exits with 1 if ten times the input takes more than twelve times
as long.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import children_seconds, harness, output_of, processor, publish, table

# isort: split
from file_writers import save_pt, save_workbook

MOST_GROWTH = 12


def tensors(folder: Path, count: int) -> tuple[list[object], dict[str, int]]:
    values = np.random.default_rng(0).standard_normal((count, 8, 32), np.float32)
    (folder / "features").mkdir()
    for i, bag in enumerate(values):
        save_pt(folder / "features" / f"s{i}", bag, shape=(8, 32), strides=(32, 1))
    (folder / "labels.csv").write_text("slide_id,label\n" + "".join(f"s{i}.svs,{i % 2}\n" for i in range(count)))
    return [folder / "features", "--labels", folder / "labels.csv"], {"bags": count}


def workbook(folder: Path, count: int) -> tuple[list[object], dict[str, int]]:
    values = np.random.default_rng(0).normal(size=(count, 8)).round(4)
    names = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in ["bag_id", "label", *"abcdefgh"])
    rows = ["".join(f"<c><v>{cell}</v></c>" for cell in [i // 10, i // 10 % 2, *row]) for i, row in enumerate(values)]
    return [save_workbook(folder / "table.xlsx", [names, *rows])], {"instances": count}


def wide_table(folder: Path, count: int) -> tuple[list[object], dict[str, int]]:
    names = [f"g{i}" for i in range(count)]
    values = np.random.default_rng(0).integers(0, 100, (4, count))
    lines = [["bag_id", "label", *names], *([i, i % 2, *row] for i, row in enumerate(values))]
    (folder / "wide.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return [folder / "wide.csv", "--ignore", ",".join(names[::10])], {"features": count - count // 10}


def least_seconds(write: Callable[[Path, int], tuple[list[object], dict[str, int]]], count: int, runs: int) -> float:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        data, expected = write(Path(folder), count)
        for _ in range(runs):
            start = children_seconds()
            summary = output_of(harness.BIN / "milserve", "inspect", *data, "--json")
            times.append(children_seconds() - start)
            assert json.loads(summary).items() >= expected.items()
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="put the table in docs/data.md")
    arguments = parser.parse_args()
    cases = [
        ("`.pt` files", tensors, 10_000),
        ("rows of a workbook", workbook, 100_000),
        ("columns, a tenth of them in `--ignore`", wide_table, 60_000),
    ]
    lines = []
    met = True
    for name, write, count in cases:
        tenth, whole = (least_seconds(write, size, arguments.runs) for size in (count // 10, count))
        lines.append([f"{count:,} {name}", f"{tenth:.2f}", f"{whole:.2f}", f"{whole / tenth:.1f}"])
        met = met and whole <= MOST_GROWTH * tenth
    text = table(["input", "a tenth of it, s", "all of it, s", "ratio"], lines)
    publish("data.md", "reading", f"{processor()}.\n\n{text}", arguments.write)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
