"""Each command of `milserve`, against a real server."""

import os
import pty
import subprocess

import numpy as np
import pytest
from cli_support import (
    ENDLESS,
    QUICK,
    TUMOUR,
    answer,
    command,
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


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], ["localize"]),
        (["trian"], ['"trian"']),
        (["models"], ["milserve models --help"]),
        (["train", "m"], ["DATA"]),
        (["train", "m", "d", "--set", "conceps=3"], ['"conceps"', "concepts, gamma"]),
        (["train", "m", "d", "--set", "rounds"], ["KEY=VALUE"]),
        (["train", "m", "d", "--set", "rounds=-1"], ["whole number"]),
        (["train", "m", "d", "--set", "rounds=4294967296"], ["whole number"]),
        (["train", "m", "d", "--set", "gamma=nan"], ["a number"]),
        (["train", "m", "d", "--set", "scaling=minmax"], ["zscore, global, cosine, none"]),
        (["train", "m", "d", "--algorithm", "misboost", "--set", "gamma=1"], ["setting of jc2mil"]),
        (["evaluate", "d", "--model", "m", "--cv", "3"], ["excludes"]),
        (["evaluate", "d", "--folds", "f", "--repeats", "2"], ["excludes"]),
        (["predict", "m:latest", "d"], ["NAME:VERSION"]),
        (["localize", "m", "d", "--top", "-1"], ["--top"]),
    ],
)
def test_wrong_usage_exits_with_2(arguments, words):
    refusal(*arguments, says=words, status=2)


def test_failures_exit_with_1(data, tmp_path):
    refusal("predict", "nothing", data, says=["nothing"])
    refusal("predict", "m:9", data, says=["9"])
    refusal("predict", "m", tmp_path / "absent.csv", says=["absent.csv", "No such file"])
    refusal("predict", "m", data, "--output", data, says=["also an input"])
    refusal("evaluate", data, "--output", tmp_path / "absent" / "out.csv", says=["cannot write"])
    refusal("train", "m", data, "--set", "concepts=0", says=["concepts"])
    refusal("localize", "m", data, "--class", "other", says=["other"])


def test_bad_input_is_named_and_leaves_the_server_as_it_was(data, tmp_path):
    before = [answer(kind, "list") for kind in ("jobs", "models")]
    np.save(tmp_path / "empty.npy", np.zeros((0, 6)))
    refusal("predict", "m", tmp_path / "empty.npy", says=['no rows: "empty"'])
    one_class = write_rows(tmp_path / "one.csv", witness_rows(classes=("same", "same")))
    refusal("train", "m", one_class, says=["same", "two classes"])
    refusal("evaluate", data, "--no-groups", "--cv", 13, says=["12 bags", "13 folds"])
    refusal("train", "m", data, "--positive", "other", says=["other", "tumour"])
    assert [answer(kind, "list") for kind in ("jobs", "models")] == before


def test_json_goes_anywhere():
    assert run("--version").stdout.startswith("milserve ")
    lines = [["--json", "models", "list"], ["models", "--json", "list"], ["models", "list", "--json"]]
    assert len({run(*line).stdout for line in lines}) == 1
    assert answer("health") == {"status": "SERVING"}


def test_train_says_what_it_assumed_and_uploads_features_once(server, data, tmp_path):
    first = server.cli("train", "models", data, *TUMOUR)
    assert (first["state"], first["model"], first["version"]) == ("SUCCEEDED", "models", 1)
    assert (first["positive_class"], first["group_by"], first["uploaded_bytes"]) == ("tumour", "case_id", 24 * 10 * 24)
    shown = server.cli("jobs", "show", first["id"])
    assert shown.items() <= first.items()
    assert shown["fit_seconds"] > 0

    relabelled = write_rows(tmp_path / "other.csv", witness_rows(classes=("no", "yes")))
    assert server.cli("train", "models", relabelled, *QUICK, "--replace")["uploaded_bytes"] == 0
    done = run("train", "models", relabelled, *QUICK, "--server", server.address)
    assert "should take " in done.stderr
    words = " ".join(done.stdout.split())
    assert all(part in words for part in ["model models:3", "positive class yes", "grouped by case_id"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--recipe=paper", "--set=rounds=2", "--set=concepts=03", "--set=gamma=1"], {"jc2mil": 2}),
        (["--recipe=paper", "--set=rounds=2"], {"misboost": 2}),
        (["--set=rounds=2"], {"jc2mil": 2, "misboost": 2}),
        (["--set=misboost.rounds=3", "--set=rounds=2"], {"jc2mil": 2, "misboost": 3}),
    ],
)
def test_settings_reach_the_algorithms_in_use(data, flags, expected):
    answer("train", "set", data, *flags, "--set", "scaling=Z-Score", "--seed", 2**64 - 1)
    settings = answer("models", "show", "set")["card"]["settings"]
    assert (settings["scaling"], settings["seed"]) == ("zscore", 2**64 - 1)
    assert {name: settings[name]["rounds"] for name in ("jc2mil", "misboost") if name in settings} == expected


