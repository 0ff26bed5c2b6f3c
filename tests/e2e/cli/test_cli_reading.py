"""Slips in a user's files give the result of the clean file, or an error that names them."""

import numpy as np
import pytest
import scipy.io
from cli_support import QUICK, answer, cells, read_rows, refusal, run, save_h5, witness_rows, write, write_rows
from harness import Server, make_bags


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store")) as server:
        yield server


@pytest.fixture(autouse=True)
def _default_server(monkeypatch, running):
    monkeypatch.setenv("MILSERVE_SERVER", running.address)


def held_out(tmp_path, *data):
    answer("evaluate", *data, *QUICK, "--cv", 3, "--output", tmp_path / "held_out.csv")
    return read_rows(tmp_path / "held_out.csv")


def save_folder(folder, bags, save=np.save):
    folder.mkdir()
    for i, bag in enumerate(bags):
        save(folder / f"bag{i}", bag)
    return folder


def save_arff(path, rows):
    return write(
        path.parent,
        "".join(f"@attribute {name} numeric\n" for name in rows[0])
        + "@data\n"
        + "".join(",".join(map(str, row)) + "\n" for row in rows[1:]),
        path.name,
    )


@pytest.mark.parametrize(
    ("classes", "column", "respell"),
    [
        (("normal", "tumour"), 1, str.title),
        (("0", "1"), 1, "{}.0".format),
        (("normal", "\u00f6dem"), 1, lambda label: label.replace("\u00f6", "O\u0308") + " "),
        (("normal", "tumour"), 2, str.upper),
    ],
)
def test_other_spellings_give_the_result_of_the_clean_file(tmp_path, classes, column, respell):
    rows = witness_rows(classes)
    expected = held_out(tmp_path, write_rows(tmp_path / "clean.csv", rows))
    # All rows of some bags, and some rows of the others.
    for i, row in enumerate(rows[1:]):
        if i // 10 % 3 == 0 or i % 10 == 0:
            row[column] = respell(row[column])
    assert held_out(tmp_path, write_rows(tmp_path / "slips.csv", rows)) == expected
    assert answer("inspect", tmp_path / "slips.csv")["groups"] == 12


def test_spellings_of_a_patient_are_one_joined_bag_and_unknown_ones_are_none(tmp_path):
    table = "slide_id,label,patient_id,a\nw,0,P01,1\nx,0,p01,2\ny,1,NA,3\nz,1,NA,4\n"
    data = [write(tmp_path, table), "--bag-by", "patient_id"]
    refusal("train", "m", *data, says=['no value in the --bag-by column: "y", "z"'])
    assert answer("inspect", *data, "--drop-incomplete")["bag_sizes"]["min"] == 2
    refusal("train", "m", data[0], says=['"patient_id" is blank or unknown for "y", "z"'])


@pytest.mark.parametrize(("one", "other"), [("high grade", "high_grade"), ("1", "1,0"), ("normal", "normal.")])
def test_labels_that_may_be_one_class_stop(tmp_path, one, other):
    table = write_rows(tmp_path / "data.csv", [["bag_id", "label", "a"], ["x", one, 1], ["y", other, 2]])
    refusal("train", "m", table, says=[f'"{one}"', f'"{other}"', "spell them alike"])


def test_bag_ids_that_differ_in_case_stop(tmp_path):
    rows = witness_rows()
    answer("train", "ids", write_rows(tmp_path / "clean.csv", rows), *QUICK)
    rows[2][0] = "BAG0"
    table = write_rows(tmp_path / "data.csv", rows)
    for command in (["train", "m"], ["evaluate"], ["predict", "ids"], ["evaluate", "--bag-by", "case_id"]):
        refusal(*command, table, says=['"bag0" and "BAG0"'])


