#!/usr/bin/python3
"""Measures the tables of docs/accuracy.md through the command line and a real server.

Each result is kept in --results, so an interrupted run resumes. Delete that folder after changing the code.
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

from common import BASELINE, DATA, harness, one_repeat, publish, table

PAGE = "accuracy.md"
CLASSIC = ["musk1", "musk2", "elephant", "fox", "tiger"]
COREL = ["corel1000", "corel2000"]
LOCALIZATION = ["winter_wren", "hammonds_flycatcher", "hockey", "trouser", "bag"]
CONCEPTS = [5, 10, 20, 40]
JC2MIL = ["--recipe", "paper", "--algorithm", "jc2mil"]
MISBOOST = ["--recipe", "paper", "--algorithm", "misboost"]
METHODS = {
    "default": [],
    "jc2mil": JC2MIL,
    "misboost": MISBOOST,
    "literal": [*MISBOOST, "--set", "refined=100", "--set", "tolerance=1e-3"],
    **{f"learned{k}": [*JC2MIL, "--set", f"concepts={k}"] for k in CONCEPTS},
    **{f"kmeans{k}": [*JC2MIL, "--set", f"concepts={k}", "--set", "rounds=0"] for k in CONCEPTS},
}
# Quoted from the two papers and from the baselines' README, in the order of CLASSIC and COREL.
QUOTED = {
    "JC2MIL, as published": [None, None, 0.86, 0.73, 0.88, None, 0.732],
    "JC2MIL, NumPy baseline": [None, None, 0.813, 0.675, 0.863, None, 0.725],
    "MIS-Boost, as published": [0.903, 0.944, 0.890, 0.800, 0.855, 0.842, 0.708],
    "MIS-Boost, NumPy baseline": [0.880, 0.879, 0.860, 0.688, 0.843, 0.825, 0.703],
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

    def evaluate(self, method: str, name: str, repeat: int = 1) -> dict[str, Any]:
        path = self.results / f"{method}-{name}-{repeat}.json"
        if not path.exists():
            folds = one_repeat(self.data(name), repeat, self.results)
            flags = [*METHODS[method], "--folds", folds, "--output", path.with_suffix(".csv")]
            path.write_text(json.dumps(self.server.cli("evaluate", self.data(name), *flags)))
        result: dict[str, Any] = json.loads(path.read_text())
        return result

    def over_repeats(self, method: str, name: str, figure: str = "accuracy") -> float:
        return float(mean(self.evaluate(method, name, repeat)[figure] for repeat in self.repeats))

    def accuracy(self) -> None:
        names = {
            "default": "**milserve, default**",
            "jc2mil": "**JC2MIL, `paper`**",
            "misboost": "**MIS-Boost, `paper`**",
        }
        rows = {title: [self.over_repeats(method, name) for name in CLASSIC + COREL] for method, title in names.items()}
        lines = []
        for title, values in (rows | QUOTED).items():
            with_mean = [*values[:5], None if None in values[:5] else mean(values[:5]), *values[5:]]
            lines.append([title, *("" if value is None else f"{value:.3f}" for value in with_mean)])
        header = [f"accuracy, {len(self.repeats)} repeats", "Musk1", "Musk2", "Elephant", "Fox", "Tiger", "mean"]
        publish(PAGE, "accuracy", table([*header, "Corel-1000", "Corel-2000"], lines), self.write)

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
        runs = [("default", name) for name in LOCALIZATION] + [(one, LOCALIZATION[1]) for one in ("jc2mil", "misboost")]
        figures = ("auc", "top1_hit_rate", "instance_average_precision")
        lines = [
            [
                f"`{name}`",
                method if method == "default" else f"{method}, `paper`",
                *(f"{self.evaluate(method, name)[figure]:.3f}" for figure in figures),
            ]
            for method, name in runs
        ]
        publish(
            PAGE,
            "localization",
            table(["data", "recipe", "bag AUC", "top-1 hit rate", "instance AP"], lines),
            self.write,
        )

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
    parts = ["localization", "calibration", "accuracy", "ablation", "prototypes", "literal"]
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
