"""Every client is told when not to trust an answer, and a model can be fitted to another site."""

import numpy as np
import pytest
from cli_support import CHEAP, OUTCOMES, TASK_FLAGS, Study, answer, read_rows, refusal, run, write_rows
from harness import ROOT, Server, instances, refused
from http_support import HTTP, binary_inference, predict_body, request
from python_support import milserve

WITNESS = ["--algorithm", "witness"]


def draw(count, seed, shift=0.0, signal=1.5):
    """The classes overlap. `shift` moves all instances, partly as a witness is moved."""
    bags = np.random.default_rng(seed).standard_normal((count, 20, 12), np.float32)
    bags[1::2, :3, :2] += signal
    bags[:, :, :6] += shift
    return bags, [("normal", "tumour")[i % 2] for i in range(count)]


def save(path, bags, labels):
    rows = [[f"{path.stem}{i}", labels[i], *row] for i, bag in enumerate(bags) for row in bag]
    return write_rows(path, [["bag_id", "label", *"abcdefghijkl"], *rows])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trust")
    with Server(folder / "store", *HTTP, "--metrics-listen", "127.0.0.1:0") as running:
        running.cli("train", "m", save(folder / "home.csv", *draw(200, 0)), *WITNESS)
        yield running


@pytest.fixture(autouse=True)
def on_served(served, monkeypatch, tmp_path):
    monkeypatch.setenv("MILSERVE_SERVER", served.address)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def client(served):
    with milserve.Client(served.address) as connected:
        yield connected


@pytest.mark.filterwarnings("ignore:.*far from all")
def test_all_clients_give_the_same_novelty_and_status(served, client, tmp_path):
    bags, labels = draw(30, 1)
    bags[0] /= 2
    data = save(tmp_path / "new.csv", bags, labels)
    found = answer("predict", "m:1", data, "--output", "out.csv")["predictions"]
    doubts = [(one["novelty"], one["status"]) for one in found]
    assert doubts[0] == (1, "unfamiliar") and {status for _, status in doubts} == {"ok", "uncertain", "unfamiliar"}
    assert all((one["status"] == "ok") == (one["possible"] == [one["label"]]) for one in found if one["novelty"] < 0.9)
    assert [(float(row["novelty"]), row["status"]) for row in read_rows(tmp_path / "out.csv")] == doubts
    assert "unfamiliar" in run("predict", "m:1", data).stdout

    python = client.predict("m:1", list(bags))
    assert list(zip(python.novelty, python.status, strict=True)) == doubts
    assert list(python.to_frame()["status"]) == list(python.status)
    assert [(one.novelty, one.status) for one in client.localize("m:1", list(bags))] == doubts
    for bag, right in zip(bags[:4], doubts, strict=False):
        header = {"model": {"name": "m", "version": 1}, "rows": 20}
        chunks = [{"header": header}, *({"chunk": instances(part)} for part in np.split(bag, 4))]
        streamed = served.api.PredictStream(chunks).prediction
        plain = request(served, "/milserve.v1.Prediction/Predict", predict_body(bag)).json["predictions"][0]
        tensors = request(served, "/v2/models/m/infer", *binary_inference(bag, ("novelty", "status"))).json["outputs"]
        assert (streamed.novelty, streamed.status) == (plain["novelty"], plain["status"]) == right
        assert tuple(one["data"][0] for one in tensors) == right
    assert served.metric('milserve_model_status_total{status="uncertain",model="m",version="1"}') > 0
    assert client.get_model("m:1").class_errors == {"normal": 0.05, "tumour": 0.05}


def test_a_foreign_bag_is_refused_unless_it_is_asked_for(served):
    foreign = draw(1, 2)[0][0] * 20 + 50
    refused(lambda: served.api.classify("m", foreign), "INVALID_ARGUMENT", "beyond doubt", "allow_out_of_range")
    (scored,) = served.api.classify("m", foreign, allow_out_of_range=True).predictions
    assert (scored.status, scored.novelty, len(scored.warnings)) == ("unfamiliar", 1, 1)
    assert served.metric('milserve_model_status_total{status="refused",model="m",version="1"}') == 1


def test_a_released_model_answers_without_them_until_it_is_recalibrated(tmp_path):
    run("models", "import", "old", ROOT / "tests/fixtures/format-2/tuned.model")
    card = answer("models", "show", "old")
    bags = np.random.default_rng(0).standard_normal((20, 8, card["features"]))
    rows = [[i, card["classes"][i % 2], *row] for i, bag in enumerate(bags) for row in bag]
    names = card["feature_names"] or [f"f{i}" for i in range(card["features"])]
    data = [write_rows(tmp_path / "old.csv", [["bag_id", "label", *names], *rows]), "--by-position"]
    first = answer("predict", "old", *data, "--output", "out.csv")["predictions"][0]
    assert not {"novelty", "status"} & (first.keys() | read_rows(tmp_path / "out.csv")[0].keys())
    run("models", "recalibrate", "old", *data)
    assert {"novelty", "status"} <= answer("predict", "old", *data)["predictions"][0].keys()


