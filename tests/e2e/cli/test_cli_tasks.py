"""What the commands print and write for each task."""

import numpy as np
import pytest
from cli_support import CHEAP, OUTCOMES, TASK_FLAGS, Study, answer, read_rows, refusal, run, write
from harness import Server
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

pytest_plugins = ["cli_fixtures"]
pytestmark = pytest.mark.usefixtures("on_trained")

COVARIATES = ["--covariates", "age,sex"]
MAIN_FIGURES = {"classes": "auc", "multilabel": "macro_auc", "regression": "spearman", "survival": "c_index"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def data(study):
    return study.data(*OUTCOMES)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, data):
    """Has a model of each task, under the task's name."""
    with Server(tmp_path_factory.mktemp("store")) as server:
        for task, flags in TASK_FLAGS.items():
            server.cli("train", task, *data, *flags, *COVARIATES)
        yield server


def column(rows, name):
    return [float(row[name]) for row in rows]


@pytest.mark.parametrize("task", TASK_FLAGS)
def test_an_evaluation_shows_the_simple_models_beside_it(data, task):
    report = answer("evaluate", *data, *TASK_FLAGS[task], *COVARIATES, *CHEAP)
    key = MAIN_FIGURES[task]
    assert report["task"] == task
    assert report[key] > max(0.7, report["covariates_alone"][key])
    assert ("positive_class" in report) == (task == "classes")
    assert len(report["verdicts"]) == 2
    text = run("jobs", "show", report["id"]).stdout
    assert all(sentence in text for sentence in [*report["verdicts"], report["pooled_note"]])
    low, high = report["intervals"][key]
    others = [f"{report[other][key]:.3f}" for other in ("baseline", "covariates_alone", "pooled")]
    assert f"{report[key]:.3f} {low:.3f} to {high:.3f} {' '.join(others)}" in " ".join(text.split())
    assert task in [one["task"] for one in answer("datasets", "list")["datasets"]]
    assert task in run("datasets", "list").stdout


def test_held_out_predictions_give_the_pooled_figures(study, data, tmp_path):
    def evaluate(task):
        report = answer("evaluate", *data, *TASK_FLAGS[task], *CHEAP, "--output", tmp_path / "out.csv")
        return report, sorted(read_rows(tmp_path / "out.csv"), key=lambda row: row["bag_id"])

    report, rows = evaluate("classes")
    assert [row["predicted"] == "1" for row in rows].count(True) == sum(one[1] for one in report["confusion"])
    assert {"positive_predictive_value", "negative_predictive_value", "false_flag_rate"} <= set(report)
    assert f"{report['threshold']:.3f}: {report['threshold_method']}" in run("jobs", "show", report["id"]).stdout

    report, rows = evaluate("multilabel")
    areas = [
        roc_auc_score(column(rows, f"label_{one}"), column(rows, f"probability_{one}")) for one in ("KRAS", "BRAF")
    ]
    assert np.mean(areas) == pytest.approx(report["pooled"]["macro_auc"])
    assert np.mean(np.equal(column(rows, "predicted_BRAF"), study.columns["BRAF"])) > 0.9

    report, rows = evaluate("regression")
    assert column(rows, "label") == study.columns["amount"]
    assert spearmanr(column(rows, "label"), column(rows, "value"))[0] == pytest.approx(report["pooled"]["spearman"])
    inside = [float(row["interval_low"]) <= float(row["label"]) <= float(row["interval_high"]) for row in rows]
    assert np.mean(inside) == pytest.approx(report["pooled"]["interval_coverage"])

    report, rows = evaluate("survival")
    assert (column(rows, "time"), column(rows, "event")) == (study.columns["days"], study.columns["event"])
    assert [row["risk_group"] for row in rows].count("high") == report["risk_groups"][1]["bags"]
    assert f"p = {report['log_rank_p']:.2g}" in run("jobs", "show", report["id"]).stdout


def predictions(task, data, path):
    """As JSON, as CSV and as the words of the table's first row."""
    result = answer("predict", task, *data, "--output", path)
    assert result["task"] == task
    return result["predictions"], read_rows(path), run("predict", task, *data).stdout.splitlines()[1].split()


