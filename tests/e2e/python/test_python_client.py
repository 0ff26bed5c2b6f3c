"""milserve.Client against a real server, with the command line as the reference."""

import dataclasses
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from harness import make_bags
from python_support import ENDLESS, QUICK, milserve
from studies import make_study

BAGS, LABELS = make_bags()
NAMES = list("abcdef")
IDS = [f"{i:03}" for i in range(len(BAGS))]
FLAGS = [word for key, value in QUICK.items() for word in ("--set", f"{key}={value}")]

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.fixture(scope="module")
def client(module_client):
    module_client.train("plain", BAGS, LABELS, **QUICK)
    module_client.train("named", make_frame(), **QUICK)
    return module_client


def make_frame(bags=BAGS):
    frame = pd.DataFrame(np.concatenate(bags), columns=NAMES)
    row = np.tile(np.arange(10), len(BAGS))
    return frame.assign(
        bag_id=np.repeat(IDS, 10),
        label=np.repeat(LABELS, 10),
        case_id=np.repeat(np.arange(len(BAGS)) // 2, 10),
        instance_id=[f"tile-{i}" for i in row],
        instance_label=((row == 0) & (np.repeat(LABELS, 10) == 1)).astype(int),
    )


def test_a_frame_gives_what_the_command_line_gives_for_its_csv(module_server, client, tmp_path):
    frame, table, output = make_frame(), tmp_path / "bags.csv", tmp_path / "out.csv"
    frame.to_csv(table, index=False)

    def assert_as_written(result):
        written = pd.read_csv(output, dtype=str, keep_default_na=False)
        own = result.to_frame()
        pd.testing.assert_frame_equal(own, written.astype(own.dtypes), rtol=1e-5, atol=1e-6)

    assert module_server.cli("train", "cli", table, *FLAGS)["digest"] == client.get_model("named").digest
    module_server.cli("predict", "named", table, "--output", output)
    assert_as_written(client.predict("named", frame))
    module_server.cli("localize", "named", table, "--top", "4", "--output", output)
    assert_as_written(client.localize("named", frame, top=4))

    expected = module_server.cli("evaluate", table, *FLAGS, "--cv", "3", "--repeats", "2", "--output", output)
    evaluation = client.evaluate(frame, cv=3, repeats=2, **QUICK)
    assert_as_written(client.held_out(evaluation))
    for figure in ("accuracy", "auc", "top1_hit_rate", "brier_score", "tested_bags", "tested_groups"):
        assert getattr(evaluation, figure) == pytest.approx(expected[figure])
    assert evaluation.intervals["auc"] == pytest.approx(expected["intervals"]["auc"])
    assert evaluation.confusion.tolist() == expected["confusion"]
    assert np.mean([fold["accuracy"] for fold in evaluation.folds]) == pytest.approx(evaluation.accuracy)

    counts, inspected = module_server.cli("inspect", table), milserve.Bags.from_frame(frame).inspect()
    for key in ("bags", "instances", "features", "classes", "groups"):
        assert getattr(inspected, key) == counts[key]


@pytest.mark.parametrize(
    ("labels", "task", "flags"),
    [
        (["KRAS", "BRAF"], None, "--label-column KRAS,BRAF"),
        ("purity", "regression", "--label-column purity --task regression"),
        (milserve.Survival("t", censored="alive"), None, "--time-column t --censored-column alive"),
    ],
    ids=["multilabel", "regression", "survival"],
)
def test_every_task_gives_what_the_command_line_gives(module_server, client, tmp_path, labels, task, flags):
    study, table, output = make_study(40), tmp_path / "bags.csv", tmp_path / "out.csv"
    known = study.labels("multilabel") | {"purity": study.purity, "t": study.months, "alive": ~study.died}
    per_bag = {name: values.astype(int) for name, values in known.items() if name in re.split("[ ,]", flags)}
    per_bag |= {"bag_id": [f"s{i}" for i in range(40)], "age": np.arange(40) % 13}
    frame = pd.DataFrame(np.concatenate(study.bags), columns=NAMES)
    frame = frame.assign(**{name: np.repeat(values, 8) for name, values in per_bag.items()})
    frame.to_csv(table, index=False)

    def assert_as_written(result, *command):
        module_server.cli(*command, "--output", output)
        written = pd.read_csv(output, dtype=str).filter(regex="^(?!survival_|warnings)")
        own = result.to_frame().filter(regex="^(?!survival_|warnings)")
        pd.testing.assert_frame_equal(own, written.astype(own.dtypes), rtol=1e-5, atol=1e-5)

    model = client.train(tmp_path.name, frame, labels, task=task, covariates="age")
    assert_as_written(client.predict(model, frame), "predict", model, table)
    assert_as_written(client.localize(model, frame), "localize", model, table)
    held = client.held_out(client.evaluate(frame, labels, task=task, covariates="age", cv=2))
    assert_as_written(held, "evaluate", table, *flags.split(), "--covariates", "age", "--cv", 2)


def test_evidence_is_in_the_order_of_the_rows(client):
    bag = np.roll(BAGS[1], 7, axis=0)
    (found,) = client.localize("plain", [bag], matches=2)
    assert found.ranking[0] == found.scores.argmax() == 7
    assert found.base + found.contributions.sum() == pytest.approx(found.score)
    assert (found.label, found.class_name, len(found.matches), found.miles_labels[7]) == ("1", "1", 2, "positive")
    (cut,) = client.localize("plain", [bag], top=2, class_name=0)
    assert cut.class_name == "0" and 7 not in cut.ranking
    assert np.flatnonzero(~np.isnan(cut.scores)).tolist() == sorted(cut.ranking)
    assert len(client.localize("plain", [bag], top=99)[0].ranking) == 10


class Tensor:
    """As much of PyTorch's tensor as is used: one that needs gradients gives no array until it is detached."""

    def __init__(self, array, detached=False):
        self.array, self.detached, self.dtype = array, detached, "torch.float32"

    def detach(self):
        return Tensor(self.array, detached=True)

    def cpu(self):
        return self

    def numpy(self):
        assert self.detached
        return self.array


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        Tensor,
        pd.DataFrame,
        scipy.sparse.csr_matrix,
        lambda bag: bag.astype(">f8"),
        lambda bag: np.repeat(bag, 2, axis=1)[:, ::2],
    ],
)
def test_every_kind_of_matrix_is_read_alike(client, convert):
    expected = client.predict("plain", np.stack(BAGS)).probabilities
    assert np.array_equal(client.predict("plain", map(convert, BAGS)).probabilities, expected)