def test_an_evaluation_gives_accuracy_against_the_share_answered(tmp_path):
    data = save(tmp_path / "test.csv", *draw(300, 3))
    report = answer("evaluate", "--model", "m:1", data, "--output", "held_out.csv")
    by_rule = {one["rule"]: one for one in report["answered"]}
    sure = [row["label"] == row["predicted"] for row in read_rows(tmp_path / "held_out.csv") if row["status"] == "ok"]
    ok = by_rule["those whose status is ok"]
    assert (ok["share"], ok["accuracy"]) == pytest.approx((len(sure) / 300, np.mean(sure)))
    assert by_rule["all bags"]["accuracy"] < min(ok["accuracy"], by_rule["the surest 50%"]["accuracy"])
    assert "those whose status is ok" in run("jobs", "show", report["id"], "--details").stdout


def brier(client, model, bags, labels):
    found = client.predict(model, list(bags), allow_out_of_range=True)
    return np.mean((found.probabilities[:, 1] - (np.array(labels) == "tumour")) ** 2), found


@pytest.mark.filterwarnings("ignore:.*(far from all|unfamiliar)")
def test_recalibration_mends_a_shifted_site_and_spares_one_that_is_not(client, tmp_path):
    shifted, others = draw(30, 4, shift=1.2), draw(300, 5, shift=1.2)
    job = answer("models", "recalibrate", "m:1", save(tmp_path / "site.csv", *shifted), "--no-promote")
    made = client.get_model(f"m:{job['version']}")
    origin = made.card["recalibration"]
    assert (origin["origin_name"], origin["origin_version"], origin["bags"], made.serving) == ("m", 1, 30, False)
    assert origin["origin_digest"] == client.get_model("m:1").digest and origin["brier_after"] < origin["brier_before"]
    (before, old), (after, new) = (brier(client, model, *others) for model in ("m:1", made))
    assert after < before / 2
    assert np.mean(old.status == "unfamiliar") > 0.5 > 0.1 > np.mean(new.status == "unfamiliar")
    assert np.mean(new.labels == others[1]) > np.mean(old.labels == others[1]) + 0.2
    (explained,) = client.localize(made, [others[0][1]])
    assert explained.base + explained.contributions.sum() == pytest.approx(explained.score)
    assert "not new" in run("evaluate", "--model", made, tmp_path / "site.csv", status=1).stderr

    home = draw(1000, 6)
    scores = []
    for seed in range(10, 20):
        bags, labels = draw(30, seed)
        named = {f"site{i}": bag for i, bag in enumerate(bags)}
        scores.append(brier(client, client.recalibrate("m:1", named, labels, promote=False), *home)[0])
    assert np.mean(scores) < brier(client, "m:1", *home)[0] + 0.005


def test_recalibration_refuses_one_class_and_bags_of_training(tmp_path):
    bags, labels = draw(30, 7)
    refusal("models", "recalibrate", "m", save(tmp_path / "one.csv", bags[::2], labels[::2]), says=["'tumour'"])
    seen = run("models", "recalibrate", "m", save(tmp_path / "home.csv", *draw(200, 0)), status=1)
    assert "not new" in seen.stderr


@pytest.mark.parametrize("task", ["multilabel", "regression", "survival"])
def test_a_model_file_of_any_task_is_recalibrated_into_another(tmp_path, task):
    home, site = Study(tmp_path / "home"), Study(tmp_path / "site", seed=1, prefix="N")
    run("--local", "train", "./old.milserve", *home.data(*OUTCOMES), *TASK_FLAGS[task], *CHEAP)
    site.columns |= {"amount": np.add(site.columns["amount"], 40), "days": np.divide(site.columns["days"], 4)}
    data = [*site.data(*OUTCOMES), *TASK_FLAGS[task]]
    refusal("--local", "models", "recalibrate", "./old.milserve", *data, says=["--output"], status=2)
    run("--local", "models", "recalibrate", "./old.milserve", *data, "--output", "new.milserve")
    old, new = (
        answer("--local", "predict", f"./{one}.milserve", site.features)["predictions"] for one in ("old", "new")
    )
    if task == "regression":
        assert np.mean([one["value"] for one in new]) == pytest.approx(site.columns["amount"].mean(), abs=1)
    elif task == "survival":
        assert np.mean([b["risk"] - a["risk"] for a, b in zip(old, new, strict=True)]) > 1
        risks = {group: [one["risk"] for one in old if one["risk_group"] == group] for group in ("low", "high")}
        assert max(risks["low"]) < min(risks["high"]) and len(risks["low"]) == pytest.approx(40, abs=12)
    else:
        assert np.mean([a["labels"] == b["labels"] for a, b in zip(old, new, strict=True)]) > 0.9
