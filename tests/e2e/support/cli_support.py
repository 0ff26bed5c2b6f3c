"""What the tests of the command line share."""

import csv
import json
import os
import subprocess

import h5py
import numpy as np
import pytest
from harness import BIN, SHARED, make_bags

# One fit that takes milliseconds, and one that takes minutes, on `make_bags()`.
QUICK = ["--recipe", "paper", "--set", "concepts=4", "--set", "width=1", "--set", "start=discriminative"]
TUMOUR = [*QUICK, "--positive", "tumour"]
ENDLESS = ["--recipe=paper", "--set=rounds=1000", "--set=refined=100", "--set=steps=200", "--set=tolerance=1e-9"]


def command(*arguments):
    return [str(part) for part in (BIN / "milserve", *arguments)]


def run(*arguments, status=0, **environment):
    done = subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=300, env=os.environ | environment
    )
    assert done.returncode == status, done.stderr
    return done


def answer(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, says, status=1, **environment):
    done = run(*arguments, status=status, **environment)
    assert [words for words in says if words not in done.stderr] == [], done.stderr
    assert done.stdout == ""
    return done.stderr


def json_error(*arguments, status=1):
    """The error of a command with `--json`, which is all that it prints."""
    done = run(*arguments, "--json", status=status)
    assert done.stdout == ""
    return json.loads(done.stderr)


def words_of(*arguments):
    """What a command prints, with single spaces."""
    return " ".join(run(*arguments).stdout.split())


def sample(*parts):
    path = SHARED.joinpath("data", *parts)
    if not path.exists():
        pytest.skip("the public data sets are not in ../shared/data")
    return path


def write(folder, content, name="data.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def save_h5(path, coords_attributes=None, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array
        if coords_attributes:
            file["coords"].attrs.update(coords_attributes)


def cells(*items):
    """What scipy.io.savemat writes as a cell array."""
    array = np.empty(len(items), dtype=object)
    for i, item in enumerate(items):
        array[i] = item
    return array


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def witness_rows(classes=("normal", "tumour"), name="bag{}".format, seed=0):
    """A table of `make_bags()`: the instance t0 of every second bag is a witness. A patient has two bags."""
    rows = [["bag_id", "label", "case_id", "instance_id", "instance_label", *"abcdef"]]
    for i, (bag, label) in enumerate(zip(*make_bags(seed=seed), strict=True)):
        for j, values in enumerate(bag):
            rows.append([name(i), classes[label], f"p{i // 2}", f"t{j}", int(label and j == 0), *values])
    return rows


# The default recipe, cut down to one cheap family.
CHEAP = ["--algorithm", "summary", "--set", "trees=0", "--set", "landmarks=8"]


class Study:
    """Two slides for each patient, whose instance 0 is as far out as the patient's `dose`.

    `columns` is its label table. A high dose and a high age raise `amount` and shorten `days`. KRAS goes with the
    dose, and BRAF with a witness of its own in instance 1.
    """

    def __init__(self, folder, patients=40, seed=0, prefix=""):
        random = np.random.default_rng(seed)
        dose, age = random.permutation(np.linspace(0, 1, patients)), random.integers(40, 80, patients)
        braf = np.arange(patients) % 2
        harm = 4 * dose + (age - 60) / 10
        by_patient = {
            "case_id": [f"{prefix}P{i}" for i in range(patients)],
            "age": age,
            "sex": random.choice(["female", "male"], patients),
            "amount": (100 + 10 * harm + random.normal(0, 1, patients)).round(2),
            "days": (2000 * np.exp(random.normal(0, 0.2, patients) - harm / 2)).round(1),
            "event": (np.arange(patients) % 10 < 7).astype(int),
            "KRAS": (dose > 0.5).astype(int),
            "BRAF": braf,
        }
        self.ids = [f"{prefix}S{i:02}" for i in range(2 * patients)]
        self.columns = {"slide_id": self.ids} | {name: np.repeat(one, 2).tolist() for name, one in by_patient.items()}
        self.bags = random.standard_normal((2 * patients, 6, 4)).astype("float32") / 2
        self.bags[:, 0, :2] += 8 * np.repeat(dose, 2)[:, None]
        self.bags[:, 1, 2:] += 5 * np.repeat(braf, 2)[:, None]
        self.folder, self.features = folder, folder / "features"
        self.features.mkdir(parents=True)
        for name, bag in zip(self.ids, self.bags, strict=True):
            np.save(self.features / name, bag)

    def table(self, *names, file="labels.csv", **columns):
        """Of the ids, the study's columns `names`, and further `columns`."""
        chosen = {name: self.columns[name] for name in ("slide_id", "case_id", *names)} | columns
        return write_rows(self.folder / file, [list(chosen), *zip(*chosen.values(), strict=True)])

    def data(self, *names, **columns):
        return [self.features, "--labels", self.table(*names, **columns)]

    def instance_rows(self, *names):
        """One table of the features and the study's columns `names`."""
        rows = [["slide_id", "case_id", *names, *"abcd"]]
        for i, bag in enumerate(self.bags):
            rows += [[self.columns[name][i] for name in rows[0][:-4]] + list(row) for row in bag]
        return rows


TASK_FLAGS = {
    "classes": ["--label-column", "BRAF"],
    "multilabel": ["--label-column", "KRAS,BRAF"],
    "regression": ["--task", "regression", "--label-column", "amount"],
    "survival": ["--time-column", "days", "--event-column", "event"],
}
OUTCOMES = ("age", "sex", "amount", "days", "event", "KRAS", "BRAF")
