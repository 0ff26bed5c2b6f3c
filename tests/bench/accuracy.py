#!/usr/bin/python3
"""Measures the tables of docs/accuracy.md through the command line and a real server.

Needs `deploy/install-packages bench`. Each result is kept in --results, so an interrupted run resumes.
Delete that folder after changing the code.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from common import BASELINE, DATA, harness, one_repeat, output_of, publish, study, table

PAGE = "accuracy.md"
CLASSIC = ["musk1", "musk2", "elephant", "fox", "tiger"]
COREL = ["corel1000", "corel2000"]
TEXT = ["hockey", "rec_autos", "comp_graphics", "sci_crypt"]
LOCALIZATION = ["winter_wren", "hammonds_flycatcher", "trouser", "bag", *TEXT]
SURVIVAL = ["--time-column", "os_months", "--event-column", "os_event", "--drop-incomplete"]
PURITY = ["--label-column", "purity", "--task", "regression", "--drop-incomplete"]
# The data, the outcome, its flags, the main figure, and that of the portfolio as the baselines' README gives it.
STUDIES = [
    ("slides/lung", "subtype", ["--label-column", "subtype"], "auc", 0.942),
    ("slides/kidney", "subtype", ["--label-column", "subtype"], "auc", 0.987),
    ("slides/lung", "TP53", ["--label-column", "TP53", "--drop-incomplete"], "auc", 0.742),
    ("slides/lung", "purity", PURITY, "spearman", 0.503),
    ("slides/kidney", "purity", PURITY, "spearman", 0.628),
    ("outcomes/affinity", "affinity", ["--label-column", "affinity", "--task", "regression"], "spearman", 0.992),
    ("slides/lung", "survival", SURVIVAL, "c_index", 0.603),
    ("slides/kidney", "survival", SURVIVAL, "c_index", 0.733),
    (
        "outcomes/scenes",
        "five labels",
        ["--label-column", ",".join(f"label_{i}" for i in range(1, 6))],
        "macro_auc",
        0.862,
    ),
]
CONCEPTS = [5, 10, 20, 40]
JC2MIL = ["--recipe", "paper", "--algorithm", "jc2mil"]
MISBOOST = ["--recipe", "paper", "--algorithm", "misboost"]
METHODS = {
    "default": [],
    "attention": ["--algorithm", "attention"],
    "jc2mil": JC2MIL,
    "misboost": MISBOOST,
    "literal": [*MISBOOST, "--set", "refined=100", "--set", "tolerance=1e-3"],
    **{f"learned{k}": [*JC2MIL, "--set", f"concepts={k}"] for k in CONCEPTS},
    **{f"kmeans{k}": [*JC2MIL, "--set", f"concepts={k}", "--set", "rounds=0"] for k in CONCEPTS},
}
# Quoted from the two papers and from the baselines' README, in the order of CLASSIC and COREL.
PAPERS = {
    "JC2MIL, as published": [None, None, 0.86, 0.73, 0.88, None, 0.732],
    "JC2MIL, NumPy baseline": [None, None, 0.813, 0.675, 0.863, None, 0.725],
    "MIS-Boost, as published": [0.903, 0.944, 0.890, 0.800, 0.855, 0.842, 0.708],
    "MIS-Boost, NumPy baseline": [0.880, 0.879, 0.860, 0.688, 0.843, 0.825, 0.703],
}
PEERS = {
    "best NumPy mix": [0.906, 0.884, 0.878, 0.703, 0.855, None, None],
    "attention MIL, cosine": [0.875, 0.841, 0.869, 0.596, 0.850, None, None],
}


class Bench:
    def __init__(self, server: harness.Server, results: Path, repeats: int, write: bool) -> None:
        self.server, self.results, self.write = server, results, write
        self.repeats = range(1, repeats + 1)

    def data(self, name: str) -> Path:
        if shared := list(DATA.glob(f"*/{name}.csv")):
            return shared[0]
        path = self.results / f"{name}.csv"
        if not path.with_suffix(".folds.csv").exists():
            subprocess.run([sys.executable, "-B", BASELINE / "fashion_bags.py", name, path], check=True)
        return path

    def kept(self, key: str, *arguments: object) -> dict[str, Any]:
        path = self.results / f"{key}.json"
        if not path.exists():
            path.write_text(json.dumps(self.server.cli("evaluate", *arguments, "--output", path.with_suffix(".csv"))))
        result: dict[str, Any] = json.loads(path.read_text())
        return result

    def evaluate(self, method: str, name: str, repeat: int = 1) -> dict[str, Any]:
        folds = one_repeat(self.data(name), repeat, self.results)
        return self.kept(f"{method}-{name}-{repeat}", self.data(name), *METHODS[method], "--folds", folds)

    def over_repeats(self, method: str, name: str, figure: str = "accuracy") -> float:
        return float(mean(self.evaluate(method, name, repeat)[figure] for repeat in self.repeats))

    def accuracy_table(self, mark: str, methods: dict[str, str], quoted: dict[str, list[float | None]]) -> None:
        rows = {
            title: [self.over_repeats(method, name) for name in CLASSIC + COREL] for method, title in methods.items()
        }
        lines = []
        for title, values in (rows | quoted).items():
            with_mean = [*values[:5], None if None in values[:5] else mean(values[:5]), *values[5:]]
            lines.append([title, *("" if value is None else f"{value:.3f}" for value in with_mean)])
        header = [f"accuracy, {len(self.repeats)} repeats", "Musk1", "Musk2", "Elephant", "Fox", "Tiger", "mean"]
        publish(PAGE, mark, table([*header, "Corel-1000", "Corel-2000"], lines), self.write)

    def accuracy(self) -> None:
        self.accuracy_table("accuracy", {"default": "**milserve, default**"}, PEERS)

    def paper(self) -> None:
        self.accuracy_table("paper", {"jc2mil": "**JC2MIL, `paper`**", "misboost": "**MIS-Boost, `paper`**"}, PAPERS)

    def calibration_error(self, name: str) -> float:
        gaps, total = [0.0] * 10, 0
        for repeat in self.repeats:
            positive = self.evaluate("default", name, repeat)["positive_class"]
            for row in csv.DictReader((self.results / f"default-{name}-{repeat}.csv").read_text().splitlines()):
                probability = float(row[f"probability_{positive}"])
                gaps[min(int(probability * 10), 9)] += probability - (row["label"] == positive)
                total += 1
        return sum(map(abs, gaps)) / total

    def calibration(self) -> None:
        rows = {
            "calibration error": [self.calibration_error(name) for name in CLASSIC],
            "Brier score": [self.over_repeats("default", name, "brier_score") for name in CLASSIC],
            "AUC": [self.over_repeats("default", name, "auc") for name in CLASSIC],
        }
        lines = [[title, *(f"{value:.3f}" for value in [*values, mean(values)])] for title, values in rows.items()]
        publish(PAGE, "calibration", table(["default", *map(str.title, CLASSIC), "mean"], lines), self.write)

    def localization(self) -> None:
        figures = ("auc", "top1_hit_rate", "instance_average_precision", "false_flag_rate", "flag_hit_rate")
        rows = {f"`{name}`": [self.evaluate("default", name)[figure] for figure in figures] for name in LOCALIZATION}
        rows["mean of the four text sets"] = list(map(mean, zip(*list(rows.values())[-len(TEXT) :], strict=True)))
        header = ["data", "bag AUC", "top-1 hit rate", "instance AP", "false flags", "flagged witnesses"]
        lines = [[title, *(f"{value:.3f}" for value in values)] for title, values in rows.items()]
        publish(PAGE, "localization", table(header, lines), self.write)

    def studies(self) -> None:
        lines = []
        for name, outcome, flags, figure, portfolio in STUDIES:
            found = self.kept(f"default-{Path(name).name}-{outcome}", *study(name, *flags))
            ours = (
                f"**{found[figure]:.3f}** ({found['intervals'][figure][0]:.3f} to {found['intervals'][figure][1]:.3f})"
            )
            coverage = f"{found['interval_coverage']:.2f}" if "interval_coverage" in found else ""
            lines.append(
                [f"`{name}`", outcome, f"`{figure}`", ours, f"{found['baseline'][figure]:.3f}", portfolio, coverage]
            )
        header = ["data", "outcome", "figure", "default", "baseline", "portfolio", "inside the 90% interval"]
        publish(PAGE, "studies", table(header, lines), self.write)

    def attention(self) -> None:
        rows = {"`--algorithm attention`": [self.evaluate("attention", name)["auc"] for name in TEXT]}
        for scaling in ("zscore", "cosine"):
            peer = [sys.executable, BASELINE / "evaluate.py", "abmil", "--scaling", scaling]
            rows[f"`abmil.py`, {scaling}"] = [json.loads(output_of(*peer, self.data(name)))["auc"] for name in TEXT]
        lines = [[title, *(f"{value:.3f}" for value in [*values, mean(values)])] for title, values in rows.items()]
        publish(PAGE, "attention", table(["AUC", *(f"`{name}`" for name in TEXT), "mean"], lines), self.write)

    def estimates(self) -> None:
        """Needs an otherwise idle machine."""
        runs = {name: [self.data(name)] for name in CLASSIC + COREL + LOCALIZATION}
        runs |= {f"{name} {outcome}": study(name, *flags)[:-2] for name, outcome, flags, *_ in STUDIES}
        jobs = {key: self.server.cli("train", "timed", *arguments, "--no-promote") for key, arguments in runs.items()}
        ratios = {key: job["fit_seconds"] / job["estimated_seconds"] for key, job in jobs.items()}
        print(*(f"{key}: {jobs[key]['fit_seconds']:.1f} s, {ratio:.2f}" for key, ratio in ratios.items()), sep="\n")
        text = (
            f"Trained with no flags on each of the {len(runs)} data sets and outcomes of this page, a model took "
            f"{min(ratios.values()):.1f} to {max(ratios.values()):.1f} times its estimate."
        )
        publish(PAGE, "estimates", text, self.write)

    def ablation(self) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(5.5, 3.2), layout="constrained")
        axes = figure.add_subplot(xlabel="concepts per class", ylabel="accuracy on Corel-2000", xticks=CONCEPTS)
        for method, title, style in (("learned", "JC2MIL", "o-"), ("kmeans", "k-means + LR", "s--")):
            values = [self.evaluate(f"{method}{k}", "corel2000")["accuracy"] for k in CONCEPTS]
            print(title, dict(zip(CONCEPTS, values, strict=True)))
            axes.plot(CONCEPTS, values, style, label=title)
        axes.legend()
        axes.grid(alpha=0.3)
        figure.savefig((harness.ROOT / "docs" / "images" if self.write else self.results) / "ablation.png", dpi=100)

    def prototypes(self) -> None:
        data = self.data("corel2000")
        folds = one_repeat(data, 1, self.results).read_text().splitlines()
        trained_on = {"bag_id"} | {line[:-1] for line in folds if line.endswith(",")}
        half = self.results / "corel2000-half.csv"
        half.write_text("".join(line for line in data.read_text().splitlines(True) if line.split(",")[0] in trained_on))
        self.server.cli("train", "corel", half, *MISBOOST)
        model = self.server.api.GetModel(model={"name": "corel"})
        numbers = (int(name.removeprefix("class_")) for name in model.signature.classes)
        counts = sorted(zip(numbers, model.card.points, strict=True))
        publish(
            PAGE,
            "prototypes",
            table(["class", *(c for c, _ in counts)], [["prototypes", *(n for _, n in counts)]]),
            self.write,
        )

    def literal(self) -> None:
        runs = {
            "screened: the best 3 starts, once": "misboost",
            "literal: all 100 starts, to a tolerance of 0.001": "literal",
        }
        results = {title: self.evaluate(method, "musk1") for title, method in runs.items()}
        lines = [[title, f"{result['accuracy']:.3f}", f"{result['auc']:.3f}"] for title, result in results.items()]
        publish(PAGE, "literal", table(["Musk1, first repeat", "accuracy", "AUC"], lines), self.write)


def main() -> None:
    parts = [
        "localization",
        "studies",
        "calibration",
        "accuracy",
        "estimates",
        "attention",
        "paper",
        "ablation",
        "prototypes",
        "literal",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, choices=range(1, 6), default=5)
    parser.add_argument("--results", type=Path, default=harness.ROOT / "build" / "accuracy")
    parser.add_argument("--write", action="store_true", help="also update the docs")
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as store, harness.Server(store) as server:
        for part in args.only:
            getattr(Bench(server, args.results, args.repeats, args.write), part)()


if __name__ == "__main__":
    main()
