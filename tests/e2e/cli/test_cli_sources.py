"""Several tables or folders as one DATA, the instances' types, and `convert`."""

import fcntl
import json

import anndata
import numpy as np
import pandas as pd
import pytest
from cli_support import QUICK, TUMOUR, answer, read_rows, refusal, run, save_h5, witness_rows, write, write_rows
from harness import make_bags

pytest_plugins = ["cli_fixtures"]
pytestmark = pytest.mark.usefixtures("on_trained")

HEADER, *ROWS = witness_rows()
BAGS, LABELS = make_bags()


def converted(folder, *arguments):
    run("convert", *arguments, "--output", folder / "converted")
    return np.load(folder / "converted" / "features.npy"), json.loads((folder / "converted" / "bags.json").read_text())


def save_slides(folder, positions):
    folder.mkdir()
    for i in positions:
        np.save(folder / f"s{i:02}", BAGS[i])
    return folder


def test_several_tables_are_one_data_set_whatever_the_order_of_their_columns(trained, data, tmp_path):
    # The patient p6 has a bag in each.
    first = write_rows(tmp_path / "first.csv", [HEADER, *ROWS[:130]])
    second = write_rows(tmp_path / "second.csv", [row[::-1] for row in [HEADER, *ROWS[130:]]])
    assert answer("inspect", first, second) == answer("inspect", data)
    job = answer("train", "stacked", first, second, *TUMOUR)
    assert job["dataset_id"] == answer("models", "show", "m")["card"]["dataset_id"]
    assert answer("localize", "m", first, second) == answer("localize", "m", data)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([HEADER, *ROWS[115:]], ['"bag11" is also in', "first.csv"]),
        ([row[:-1] for row in [HEADER, *ROWS[120:]]], ['"f"', "same columns"]),
        ([[row[0], *row[2:]] for row in [HEADER, *ROWS[120:]]], ['"label"', "same columns"]),
        ([[*row[:2], *row[3:]] for row in [HEADER, *ROWS[120:]]], ['"case_id" is blank', '"bag12"']),
    ],
)
def test_tables_that_do_not_fit_together_are_refused(tmp_path, rows, words):
    first = write_rows(tmp_path / "first.csv", [HEADER, *ROWS[:120]])
    refusal("evaluate", first, write_rows(tmp_path / "second.csv", rows), says=["second.csv", *words])


def test_several_folders_and_files_are_one_data_set(data, tmp_path):
    first, second = save_slides(tmp_path / "a", range(12)), save_slides(tmp_path / "b", range(12, 23))
    np.save(tmp_path / "s23", BAGS[23])
    labels = write_rows(tmp_path / "labels.csv", [["slide_id", "label"], *([f"s{i:02}", LABELS[i]] for i in range(24))])
    features, listed = converted(tmp_path, first, second, tmp_path / "s23.npy", "--labels", labels)
    assert np.array_equal(features, np.concatenate(BAGS))
    assert [(bag["id"], int(bag["label"])) for bag in listed["bags"]] == [(f"s{i:02}", LABELS[i]) for i in range(24)]
    refusal("predict", "m", first, save_slides(tmp_path / "c", [3]), says=['is the same bag, "s03"', "a/s03.npy"])
    refusal("predict", "m", first, data, says=["cannot be one data set"])
    refusal("predict", "m", first, tmp_path / "absent", says=["absent", "No such file"])
    refusal("predict", "m", first, second, "--output", second / "s12.npy", says=["also an input"])


def typed_rows(name):
    return [[*HEADER, name], *([*row, "witness" if row[3] == "t0" else "T, naïve"] for row in ROWS)]


