"""A name's history, and the ways back."""

import pytest
from harness import QUICK, SUCCEEDED, Server, make_bags, refused
from store_support import evaluate, model_file

BAGS, LABELS = make_bags()
NARROW = make_bags(features=5)[0]
ADDED, PROMOTED, ROLLBACK, UNPINNED, DELETED = range(1, 6)


@pytest.fixture
def api(tmp_path, database):
    with Server(tmp_path / "store", *database) as server:
        yield server.api


def history(api, version=0):
    return api.GetModelHistory(model={"name": "m", "version": version})


def serving(api):
    return api.GetModel(model={"name": "m"}).version.id.version


def test_each_rollback_goes_one_step_back_among_what_served(api):
    dataset = api.upload(BAGS, LABELS)
    for version in range(1, 6):
        api.train("m", dataset, no_promote=version == 4)
    api.DeleteModel(model={"name": "m", "version": 2})
    back = api.RollbackModel(name="m")
    assert (back.id.version, back.pinned, serving(api)) == (3, True, 3)
    assert api.RollbackModel(name="m").id.version == 1
    refused(lambda: api.RollbackModel(name="m"), "FAILED_PRECONDITION", "no earlier version")
    refused(lambda: api.RollbackModel(name="other"), "NOT_FOUND")
    assert not api.train("m", dataset).serving
    api.PromoteModel(model={"name": "m", "version": 4})
    api.UnpinModel(name="m")
    api.DeleteModel(model={"name": "m", "version": 6})
    changes = history(api).changes[::-1]
    assert [(one.version, one.cause) for one in changes] == [
        *((version, ADDED) for version in (1, 2, 3, 5)),
        *((3, ROLLBACK), (1, ROLLBACK), (4, PROMOTED), (6, UNPINNED), (5, DELETED)),
    ]
    assert [one.version for one in changes if one.rolled_back] == [2, 3, 5, 3]
    assert all(one.time.seconds for one in changes)
    assert api.RollbackModel(name="m").id.version == 4


def test_a_rollback_passes_a_damaged_version(server):
    dataset = server.api.upload(BAGS, LABELS)
    for seed in range(3):
        server.api.train("m", dataset, QUICK | {"seed": seed})
    model_file(server, "m", 2).unlink()
    assert server.api.RollbackModel(name="m").id.version == 1


def test_no_way_back_leads_to_a_version_that_callers_would_misread(api):
    wide, narrow = api.upload(BAGS, LABELS), api.upload(NARROW, LABELS)
    api.train("m", wide)
    api.train("m", narrow, no_promote=True)
    api.PromoteModel(model={"name": "m", "version": 2})
    refused(lambda: api.RollbackModel(name="m"), "FAILED_PRECONDITION", "6 features, not 5", "promote m:1")
    unpinned = api.UnpinModel(name="m")
    assert (unpinned.serving_version, "promote m:1" in unpinned.warnings[0]) == (2, True)

    api.train("m", wide, replace=True)
    api.train("m", narrow, replace=True)
    deleted = api.DeleteModel(model={"name": "m", "version": 4})
    assert (deleted.serving_version, "promote m:3" in deleted.warnings[0]) == (2, True)
    api.train("m", wide, replace=True)
    deleted = api.DeleteModel(model={"name": "m", "version": 5})
    assert (deleted.serving_version, "promote m:2" in deleted.warnings[0]) == (0, True)
    refused(lambda: serving(api), "NOT_FOUND")
    api.PromoteModel(model={"name": "m", "version": 2})
    assert api.UnpinModel(name="m").serving_version == 2


def test_a_version_lists_its_tests_and_the_cross_validations_of_its_recipe(api):
    dataset, unseen = api.upload(BAGS, LABELS), api.upload(*make_bags(seed=1))
    validated = evaluate(api, dataset)
    evaluate(api, unseen)
    evaluate(api, dataset, QUICK | {"seed": 2})
    evaluate(api, dataset, QUICK | {"positive_class": "0"})
    api.train("m", dataset)
    api.train("m", dataset, QUICK | {"seed": 1})
    api.train("other", dataset)
    tested, _ = (api.wait(api.CreateJob(dataset_id=unseen, test={"model": {"name": name}})) for name in ("m", "other"))
    assert tested.state == SUCCEEDED
    found = history(api).evaluations
    assert [(one.version, one.job_id, one.cross_validated, one.dataset_id) for one in found] == [
        (2, tested.id, False, unseen),
        (1, validated.id, True, dataset),
    ]
    assert [(one.figures, one.bags) for one in found] == [(job.report.figures, 24) for job in (tested, validated)]
    assert list(history(api, 1).evaluations) == [found[1]]
    refused(lambda: history(api, 3), "NOT_FOUND")


def test_a_model_file_has_no_history(server, tmp_path):
    server.api.train("m", server.api.upload(BAGS, LABELS))
    with Server(None, "--model", f"m={model_file(server, 'm', 1)}") as fixed:
        assert not history(fixed.api).changes
        refused(lambda: fixed.api.GetModelHistory(model={"name": "other"}), "NOT_FOUND")