def test_predict_matches_features_by_name(data, tmp_path):
    expected = answer("predict", "m", data)
    assert [(one["bag_id"], one["label"]) for one in expected["predictions"]] == [
        (f"bag{i}", ["normal", "tumour"][i % 2]) for i in range(24)
    ]
    rows = witness_rows()
    shuffled = write_rows(tmp_path / "shuffled.csv", [[*row[:4:-1], "some text", row[0]] for row in rows])
    assert answer("predict", "m", shuffled) == expected

    rows[0][5:] = "uvwxyz"
    renamed = write_rows(tmp_path / "renamed.csv", rows)
    refusal("predict", "m", renamed, says=['lacks "a"', "--by-position"])
    assert answer("predict", "m", renamed, "--by-position") == expected
    np.save(tmp_path / "narrow.npy", np.ones((2, 5)))
    refusal("predict", "m", tmp_path / "narrow.npy", says=["takes 6 features", "has 5"])


@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", "<i2"])
def test_every_array_layout_gives_the_same_answer(tmp_path, dtype):
    values = np.random.default_rng(0).integers(-2, 3, size=(7, 6))
    table = write_rows(tmp_path / "bag.csv", [["bag_id", *"abcdef"], *(["x", *row] for row in values)])
    np.save(tmp_path / "rows.npy", values.astype(dtype))
    np.save(tmp_path / "columns.npy", np.asfortranarray(values.astype(dtype)))
    save_h5(tmp_path / "batch.h5", features=values.astype(dtype)[None])
    (expected,) = answer("localize", "m", table)["bags"]
    assert [bag["instances"] for bag in answer("localize", "m", tmp_path)["bags"]] == [expected["instances"]] * 3


def test_localize_returns_every_instance_with_its_name(data, tmp_path):
    bags = answer("localize", "m", data, "--output", tmp_path / "out.csv")["bags"]
    for bag in bags:
        instances = bag["instances"]
        assert bag["class"] == "tumour"
        assert sorted((one["index"], one["id"]) for one in instances) == [(i, f"t{i}") for i in range(10)]
        assert [one["score"] for one in instances] == sorted((one["score"] for one in instances), reverse=True)
        assert bag["base"] + sum(one["contribution"] for one in instances) == pytest.approx(bag["score"], abs=1e-5)
        assert {one["label"] for one in instances} <= {"positive", "negative", "void"}
        assert [match["id"] for match in bag["matches"]] == [f"t{match['instance']}" for match in bag["matches"]] != []
    assert {bag["instances"][0]["id"] for bag in bags[1::2]} == {"t0"}
    assert [(row["bag_id"], row["instance_id"], float(row["score"])) for row in read_rows(tmp_path / "out.csv")] == [
        (bag["bag_id"], one["id"], one["score"]) for bag in bags for one in bag["instances"]
    ]
    assert answer("localize", "m", data, "--top", 2)["bags"][0]["instances"] == bags[0]["instances"][:2]
    assert answer("localize", "m", data, "--top", 10**12)["bags"] == bags
    assert answer("localize", "m", data, "--class", "normal")["bags"][0]["score"] == pytest.approx(-bags[0]["score"])
    assert "bag1: tumour, P(tumour)" in run("localize", "m", data).stdout


