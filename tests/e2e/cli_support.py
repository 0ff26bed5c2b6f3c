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
