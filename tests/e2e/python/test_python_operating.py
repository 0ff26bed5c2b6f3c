"""Running models in an application, and looking after what the server holds, from Python."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from harness import make_bags, message
from python_support import QUICK, milserve
from studies import make_study

BAGS, LABELS = make_bags()
SMALL = {"algorithm": "summary", "landmarks": 4, "trees": 0, "inner_folds": 2}

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def with_nan(bag):
    broken = bag.copy()
    broken[-1, 1] = np.nan
    return broken


def test_keep_going_gives_each_bag_an_answer_or_an_error(module_client):
    model = module_client.train("going", BAGS, LABELS, **QUICK)
    large = np.tile(BAGS[1], (10_000, 1))
    bad = {"nan": with_nan(BAGS[0]), "streamed": with_nan(large), "empty": BAGS[0][:0], "narrow": BAGS[0][:, :5]}
    bags = {"nan": bad["nan"], "a": BAGS[0], **bad, "b": BAGS[1]}
    with pytest.raises(milserve.InvalidArgumentError):
        module_client.predict(model, bags)
    with pytest.warns(milserve.MilserveWarning, match="no answer for bags 'nan', 'streamed'"):
        predictions = module_client.predict(model, bags, keep_going=True)
    assert predictions.labels.tolist() == ["", "0", "", "", "", "1"]
    assert np.array_equal(predictions.probabilities[[1, 5]], module_client.predict(model, BAGS[:2]).probabilities)
    assert np.isnan(predictions.probabilities[[0, 2, 3, 4]]).all()
    assert list(predictions.errors) == list(bad) and all(repr(key) in text for key, text in predictions.errors.items())
    assert predictions.to_frame().error.astype(bool).tolist() == [True, False, True, True, True, False]
    maps = module_client.localize(model, bags, keep_going=True)
    assert maps.errors.keys() == bad.keys() and maps[5].ranking[0] == 0 and set(maps.to_frame().bag_id) == {"a", "b"}


@pytest.mark.parametrize("task", ["multilabel", "regression", "survival"])
def test_every_task_keeps_a_row_for_a_failed_bag_and_finds_the_changes_of_models_diff(
    module_server, module_client, tmp_path, task
):
    study = make_study(60)
    labels = {
        "multilabel": {"a": np.arange(60) % 2, "b": np.arange(60) % 3 == 0},
        "regression": study.purity,
        "survival": milserve.Survival(study.months, events=study.died),
    }
    model = module_client.train(task, study.bags, labels[task], task=task, **SMALL)
    mixed = module_client.predict(model, [with_nan(study.bags[0]), study.bags[1]], keep_going=True).to_frame()
    sound = module_client.predict(model, study.bags[:2]).to_frame().select_dtypes("number")
    assert mixed.loc[0, sound.columns].isna().all()
    assert np.array_equal(mixed.loc[1, sound.columns].astype(float), sound.loc[1], equal_nan=True)
    assert len(module_client.predict(model, [with_nan(study.bags[0])], keep_going=True).to_frame()) == 1

    other = module_client.train(task, study.bags[::-1], labels[task], task=task, **SMALL)
    assert not module_client.changed_answers(model, model, study.bags, tolerance=0)
    changes = module_client.changed_answers(model, other, [with_nan(study.bags[0]), *study.bags[1:]], tolerance=0)
    assert 0 not in changes.bag_indexes and len(changes.to_frame()) > 50 and (changes.sizes > 0).all()
    for position, bag in enumerate(study.bags):
        np.save(tmp_path / f"{position}.npy", bag)
    listed = module_server.cli("models", "diff", model, other, tmp_path)["changed"]
    changes = module_client.changed_answers(model, other, study.bags)
    assert listed and dict(zip(changes.bag_ids, changes.sizes, strict=True)) == pytest.approx(
        {one["bag_id"]: one["change"] for one in listed}
    )


def test_a_dead_feature_is_refused_by_name_unless_it_is_allowed(module_client):
    bags, labels = make_bags(count=60, rows=50)
    model = module_client.train("markers", milserve.Bags(bags, labels, feature_names="abcdef"), **SMALL)
    dead = bags[1] * np.float32([1, 1, 1, 1, 0, 1])
    for bag in (dead, np.tile(dead, (2000, 1))):
        for call in (module_client.predict, module_client.localize):
            with pytest.raises(milserve.InvalidArgumentError, match="'e'"):
                call(model, [bag])
            with pytest.warns(milserve.MilserveWarning, match="'e'"):
                assert len(call(model, [bag], allow_out_of_range=True)) == 1


def test_rollback_history_and_the_answers_that_change(module_client):
    client, (new, new_labels) = module_client, make_bags(seed=1)
    first = client.train("roll", BAGS, LABELS, positive_class=1, **QUICK)
    tested = client.evaluate(new, new_labels, model=first)
    second = client.set_threshold(first, 0)
    changes = client.changed_answers("roll:1", second, iter(new))
    negatives = np.flatnonzero(client.predict(first, new).labels == "0").astype(str).tolist()
    assert negatives and changes.bag_ids.tolist() == negatives
    assert set(zip(changes.to_frame().old_label, changes.to_frame().new_label, strict=True)) == {("0", "1")}
    assert not client.changed_answers(first, first, new)

    back = client.rollback_model("roll")
    assert (back.version, back.pinned, client.get_model("roll").version) == (1, True, 1)
    history = client.model_history("roll")
    steps = [(one.version, one.cause, one.rolled_back) for one in history.changes]
    assert steps == [(1, "rollback", False), (2, "added", True), (1, "added", False)]
    (evaluation,) = history.evaluations
    assert (evaluation.version, evaluation.job_id, evaluation.figures) == (1, tested.job_id, tested.figures)
    assert client.model_history(second).evaluations == ()


def test_a_damaged_newest_version_is_stood_in_for_with_a_warning(server):
    client, files = milserve.Client(server.address), (server.store / "blobs").iterdir
    client.train("m", BAGS, LABELS, **QUICK)
    before = set(files())
    client.train("m", BAGS, LABELS, seed=1, **QUICK)
    server.stop()
    for path in set(files()) - before:
        path.write_bytes(b"damaged")
    server.start()
    with pytest.warns(milserve.MilserveWarning, match="m:1 answers in place of version 2"):
        assert client.predict("m", BAGS[:1]).model.version == 1
    assert [one.stands_in_for for one in client.list_models()] == [2, None]


def test_jobs_are_deleted_and_a_data_set_is_erased(server):
    client = milserve.Client(server.address)
    model = client.train("m", BAGS, LABELS, **QUICK)
    evaluation = client.evaluate(BAGS, LABELS, cv=2, **QUICK)
    client.delete_job(model.job_id)
    assert [job.id for job in client.list_jobs()] == [evaluation.job_id]
    (dataset,) = client.list_datasets()
    with pytest.warns(milserve.MilserveWarning):
        assert client.delete_dataset(dataset).kept_jobs == (evaluation.job_id,)
    erased = client.delete_dataset(dataset, erase=True)
    assert (erased.deleted_jobs, list(map(str, erased.trained_models))) == ((evaluation.job_id,), ["m:1"])
    assert client.list_jobs() == [] and len(client.predict(model, BAGS)) == 24


@pytest.mark.parametrize(("code", "calls"), [(grpc.StatusCode.ABORTED, 3), (grpc.StatusCode.UNAVAILABLE, 1)])
def test_a_rollback_is_repeated_only_if_it_is_known_to_have_changed_nothing(code, calls):
    """A real server loses such a race too rarely, so this one stands in for it."""
    seen = []

    def roll_back(request, context):
        seen.append(request)
        context.set_trailing_metadata([("x-request-id", "1")])
        if len(seen) < 3:
            context.abort(code, "not now")
        return message("ModelVersion", id={"name": "m", "version": 1}).SerializeToString()

    methods = {"RollbackModel": grpc.unary_unary_rpc_method_handler(roll_back)}
    stand_in = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("milserve.v1.Models", methods)])
    port = stand_in.add_insecure_port("127.0.0.1:0")
    stand_in.start()
    try:
        with milserve.Client(f"127.0.0.1:{port}") as client:
            outcome = client.rollback_model("m").version
    except milserve.UnavailableError as error:
        outcome = str(error)
    finally:
        stand_in.stop(None)
    assert (len(seen), outcome) == (calls, 1 if calls > 1 else "not now")