def test_predictions_of_several_labels(study, data, tmp_path):
    bags, rows, words = predictions("multilabel", data, tmp_path / "out.csv")
    assert [int("BRAF" in bag["labels"]) for bag in bags] == column(rows, "predicted_BRAF") == study.columns["BRAF"]
    assert [bag["probabilities"]["KRAS"] for bag in bags] == column(rows, "probability_KRAS")
    assert words[1:3] == [f"{one:.3f}" for one in bags[0]["probabilities"].values()]


def test_predictions_of_a_measurement(study, data, tmp_path):
    bags, rows, words = predictions("regression", data, tmp_path / "out.csv")
    assert [bag["value"] for bag in bags] == column(rows, "value") == pytest.approx(study.columns["amount"], abs=12)
    assert bags[0]["interval"] == [float(rows[0]["interval_low"]), float(rows[0]["interval_high"])]
    assert words[1] == f"{bags[0]['value']:.3f}"


def test_predictions_of_survival(study, data, tmp_path):
    bags, rows, words = predictions("survival", data, tmp_path / "out.csv")
    assert [bag["risk"] for bag in bags] == column(rows, "risk")
    assert spearmanr(column(rows, "risk"), study.columns["days"])[0] < -0.8
    assert words[1] == f"{bags[0]['risk']:.3f}"
    horizon = next(name for name in rows[0] if name.startswith("survival_"))
    for bag, row in zip(bags, rows, strict=True):
        passed = [one for one in bag["survival"] if one["time"] <= float(horizon.removeprefix("survival_"))]
        assert passed[-1]["probability"] == float(row[horizon])
        assert bag.get("median_time") == next(
            (one["time"] for one in bag["survival"] if one["probability"] <= 0.5), None
        )


def test_a_streamed_bag_takes_its_covariates(study, tmp_path):
    np.save(tmp_path / "large", np.tile(study.bags[0], (30_000, 1)))
    risks = []
    for age in (40, 80):
        data = [tmp_path / "large.npy", "--labels", write(tmp_path, f"slide_id,Sex,AGE\nlarge,male,{age}\n")]
        risks.append(answer("predict", "survival", *data)["predictions"][0]["risk"])
        assert answer("localize", "survival", *data, "--top", 1)["bags"][0]["score"] == pytest.approx(
            risks[-1], abs=1e-4
        )
    assert risks[1] > risks[0] + 1
    write(tmp_path, "slide_id,sex,age\nlarge,other,50\n")
    refusal("predict", "survival", *data, says=["sex", "other"])


@pytest.mark.parametrize(
    ("task", "flags", "target", "unit"),
    [
        ("classes", ["--class", 1], "1", "log-odds"),
        ("multilabel", ["--target", "BRAF"], "BRAF", "log-odds"),
        ("regression", [], "amount", "units of amount"),
        ("survival", [], "days", "log hazard"),
    ],
)
def test_localization_adds_up(study, data, tmp_path, task, flags, target, unit):
    bags = answer("localize", task, *data, *flags, "--output", tmp_path / "out.csv")["bags"]
    text = run("localize", task, *data, *flags).stdout
    assert unit in text and "the covariate age adds" in text
    for bag in bags:
        assert (bag["target"], bag["score_unit"]) == (target, unit)
        assert [term["name"] for term in bag["covariate_terms"]] == ["age", "sex"]
        total = bag["base"] + sum(one["contribution"] for one in bag["instances"])
        assert total == pytest.approx(bag.get("value", bag.get("risk", bag["score"])), abs=1e-3)
    instances = [(bag, one) for bag in bags for one in bag["instances"]]
    if unit != "log-odds":
        assert not any("flagged" in one for _, one in instances)
        return
    expected = [one["score"] > bag["flag_above"] for bag, one in instances]
    assert [one["flagged"] for _, one in instances] == column(read_rows(tmp_path / "out.csv"), "flagged") == expected
    found = [any(one["flagged"] and one["index"] == 1 for one in bag["instances"]) for bag in bags]
    assert np.mean(np.equal(found, study.columns["BRAF"])) > 0.9
    assert "flagged above" in text


