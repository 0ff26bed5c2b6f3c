"""Figures for each value of a column, and one fold for each."""

import numpy as np
import pytest
from evidence_support import (
    MAIN_FIGURES,
    SUMMARY,
    column,
    cross_validated,
    finished,
    held_out,
    make_amounts,
    upload_task,
)
from harness import QUICK, make_bags, manifest_of, refused
from sklearn.metrics import roc_auc_score

BAGS, AMOUNTS = make_amounts(shift=4)
SEXES = ["female", "Male", "male", "female", "male", "NA"] * 10


@pytest.fixture
def api(module_server):
    return module_server.api


def confounded(job):
    return [warning for warning in job.warnings if "all but decides" in warning]


def test_a_subgroup_has_the_figures_of_its_own_predictions(api):
    dataset = upload_task(api, "classes", BAGS, AMOUNTS, group=[f"p{i // 2}" for i in range(60)])
    plain = cross_validated(api, dataset, plan={"folds": 3, "repeats": 2})
    job = cross_validated(api, dataset, plan={"folds": 3, "repeats": 2}, evidence={"by": column("sex", SEXES)})
    assert job.report.figures == plain.report.figures and not plain.report.subgroups and not confounded(job)
    assert [(one.value, one.bags, one.groups) for one in job.report.subgroups] == [
        ("female", 20, 20),
        ("male", 30, 30),
        ("(missing)", 10, 10),
    ]
    for subgroup, spelling in zip(job.report.subgroups, ("female", "male", "na"), strict=True):
        own = [one for one in held_out(api, job) if SEXES[one.bag_index].lower() == spelling]
        truth = [one.true_class for one in own]
        figures = subgroup.figures
        assert subgroup.class_bags == [truth.count(0) // 2, truth.count(1) // 2]
        assert figures.auc.value == pytest.approx(roc_auc_score(truth, [one.probabilities[1] for one in own]))
        assert figures.accuracy.value == pytest.approx(np.mean([one.true_class == one.predicted_class for one in own]))
        whole = job.report.pooled.accuracy
        assert figures.accuracy.high - figures.accuracy.low > whole.high - whole.low > 0


@pytest.mark.parametrize(("task", "figure"), MAIN_FIGURES.items())
def test_every_task_has_subgroups_and_the_warning(api, task, figure):
    dataset = upload_task(api, task, BAGS, AMOUNTS)
    api.train(task, dataset, SUMMARY)
    bags, amounts = make_amounts(seed=1)
    test = {"dataset_id": upload_task(api, task, bags, amounts), "test": {"model": {"name": task}}}
    job = finished(api, **test, evidence={"by": column("sex", SEXES)})
    assert len(job.report.subgroups) == 3 and not confounded(job)
    for subgroup in job.report.subgroups[:2]:
        found = getattr(subgroup.figures, figure)
        assert found.low < found.value <= found.high and found.value > 0.6
        assert (subgroup.events > 0) == (task == "survival")
    by_site = finished(api, **test, evidence={"by": column("site", (amounts * 10).astype(int))})
    assert "'site'" in confounded(by_site)[0] and confounded(by_site.report) == confounded(by_site)


def test_a_column_of_nearly_unique_values_is_not_said_to_decide(api):
    bags, labels = make_bags(60)
    names = [min(i, 57) for i in range(60)]
    request = {"cross_validate": {"settings": QUICK}, "evidence": {"by": column("block", names)}}
    assert not api.CheckJob(job=request, manifest=manifest_of(bags, labels)).warnings


def test_each_site_is_one_fold_and_a_patient_of_two_sites_does_not_leak(api):
    # A patient's two slides are alike, though no copies, and lie at two sites. Nothing else predicts the label.
    random = np.random.default_rng(0)
    patients = 5 * random.standard_normal((60, 1, 30), np.float32)
    bags = [patients[i // 2] + 0.2 * random.standard_normal((4, 30), np.float32) for i in range(120)]
    labels, sites = np.repeat(random.permutation(60) % 2, 2), [(i // 2 + i % 2) % 5 + 8 for i in range(120)]
    sites[0] = ""
    plan = {"by": column("site", sites)}
    leaky = cross_validated(api, api.upload(bags, labels), SUMMARY, plan)
    job = cross_validated(api, api.upload(bags, labels, group=[f"p{i // 2}" for i in range(120)]), SUMMARY, plan)
    assert [fold.fold for fold in job.report.folds] == ["8", "9", "10", "11", "12"]
    assert {one.bag_index: one.fold for one in held_out(api, job)} == {i: str(sites[i]) for i in range(1, 120)}
    assert job.report.figures.auc.value < 0.72 and leaky.report.figures.auc.value > 0.85
    assert "'bag0'" in job.warnings[0] and "several values of 'site'" in job.warnings[1]
    assert "'site'" in job.report.provenance.folds


def test_sites_of_one_class_each_give_pooled_figures_and_the_warning(api):
    bags, labels = make_bags(48)
    dataset, by = api.upload(bags, labels), column("site", np.arange(48) % 6)
    job = cross_validated(api, dataset, plan={"by": by}, evidence={"by": by})
    assert len(confounded(job)) == 1 and not job.report.figures.HasField("auc")
    assert 0.8 < job.report.pooled.auc.low < job.report.pooled.auc.value
    assert any("Read the pooled figures" in warning for warning in job.report.warnings)
    two = {"settings": QUICK, "plan": {"by": column("site", labels)}}
    refused(lambda: api.CreateJob(dataset_id=dataset, cross_validate=two), "INVALID_ARGUMENT", "all but decides")


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"by": column("site", "ab")}, "2 entries"),
        ({"by": column("site", "a" * 24)}, "only the value 'a'"),
        ({"by": column("site", [""] * 24)}, "blank throughout"),
        ({"by": column("site", "abc" * 8), "folds": 4}, "fewer than the 4 folds"),
        ({"by": column("site", "abc" * 8), "repeats": 2}, "all repeats would be the same"),
    ],
)
def test_a_column_that_cannot_give_folds_is_refused(api, plan, words):
    work = {"settings": QUICK, "plan": plan}
    refused(lambda: api.CreateJob(dataset_id=api.upload(*make_bags()), cross_validate=work), "INVALID_ARGUMENT", words)
