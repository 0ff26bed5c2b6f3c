"""Outcomes, covariates and missing values as users' tables have them."""

import numpy as np
import pytest
import scipy.io
from cli_support import CHEAP, TASK_FLAGS, Study, answer, cells, refusal, run, sample, write, write_rows
from harness import Server

SURVIVAL = TASK_FLAGS["survival"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store")) as server:
        yield server


@pytest.fixture(autouse=True)
def _default_server(monkeypatch, running):
    monkeypatch.setenv("MILSERVE_SERVER", running.address)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, patients=20)


def dataset(*data):
    """Equal only if the server was sent the same."""
    return answer("evaluate", *data, *CHEAP, "--cv", 2)["dataset_id"]


def test_measurements_stop_unless_a_task_is_asked_for(study):
    for values in (study.columns["amount"], [int(100 * one) for one in study.columns["amount"]]):
        data = study.data(label=values)
        refusal("train", "m", *data, says=["look like measurements", "--task regression", "--task classes"])
        assert "look like measurements" in answer("inspect", *data)["warnings"][0]
        assert len(answer("inspect", *data, "--task", "classes")["classes"]) == 20
        assert answer("inspect", *data, "--task", "regression")["targets"]["label"]["max"] == max(values)
    assert answer("inspect", *study.data(label=[i // 2 for i in range(40)]))["warnings"] == []
    refusal("inspect", *study.data(label=["<1"] * 40), "--task", "regression", says=['"<1" (bag "S00")'])


def test_every_way_to_write_an_event_gives_one_result(study):
    events = study.columns["event"]
    expected = answer("evaluate", *study.data("days", "event"), *SURVIVAL, *CHEAP)
    assert (expected["events"], expected["event_meaning"]) == (28, "event = 1")
    assert expected["c_index"] > 0.65
    for flag, column, words in [
        ("--censored-column", "censorship", ["1.0", "0.0"]),
        ("--event-column", "vital_status", ["Alive", "Dead"]),
        ("--event-column", "OS_STATUS", ["0:LIVING", "1:DECEASED"]),
        ("--event-column", "e", ["FALSE", "TRUE"]),
    ]:
        data = [*study.data("days", **{column: [words[one] for one in events]}), "--time-column", "days", flag, column]
        report = answer("evaluate", *data, *CHEAP)
        meaning = f"{column} = {words[1].removesuffix('.0')}"
        assert (report["events"], report["event_meaning"], report["c_index"]) == (28, meaning, expected["c_index"])
        assert f"28 events, taken from {meaning}" in run("inspect", *data).stdout


@pytest.mark.parametrize(
    ("flag", "column", "cell", "words"),
    [
        ("--event-column", "censorship", 1, ["--censored-column"]),
        ("--event-column", "is_alive", 1, ["--censored-column"]),
        ("--censored-column", "os_event", 1, ["--event-column"]),
        ("--event-column", "status", "Lost", ['"Lost" (bag "S00")']),
        ("--event-column", "status", "0:DECEASED", ['"0:DECEASED"']),
        ("--event-column", "status", 2, ['"2"', "1 for an event"]),
        ("--censored-column", "dss_cr_censorship", "-1.0", ['"-1.0"']),
    ],
)
def test_an_event_is_never_guessed(study, flag, column, cell, words):
    data = study.data("days", **{column: [cell, *study.columns["event"][1:]]})
    refusal("train", "m", *data, "--time-column", "days", flag, column, "--drop-incomplete", says=words)


def test_a_clinical_table_is_joined_to_the_slides(study, tmp_path):
    patients = list(zip(*(study.columns[name][::2] for name in ("case_id", "event", "days")), strict=True))
    text = "#Patient\tStatus\tOS_MONTHS\n" * 2 + "#STRING\tSTRING\tNUMBER\n#1\t1\t1\nPATIENT_ID\tOS_STATUS\tOS_MONTHS\n"
    text += "".join(f"{case}\t{['0:LIVING', '1:DECEASED'][event]}\t{days}\n" for case, event, days in patients[::-1])
    clinical, slides = write(tmp_path, text, "clinical.txt"), study.table(file="slides.csv")
    flags = ["--time-column", "OS_MONTHS", "--event-column", "OS_STATUS"]
    expected = answer("evaluate", *study.data("days", "event"), *SURVIVAL, *CHEAP)["c_index"]
    for first, second in [(clinical, slides), (slides, clinical)]:
        report = answer("evaluate", study.features, "--labels", first, "--labels", second, *flags, *CHEAP)
        assert (report["events"], report["tested_groups"], report["c_index"]) == (28, 20, expected)

    data = [study.features, "--labels", slides, "--labels", clinical, *flags]
    refusal("evaluate", *data, "--output", clinical, says=["also an input"])
    write(tmp_path, text + "P0\t0:LIVING\t1\n", clinical.name)
    refusal("inspect", *data, says=["clinical.txt", "lines 25 and 26", '"P0"'])
    write(tmp_path, text.replace("P3\t", "P33\t"), clinical.name)
    refusal("train", "m", *data, says=['no file or rows: "P33"', '"S06", "S07"'])
    write(tmp_path, "who,OS_STATUS,OS_MONTHS\nP0,1,2\n", clinical.name)
    refusal("inspect", *data, says=["which column joins"])


def test_the_column_that_names_the_files_is_found_under_any_name(study, tmp_path):
    rows = [
        ["patient", "slide", "label"],
        *zip(study.columns["case_id"], study.ids, study.columns["BRAF"], strict=True),
    ]
    summary = answer("inspect", study.features, "--labels", write_rows(tmp_path / "annotations.csv", rows))
    assert (summary["columns"]["bag"], summary["groups"], summary["warnings"]) == ("slide", 20, [])


def test_bad_times_are_listed_with_their_causes(study, tmp_path):
    days = [*study.columns["days"][:28], 0, 0, 0, 0, -12, -12, "", "", "NA", "NA", 5, 5]
    data = [*study.data(days=days, event=[*study.columns["event"][:38], "", ""]), *SURVIVAL]
    causes = ['negative time: "S32", "S33"', 'no time in "days": "S34", "S35", "S36", "S37"', '"event": "S38", "S39"']
    refusal("train", "m", *data, says=[*causes, "--drop-incomplete"])
    folds = write_rows(
        tmp_path / "folds.csv", [["bag_id", "fold"], *([one, i // 2 % 2] for i, one in enumerate(study.ids))]
    )
    report = answer("evaluate", *data, "--drop-incomplete", "--folds", folds, *CHEAP)
    assert (report["tested_bags"], report["events"]) == (32, 26)
    assert np.isfinite([report["c_index"], report["integrated_brier_score"]]).all()


def test_several_endpoints_ask_which(study):
    days, censored = study.columns["days"], [1.0 - one for one in study.columns["event"]]
    blanked = {"dfi_censorship": censored[:36] + [""] * 4, "dfi_survival_days": days[:36] + [""] * 4}
    data = study.data(os_censorship=censored, os_survival_days=days, **blanked)
    for flags in ([], ["--task", "survival"], ["--time-column", "os_survival_days"]):
        refusal("train", "m", *data, *flags, says=["which endpoint", "dfi_censorship", "--censored-column"])

    def warnings(time, status):
        flags = ["--time-column", f"{time}_survival_days", "--censored-column", f"{status}_censorship"]
        return " ".join(answer("inspect", *data, *flags)["warnings"])

    assert warnings("os", "os") == ""
    assert '"S36", "S37", "S38", "S39"' in warnings("dfi", "dfi")
    assert "two different endpoints" in warnings("os", "dfi")
    assert "--censored-column" in answer("inspect", *data, "--label-column", "os_censorship")["warnings"][0]


def test_a_blank_label_is_unknown_for_that_label_alone(study):
    flags = TASK_FLAGS["multilabel"]
    braf = [*study.columns["BRAF"][:36], "", "", "NA", "NA"]
    report = answer("evaluate", *study.data("KRAS", BRAF=braf), *flags, *CHEAP, "--cv", 2)
    counts = {name: (one["bags"], one["positives"]) for name, one in report["targets"].items()}
    assert counts == {"KRAS": (40, 20), "BRAF": (36, 18)}
    for words in (["no", "Yes"], ["FALSE", "true"], ["0.0", "1.0"], ["WT", "mutated"], [-1, 1]):
        data = study.data("KRAS", BRAF=[words[one] for one in braf[:36]] + braf[36:])
        assert dataset(*data, "--task", "multilabel") == report["dataset_id"]
    for cell in ("maybe", -1, 2):
        refusal("inspect", *study.data("KRAS", BRAF=[cell, *braf[1:]]), *flags, says=['"BRAF"', f'"{cell}"'])
    refusal("inspect", *study.data("KRAS", "BRAF"), *flags, "--task", "classes", says=["--task multilabel"])
    assert answer("inspect", *study.data("KRAS", **{"a,b": braf}), "--label-column", "a,b")["task"] == "classes"


def test_multi_label_arff(study, tmp_path):
    text = "@attribute id string\n@attribute bag relational\n" + "".join(
        f"@attribute {one} numeric\n" for one in "abcd"
    )
    text += "@end bag\n@attribute KRAS {0,1}\n@attribute BRAF {0,1}\n@data\n"
    for i, bag in enumerate(study.bags):
        instances = "\\n".join(",".join(map(str, row)) for row in bag)
        text += f'{study.ids[i]},"{instances}",{study.columns["KRAS"][i]},{study.columns["BRAF"][i] if i else "?"}\n'
    path = write(tmp_path, text, "bags.arff")
    assert answer("train", "arff", path, "--task", "multilabel", *CHEAP)["classes"] == ["KRAS", "BRAF"]
    assert answer("inspect", path, "--task", "multilabel")["targets"]["BRAF"] == {"bags": 39, "positives": 20}
    assert answer("predict", "arff", path)["predictions"][2]["probabilities"]["BRAF"] > 0.5


def test_a_public_multi_label_file():
    summary = answer("inspect", sample("formats", "miml_birds_random_20test.arff"), "--task", "multilabel")
    assert (summary["features"], len(summary["targets"])) == (38, 19)


def test_matlab_labels_may_be_measurements(study, tmp_path):
    scipy.io.savemat(tmp_path / "bags.mat", {"bags": cells(*study.bags), "y": study.columns["amount"]})
    summary = answer("inspect", tmp_path / "bags.mat", "--instances-in", "rows", "--task", "regression")
    assert summary["targets"]["y"]["min"] == min(study.columns["amount"])


def test_decimal_commas_in_outcomes_and_covariates(study, tmp_path):
    flags = [*TASK_FLAGS["regression"], "--covariates", "days,sex"]
    table = study.table("amount", "days", "sex")
    european = write(tmp_path, table.read_text().replace(",", ";").replace(".", ","), "european.csv")
    assert dataset(study.features, "--labels", european, *flags) == dataset(study.features, "--labels", table, *flags)
    thousands = study.data("event", days=[f"1,{200 + i}" for i in range(40)])
    refusal("inspect", *thousands, *SURVIVAL, says=['"1,200"', "--decimal"])


def test_outcomes_and_covariates_are_never_features(study, tmp_path):
    table = write_rows(tmp_path / "table.csv", study.instance_rows("days", "event", "age", "sex"))
    flags = [*SURVIVAL, "--covariates", "age,sex"]
    assert dataset(table, *flags) == dataset(table, "--labels", study.table("days", "event", "age"), *flags)
    answer("train", "table", table, *flags, *CHEAP)
    assert answer("models", "show", "table")["feature_names"] == list("abcd")
    assert answer("predict", "table", table, "--by-position") == answer("predict", "table", table)

    repeated = write_rows(tmp_path / "repeated.csv", study.instance_rows("amount"))
    summary = answer("inspect", repeated, "--labels", study.table("amount"), "--task", "regression")
    assert summary["feature_names"] == list("abcd")
    refusal("inspect", table, *SURVIVAL, "--covariates", "days", says=['"days"', "only one role"])
    refusal("inspect", table, *SURVIVAL, "--covariates", "sex,stage", says=['no column "stage"'])


def test_joined_slides_must_agree_in_outcome_and_covariates(study):
    flags = [*SURVIVAL, "--covariates", "age", "--bag-by", "case_id"]
    summary = answer("inspect", *study.data("days", "event", age=["", *study.columns["age"][1:]]), *flags)
    assert (summary["bags"], summary["events"], summary["warnings"]) == (20, 14, [])
    for name in ("days", "age"):
        data = study.data("days", "event", "age", **{name: [1, *study.columns[name][1:]]})
        refusal("inspect", *data, *flags, says=[f'"P0" has two different "{name}" values'])


def test_numbers_with_units_and_slips_do_not_pass_for_categories(study):
    data = [*study.data("BRAF", age=[f"{one} y" for one in study.columns["age"]]), "--covariates", "age"]
    refusal("inspect", *data, says=["looks like a measurement", "--categorical age"])
    slip = study.data("BRAF", sex=["female.", *study.columns["sex"][1:]])
    assert 'only one bag: "female."' in answer("inspect", *slip, "--covariates", "sex")["warnings"][0]
    codes = [*study.data("BRAF", site=[1, 1, 2, 2, 7, 7, 7, 7] * 5), "--covariates", "site", "--categorical", "site"]
    answer("train", "codes", *codes, *CHEAP)
    assert answer("models", "show", "codes")["covariates"][0]["categories"] == ["1", "2", "7"]


def test_a_missing_covariate_stops_unless_imputed_or_dropped(study):
    data = [*study.data("BRAF", age=["NA", "", *study.columns["age"][2:]]), "--covariates", "age"]
    words = ['covariate "age": "S00", "S01"', "--drop-incomplete", "--missing impute"]
    refusal("train", "strict", *data, says=words)
    answer("train", "strict", *data, "--drop-incomplete", *CHEAP)
    refusal("predict", "strict", *data[:3], says=words)
    answer("train", "filling", *data, "--missing", "impute", *CHEAP)
    assert [one.get("imputed") for one in answer("predict", "filling", *data[:3])["predictions"][:3]] == [1, 1, None]

    refusal("predict", "filling", study.features, says=['no column "age"', "--labels"])
    few = write(study.folder, "slide_id,age\nS00,50\nelsewhere,60\n")
    refusal("predict", "filling", study.features, "--labels", few, says=["39 bags with no row in the label table"])
    assert len(answer("predict", "filling", study.features / "S00.npy", "--labels", few)["predictions"]) == 1


def test_missing_features_stop_unless_imputed(study, tmp_path):
    rows = study.instance_rows("BRAF")
    whole = write_rows(tmp_path / "whole.csv", rows)
    rows[1][-1], rows[2][-2], rows[7][-1] = "", "NA", "nan"
    gaps, flags = write_rows(tmp_path / "gaps.csv", rows), [*TASK_FLAGS["classes"], *CHEAP]
    refusal("train", "gaps", gaps, *flags, says=["line 2", "--missing impute"])
    answer("train", "whole", whole, *flags)
    refusal("predict", "whole", gaps, says=["--missing impute"])
    refusal("predict", "whole", gaps, "--missing", "impute", says=["cannot fill"])

    answer("train", "gaps", gaps, *flags, "--missing", "impute")
    assert answer("models", "show", "gaps")["imputes"]
    for command, key in (("predict", "predictions"), ("localize", "bags")):
        result = answer(command, "gaps", gaps)
        assert [one.get("imputed") for one in result[key][:3]] == [2, 1, None]
        assert "S00" in result["warnings"][0]
    other = Study(tmp_path / "other", seed=1, prefix="other").instance_rows("BRAF")
    other[1][-1] = ""
    assert answer("evaluate", write_rows(tmp_path / "other.csv", other), "--model", "gaps", *flags[:2])["auc"] > 0.9
    rows[1][-1] = "inf"
    refusal("inspect", write_rows(gaps, rows), *flags[:2], "--missing", "impute", says=["not finite"])

    study.bags[0, 0, 0] = np.nan
    np.save(study.features / "S00", study.bags[0])
    refusal("train", "arrays", *study.data("BRAF"), *CHEAP, says=['"S00"', "--missing impute"])
    answer("train", "arrays", *study.data("BRAF"), *CHEAP, "--missing", "impute")
    assert answer("predict", "arrays", study.features)["predictions"][0]["imputed"] == 1
