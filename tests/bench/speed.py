#!/usr/bin/python3
"""Times milserve beside the peers in ../shared/baseline, and prints the tables of docs/speed.md.

Needs an otherwise idle machine, tests/run, tests/install-tools and `deploy/install-packages bench`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import (
    BASELINE,
    DATA,
    ONE_THREAD,
    PAPER_FIT,
    harness,
    one_repeat,
    output_of,
    processor,
    publish,
    study,
    table,
)

PAGE = "speed.md"
PEER_PYTHON = harness.TOOLS / "python"
SERVED = [(8, 230), (10_000, 1024)]


def duration(microseconds: float) -> str:
    value, unit = microseconds, 0
    while value >= 999.5 and unit < 2:
        value, unit = value / 1000, unit + 1
    return f"{value:.3g} {('µs', 'ms', 's')[unit]}"


def versus(work: str, peer: float, ours: float) -> list[str]:
    return [work, duration(peer), duration(ours), f"**{peer / ours:.1f}**"]


def load(server: harness.Server, shape: tuple[int, int], seconds: float, rate: float) -> dict[str, Any]:
    """From four connections."""
    result: dict[str, Any] = json.loads(
        output_of(harness.BIN / "load_generator", server.address, "m", *shape, 4, seconds, rate)
    )
    assert set(result["codes"]) == {"OK"}
    return result


class Bench:
    def __init__(self, folder: Path, write: bool) -> None:
        self.folder, self.write = folder, write
        self.kernels("none")

    def kernels(self, pattern: str) -> dict[str, dict[str, Any]]:
        """The fastest of seven runs of each, as the peer is timed. Also leaves the model files in the folder."""
        flags = [f"--benchmark_filter={pattern}", "--benchmark_repetitions=7", "--benchmark_min_time=0.2"]
        # A shared machine has slow spells of seconds, which must not fall on one side of a ratio.
        flags.append("--benchmark_enable_random_interleaving=true")
        text = output_of(harness.BIN / "scoring_bench", *flags, "--benchmark_format=json", self.folder)
        runs = [run for run in json.loads(text or "{}").get("benchmarks", []) if run["run_type"] == "iteration"]
        runs.sort(key=lambda run: run["family_index"])
        fastest = {
            run["name"]: min((one for one in runs if one["name"] == run["name"]), key=lambda one: one["real_time"])
            for run in runs
        }
        assert all(run.get("error", 0) < 1e-4 for run in runs), "an answer differs from the plain twin's"
        return fastest

    def scoring(self) -> None:
        peers = [json.loads(line) for line in output_of(PEER_PYTHON, BASELINE / "scoring.py").splitlines()]
        ours = self.kernels("^[A-Z]")
        best, *others = dict.fromkeys(name.split("/")[0] for name in ours)
        peak = ours[f"{best}/peak"]["operations"] / ours[f"{best}/peak"]["real_time"]
        bandwidth = ours[f"{best}/bandwidth"]["bytes"] / ours[f"{best}/bandwidth"]["real_time"]
        rows = []
        for peer in peers:
            n, d, k = peer["instances"], peer["features"], peer["concepts"]
            took = ours[f"{best}/{n}/{d}/{k}"]["real_time"]
            shares = [
                f"{2 * n * d * k / took / peak:.0%}",
                f"{4 * n * d / took / bandwidth:.0%}" if n == 10_000 else "",
            ]
            rest = [duration(ours[f"{name}/{n}/{d}/{k}"]["real_time"]) for name in others]
            rows.append([*versus(f"{n:,} x {d:,}, {k}", peer["microseconds"], took), *shares, *rest])
        header = [
            "instances x features, concepts",
            "ONNX Runtime",
            f"milserve, {best}",
            "ratio",
            "of peak",
            "of bandwidth",
        ]
        limits = f"One core peaks at {peak / 1e3:.0f} GFLOP/s and reads {bandwidth / 1e3:.0f} GB/s."
        publish(PAGE, "scoring", f"{processor()}. {limits}\n\n{table([*header, *others], rows)}", self.write)

    def meter(self, address: str, pid: int, model: str, shape: tuple[int, int]) -> float:
        flags = [
            "--port",
            address.split(":")[1],
            "--pid",
            pid,
            "--model",
            model,
            "--instances",
            shape[0],
            "--features",
            shape[1],
        ]
        return float(
            json.loads(output_of(PEER_PYTHON, BASELINE / "serving.py", "meter", *flags))["server_cpu_microseconds"]
        )

    def file_server(self, features: int, store: Path | None = None) -> harness.Server:
        return harness.Server(store, "--model", f"m={self.folder / f'{features}-20.model'}")

    def serving(self) -> None:
        rows = []
        for shape in SERVED:
            command = [PEER_PYTHON, BASELINE / "serving.py", "peer", "--features", str(shape[1])]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ONE_THREAD) as peer:
                try:
                    assert peer.stdout
                    theirs = self.meter(peer.stdout.readline().split()[-1], peer.pid, "peer", shape)
                finally:
                    peer.terminate()
            with self.file_server(shape[1]) as server:
                rows.append(
                    versus(
                        f"{shape[0]:,} x {shape[1]:,}, 20",
                        theirs,
                        self.meter(server.address, server.process.pid, "m", shape),
                    )
                )
        publish(
            PAGE, "serving", table(["server CPU per request", "Python peer", "milserve", "ratio"], rows), self.write
        )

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
        rows = []
        with harness.Server(self.folder / "default", "--threads", 1) as server:
            for name in ("slides/lung", "slides/kidney"):
                peer = json.loads(output_of(sys.executable, BASELINE / "study.py", DATA / name, "--columns", "subtype"))
                ours = server.cli("evaluate", *study(name, "--label-column", "subtype"))
                times = versus(f"`{name}`", peer["fit_seconds"] * 1e6, ours["fit_seconds"] * 1e6)
                rows.append([*times, f"{peer['auc']:.3f}", f"{ours['auc']:.3f}"])
            five, one = (
                server.cli("evaluate", *study("outcomes/scenes", "--label-column", columns))["fit_seconds"]
                for columns in (",".join(f"label_{i}" for i in range(1, 6)), "label_1")
            )
        header = ["one default fit", "portfolio", "milserve", "ratio", "portfolio's AUC", "milserve's AUC"]
        labels = f"On `outcomes/scenes`, five labels take {five / one:.1f} times as long as the first alone."
        publish(PAGE, "default", f"{table(header, rows)}\n\n{labels}", self.write)

    def threads(self) -> None:
        scored = [run["real_time"] for run in self.kernels("^threads").values()]
        jobs = []
        for count in (1, 2):
            with harness.Server(self.folder / f"threads{count}", "--threads", count) as server:
                jobs.append(server.cli("train", "m", DATA / "benchmarks" / "corel2000.csv"))
        assert jobs[0]["digest"] == jobs[1]["digest"]
        one, two = (job["fit_seconds"] for job in jobs)
        rows = [
            versus("score 200,000 x 1,024, 20", *scored),
            ["default `train` on Corel-2000", f"{one:.0f} s", f"{two:.0f} s", f"**{one / two:.1f}**"],
        ]
        publish(PAGE, "threads", table(["work", "one thread", "two", "ratio"], rows), self.write)

    def latency(self) -> None:
        rows = []
        for shape in SERVED:
            with self.file_server(shape[1], self.folder / "latency") as server:
                seconds = 5 if shape[0] < 100 else 12
                most = load(server, shape, 3, 0)["rate"]
                runs = [load(server, shape, seconds, most / 2)]
                job = server.api.submit("slow", server.api.upload(*harness.make_bags()), harness.ENDLESS)
                time.sleep(0.5)
                runs.append(load(server, shape, seconds, most / 2))
                assert server.api.GetJob(id=job.id).state == harness.RUNNING
                server.api.CancelJob(id=job.id)
            rows.append(
                [
                    f"{shape[0]:,} x {shape[1]:,}, 20",
                    f"{most:,.0f}",
                    *(duration(run[p] * 1e6) for run in runs for p in ("p50", "p99")),
                ]
            )
        header = ["bag", "most requests/s", "p50", "p99", "p50 while training", "p99 while training"]
        publish(PAGE, "latency", table(header, rows), self.write)

    def tuned(self) -> None:
        rows = []
        with harness.Server(self.folder / "tuned") as server:
            took = server.cli("train", "fox", DATA / "benchmarks" / "fox.csv")["fit_seconds"]
            server.api.train("wide", server.api.upload(*harness.make_bags(60, 10, 1024)), {})
            for name, shape in zip(("fox", "wide"), SERVED, strict=True):
                model = server.api.GetModel(model={"name": name})
                cost = duration(self.meter(server.address, server.process.pid, name, shape))
                rows.append(
                    [
                        f"{shape[0]:,} x {shape[1]:,}",
                        model.card.members[0],
                        model.card.points[0],
                        f"{model.version.file_bytes / 1e6:.1f} MB",
                        cost,
                    ]
                )
        text = table(["bag", "members", "points", "model file", "server CPU per request"], rows)
        publish(
            PAGE,
            "tuned",
            f"{text}\n\nThe first is the default model of Fox, which took {took:.1f} s to train.",
            self.write,
        )


def main() -> None:
    parts = ["scoring", "serving", "default", "fitting", "threads", "latency", "tuned"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--write", action="store_true", help="also update the docs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.write)
        for part in args.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
