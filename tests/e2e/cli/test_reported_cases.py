"""Inputs of the kinds that users of other tools have reported, each with its right result."""

import shlex
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import anndata
import numpy as np
import pandas as pd
import pytest
from cli_support import CHEAP, answer, read_rows, refusal, run, sample, write, write_rows
from harness import BIN
from python_support import milserve

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.fixture
def enter(monkeypatch, module_server, tmp_path):
    """Writes a case and goes to its folder."""
    monkeypatch.setenv("MILSERVE_SERVER", module_server.address)

    def write_case(name):
        subprocess.run([sys.executable, sample("studies", "reported_cases.py"), tmp_path, name], check=True)
        monkeypatch.chdir(tmp_path / name)

    return write_case


def evaluated(line):
    return answer("evaluate", *shlex.split(line), *CHEAP)


def stops(line, *says):
    return refusal("evaluate", *shlex.split(line), says=says)


def advised(error, flag):
    """The flag with its value, as a shell reads what an error prints."""
    words = shlex.shlex(error[error.index(flag + " ") :], posix=True)
    words.whitespace_split = True
    return shlex.join([next(words), next(words).rstrip(",;")])


def is_chance(report):
    return report["intervals"]["auc"][0] < 0.5


def test_unknown_words_are_no_class(enter):
    enter("biotab")
    data = "features --labels slides.csv --labels trimmed.tsv --label-column er_status_by_ihc"
    stops(data, "12 bags with no label", "TCGA-ZZ-0040")
    assert answer("inspect", *data.split(), "--drop-incomplete")["classes"] == {"Negative": 14, "Positive": 14}


def test_the_living_keep_their_times(enter):
    enter("days_to_death")
    expected = evaluated("features --labels merged.tsv --time-column days --event-column vital_status")
    for times in ("days_to_death", "days_to_last_follow_up", "days_to_last_follow_up,days_to_death"):
        flags = f"--time-column {times} --event-column vital_status --drop-incomplete"
        report = evaluated(f"features --labels clinical.tsv {flags}")
        assert (report["tested_bags"], report["c_index"]) == (40, expected["c_index"])
    pd.read_csv("clinical.tsv", sep="\t").iloc[:, :3].to_csv("dead.csv", index=False)
    flags = "--time-column days_to_death --event-column vital_status --drop-incomplete"
    assert "--drop-incomplete" not in stops(f"features --labels dead.csv {flags}", "censored bags")


def test_a_status_of_1_and_2(enter):
    enter("r_export")
    data = "features --time-column time --event-column status --labels"
    flag = advised(stops(f"{data} write_csv.csv", "2 for the event"), "--event-value")
    assert evaluated(f"{data} write_csv.csv {flag}")["c_index"] == evaluated(f"{data} zero_one.csv")["c_index"]
    run("train", "coded", *f"{data} write_csv.csv {flag}".split(), *CHEAP)
    for slide in range(1, 41):
        np.save(f"features/S{slide:03}", np.load(f"features/S{slide:03}.npy") + np.float32(0.1))
    tested = answer("evaluate", "features", "--labels", "write_csv.csv", "--model", "coded")
    assert tested["event_meaning"] == "status = 2" and tested["c_index"] > 0.6
    stops("features --labels zero_one.csv --model coded", 'no cell of "status" is "2"')


def test_ages_with_bounds(enter):
    enter("age_over_90")
    data = "features --label-column label --covariates age --labels"
    stops(f"{data} capped.csv", '">90"')
    stops(f"{data} unknown.csv", '"S039", "S040"')
    assert evaluated(f"{data} plain.csv")["covariates_alone"]["auc"] > 0.9


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--task regression --label-column ki67", "999"),
        ("--label-column label", "-9"),
        ("--label-column by_age --covariates age", "999"),
    ],
)
def test_codes_for_missing_values(enter, flags, code):
    enter("missing_codes")
    flag = advised(stops(f"features --labels coded.csv {flags}", f"is {code} for 4 bags"), "--missing-codes")
    declared = evaluated(f"features --labels coded.csv {flags} {flag} --drop-incomplete")
    assert declared["dataset_id"] == evaluated(f"features --labels blank.csv {flags} --drop-incomplete")["dataset_id"]


def test_sequences_need_encoding(enter):
    enter("repertoires")
    assert "--ignore" not in stops("repertoires --labels metadata.tsv", '"amino_acid" holds sequences', "Encode")
    report = evaluated("kmers --labels metadata.tsv")
    assert report["positive_class"] == "+" and report["auc"] > 0.9


def test_centroids_are_positions(enter, module_client):
    enter("qupath_cells")
    data = "cells.tsv --labels labels.csv --bag-column Image"
    data += " " + advised(stops(data, '"Object ID"'), "--ignore")
    report = evaluated(data)
    assert is_chance(report) and "taken for coordinates" in report["warnings"][0]
    keep = advised(report["warnings"][0], "--keep")
    assert evaluated(f"{data} {keep}")["auc"] > 0.9

    for name, flag, features in (("plain", "", 4), ("placed", keep, 6)):
        run("train", name, *shlex.split(f"{data} {flag}"), *CHEAP)
        assert answer("models", "show", name)["features"] == features
        run("localize", name, "cells.tsv", "--bag-column", "Image", "--output", "out.csv")
        best = read_rows(Path("out.csv"))[0]
        cell = pd.read_csv("cells.tsv", sep="\t").iloc[int(best["index"])]
        assert float(best["x"]) == cell["Centroid X µm"]
        ignore = shlex.split(data)[-1]
        bags = milserve.read("cells.tsv", unlabelled=True, bag_column="Image", ignore=ignore, program=BIN / "milserve")
        found = module_client.localize(name, bags)[0].to_frame().iloc[0]
        assert (found["score"], found["x"]) == pytest.approx((float(best["score"]), float(best["x"])), abs=1e-4)