def test_a_streamed_bag_among_small_ones_keeps_its_place(trained, tmp_path):
    large = np.random.default_rng(1).standard_normal((250_000, 6), np.float32)
    large[123_456] = make_bags()[0][1][0]
    for name, bag in {"a": large[:3], "b": large, "c": large[:5]}.items():
        np.save(tmp_path / name, bag)
    whole = trained.api.classify("m", large).predictions[0].probabilities[1]
    predictions = answer("predict", "m", tmp_path)["predictions"]
    assert [one["bag_id"] for one in predictions] == ["a", "b", "c"]
    assert predictions[1]["probabilities"]["tumour"] == pytest.approx(whole, abs=1e-5)
    bags = answer("localize", "m", tmp_path)["bags"]
    assert [len({one["index"] for one in bag["instances"]}) for bag in bags] == [3, 250_000, 5]
    assert 123_456 in [one["index"] for one in bags[1]["instances"][:10]]

    large[200_000, 4] = np.inf
    np.save(tmp_path / "b", large)
    refusal("localize", "m", tmp_path, says=['bag "b"', "row 200001", "column 5"])


def test_more_bags_than_one_request_holds(tmp_path):
    ids = [str(i) for i in range(10_500, 0, -1)]
    table = write_rows(tmp_path / "many.csv", [["bag_id", *"abcdef"], *([i, 1, 0, -1, 1, 0, 1] for i in ids)])
    assert [one["bag_id"] for one in answer("predict", "m", table)["predictions"]] == ids


def test_unfamiliar_bags_get_a_warning(tmp_path):
    np.save(tmp_path / "odd.npy", np.full((3, 6), 1000.0))
    assert answer("predict", "m", tmp_path)["predictions"][0]["warnings"] != []
    assert 'warning: bag "odd"' in run("predict", "m", tmp_path).stderr


def test_csv_is_safe_in_a_spreadsheet_and_json_is_exact(tmp_path):
    ids = ["=1+1", "@sum", "+a", "-2+3", "-7", "007", 'a,"b"\nc', "Ödem \U0001f52c", "\x1b[2J"]
    table = write_rows(tmp_path / "odd.csv", [["bag_id", *"abcdef"], *([i, 1, 0, -1, 1, 0, 1] for i in ids)])
    predictions = answer("predict", "m", table, "--output", tmp_path / "out.csv")["predictions"]
    assert [one["bag_id"] for one in predictions] == ids
    rows = read_rows(tmp_path / "out.csv")
    assert [row["bag_id"] for row in rows] == ["'" + i for i in ids[:4]] + ids[4:]
    assert float(rows[0]["probability_tumour"]) == predictions[0]["probabilities"]["tumour"]
    assert "\x1b" not in run("predict", "m", table).stdout


