"""Python reads files and writes reports through the command line."""

import os
import pickle
import tempfile

import h5py
import numpy as np
import pandas as pd
import pytest
from harness import BIN, Server, make_bags
from python_support import QUICK, milserve
from sklearn.model_selection import cross_val_score

BAGS, LABELS = make_bags()
IDS = [f"slide{i:02}" for i in range(24)]
COORDS = np.column_stack([np.arange(10) % 5, np.arange(10) // 5]) * 256
CLINICAL = pd.DataFrame({"slide_id": IDS, "patient_id": [f"p{i // 4 * 2 + i % 2}" for i in range(24)]})
CLINICAL["tumour"], CLINICAL["sex"] = LABELS, ["f", "f", "m", "m"] * 6
CLINICAL["age"], CLINICAL["months"] = 40 + np.arange(24) * 7 % 30, 30.5 - np.arange(24)
CLINICAL["status"] = np.where(np.arange(24) % 3, "Dead", "Alive")

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.fixture(autouse=True)
def programs_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "features").mkdir()
    for bag_id, bag in zip(IDS, BAGS, strict=True):
        with h5py.File(folder / "features" / f"{bag_id}.h5", "w") as file:
            file["features"], file["coords"] = bag, COORDS
            file["features"].attrs["encoder"], file["coords"].attrs["patch_size_level0"] = "uni", 256
    CLINICAL.to_csv(folder / "clinical.csv", index=False)
    return folder


def read(study, **flags):
    return milserve.read(study / "features", labels=study / "clinical.csv", **flags)


def test_a_folder_becomes_bags_and_leaves_no_file(study, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    bags = read(study, label_column="tumour", columns=["sex"], covariates=["age"])
    assert not list(tmp_path.iterdir())
    assert bags.ids == tuple(IDS) and np.array_equal(list(bags), BAGS) and np.array_equal(bags.coords[3], COORDS)
    assert bags.y.tolist() == list(map(str, LABELS)) and bags.groups == tuple(CLINICAL.patient_id)
    assert (bags.encoder, bags.columns, bags.inspect().covariates) == ("uni", {"sex": tuple(CLINICAL.sex)}, ("age",))
    part = pickle.loads(pickle.dumps(bags[2:4]))
    assert part.columns == {"sex": ("m", "m")} and np.array_equal(part[1], BAGS[3])


@pytest.mark.parametrize(
    "flags",
    [
        {"label_column": "tumour", "covariates": "age,sex"},
        {"label_column": "tumour", "bag_by": "patient_id"},
        {"label_column": "months", "task": "regression"},
        {"time_column": "months", "event_column": "status"},
    ],
)
def test_both_clients_make_the_same_data_set_and_model(study, module_server, module_client, flags):
    words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    words += ["--algorithm=summary", "--set=landmarks=4", "--set=trees=2", "--set=inner_folds=2", "--no-promote"]
    job = module_server.cli("train", "same", study / "features", "--labels", study / "clinical.csv", *words)
    settings = {"algorithm": "summary", "landmarks": 4, "trees": 2, "inner_folds": 2}
    model = module_client.train("same", read(study, **flags), promote=False, **settings)
    assert (model.provenance.data_digest, model.digest) == (job["dataset_id"], job["digest"])


def test_a_table_keeps_its_names_types_folds_and_warnings(module_client, tmp_path):
    table = pd.DataFrame(np.concatenate(BAGS), columns=[*"abcde", "batch"])
    table["bag_id"], table["label"] = np.repeat(IDS, 10), np.repeat(LABELS, 10)
    table["instance_id"], table["cell_type"] = [f"c{i}" for i in range(240)], ["T", *"BBBBBBBBB"] * 24
    table.to_csv(tmp_path / "cells.csv", index=False, sep=";", decimal=",")
    pd.DataFrame({"bag_id": IDS, "split": ["train"] * 12 + ["val"] * 4 + ["test"] * 8}).to_csv(
        tmp_path / "split.csv", index=False
    )
    with pytest.raises(milserve.InvalidArgumentError, match="batch"):
        milserve.read(tmp_path / "cells.csv")
    with pytest.warns(milserve.MilserveWarning, match="val"):
        bags = milserve.read(tmp_path / "cells.csv", folds=tmp_path / "split.csv", keep="batch")
    assert bags.feature_names == (*"abcde", "batch") and bags.instance_ids[1][0] == "c10"
    assert (bags.type_column, bags.instance_types[1][:2].tolist()) == ("cell_type", ["T", "B"])
    evaluation = module_client.evaluate(bags, **QUICK)
    assert module_client.held_out(evaluation).bag_ids.tolist() == IDS[16:]
    assert bags.warnings and set(bags.warnings) <= set(module_client.get_job(evaluation).warnings)
    assert module_client.evaluate(bags, cv=2, **QUICK).tested_bags == 24


def test_read_bags_go_through_scikit_learn_in_other_processes(study, module_server):
    bags = read(study, label_column="tumour")
    classifier = milserve.MILClassifier(module_server.address, **QUICK)
    assert cross_val_score(classifier, bags, bags.y, cv=2, n_jobs=2, error_score="raise").min() > 0.7


def test_slides_are_not_scored_by_a_model_of_whole_patients(study, module_client):
    model = module_client.train("joined", read(study, label_column="tumour", bag_by="patient_id"), **QUICK)
    slides = milserve.read(study / "features", unlabelled=True)
    with pytest.raises(milserve.InvalidArgumentError, match="bag_by='patient_id'"):
        module_client.predict(model, slides)
    found = module_client.localize(model, read(study, unlabelled=True, bag_by="patient_id"))[1].to_frame()
    assert set(found.slide) == {"slide01", "slide03"} and found.loc[0, ["x", "y"]].tolist() == [0, 0]


def test_errors_are_those_of_the_command_line(study, module_client, tmp_path):
    with pytest.raises(milserve.InvalidArgumentError, match="tumour"):
        read(study)
    with pytest.raises(milserve.InvalidArgumentError, match="--no-such-flag"):
        read(study, no_such_flag=1)
    with pytest.raises(milserve.NotFoundError, match=r"absent\.csv"):
        milserve.read(tmp_path / "absent.csv")
    with pytest.raises(milserve.NotFoundError):
        module_client.write_report("0" * 16, tmp_path / "report.html")
    with pytest.raises(milserve.UnavailableError, match="program="):
        read(study, program=tmp_path / "absent")
    with pytest.raises(milserve.InvalidArgumentError, match=r"milserve\.read"):
        module_client.train("m", study / "features", LABELS)


def test_reports_are_those_of_the_command_line_also_with_tls_and_a_token(study, certificates, tmp_path, monkeypatch):
    token = "0123456789abcdef" * 2
    (tmp_path / "tokens").write_text(f"admin {token}\n")
    (tmp_path / "token").write_text(token)
    secure = ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]
    with Server(tmp_path / "store", *secure, "--tokens", tmp_path / "tokens") as server:
        flags = ["--tls-ca", certificates / "ca.pem", "--token-file", tmp_path / "token"]
        client = milserve.Client(server.address, tls_ca=certificates / "ca.pem", token=token)
        bags = read(study, label_column="tumour")
        evaluation, model = client.evaluate(bags, cv=2, **QUICK), client.train("m", bags, **QUICK)
        server.cli(*flags, "jobs", "show", evaluation.job_id, "--report", tmp_path / "expected.html")
        server.cli(*flags, "localize", "m", study / "features", "--geojson", tmp_path / "expected")
        # They are not this client's.
        monkeypatch.setenv("MILSERVE_TLS_CERT", "/absent")
        client.write_report(evaluation, tmp_path / "report.html")
        assert (tmp_path / "report.html").read_text() == (tmp_path / "expected.html").read_text()
        for name, data in {"path": study / "features", "read": bags}.items():
            client.write_heat_maps(model, data, tmp_path / f"{name}.html", geojson=tmp_path / name)
            assert "slide23" in (tmp_path / f"{name}.html").read_text()
            assert (tmp_path / name / "slide01.geojson").read_text() == (
                tmp_path / "expected" / "slide01.geojson"
            ).read_text()


@pytest.mark.parametrize(
    "about",
    [
        {"ids": IDS[:3], "coords": [COORDS] * 3},
        {"ids": ["../a", 'b, "c"', ".d"]},
        {"instance_ids": [[f"c{i}" for i in range(10)]] * 3, "instance_types": [["T", *"BBBBBBBBB"]] * 3},
    ],
)
def test_bags_in_memory_get_the_maps_that_localize_gives(module_client, tmp_path, about):
    known = milserve.Bags(BAGS, LABELS, feature_names="abcdef", covariates={"age": CLINICAL.age})
    settings = {"algorithm": "summary", "landmarks": 4, "trees": 0, "inner_folds": 2}
    model = module_client.train("memory", known, **settings)
    reversed_columns = [bag[:, ::-1] for bag in BAGS[:3]]
    bags = milserve.Bags(reversed_columns, feature_names="fedcba", covariates={"age": [50, 60, 45]}, **about)
    module_client.write_heat_maps(model, bags, tmp_path / "maps.html", output=tmp_path / "maps.csv")
    written, expected = pd.read_csv(tmp_path / "maps.csv", dtype={"bag_id": str}), module_client.localize(model, bags)
    expected = expected.to_frame()
    assert set(written.columns) == set(expected.columns) and (tmp_path / "maps.html").exists()
    same = [name for name in expected.columns if name != "class"]
    pd.testing.assert_frame_equal(written[same], expected[same], check_dtype=False, atol=1e-4)


def test_heat_maps_that_keep_going_name_what_has_no_answer(module_client, tmp_path):
    model = module_client.train("partial", BAGS, LABELS, **QUICK)
    with pytest.warns(milserve.MilserveWarning, match="no answer"):
        module_client.write_heat_maps(model, [np.zeros((50, 6)), BAGS[1]], tmp_path / "maps.html", keep_going=True)