@pytest.mark.parametrize("task", ["multilabel", "regression", "survival"])
def test_a_trained_model_finds_its_columns_in_another_cohort(tmp_path, task):
    other = Study(tmp_path, seed=1, prefix="other")
    report = answer("evaluate", *other.data(*OUTCOMES), "--model", task)
    assert (report["task"], report["tested_bags"], report.get("events")) == (
        task,
        80,
        56 if task == "survival" else None,
    )
    assert report[MAIN_FIGURES[task]] > 0.8
    refusal("evaluate", *other.data("age", "sex", height=range(80)), "--model", task, says=["-column", "height"])
    refusal("evaluate", *other.data(*OUTCOMES), "--model", task, "--task", "classes", says=[f"task is {task}"])


@pytest.mark.parametrize("task", TASK_FLAGS)
def test_the_card(task):
    shown, text = answer("models", "show", task), " ".join(run("models", "show", task).stdout.split())
    assert (shown["task"], shown["imputes"]) == (task, False)
    assert [(one["name"], one["categories"]) for one in shown["covariates"]] == [
        ("age", []),
        ("sex", ["female", "male"]),
    ]
    assert ("positive_class" in shown) == ("witness class" in text) == (task == "classes")
    assert ("56 events, taken from event = 1" in text) == (task == "survival")
    assert f"task {task}" in text and "covariate sex one of female, male" in text
    best = max(shown["card"]["candidates"], key=lambda one: one["weight"])
    row = " ".join(f"{best[key]:.3f}" for key in ("weight", "instance_weight", "inner_correlation"))
    assert row in " ".join(run("models", "show", task, "--details").stdout.split()) and row not in text


def test_another_threshold_needs_no_training(data):
    answer("train", "cut", *data, "--label-column", "KRAS", *CHEAP)
    before = answer("predict", "cut", data[0])["predictions"]
    made = answer("models", "threshold", "cut", "--threshold", 0.9)
    assert (made["version"], made["serving"], made["threshold"]["probability"]) == (2, True, 0.9)
    after = answer("predict", "cut", data[0])["predictions"]
    assert [one["probabilities"] for one in after] == [one["probabilities"] for one in before]
    assert [one["label"] == "1" for one in after] == [one["probabilities"]["1"] >= 0.9 for one in after]
    sensitive = answer("models", "threshold", "cut:1", "--target-sensitivity", 0.99, "--no-promote")
    assert (sensitive["version"], sensitive["serving"]) == (3, False)
    assert sensitive["threshold"]["probability"] < 0.9
    refusal("models", "threshold", "cut", says=["--threshold", "--target-sensitivity"], status=2)
    refusal("models", "threshold", "regression", "--threshold", 0.5, says=["two classes"])


def test_families_and_settings_come_from_the_schema(study, data):
    flags = [*data, *TASK_FLAGS["classes"]]
    assert "auto|jc2mil|misboost|summary|witness|attention|population" in run("train", "--help").stdout
    answer("train", "set", *flags, "--set", "penalty=0.5", "--set", "summary.penalty=2")
    settings = answer("models", "show", "set")["card"]["settings"]
    assert (settings["witness"], settings["summary"]) == ({"penalty": 0.5}, {"penalty": 2})
    refusal(
        "train", "set", *flags, "--algorithm", "summary", "--set", "epochs=3", says=["setting of attention"], status=2
    )
    answer("train", "set", *flags, "--algorithm", "attention", "--set", "epochs=3")

    datasets = answer("datasets", "list")
    unseen = study.data("KRAS", file="unseen.csv", case_id=study.ids)
    for family, setting in [("summary", "trees=5000"), ("witness", "temperature=-1"), ("attention", "dropout=2")]:
        refusal("train", "bad", *unseen, "--algorithm", family, "--set", setting, says=[setting.split("=")[0]])
    refusal("train", "bad", *unseen, "--algorithm", "witness", "--recipe", "paper", says=["paper"])
    refusal("train", "no good", *unseen, says=["name"])
    assert answer("datasets", "list") == datasets