def test_counters_and_metadata_are_named(enter):
    enter("cell_painting")
    data = "cells.csv --bag-column Metadata_Well --label-column Metadata_Treatment"
    error = stops(data, '"Metadata_Col", "ImageNumber", "ObjectNumber", "Cells_Parent_Nuclei"')
    assert is_chance(evaluated(f"{data} {advised(error, '--ignore')}"))


def test_a_cytometers_time_is_no_marker(enter):
    enter("flow_time")
    assert is_chance(evaluated("events --labels labels.csv"))
    for slide in range(1, 41):
        path = f"events/S{slide:03}.csv"
        pd.read_csv(path).rename(columns={"Time": "channel 6"}).to_csv(path, index=False)
    assert "counts up" in answer("inspect", "events", "--labels", "labels.csv")["warnings"][0]
    assert "--ignore 'channel 6'" in run("evaluate", "events", "--labels", "labels.csv", status=1).stderr


def test_a_bound_is_no_value(enter):
    enter("potency")
    stops("conformers.csv --bag-column mol_id --label-column pIC50 --task regression", '"<5"')
    stops("conformers.csv --bag-column mol_id --label-column pIC50", "look like measurements")


def test_two_tables_share_their_id(tmp_path):
    cells = write_rows(tmp_path / "cells.csv", [["case_id", "a"], *([f"c{i % 4}", i * i % 7] for i in range(12))])
    labels = write(tmp_path, "case_id,label\nc0,0\nc1,1\nc2,0\nc3,1\n", "labels.csv")
    assert answer("inspect", cells, "--labels", labels)["classes"] == {"0": 2, "1": 2}


def test_an_error_names_few_of_many_ids(tmp_path):
    cells = write_rows(tmp_path / "cells.csv", [["bag_id", "a"], *([f"c{i}", i] for i in range(70))])
    labels = write_rows(tmp_path / "labels.csv", [["bag_id", "label"], *([f"c{i}", i % 2] for i in range(66, 140))])
    assert refusal("convert", cells, "--labels", labels, "--output", tmp_path, says=["66 bags"]).count('"c') <= 20


def test_accents_match_however_they_are_composed(module_server, tmp_path):
    def table(form):
        rows = [["bag_id", "label", "région", "é"]]
        rows += [
            [i // 3, ("bénin", "métastase")[i // 3 % 2], ("Île", "Rhône")[i // 6 % 2], i * i % 11] for i in range(60)
        ]
        return write_rows(tmp_path / f"{form}.csv", [[normalize(form, str(cell)) for cell in row] for row in rows])

    module_server.cli("train", "accents", table("NFC"), "--covariates", "région", *CHEAP)
    composed, apart = (module_server.cli("predict", "accents", table(form))["predictions"] for form in ("NFC", "NFD"))
    assert composed == apart


@pytest.mark.parametrize(
    "study",
    [
        "cells/crohn --label-column crohn",
        "cells/crohn --label-column cells_per_gram --task regression",
        "cells/keren --time-column time --event-column event --covariates age,grade,stage --missing impute",
        "cells/ki67 --time-column time --event-column event --covariates age,t_stage,nodes,grade --missing impute",
        "slides/lung --label-column TP53,PIK3CA --covariates age --missing impute",
        "slides/kidney --label-column subtype",
        "outcomes/affinity.csv --task regression",
    ],
)
def test_public_studies_meet_no_stop(study):
    """`inspect` warns of whatever would stop training."""
    path, *flags = study.split()
    labels = sample(path.removesuffix(".csv") + ".labels.csv")
    said = answer("inspect", sample(path), "--labels", labels, *flags, "--drop-incomplete")["warnings"]
    assert [one for one in said if not one.startswith(("dropped", "the positions"))] == []


def test_no_sound_sample_of_named_markers_is_refused(module_server):
    data = [sample("cells/keren"), "--labels", sample("cells/keren.labels.csv"), "--label-column", "architecture"]
    report = module_server.cli(
        "evaluate",
        *data,
        "--repeats",
        2,
        "--recipe=paper",
        "--set=concepts=2",
        "--set=width=1",
        "--set=rounds=0",
        "--set=restarts=1",
    )
    assert [one for one in report["warnings"] if "swapped" in one or "has the mean" in one] == []


def test_positions_of_cells_come_from_obs_or_obsm(tmp_path):
    places = np.arange(24.0).reshape(12, 2)
    obs = pd.DataFrame({"bag_id": list("ab") * 6, "u": places[:, 0] + 1, "v": places[:, 1]}, list("ABCDEFGHIJKL"))
    cells = anndata.AnnData(np.eye(12, 3, dtype="f4"), obs, obsm={"spatial": places, "other": places + 2})
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for coords, second in ((None, [4, 5]), ("other", [6, 7]), ("u,v", [5, 5])):
        bags = milserve.read(tmp_path / "cells.h5ad", unlabelled=True, coords=coords, program=BIN / "milserve")
        assert bags.coords[0][1].tolist() == second
    refusal("inspect", tmp_path / "cells.h5ad", "--coords", "absent", says=['"obsm/absent"'])
