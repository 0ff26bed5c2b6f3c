"""Subgroups, comparisons, kept heat maps, findings and provenance, as the command line gives them."""

import json

import numpy as np
import pytest
from cli_support import (
    CHEAP,
    QUICK,
    TUMOUR,
    Study,
    answer,
    json_error,
    read_rows,
    refusal,
    run,
    save_h5,
    witness_rows,
    words_of,
    write_rows,
)
from harness import make_bags
from sklearn.metrics import roc_auc_score

pytest_plugins = ["cli_fixtures"]
pytestmark = pytest.mark.usefixtures("on_trained")

HEADER, *ROWS = witness_rows()


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def auc_of(rows):
    return roc_auc_score([row["label"] for row in rows], [float(row["probability_1"]) for row in rows])


def test_each_subgroup_has_the_figures_of_its_own_bags(study, tmp_path):
    sex = ["NA", "NA", *(one.upper() if i == 9 else one for i, one in enumerate(study.columns["sex"][2:]))]
    noisy = [label ^ (i // 2 % 5 == 0) for i, label in enumerate(study.columns["BRAF"])]
    data = study.data(grade=noisy, sex=sex)
    report = answer("evaluate", *data, *CHEAP, "--by", "sex", "--output", tmp_path / "out.csv")
    assert (report["by"], sorted(report["subgroups"])) == ("sex", ["(missing)", "female", "male"])
    for value in ("female", "male"):
        rows = [row for row in read_rows(tmp_path / "out.csv") if sex[study.ids.index(row["bag_id"])].lower() == value]
        figures, (low, high) = report["subgroups"][value], report["subgroup_intervals"][value]["auc"]
        assert (figures["bags"], figures["groups"]) == (len(rows), len(rows) // 2)
        assert figures["auc"] == pytest.approx(auc_of(rows))
        assert low < figures["auc"] < high
        assert report["subgroup_classes"][value]["1"] == sum(row["label"] == "1" for row in rows)
    assert f"{figures['auc']:.3f} {low:.3f} to {high:.3f}" in words_of("jobs", "show", report["id"])
    refusal("evaluate", *data, "--label-column", "grade", "--by", "scanner", says=['no column "scanner"'])


def test_each_site_is_one_fold_and_one_that_decides_the_label_gets_a_warning(study, tmp_path):
    sites = [f"0{i // 2 % 4}" for i in range(80)]
    flags = [*CHEAP, "--folds-by", "site", "--output", tmp_path / "out.csv"]
    report = answer("evaluate", *study.data("KRAS", site=sites), *flags)
    assert {(row["bag_id"], row["fold"]) for row in read_rows(tmp_path / "out.csv")} == set(
        zip(study.ids, sites, strict=True)
    )
    assert report["warnings"] == []
    # BRAF alternates as the sites do.
    report = answer("evaluate", *study.data("BRAF", site=sites), *flags)
    assert any("site" in warning for warning in report["warnings"])
    assert "The pooled AUC is" in run("jobs", "show", report["id"]).stdout
    refusal("evaluate", "d", "--folds-by", "site", "--folds", "f.csv", says=["excludes"], status=2)


def test_a_column_that_divides_the_bags_is_no_feature(tmp_path):
    table = write_rows(tmp_path / "t.csv", [[*HEADER, "ward"], *([*row, i // 120] for i, row in enumerate(ROWS))])
    report = answer("evaluate", table, *TUMOUR, "--cv", 2, "--by", "ward")
    assert report["dataset_id"] == answer("models", "show", "m")["card"]["dataset_id"]
    assert [figures["bags"] for figures in report["subgroups"].values()] == [12, 12]
    assert any("--ignore ward" in warning for warning in report["warnings"])


def test_two_evaluations_are_compared_in_pairs(study):
    data = study.data("KRAS")
    first, second = (answer("evaluate", *data, *flags, "--cv", 2) for flags in (CHEAP, [*CHEAP, "--ignore", "1,2"]))
    comparison = answer("compare", first["id"], second["id"])
    difference = comparison["differences"]["auc"]
    assert difference["value"] == pytest.approx(first["auc"] - second["auc"])
    assert 0 < difference["interval"][0] < difference["value"] < difference["interval"][1]
    assert (comparison["first"]["id"], comparison["bags"], comparison["groups"]) == (first["id"], 80, 40)
    assert f"AUC {first['auc']:.3f} {second['auc']:.3f} {difference['value']:.3f}" in words_of(
        "compare", first["id"], second["id"]
    )
    other_folds = answer("evaluate", *data, *CHEAP, "--cv", 3)
    assert json_error("compare", first["id"], other_folds["id"])["code"] == "FAILED_PRECONDITION"


def test_kept_heat_maps_come_from_models_that_never_saw_the_slide(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    bags, labels = make_bags()
    coords = 256 * np.arange(20).reshape(10, 2)
    for i, bag in enumerate(bags):
        save_h5(folder / f"s{i:02}.h5", {"patch_size_level0": 256}, features=bag, coords=coords)
    table = write_rows(tmp_path / "labels.csv", [["slide_id", "label"], *([f"s{i:02}", labels[i]] for i in range(24))])
    evaluate = ["evaluate", folder, "--labels", table, *QUICK, "--cv", 2]
    job = answer(*evaluate, "--heat-maps", "--output", tmp_path / "held.csv", "--report", tmp_path / "report.html")
    maps = answer("jobs", "heat-maps", job["id"], "--output", tmp_path / "out.csv", "--geojson", tmp_path / "qupath")[
        "bags"
    ]
    held_out = sorted(read_rows(tmp_path / "held.csv"), key=lambda row: row["bag_id"])
    assert [(one["bag_id"], one["fold"]) for one in maps] == [(row["bag_id"], row["fold"]) for row in held_out]
    for one, row in zip(maps, held_out, strict=True):
        score = one["base"] + sum(instance["contribution"] for instance in one["instances"])
        assert 1 / (1 + np.exp(-score)) == pytest.approx(float(row["probability_1"]), abs=1e-4)
        assert all(instance["coords"] == coords[instance["index"]].tolist() for instance in one["instances"])
    assert {one["instances"][0]["index"] for one in maps[1::2]} == {0}
    assert len(read_rows(tmp_path / "out.csv")) == 240
    assert len(json.loads((tmp_path / "qupath" / "s01.geojson").read_text())["features"]) == 10
    assert answer("jobs", "heat-maps", job["id"], "s03", "--top", 2)["bags"][0]["instances"] == maps[3]["instances"][:2]
    refusal("jobs", "heat-maps", answer(*evaluate)["id"], says=["--heat-maps"])


def test_a_heat_map_may_take_several_answers(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        [f"new{i}", ["normal", "tumour"][i], f"t{j % 3}", *random.integers(-1, 2, 6)]
        for i in (0, 1)
        for j in range(5 + i * 100_000)
    ]
    table = write_rows(tmp_path / "large.csv", [["bag_id", "label", "cell_type", *"abcdef"], *rows])
    job = answer("evaluate", table, "--model", "m", "--heat-maps")
    run("jobs", "heat-maps", job["id"], "new1", "--output", tmp_path / "out.csv")
    kept = sorted((int(row["index"]), row["cell_type"]) for row in read_rows(tmp_path / "out.csv"))
    assert kept == [(j, f"t{j % 3}") for j in range(100_005)]


def test_findings_name_the_features_and_the_type_that_differ(tmp_path):
    rows = [[*HEADER, "cell_type"], *([*row, "rare" if row[3] == "t0" else "common"] for row in ROWS)]
    table = write_rows(tmp_path / "cells.csv", rows)
    report = answer("evaluate", table, *TUMOUR, "--cv", 3)
    (contrast,) = report["type_contrasts"]
    assert (contrast["column"], contrast["types"][0]["name"]) == ("cell_type", "rare")
    assert "instances in tumour instances in normal rare" in words_of("jobs", "show", report["id"])
    for findings in (report["feature_findings"], answer("models", "show", "m")["card"]["feature_findings"]):
        assert findings["features"][0]["name"] in "abc"
    assert "feature importance 95% interval mean of the top" in words_of("models", "show", "m")


def test_every_result_says_what_it_came_from(study):
    data = [*study.data("days", "event"), "--time-column", "days", "--event-column", "event", "--bag-by", "case_id"]
    job = answer("train", "origin", *data, *CHEAP, "--seed", 7)
    expected = {
        "outcome_columns": ["days", "event"],
        "group_column": "case_id",
        "bag_by": "case_id",
        "data_digest": job["dataset_id"],
        "seed": 7,
        "release": run("--version").stdout.split()[1],
    }
    results = [
        answer("jobs", "show", job["id"]),
        answer("models", "show", "origin"),
        answer("evaluate", *data, *CHEAP, "--seed", 7, "--cv", 2),
        *(answer(command, "origin", *study.data()) for command in ("predict", "localize")),
    ]
    for result in results:
        assert result["provenance"].items() >= expected.items()
        assert result["provenance"]["settings"]["algorithm"] == "summary"


def test_a_later_report_has_the_warnings_of_reading(study, tmp_path):
    (study.features / "notes.txt").touch()
    done = run("evaluate", *study.data("KRAS"), *CHEAP, "--cv", 2, "--json")
    assert done.stderr.count("notes.txt") == 1
    shown = answer("jobs", "show", json.loads(done.stdout)["id"], "--report", tmp_path / "later.html")
    assert str(shown["warnings"]).count("notes.txt") == 1
    assert "notes.txt" in (tmp_path / "later.html").read_text()
