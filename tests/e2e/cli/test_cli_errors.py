"""Errors that a program can read, and an answer or an error for each bag."""

import json

import numpy as np
import pytest
from cli_support import (
    CHEAP,
    TASK_FLAGS,
    Study,
    answer,
    json_error,
    read_rows,
    refusal,
    run,
    save_h5,
    witness_rows,
    write,
    write_rows,
)
from harness import make_bags

pytest_plugins = ["cli_fixtures"]
pytestmark = pytest.mark.usefixtures("on_trained")

BAGS = make_bags()[0]


def keep_going(*arguments):
    """The answer, and the error that ends standard error."""
    done = run(*arguments, "--keep-going", "--json", status=3)
    return json.loads(done.stdout), json.loads(done.stderr.splitlines()[-1])


def errors_of(bags):
    return {bag["bag_id"]: bag["error"] for bag in bags if "error" in bag}


def test_with_json_an_error_is_one_object_with_its_code(data, tmp_path):
    assert json_error("predict", "nothing", data)["code"] == "NOT_FOUND"
    assert json_error("predict", "m", data, "--no-such-flag", status=2)["code"] == "INVALID_ARGUMENT"
    assert json_error("train", "m", data, "--set", "rounds=x", status=2)["code"] == "INVALID_ARGUMENT"
    error = json_error("predict", "m", write(tmp_path, "bag_id,a,b,c,d,e,f\nÖ,1,2,3,4,5,nan\n"))
    assert error["code"] == "INVALID_ARGUMENT"
    assert '(bag "Ö", row 1), column "f"' in error["error"]


@pytest.mark.parametrize(("command", "key"), [("predict", "predictions"), ("localize", "bags")])
def test_bad_cells_cost_only_their_bags(data, tmp_path, command, key):
    rows = witness_rows()
    rows[1][5], rows[75][7], rows[76][8] = "NaN", "", "much"
    table = write_rows(tmp_path / "gaps.csv", rows)
    refusal(command, "m", table, says=["bag0"])
    found, error = keep_going(command, "m", table, "--output", tmp_path / "out.csv")
    assert errors_of(found[key]) == {
        "bag0": 'line 2 (bag "bag0", row 1), column "a": "NaN" is not finite',
        "bag7": 'line 76 (bag "bag7", row 5), column "c": the value is missing',
    }
    sound = answer(command, "m", data, "--keep-going")[key]
    assert [i for i in range(24) if found[key][i] != sound[i]] == [0, 7]
    assert found[key][0]["code"] == error["code"] == "INVALID_ARGUMENT"
    assert "2 of 24 bags" in error["error"]
    assert 'column "c"' in run(command, "m", table, "--keep-going", status=3).stdout
    written = read_rows(tmp_path / "out.csv")
    if command == "localize":
        assert {row["bag_id"] for row in written} == {f"bag{i}" for i in range(24)} - {"bag0", "bag7"}
    else:
        assert [(row["label"], row["error"]) for row in written] == [
            (bag.get("label", ""), bag.get("error", "")) for bag in found[key]
        ]


def test_bad_files_cost_only_their_bags(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    # Large enough to be streamed.
    large = np.random.default_rng(0).standard_normal((100_000, 6), np.float32)
    np.save(folder / "large", large)
    large[90_000, 1] = np.nan
    for name, bag in {
        "a-narrow": BAGS[0][:, :5],
        "b": BAGS[1],
        "gap": large[90_000:90_005],
        "large-gap": large,
    }.items():
        np.save(folder / name, bag)
    np.save(folder / "no-rows", BAGS[0][:0])
    write(folder, b"", "empty.npy")
    write(folder, (folder / "b.npy").read_bytes()[:-4], "cut.npy")
    write(folder, "text", "text.h5")
    save_h5(folder / "z.h5", features=BAGS[2])
    causes = {
        "a-narrow": "5 features",
        "cut": "cut short",
        "empty": "no rows",
        "gap": "row 1,",
        "large-gap": "row 90001,",
        "no-rows": "no rows",
        "text": "HDF5",
    }
    report = ["--report", tmp_path / "maps.html", "--top", 1]
    for bags in (
        keep_going("predict", "m", folder)[0]["predictions"],
        keep_going("localize", "m", folder, *report)[0]["bags"],
    ):
        errors = errors_of(bags)
        assert {name: cause in errors.get(name, "") for name, cause in causes.items()} == dict.fromkeys(errors, True)
        labels = {bag["bag_id"]: bag["label"] for bag in bags if "label" in bag}
        assert (labels["b"], labels["z"], len(labels)) == ("tumour", "normal", 3)
    assert list(errors_of(keep_going("predict", "m", folder / "cut.npy")[0]["predictions"])) == ["cut"]


def test_the_first_table_of_a_folder_may_be_the_bad_one(tmp_path):
    for name, bag in {"a": BAGS[0][:, :5], "b": BAGS[1], "c": [*BAGS[2], [1, 2, 3, 4, 5, "x"]]}.items():
        write_rows(tmp_path / f"{name}.csv", bag)
    narrow, sound, spoilt = keep_going("predict", "m", tmp_path, "--by-position")[0]["predictions"]
    assert ("5 features" in narrow["error"], sound["label"]) == (True, "tumour")
    assert spoilt["error"].startswith("c.csv: line 11")


def test_a_bad_covariate_costs_only_its_bag(tmp_path):
    study = Study(tmp_path)
    run("train", "aged", *study.data("days", "event", "age"), *TASK_FLAGS["survival"], "--covariates", "age", *CHEAP)
    ages = ["", 50, "old", *study.columns["age"][3:]]
    found, _ = keep_going("predict", "aged", *study.data(age=ages), "--output", tmp_path / "out.csv")
    errors = errors_of(found["predictions"])
    assert list(errors) == ["S00", "S02"]
    assert all("age" in error for error in errors.values())
    rows = read_rows(tmp_path / "out.csv")
    assert [row["risk"] != "" for row in rows[:4]] == [False, True, False, True]
    assert any(column.startswith("survival_") for column in rows[0])


def test_a_bad_slide_fails_the_bag_that_it_is_joined_to(tmp_path):
    study = Study(tmp_path)
    run("train", "joined", *study.data("BRAF"), "--bag-by", "case_id", *CHEAP)
    write(study.features, "text", "S03.npy")
    errors = errors_of(keep_going("predict", "joined", *study.data())[0]["predictions"])
    assert list(errors) == ["P1"]
    assert "S03.npy" in errors["P1"]


def test_a_dead_feature_is_scored_only_on_request(tmp_path):
    random = np.random.default_rng(0)

    def table(name, bags):
        rows = ([f"b{i}", i % 2, *row] for i, bag in enumerate(bags) for row in bag)
        return write_rows(tmp_path / name, [["bag_id", "label", "CD3", "CD4", "CD8"], *rows])

    bags = random.normal(5, 1, (40, 60, 3))
    bags[1::2, :5, 0] += 4
    run("train", "markers", table("train.csv", bags), *CHEAP)
    bags[0, :, 1] = 0
    new = table("new.csv", bags[:2])
    for command, key in (("predict", "predictions"), ("localize", "bags")):
        refusal(command, "markers", new, says=["CD4"])
        assert list(errors_of(keep_going(command, "markers", new)[0][key])) == ["b0"]
        assert "CD4" in str(answer(command, "markers", new, "--allow-out-of-range")[key][0]["warnings"])
