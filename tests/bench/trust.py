"""Measures novelty and recalibration on the lung and kidney slides, for docs/trust.md."""

import csv
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SLIDES = ROOT.parent / "shared/data/slides"
sys.path.insert(0, str(ROOT / "client/python/src"))
import milserve  # noqa: E402

CHANGES = {"halved": lambda x: x / 2, "logged": lambda x: np.sign(x) * np.log1p(np.abs(x))}
SITE_SLIDES, DRAWS = 30, 20


def read_table(name):
    with (SLIDES / name).open() as file:
        return list(csv.DictReader(file))


def bags_of(organ, rows, column=None, change=lambda x: x):
    bags = {row["slide_id"]: change(np.load(SLIDES / organ / f"{row['slide_id']}.npy")) for row in rows}
    return milserve.Bags(bags, column and [row[column] for row in rows], groups=[row["case_id"] for row in rows])


def measure_novelty(client, lung):
    folds = {row["bag_id"]: row["repeat_1"] for row in read_table("lung.folds.csv")}
    kidney = bags_of("kidney", read_table("kidney.labels.csv"))
    counts = {name: Counter() for name in ("held-out lung", "kidney", *CHANGES)}
    for fold in sorted(set(folds.values())):
        held_out = [row for row in lung if folds[row["slide_id"]] == fold]
        model = client.train("subtype", bags_of("lung", [row for row in lung if row not in held_out], "subtype"))
        changed = {name: bags_of("lung", held_out, change=change) for name, change in CHANGES.items()}
        for name, bags in {"held-out lung": bags_of("lung", held_out), "kidney": kidney, **changed}.items():
            counts[name].update(one or "refused" for one in client.predict(model, bags, keep_going=True).status)
    for name, count in counts.items():
        print(name, {status: f"{count[status] / count.total():.1%}" for status in sorted(count)}, flush=True)


def brier(client, model, rows):
    found = client.predict(model, bags_of("lung", rows), allow_out_of_range=True)
    errors = found.probabilities[:, 1] - [int(row["TP53"]) for row in rows]
    return np.mean(errors**2), np.mean(found.status == "unfamiliar")


def recalibrated(client, model, rows, unit, random):
    """The Brier score and the share that is unfamiliar, before and after, on the units that were not drawn."""
    figures = []
    while len(figures) < DRAWS:
        order = list(random.permutation(sorted({row[unit] for row in rows})))
        drawn = sorted(rows, key=lambda row: order.index(row[unit]))[:SITE_SLIDES]
        if len({row["TP53"] for row in drawn}) == 2:
            rest = [row for row in rows if row[unit] not in {one[unit] for one in drawn}]
            new = client.recalibrate(model, bags_of("lung", drawn, "TP53"), promote=False)
            figures.append([brier(client, one, rest) for one in (model, new)])
    return np.mean(figures, 0).T.round(3).tolist()


def measure_recalibration(client, lung):
    random = np.random.default_rng(0)
    known = [row for row in lung if row["TP53"]]
    sites = [site for site, count in Counter(row["site"] for row in known).most_common() if count >= SITE_SLIDES + 15]
    home = [row for row in known if row["site"] not in sites]
    patients = sorted({row["case_id"] for row in home})
    spared = set(random.choice(patients, len(patients) // 4, replace=False))
    model = client.train("tp53", bags_of("lung", [row for row in home if row["case_id"] not in spared], "TP53"))
    places = {f"site {site}": [row for row in known if row["site"] == site] for site in sites}
    for name, rows in (places | {"the sites of training": [row for row in home if row["case_id"] in spared]}).items():
        print(name, len(rows), *recalibrated(client, model, rows, "case_id", random), flush=True)
    for name, rows in places.items():
        if len({row["case_id"] for row in rows}) < len(rows):
            print(name, "by slide", *recalibrated(client, model, rows, "slide_id", random), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with milserve.local(program=ROOT / "build/bin/milserved", threads=1) as connected:
        for measure in (measure_novelty, measure_recalibration):
            measure(connected, read_table("lung.labels.csv"))
