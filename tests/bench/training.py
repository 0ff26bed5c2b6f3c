#!/usr/bin/python3
"""Times training beside the peers in ../shared/baseline, and prints those tables of docs/speed.md.

Needs an otherwise idle machine, and tests/run. Installs the peers' libraries, OpenBLAS among them.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd
from accuracy import CLASSIC, TEXT
from common import (
    BASELINE,
    DATA,
    PAPER_FIT,
    children_seconds,
    duration,
    harness,
    one_repeat,
    output_of,
    publish,
    study,
    table,
    versus,
)
from images import save_images
from tissue import Tissue

PAGE = "speed.md"


def blas() -> str:
    """The library that the peers' NumPy uses."""
    script = "import json, numpy, threadpoolctl; print(json.dumps(threadpoolctl.threadpool_info()))"
    (pool,) = [one for one in json.loads(output_of(sys.executable, "-c", script)) if one["internal_api"] == "openblas"]
    return f"OpenBLAS {pool['version']}, with its {pool['architecture']} kernels"


class Bench:
    def __init__(self, folder: Path, write: bool) -> None:
        self.folder, self.write = folder, write

    def fitting(self) -> None:
        rows = []
        with harness.Server(self.folder / "fitting", "--threads", 1) as server:
            for name in ("fox", "musk2"):
                data = DATA / "benchmarks" / f"{name}.csv"
                for algorithm, flags in PAPER_FIT.items():
                    peer = json.loads(
                        output_of(sys.executable, BASELINE / "evaluate.py", f"{algorithm}-once", data, "--repeats", 1)
                    )
                    ours = server.cli("evaluate", data, *flags, "--folds", one_repeat(data, 1, self.folder))
                    times = versus(
                        f"{algorithm} on {name.title()}", peer["fit_seconds"] * 1e6, ours["fit_seconds"] * 1e6
                    )
                    rows.append([*times, f"{peer['auc']:.3f}", f"{ours['auc']:.3f}"])
        publish(
            PAGE,
            "fitting",
            table(["one fit", "NumPy", "milserve", "ratio", "NumPy's AUC", "milserve's AUC"], rows),
            self.write,
        )

    def default(self) -> None:
        slides = {
            name: (DATA / name, "subtype", study(name, "--label-column", "subtype"))
            for name in ("slides/lung", "slides/kidney")
        }
        paths = [path for name in TEXT + CLASSIC for path in DATA.glob(f"*/{name}.csv")]
        small = {path.stem: (path, "label", [path, "--folds", one_repeat(path, 1, self.folder)]) for path in paths}
        found = {}
        with harness.Server(self.folder / "default", "--threads", 1) as server:
            for name, (data, column, arguments) in (slides | small).items():
                peer = json.loads(
                    output_of(sys.executable, BASELINE / "study.py", data, "--columns", column, "--repeats", 1)
                )
                ours = server.cli("evaluate", *arguments)
                found[f"`{name}`"] = [peer["fit_seconds"] * 1e6, ours["fit_seconds"] * 1e6, peer["auc"], ours["auc"]]
        columns = list(zip(*list(found.values())[len(slides) :], strict=True))
        found["those nine together"] = [*map(geometric_mean, columns[:2]), *map(mean, columns[2:])]
        rows = [[*versus(name, *values[:2]), *(f"{auc:.3f}" for auc in values[2:])] for name, values in found.items()]
        header = ["one default fit", "portfolio", "milserve", "ratio", "portfolio's AUC", "milserve's AUC"]
        publish(PAGE, "default", f"{table(header, rows)}\n\nNumPy has {blas()}.", self.write)

    def journey(self) -> None:
        *data, _, _ = study("slides/lung", "--label-column", "subtype")
        commands = {
            "evaluate": ["evaluate", *data],
            "train": ["train", "m", *data],
            "predict": ["predict", "m", data[0]],
        }
        seconds = {}
        with harness.Server(self.folder / "journey") as server:
            for name, command in commands.items():
                began = time.monotonic()
                server.cli(*command)
                seconds[f"`{name}`"] = time.monotonic() - began
        row = [duration(1e6 * value) for value in [*seconds.values(), sum(seconds.values())]]
        publish(PAGE, "journey", table([*seconds, "in all"], [row]), self.write)

    def folds(self) -> None:
        data = save_images(self.folder / "images", 100, 2000)
        outcomes = pd.read_csv(data[-1])
        outcomes["other"] = np.random.default_rng(0).permutation(outcomes["label"])
        outcomes.to_csv(data[-1], index=False)
        seconds = []
        with harness.Server(self.folder / "folds", "--threads", 1) as server:
            for *command, column in (
                ["train", "first", "label"],
                ["train", "second", "other"],
                ["train", "again", "label"],
                ["evaluate", "label"],
            ):
                before = harness.cpu_seconds(server.process.pid) + children_seconds()
                server.cli(*command, *data, "--label-column", column)
                seconds.append(harness.cpu_seconds(server.process.pid) + children_seconds() - before)
        first, second, again, folds = seconds
        text = (
            f"On 100 uploaded bags of 2,000 x 1,024, five folds cost **{folds / again:.1f}** times one `train`.\n"
            f"A second outcome costs **{second / first:.2f}** times the first, which includes the upload."
        )
        publish(PAGE, "folds", text, self.write)

    def growth(self) -> None:
        def fit(classes: int, bags: int, rows: int) -> float:
            data = Tissue(32, 5, classes).classes(self.folder / f"{classes}-{bags}-{rows}", bags, rows)
            return 1e6 * float(server.cli("train", "m", *data, "--replace")["fit_seconds"])

        cases = {
            "classes, from 2 to 20, in 1,000 bags of 10": ((2, 1000, 10), (20, 1000, 10)),
            "classes, from 5 to 50, in 1,500 bags of 10": ((5, 1500, 10), (50, 1500, 10)),
            "bags of 10, from 2,500 to 25,000": ((2, 2500, 10), (2, 25_000, 10)),
            "instances in each of 200 bags, from 100 to 1,000": ((2, 200, 100), (2, 200, 1000)),
        }
        with harness.Server(self.folder / "growth", "--threads", 1) as server:
            times = {name: [fit(*shape) for shape in shapes] for name, shapes in cases.items()}
        rows = [[name, duration(few), duration(many), f"**{many / few:.1f}**"] for name, (few, many) in times.items()]
        publish(PAGE, "growth", table(["ten times the", "before", "after", "ratio"], rows), self.write)

    def threads(self) -> None:
        cases = {
            "Corel-2000": [DATA / "benchmarks" / "corel2000.csv"],
            "`slides/kidney`": study("slides/kidney", "--label-column", "subtype")[:-2],
        }
        rows = []
        for name, data in cases.items():
            jobs = []
            for count in (1, 2):
                with harness.Server(self.folder / f"threads{count}", "--threads", count) as server:
                    jobs.append(server.cli("train", "m", *data, "--replace"))
            assert jobs[0]["digest"] == jobs[1]["digest"]
            rows.append(versus(name, *(1e6 * job["fit_seconds"] for job in jobs)))
        publish(PAGE, "training threads", table(["default `train`", "one thread", "two", "ratio"], rows), self.write)


def main() -> None:
    parts = ["default", "journey", "folds", "fitting", "growth", "threads"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--write", action="store_true", help="also update the docs")
    args = parser.parse_args()
    subprocess.run([harness.ROOT / "deploy" / "install-packages", "bench"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        for part in args.only:
            getattr(Bench(Path(folder), args.write), part)()


if __name__ == "__main__":
    main()
