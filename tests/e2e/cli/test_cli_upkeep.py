"""Changing what serves, seeing what that changes, and deleting."""

import numpy as np
import pytest
from cli_support import (
    CHEAP,
    TASK_FLAGS,
    TUMOUR,
    Study,
    answer,
    json_error,
    read_rows,
    refusal,
    run,
    witness_rows,
    words_of,
    write_rows,
)

pytest_plugins = ["cli_fixtures"]
pytestmark = pytest.mark.usefixtures("on_new_server")


def test_a_rollback_and_the_evaluations_show_in_the_history(data, tmp_path):
    for seed in (1, 2):
        run("train", "m", data, *TUMOUR, "--seed", seed)
    test = answer("evaluate", write_rows(tmp_path / "new.csv", witness_rows(seed=1)), "--model", "m", "--other-cohort")
    back = answer("models", "rollback", "m")
    assert (back["version"], back["serving"], answer("predict", "m", data)["version"]) == (1, True, 1)
    shown = answer("models", "show", "m")
    assert [(one["version"], one["cause"]) for one in shown["history"]] == [(1, "rollback"), (2, "added"), (1, "added")]
    assert [(one["version"], one["job_id"], one["auc"]) for one in shown["evaluations"]] == [
        (2, test["id"], test["auc"])
    ]
    assert f"{test['id']} on new bags 24 AUC" in words_of("models", "show", "m")
    assert json_error("models", "rollback", "m")["code"] == "FAILED_PRECONDITION"


def test_answers_say_that_an_older_version_stands_in(server, data):
    for seed in (1, 2):
        run("train", "m", data, *TUMOUR, "--seed", seed)
    run("models", "export", "m:2", exported := server.store.parent / "exported")
    server.stop()
    (file,) = (
        path for path in server.store.rglob("*") if path.is_file() and path.read_bytes() == exported.read_bytes()
    )
    file.chmod(0o600)
    file.write_bytes(b"damaged")
    server.start()
    for command in ("predict", "localize"):
        found = answer(command, "m", data)
        assert (found["version"], found["warnings"]) == (
            1,
            ['version 2 of "m" is damaged, so version 1 serves in its place'],
        )
    assert answer("predict", "m:1", data)["warnings"] == []
    assert answer("models", "list")["models"][0]["stands_in_for"] == 2
    assert "in place of the damaged version 2" in run("models", "list").stdout


def test_the_bags_whose_class_changes_are_listed(data, tmp_path):
    run("train", "m", data, *TUMOUR)
    swapped = [[row[0], "normal", *row[2:]] if row[0] == "bag1" else row for row in witness_rows()]
    before = answer("predict", "m", data)["predictions"]
    chances = sorted(one["probabilities"]["tumour"] for one in before)
    run("train", "m", data, *TUMOUR, "--threshold", (chances[14] + chances[15]) / 2)
    run("train", "m", write_rows(tmp_path / "other.csv", swapped), *TUMOUR)
    unlabelled = write_rows(tmp_path / "new.csv", [[row[0], *row[5:]] for row in witness_rows()])
    found = answer("models", "diff", "m:1", "m:2", unlabelled, "--output", tmp_path / "out.csv")
    expected = {one["bag_id"] for one in before if one["probabilities"]["tumour"] in chances[12:15]}
    assert (found["old"]["version"], found["new"]["version"], found["bags"], len(expected)) == (1, 2, 24, 3)
    assert {(row["bag_id"], row["old"], row["new"]) for row in read_rows(tmp_path / "out.csv")} == {
        (bag, "tumour", "normal") for bag in expected
    }
    assert {one["bag_id"] for one in found["changed"]} == expected
    assert "changes for 0 of 24 bags" in run("models", "diff", "m:1", "m:1", unlabelled).stdout
    rows = [[row[0], *row[5:]] for row in witness_rows()]
    rows[1][1] = "nan"
    said = run("models", "diff", "m:1", "m:2", write_rows(tmp_path / "gap.csv", rows)).stderr
    assert "neither version answers for 1 bag" in said

    after = answer("predict", "m:3", data)["predictions"]
    moves = [
        abs(a["probabilities"]["tumour"] - b["probabilities"]["tumour"]) for a, b in zip(after, before, strict=True)
    ]
    for version in (1, 3):
        run("models", "export", f"m:{version}", tmp_path / f"v{version}")
    changed = answer("--local", "models", "diff", tmp_path / "v1", tmp_path / "v3", unlabelled, "--tolerance", 1e-9)[
        "changed"
    ]
    assert [one["change"] for one in changed] == pytest.approx(sorted(moves, reverse=True))


def test_a_measurement_changes_when_it_moves_past_the_tolerance(tmp_path):
    study = Study(tmp_path)
    for shift in (0, 0.01, 50):
        run("train", "m", *study.data(amount=np.add(study.columns["amount"], shift)), *TASK_FLAGS["regression"], *CHEAP)
    counts = [len(answer("models", "diff", "m:1", new, study.features)["changed"]) for new in ("m:2", "m:3")]
    assert counts == [0, 80]
    run("train", "classes", *study.data("KRAS"), *CHEAP)
    refusal("models", "diff", "m", "classes", study.features, says=["regression", "classes"])


def test_jobs_are_deleted_and_a_data_set_is_erased(server, tmp_path):
    data = write_rows(tmp_path / "train.csv", witness_rows(name="private-{}".format))
    first, second, third = (answer("evaluate", data, *TUMOUR, "--cv", 2) for _ in range(3))
    assert answer("jobs", "delete", first["id"]) == {"deleted": first["id"]}
    assert json_error("jobs", "show", first["id"])["code"] == "NOT_FOUND"
    assert "warning:" in run("datasets", "delete", first["dataset_id"]).stderr
    erased = answer("datasets", "delete", first["dataset_id"], "--erase")
    assert sorted(erased["deleted_jobs"]) == sorted([second["id"], third["id"]])
    assert answer("jobs", "list") == {"jobs": []}
    assert [path for path in server.store.rglob("*") if path.is_file() and b"private-" in path.read_bytes()] == []