@pytest.mark.parametrize(
    ("name", "flags", "key"),
    [
        ("cell_type", [], "cell_type"),
        ("tissue", ["--instance-type", "tissue"], "tissue"),
        ("score", ["--instance-type", "score"], "instance_type"),
    ],
)
def test_the_type_of_each_instance_comes_back(tmp_path, name, flags, key):
    table = write_rows(tmp_path / "typed.csv", typed_rows(name))
    summary = answer("inspect", table, *flags)
    assert (summary["features"], summary["columns"]["instance_type"]) == (6, name)
    found = answer("localize", "m", table, *flags, "--output", tmp_path / "out.csv")
    assert found["instance_type"] == key
    instances = [one for bag in found["bags"] for one in bag["instances"]]
    assert [one[key] for one in instances] == ["witness" if one["index"] == 0 else "T, naïve" for one in instances]
    assert [row[key] for row in read_rows(tmp_path / "out.csv")] == [one[key] for one in instances]
    assert "witness" in run("localize", "m", table, *flags).stdout


def test_a_coded_type_is_a_feature_only_on_request(tmp_path):
    table = write_rows(tmp_path / "coded.csv", [[*HEADER, "cell_type"], *([*row, i % 3] for i, row in enumerate(ROWS))])
    assert answer("inspect", table)["features"] == 6
    run("train", "coded", table, *QUICK, "--keep", "cell_type")
    assert answer("models", "show", "coded")["feature_names"][-1] == "cell_type"
    assert "instance_type" not in answer("localize", "coded", table)


def test_anndata_gives_types_and_columns_of_its_donors(tmp_path):
    facts = {
        "bag_id": [row[0] for row in ROWS],
        "label": [row[1] for row in ROWS],
        "cell_type": pd.Categorical(["B", "T"] * 120),
        "sex": ["female"] * 120 + ["male"] * 120,
    }
    obs = pd.DataFrame(facts, index=[f"c{i}" for i in range(240)])
    anndata.AnnData(np.concatenate(BAGS), obs).write_h5ad(tmp_path / "cells.h5ad")
    bags = converted(tmp_path, tmp_path / "cells.h5ad", "--columns", "sex")[1]["bags"]
    assert [bag["columns"]["sex"] for bag in bags] == ["female"] * 12 + ["male"] * 12
    assert bags[3]["instance_types"] == ["B", "T"] * 5


def test_convert_keeps_half_precision_coords_and_folds(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    coords = np.arange(20).reshape(10, 2)
    for i in range(4):
        save_h5(folder / f"s{i}.h5", {"patch_size_level0": 256}, features=BAGS[i].astype("float16"), coords=coords)
    labels = write(tmp_path, "slide_id,grade,site\ns0,0,05\ns1,1,NA\ns2,0,B\ns3,1, B\n", "labels.csv")
    folds = write(tmp_path, "bag_id,r\ns0,1\ns1,1\ns2,2\ns3,\n", "folds.csv")
    features, listed = converted(tmp_path, folder, "--labels", labels, "--columns", "site", "--folds", folds)
    assert features.dtype == np.float16
    assert np.array_equal(features, np.concatenate(BAGS[:4]).astype("float16"))
    assert (listed["folds"], listed["outcome_columns"]) == ([["1", "1", "2", ""]], ["grade"])
    assert [bag["columns"]["site"] for bag in listed["bags"]] == ["05", "", "B", "B"]
    assert listed["bags"][1]["coords"] == coords.tolist()
    assert listed["bags"][1]["slides"] == [{"id": "s1", "first_row": 0, "rows": 10, "tile_size": 256, "unit": "pixels"}]
    refusal("convert", folder, "--output", tmp_path / "out", says=["no labels"])
    refusal("convert", folder, "--unlabelled", "--output", folder / "out", says=["a bag of the input"])


def test_a_lock_does_not_refuse_a_readable_file(tmp_path):
    save_h5(tmp_path / "slide.h5", features=BAGS[0])
    with (tmp_path / "slide.h5").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert answer("inspect", tmp_path / "slide.h5", HDF5_USE_FILE_LOCKING="TRUE")["instances"] == 10


@pytest.mark.parametrize("name", ["cells.parquet", "cells.csv", "part-0"])
def test_parquet_is_named_under_any_name(tmp_path, name):
    refusal("inspect", write(tmp_path, b"PAR1\x15\x04\x15\n\x15\x00\xffPAR1", name), says=["Parquet", "Python"])
