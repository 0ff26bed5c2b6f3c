#!/usr/bin/python3
"""Times `milserve inspect` on generated tables beside numpy.loadtxt on their numeric columns.

milserve's time is that of the whole command: starting, reading, and checking the bags. Each time is the least
processor time of several runs, taken in turn. Exits with 1 unless milserve is faster on the full tables, and
ten times the rows cost at most 13 times the time.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import children_seconds, harness, processor, publish, table

FEATURES = 100
BAG_ROWS = 300
NUMBER_FORMATS = {"whole": "%.0f", "6 digits": "%.6g", "9 digits": "%.9g", "17 digits": "%.17g"}


def write_table(path: Path, rows: int, number_format: str) -> None:
    values = np.random.default_rng(0).normal(scale=100, size=(BAG_ROWS, FEATURES))
    lines = [",".join(number_format % value for value in row) for row in values]
    with path.open("w") as file:
        print("bag_id,label", *(f"f{i}" for i in range(FEATURES)), sep=",", file=file)
        for row in range(rows):
            bag = row // BAG_ROWS
            file.write(f"bag{bag},{bag % 2},{lines[row % BAG_ROWS]}\n")


def time_milserve(path: Path, rows: int) -> float:
    start = children_seconds()
    done = subprocess.run([harness.BIN / "milserve", "inspect", path, "--json"], check=True, capture_output=True)
    seconds = children_seconds() - start
    assert json.loads(done.stdout)["instances"] == rows
    return seconds


def time_numpy(path: Path, rows: int) -> float:
    start = time.process_time()
    values = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(2, 2 + FEATURES), dtype=np.float32)
    seconds = time.process_time() - start
    assert values.shape == (rows, FEATURES)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="put the table in docs/data.md")
    arguments = parser.parse_args()
    lines = []
    met = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, number_format in NUMBER_FORMATS.items():
            times = []
            for rows in (arguments.rows // 10, arguments.rows):
                write_table(path, rows, number_format)
                runs = [(time_milserve(path, rows), time_numpy(path, rows)) for _ in range(arguments.runs)]
                ours, theirs = np.min(runs, axis=0)
                megabytes = path.stat().st_size / 1e6
                lines.append(
                    [name, f"{rows:,}", f"{megabytes:.0f}", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]
                )
                times.append(ours)
            met = met and theirs > ours and times[1] <= 13 * times[0]
    header = ["numbers", "rows", "MB", "milserve, s", "loadtxt, s", "ratio"]
    publish("data.md", "csv", f"{processor()}; NumPy {np.__version__}.\n\n{table(header, lines)}", arguments.write)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