def test_features_are_matched_by_name(client):
    expected = client.predict("named", BAGS).probabilities
    frame = make_frame().assign(note="text", extra=1.0, label=None).rename(columns={"a": " A"})
    assert np.array_equal(client.predict("named", frame[frame.columns[::-1]]).probabilities, expected)
    frames = [pd.DataFrame(bag, columns=NAMES)[list(np.roll(NAMES, i + 1))] for i, bag in enumerate(BAGS)]
    assert np.array_equal(client.predict("named", frames).probabilities, expected)
    new = make_bags(seed=1)[0]
    brier = pytest.approx(np.mean((client.predict("named", new).probabilities[:, 1] - LABELS) ** 2))
    frames = [pd.DataFrame(bag, columns=NAMES)[NAMES[::-1]] for bag in new]
    assert client.evaluate(frames, LABELS, model="named").brier_score == brier
    frame = make_frame(new).assign(note="text")
    assert client.evaluate(frame, model="named", other_cohort=True).brier_score == brier


def test_labels_follow_ids_and_rows_need_not_be_adjacent(client):
    by_id = dict(reversed(list(zip(IDS, LABELS, strict=True))))
    frame = make_frame().drop(columns=["case_id", "instance_label"]).rename(columns={"label": "Diagnosis"})
    mixed = frame.sort_values("instance_id", kind="stable")
    trained = [
        client.train("same", milserve.Bags(BAGS, LABELS, ids=IDS, feature_names=NAMES), **QUICK),
        client.train("same", mixed, "diagnosis", **QUICK),
        client.train("same", mixed.drop(columns="Diagnosis"), by_id, **QUICK),
    ]
    assert len({client.predict(model, BAGS).probabilities.tobytes() for model in trained}) == 1