def test_words_for_unknown_are_no_class(tmp_path):
    rows = witness_rows()
    expected = held_out(tmp_path, write_rows(tmp_path / "clean.csv", rows[:-40]))
    for i, row in enumerate(rows[-40:]):
        row[1] = ["NA", "nan", "N/A", ""][i // 10]
    table = write_rows(tmp_path / "data.csv", rows)
    refusal("train", "m", table, says=['"bag20", "bag21", "bag22", "bag23"', '"NA"', "--drop-incomplete"])
    assert held_out(tmp_path, table, "--drop-incomplete") == expected


@pytest.mark.parametrize("name", ["patient_id", "SubjectID", "donor"])
def test_a_subject_column_groups_in_every_format_and_is_no_feature(tmp_path, name):
    bags, labels = make_bags()
    patients = [i // 2 for i in range(24)]
    rows = [["bag_id", "label", name, *"abcdef"]]
    rows += [[f"bag{i}", labels[i], patients[i], *row] for i, bag in enumerate(bags) for row in bag]
    table = write_rows(tmp_path / "table.csv", rows)
    by_bag = [["slide_id", "grade", name], *([f"bag{i}", labels[i], patients[i]] for i in range(24))]
    folder = [save_folder(tmp_path / "bags", bags), "--labels", write_rows(tmp_path / "labels.csv", by_bag)]
    matlab = tmp_path / "bags.mat"
    scipy.io.savemat(
        matlab, {"X": np.vstack(bags), "bag_ids": np.repeat(range(1, 25), 10), "y": labels, name: patients}
    )
    for data in ([table], [save_arff(tmp_path / "table.arff", rows)], folder, [matlab]):
        report = answer("evaluate", *data, *QUICK, "--cv", 2)
        assert (report["group_by"], report["tested_groups"]) == (name, 12)
        ungrouped = answer("inspect", *data, "--no-groups")
        assert (ungrouped["features"], ungrouped["groups"]) == (6, 0)

    assert f"grouped by {name}" in run("train", "subjects", table, *QUICK).stderr
    assert answer("predict", "subjects", table, "--by-position") == answer("predict", "subjects", table)
    folds = [["bag_id", name, "fold"], *([f"bag{i}", patients[i], i // 12] for i in range(24))]
    assert len(answer("evaluate", table, *QUICK, "--folds", write_rows(tmp_path / "folds.csv", folds))["folds"]) == 2


def test_subject_columns_that_disagree_ask(tmp_path):
    def table(cases, patients):
        rows = [[f"b{i}", i % 2, cases[i], patients[i], i] for i in range(4)]
        return write_rows(tmp_path / "data.csv", [["bag_id", "label", "case_id", "patient_id", "a"], *rows])

    refusal("evaluate", table("wwxx", "pqpq"), says=['"case_id" and "patient_id"', "--group-by"])
    assert answer("inspect", table("wwxx", "pqpq"), "--group-by", "patient_id")["feature_names"] == ["a"]
    assert answer("inspect", table("wwxx", "ppqq"))["groups"] == 2
    assert answer("inspect", table("wxyz", "ppqq"))["columns"]["group"] == "patient_id"
    assert answer("inspect", table("wxyz", "pqpq"), "--bag-by", "patient_id")["groups"] == 2


def test_matlab_bags_of_one_shape_ask_how_they_lie(tmp_path):
    bags, labels = make_bags()
    path = tmp_path / "bags.mat"
    scipy.io.savemat(path, {"bags": cells(*(bag.T for bag in bags)), "labels": labels})
    refusal("train", "matlab", path, says=["6 by 10", "--instances-in"])
    answer("train", "matlab", path, *QUICK, "--instances-in", "columns")
    # The model's width tells.
    assert [one["label"] for one in answer("predict", "matlab", path)["predictions"]] == list(map(str, labels))
    scipy.io.savemat(path, {"X": np.eye(4), "bag_ids": [1, 1, 2, 2], "y": [0, 1]})
    refusal("inspect", path, says=["4 by 4", "--instances-in"])
    assert answer("inspect", path, "--instances-in", "rows")["bags"] == 2


def in_every_format(folder, bags):
    """The same bags, each time with the words that name its second and third column."""
    rows = [["bag_id", *"abcdef"], *([f"bag{i}", *row] for i, bag in enumerate(bags) for row in bag)]
    ids = [row[0] for row in rows[1:]]
    scipy.io.savemat(folder / "bags.mat", {"X": np.vstack(bags), "bag_ids": cells(*ids)})
    return [
        (write_rows(folder / "table.csv", rows), '"b", "c"'),
        (save_arff(folder / "table.arff", rows), '"b", "c"'),
        (folder / "bags.mat", "2, 3"),
        (save_folder(folder / "npy", bags), "2, 3"),
        (save_folder(folder / "h5", bags, lambda stem, bag: save_h5(f"{stem}.h5", features=bag)), "2, 3"),
    ]


@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_columns_that_float32_cannot_hold_stop(tmp_path, dtype):
    bags = np.add(make_bags()[0], [0, 1e9, -1e9, 0, 0, 0]).astype(dtype)
    if dtype == "float64":
        bags[0, 0, 1] = -9999
    labels = write_rows(tmp_path / "labels.csv", [["bag_id", "label"], *([f"bag{i}", i % 2] for i in range(24))])
    for data, names in in_every_format(tmp_path, bags):
        refusal("train", "m", data, "--labels", labels, says=["float32", f"2 columns: {names}."])
        assert answer("inspect", data, "--ignore", names.replace('"', "").replace(" ", ""))["features"] == 4


def test_large_values_that_float32_can_hold_are_read(tmp_path):
    bags = np.array(make_bags()[0], float) * [1, 1, 1e7, 0, 0, 1] + [1e4, 1e4, 1.7e9, 1e9 + 0.1, 0.3, 0]
    bags[::2, :, 4] = 0.1 + 0.2
    labels = write_rows(tmp_path / "labels.csv", [["bag_id", "label"], *([f"bag{i}", i % 2] for i in range(24))])
    for data, _ in in_every_format(tmp_path, bags):
        assert answer("evaluate", data, "--labels", labels, *QUICK, "--cv", 2)["auc"] > 0.9


def test_a_row_with_few_values_is_not_taken_for_a_title(tmp_path):
    table = write(tmp_path, "x,1,,,,4\nx,1,1,2,3,4\ny,0,5,6,7,8\n")
    refusal("inspect", table, "--bag-column", 1, "--label-column", 2, says=["line 1", "is missing"])


def test_a_misspelt_class_of_one_bag_stops_training(tmp_path):
    rows = witness_rows()
    for row in rows[-10:]:
        row[1] = "tumor"
    refusal("train", "typo", write_rows(tmp_path / "data.csv", rows), *QUICK, says=["tumor"])