def test_evaluate_reports_figures_and_held_out_predictions(data, tmp_path):
    report = answer("evaluate", data, *TUMOUR, "--cv", 3, "--repeats", 2, "--output", tmp_path / "out.csv")
    rows = read_rows(tmp_path / "out.csv")
    assert (len(rows), len(report["folds"]), np.sum(report["confusion"])) == (48, 6, 48)
    assert np.trace(report["confusion"]) == sum(row["label"] == row["predicted"] for row in rows)
    assert report["accuracy"] == pytest.approx(np.mean([fold["accuracy"] for fold in report["folds"]]))
    assert report["intervals"]["auc"][0] <= report["auc"] <= report["intervals"]["auc"][1]
    assert min(report["auc"], report["top1_hit_rate"], report["instance_average_precision"]) > 0.9
    assert (report["positive_class"], report["group_by"], report["tested_groups"]) == ("tumour", "case_id", 12)
    patients_by_fold = {(row["repeat"], row["fold"], int(row["bag_id"][3:]) // 2) for row in rows}
    assert len(patients_by_fold) == 2 * 12
    assert "95% interval" in run("jobs", "show", report["id"], "--output", tmp_path / "again.csv").stdout
    assert read_rows(tmp_path / "again.csv") == rows


def test_given_folds_and_undefined_figures(data, tmp_path):
    folds = "bag_id;split\n" + "".join(f"bag{i};{'test' if i in (0, 2) else ''}\n" for i in range(24))
    report = answer("evaluate", data, *TUMOUR, "--no-groups", "--folds", write(tmp_path, folds))
    assert [(fold["fold"], fold["bags"]) for fold in report["folds"]] == [("test", 2)]
    assert "accuracy" in report
    assert "auc" not in report
    refusal("evaluate", data, *TUMOUR, "--folds", tmp_path / "data.csv", says=["p0"])
    refusal("evaluate", data, "--folds", write(tmp_path, "bag_id,r\nbag0,1\n"), says=["lacks 23 bags"])


def test_a_fold_is_one_however_its_number_is_written(data, tmp_path):
    folds = "bag_id,r\n" + "".join(f"bag{i},{i // 12}{'.0' * (i % 2)}\n" for i in range(24))
    report = answer("evaluate", data, *TUMOUR, "--folds", write(tmp_path, folds))
    assert [(fold["fold"], fold["bags"]) for fold in report["folds"]] == [("0", 12), ("1", 12)]


def test_evaluate_a_trained_model(data, tmp_path):
    outside = write_rows(tmp_path / "outside.csv", [row[::-1] for row in witness_rows(seed=1)])
    report = answer("evaluate", outside, "--model", "m", "--other-cohort")
    assert (report["model"], report["version"], report["tested_bags"], report["warnings"]) == ("m", 1, 24, [])
    assert report["auc"] > 0.9
    refusal_of_seen = run("evaluate", data, "--model", "m:1", status=1).stderr
    assert "24" in refusal_of_seen
    assert "--leave-out-seen" in refusal_of_seen
    assert "--other-cohort" in run("evaluate", outside, "--model", "m", status=1).stderr
    strangers = [[f"new-{row[0]}", row[1], f"new-{row[2]}", *row[3:]] for row in witness_rows(seed=1)[1:]]
    mixed = write_rows(tmp_path / "mixed.csv", witness_rows() + strangers)
    assert answer("evaluate", mixed, "--model", "m", "--leave-out-seen")["tested_bags"] == 24


def test_jobs_can_be_detached_found_again_and_cancelled(server, data):
    train = ["train", "slow", data, *ENDLESS, "--detach", "--request-id", "mine"]
    job = server.cli(*train)
    assert job["state"] in ("QUEUED", "RUNNING")
    assert server.cli(*train)["id"] == job["id"]
    assert [one["id"] for one in server.cli("jobs", "list")["jobs"]] == [job["id"]]
    refusal("datasets", "delete", job["dataset_id"], "--server", server.address, says=[])

    screen, terminal = pty.openpty()
    watch = command("jobs", "watch", job["id"], "--server", server.address)
    with subprocess.Popen(watch, stdout=subprocess.PIPE, stderr=terminal, text=True) as watching:
        os.close(terminal)
        drawn = b""
        while b"Working [" not in drawn:
            drawn += os.read(screen, 1000)
        server.cli("jobs", "cancel", job["id"])
        assert "CANCELLED" in watching.stdout.read()
    os.close(screen)
    assert watching.returncode == 1

    (dataset,) = server.cli("datasets", "list")["datasets"]
    assert (dataset["description"], dataset["classes"]) == ("train.csv", {"normal": 12, "tumour": 12})
    server.cli("datasets", "delete", dataset["id"])
    assert server.cli("datasets", "list") == {"datasets": []}


def test_models_are_exported_imported_promoted_and_deleted(server, data, tmp_path):
    file = tmp_path / "m.milserve"
    digest = answer("models", "export", "m", file)["digest"]
    assert server.cli("models", "import", "m", file)["digest"] == digest
    assert server.cli("predict", "m", data) == answer("predict", "m", data)

    def serving():
        return [one["version"] for one in server.cli("models", "list")["models"] if one["serving"]]

    assert server.cli("train", "m", data, *TUMOUR, "--no-promote")["version"] == 2
    assert serving() == [1]
    assert server.cli("models", "promote", "m:2")["pinned"]
    server.cli("models", "import", "m", file)
    assert serving() == [2]
    assert server.cli("models", "unpin", "m")["serving_version"] == 3
    assert server.cli("models", "delete", "m:1")["deleted_versions"] == [1]
    assert server.cli("models", "delete", "m")["deleted_versions"] == [2, 3]
    refusal("models", "import", "cut", write(tmp_path, file.read_bytes()[:-50], "cut"), says=["model"])


def test_the_card_is_readable():
    card = " ".join(run("models", "show", "m").stdout.split())
    assert all(part in card for part in ["class tumour 12 bags (positive)", "12 groups", "jc2mil.concepts=4"])