def test_large_bags_are_chunked_and_halves_stay_halves(client):
    random = np.random.default_rng(1)
    large = random.standard_normal((400_000, 6), np.float32).astype(np.float16)
    large[312_345] = BAGS[1][0]
    halves = [bag.astype(np.float16) for bag in BAGS]
    job = client.start_training("large", [*halves, large], [*LABELS, 1], **QUICK | {"rounds": 0, "restarts": 1})
    client.cancel_job(job)
    assert next(one for one in client.list_datasets() if one.id == job.dataset_id).feature_bytes == 400_240 * 6 * 2

    bags = [halves[0], large, halves[1]]
    found, predicted = client.localize("plain", bags), client.predict("plain", bags)
    assert [one.bag_id for one in found] == predicted.bag_ids.tolist() == ["0", "1", "2"]
    assert found[1].probabilities["1"] == pytest.approx(predicted.probabilities[1, 1])
    assert found[1].base + found[1].contributions.sum() == pytest.approx(found[1].score, abs=1e-4)
    rows = [0, 312_345, 399_999]
    assert found[1].scores[rows] == pytest.approx(client.localize("plain", [large[rows]])[0].scores, abs=1e-4)
    large[399_000, 4] = np.nan
    for ask in (client.predict, client.localize):
        with pytest.raises(milserve.InvalidArgumentError, match=r"bag 'big'.*row 399001.*column 5"):
            ask("plain", {"big": large})


def test_many_bags_keep_their_order(client):
    expected = client.predict("plain", BAGS).probabilities
    assert np.array_equal(client.predict("plain", BAGS * 450).probabilities, np.tile(expected, (450, 1)))


def test_given_folds(client):
    split = ["test" if i < 8 else None for i in range(24)]
    evaluation = client.evaluate(BAGS, LABELS, folds=split, **QUICK)
    assert client.held_out(evaluation).bag_indexes.tolist() == list(range(8))
    assert evaluation.top1_hit_rate is None
    repeats = np.array([[i // 12, i // 8] for i in range(24)])
    assert [fold["repeat"] for fold in client.evaluate(BAGS, LABELS, folds=repeats, **QUICK).folds] == [1, 1, 2, 2, 2]


def test_settings_reach_the_card_and_the_card_reproduces_the_model(client):
    own = {"rounds": 2, "starts": 5, "start": "kmeans"}
    given = {"scaling": "cosine", "seed": np.int64(7), "positive_class": 0, "threshold": 0.25, "inner_folds": 2}
    model = client.train("set", BAGS, LABELS, misboost=own, rounds=1, concepts=3, gamma=None, **given)
    assert (model.classes, model.positive_class, model.threshold) == (("1", "0"), "0", 0.25)
    both = {"jc2mil": {"concepts": 3, "rounds": 1}, "misboost": own}
    assert model.card["settings"] == given | both | {"positive_class": "0"}
    assert client.train("set", BAGS, LABELS, **model.card["settings"]).digest == model.digest


def test_a_bare_key_goes_to_each_family_in_use_that_has_it(client):
    shared = client.train("keys", BAGS, LABELS, penalty=0.5, witness={"penalty": 2}).card["settings"]
    assert shared == {"summary": {"penalty": 0.5}, "witness": {"penalty": 2}}
    own = client.train("keys", BAGS, LABELS, algorithm="attention", epochs=2).card["settings"]
    assert own == {"algorithm": "attention", "attention": {"epochs": 2}}


def test_versions_and_files(client, tmp_path):
    first = client.train("life", BAGS, LABELS, **QUICK)
    client.export_model("life", tmp_path / "file")
    second = client.import_model("life", tmp_path / "file", promote=False)
    assert (str(second), second.digest, second.serving, second.job_id) == ("life:2", first.digest, False, None)
    assert client.predict("life", BAGS).model.version == 1
    assert client.promote_model(second).pinned
    with pytest.raises(milserve.FailedPreconditionError, match="pinned"):
        client.delete_model("life:2")
    assert client.unpin_model("life") in (1, 2)
    with pytest.raises(milserve.NotFoundError, match="digests differ"):
        client.delete_model(dataclasses.replace(first, digest="0" * 64))
    assert [one.version for one in client.list_models() if one.name == "life"] == [1, 2]
    assert client.delete_model("life") == [1, 2]
    (tmp_path / "file").write_bytes((tmp_path / "file").read_bytes()[:-9])
    with pytest.raises(milserve.MilserveError, match="model file"):
        client.import_model("life", tmp_path / "file")


def test_lists_are_read_to_their_last_page(client, monkeypatch):
    whole = client.list_models()
    monkeypatch.setattr("milserve._connection._PAGE_SIZE", 1)
    assert client.list_models() == whole and len(whole) > 1


def test_jobs(client):
    job = client.start_training("slow", BAGS[:20], LABELS[:20], request_id="once", **ENDLESS)
    assert client.start_training("slow", BAGS[:20], LABELS[:20], request_id="once", **ENDLESS).id == job.id
    with pytest.raises(milserve.AlreadyExistsError):
        client.start_training("other", BAGS, LABELS, request_id="once")
    with pytest.raises(milserve.DeadlineExceededError, match="goes on"):
        client.wait(job, timeout=0.05)
    with pytest.raises(milserve.FailedPreconditionError):
        client.delete_dataset(job.dataset_id)
    client.cancel_job(job)
    with pytest.raises(milserve.JobError, match="was cancelled") as raised:
        client.wait(job.id)
    assert pickle.loads(pickle.dumps(raised.value)).job_id == job.id
    assert [one.state for one in client.list_jobs() if one.id == job.id] == ["CANCELLED"]
    client.delete_dataset(job.dataset_id)
    assert job.dataset_id not in [one.id for one in client.list_datasets()]


def test_an_interrupt_cancels_the_training(module_server):
    def interrupt(stage, share):
        if stage == "Training":
            raise KeyboardInterrupt

    client = milserve.Client(module_server.address, progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        client.train("slow", BAGS, LABELS, **ENDLESS)
    with pytest.raises(milserve.JobError, match="was cancelled"):
        milserve.Client(module_server.address).wait(client.list_jobs()[-1], timeout=60)


def test_progress(module_server, monkeypatch):
    seen = {}
    client = milserve.Client(
        module_server.address, progress=lambda stage, share: seen.setdefault(stage, []).append(share)
    )
    client.predict(client.train("shown", make_bags(seed=5)[0], LABELS, **QUICK), BAGS)
    assert list(seen) == ["Uploading", "Training", "Predicting"]
    assert all(shares == sorted(shares) and shares[-1] == 1 for shares in seen.values())

    monkeypatch.setattr("milserve._progress._QUIET_SECONDS", 0)
    for terminal in (False, True):
        screen = io.StringIO()
        screen.isatty = lambda terminal=terminal: terminal
        monkeypatch.setattr("sys.stderr", screen)
        milserve.Client(module_server.address).predict("shown", BAGS)
        assert ("Predicting [" + "#" * 30 + "] 100%" in screen.getvalue()) == terminal


def test_warnings_point_at_the_caller(client):
    model = client.train("tuned", BAGS, LABELS, algorithm="jc2mil", concepts=3, rounds=0, scaling="zscore")
    with pytest.warns(milserve.MilserveWarning, match="bag 'far'") as caught:
        found = client.predict(model, {"near": BAGS[0], "far": BAGS[0] + 1000}, allow_out_of_range=True)
    assert list(found.warnings) == ["far"]
    assert caught[0].filename == __file__


def spoiled(value, dtype=np.float64):
    bags = [bag.astype(dtype) for bag in BAGS]
    bags[2][3, 4] = value
    return bags


BAD_CALLS = {
    "no bags": lambda c: c.predict("plain", []),
    "even for one bag": lambda c: c.predict("plain", BAGS[0]),
    "milserve.read": lambda c: c.predict("plain", "bags.csv"),
    "bag '1' is empty": lambda c: c.predict("plain", [BAGS[0], np.zeros((0, 6))]),
    "bag '1' has 5 features, but bag '0' has 6": lambda c: c.predict("plain", [BAGS[0], BAGS[1][:, :5]]),
    "takes 6 features, but the bags have 3": lambda c: c.predict("plain", [BAGS[0][:, :3]]),
    "real numbers": lambda c: c.predict("plain", [BAGS[0] * 1j]),
    "bag '2'.*row 4.*column 5": lambda c: c.train("m", spoiled(np.nan), LABELS),
    "bag '2'.*row 4.*column 5.*": lambda c: c.predict("plain", spoiled(1e300)),
    "bag '0'.*row 1.*column 1": lambda c: c.predict("plain", [np.ma.masked_less(BAGS[0], 99)]),
    "24 bags, but labels has 23": lambda c: c.train("m", BAGS, LABELS[1:]),
    "no label: '0', '1', '2'": lambda c: c.train("m", BAGS, [None, np.nan, pd.NA, *LABELS[3:]]),
    "must be one value": lambda c: c.train("m", BAGS, np.eye(2)[LABELS], task="classes"),
    "two classes": lambda c: c.train("m", BAGS, [1] * 24),
    "have no labels": lambda c: c.train("m", BAGS),
    "name comes first": lambda c: c.train(BAGS, LABELS),
    "versions from 1": lambda c: c.delete_model("plain:0"),
    "more than one bag has the id '1'": lambda c: milserve.Bags(BAGS[:2], ids=[1, "1"]),
    "no entry for bags 'b'": lambda c: milserve.Bags({"a": BAGS[0], "b": BAGS[1]}, {"a": 0}),
    "to_dict": lambda c: milserve.Bags({"a": BAGS[0], "b": BAGS[1]}, pd.Series({"b": 1, "a": 0})),
    "0 or 1": lambda c: milserve.Bags(BAGS[:1], instance_labels=[np.arange(10)]),
    "which column names the bag": lambda c: c.predict("plain", pd.DataFrame(BAGS[0])),
    "no column 'c'": lambda c: c.predict("named", make_frame().drop(columns="c")),
    "'note' do not hold numbers": lambda c: c.train("m", make_frame().assign(note="1")),
    "label of bag '000' differs": lambda c: c.train("m", make_frame().assign(label=np.arange(240) % 2)),
    "no setting 'concept'": lambda c: c.train("m", BAGS, LABELS, concept=3),
    "one of 'zscore'": lambda c: c.train("m", BAGS, LABELS, scaling="unit"),
    "whole number": lambda c: c.train("m", BAGS, LABELS, concepts=2.5),
    "concepts.*1000": lambda c: c.train("m", BAGS, LABELS, concepts=5000),
    "gamma is for jc2mil": lambda c: c.train("m", BAGS, LABELS, algorithm="misboost", gamma=1),
    "hidden is for attention": lambda c: c.train("m", BAGS, LABELS, algorithm="summary", hidden=8),
    "give cv": lambda c: c.evaluate(BAGS, LABELS, folds=5),
    "leave out 'cv'": lambda c: c.evaluate(BAGS, LABELS, model="plain", cv=3),
    "top takes": lambda c: c.localize("plain", BAGS, top=0),
}


@pytest.mark.parametrize("cause", BAD_CALLS)
def test_bad_input_names_its_cause(client, cause):
    with pytest.raises(milserve.InvalidArgumentError, match=cause):
        BAD_CALLS[cause](client)
