"""Paired differences between two evaluations."""

import json
import subprocess
import tarfile

import numpy as np
import pytest
from evidence_support import (
    MAIN_FIGURES,
    SUMMARY,
    WITNESS,
    column,
    cross_validated,
    finished,
    held_out,
    make_amounts,
    upload_task,
)
from harness import QUICK, ROOT, Server, make_bags, refused

BAGS, AMOUNTS = make_amounts()
DELONG = """
rows <- read.table(file("stdin"))
curve <- function(scores) pROC::roc(rows$V1, scores, levels = 0:1, direction = "<")
test <- pROC::roc.test(curve(rows$V2), curve(rows$V3), method = "delong", paired = TRUE)
cat(test$estimate[1] - test$estimate[2], test$conf.int, test$p.value)
"""


@pytest.fixture
def api(module_server):
    return module_server.api


def compare(api, first, second):
    return api.CompareJobs(first_job_id=first.id, second_job_id=second.id)


def two_tests(api, bags, amounts, **columns):
    """Of a model that learned from many bags, and of one that learned from few."""
    for name, count in (("many", 100), ("few", 14)):
        api.train(name, upload_task(api, "classes", *make_amounts(count, seed=5, shift=4)), SUMMARY)
    dataset = upload_task(api, "classes", bags, amounts, **columns)
    return [finished(api, dataset_id=dataset, test={"model": {"name": name}}) for name in ("many", "few")]


@pytest.mark.parametrize("count", [80, 400])
def test_the_difference_in_auc_agrees_with_delongs_test(api, count):
    jobs = two_tests(api, *make_amounts(count, seed=count, shift=4))
    pairs = zip(*(held_out(api, job) for job in jobs), strict=True)
    table = "\n".join(f"{a.true_class} {a.probabilities[1]!r} {b.probabilities[1]!r}" for a, b in pairs)
    answer = subprocess.run(["Rscript", "-e", DELONG], input=table, text=True, capture_output=True, check=True)
    difference, low, high, p = map(float, answer.stdout.split())
    found = compare(api, *jobs).differences.auc
    assert found.value == pytest.approx(difference, abs=1e-6) and abs(difference) > 0.01
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.03 * (high - low))
    assert np.log(found.p_value) == pytest.approx(np.log(p), rel=0.12)


def test_a_patients_slides_count_as_one_piece_of_evidence(api):
    bags, amounts = make_amounts(60, seed=2, shift=4)
    slides = [bag + np.float32(1e-3 * copy) for bag in bags for copy in range(4)]

    def width(*data, **columns):
        found = compare(api, *two_tests(api, *data, **columns)).differences.auc
        return found.high - found.low

    alone = width(bags, amounts)
    assert width(slides, np.repeat(amounts, 4), group=[f"p{i // 4}" for i in range(240)]) == pytest.approx(alone, 0.1)
    # Near copies are one group without being told.
    assert width(slides, np.repeat(amounts, 4)) == pytest.approx(alone, 0.1)
    assert width(*make_amounts(240, seed=2, shift=4)) == pytest.approx(alone / 2, 0.2)


@pytest.mark.parametrize(("task", "figure"), MAIN_FIGURES.items())
def test_two_encoders_are_compared_by_bag_id_in_every_task(api, task, figure):
    noise, _ = make_amounts(shift=0, seed=9, features=4)
    ids, folds = [f"s{i}" for i in range(60)], np.arange(60) % 3

    def evaluate(bags, order, names):
        dataset = upload_task(api, task, [bags[i] for i in order], AMOUNTS[order], id=[ids[i] for i in order])
        return cross_validated(api, dataset, SUMMARY, {"by": column("fold", [names[folds[i]] for i in order])})

    # In fives, as the helper censors every fifth bag.
    good, poor = evaluate(BAGS, np.arange(60), "abc"), evaluate(noise, np.roll(np.arange(60), 5), "zyx")
    found = compare(api, good, poor)
    lead, own, other = (getattr(one, figure) for one in (found.differences, good.report.figures, poor.report.figures))
    assert lead.value == pytest.approx(own.value - other.value) and 0 < lead.low < lead.value < lead.high
    assert lead.p_value < 0.05 and found.verdict.startswith("The first job is better")
    assert (found.bags, found.groups) == (60, 60) and "different data sets" in found.warnings[0]
    assert getattr(compare(api, poor, good).differences, figure).high == pytest.approx(-lead.low)
    same = getattr(compare(api, good, good).differences, figure)
    assert (same.value, same.low, same.high, same.p_value) == (0, 0, 0, 1)


def test_folds_of_one_class_are_compared_pooled(api):
    dataset, plan = api.upload(*make_bags(36)), {"by": column("site", np.arange(36) % 6)}
    found = compare(api, *(cross_validated(api, dataset, settings, plan) for settings in (SUMMARY, WITNESS)))
    assert found.differences.auc == found.pooled_differences.auc and found.differences.auc.HasField("low")


def test_jobs_that_differ_in_bags_outcomes_or_folds_are_refused(api):
    bags, labels = make_bags()
    dataset, given = api.upload(bags, labels), {"assignments": [{"folds": list("aabbcc" * 4)}]}
    job = cross_validated(api, dataset, plan=given)
    others = {
        "only the first tested 'bag23'": cross_validated(api, api.upload(bags[:-1], labels[:-1])),
        "outcomes differ, as for bag 'bag0'": cross_validated(api, api.upload(bags, [1, *labels[1:]]), plan=given),
        "same positive class": cross_validated(api, dataset, QUICK | {"positive_class": "0"}, given),
        "tasks differ": cross_validated(api, upload_task(api, "regression", BAGS, AMOUNTS), SUMMARY),
        "folds differ": cross_validated(api, dataset),
        "not an evaluation": api.train("other", dataset),
    }
    others["their folds"] = cross_validated(api, dataset, plan={"assignments": given["assignments"] * 2})
    for words, other in others.items():
        refused(lambda other=other: compare(api, job, other), "FAILED_PRECONDITION", words)
    refused(lambda: api.CompareJobs(first_job_id=job.id, second_job_id="none"), "NOT_FOUND")


def test_an_evaluation_of_the_first_release_is_compared_with_a_new_one(tmp_path):
    release = ROOT / "tests" / "fixtures" / "format-1"
    with tarfile.open(release / "store.tar.gz") as archive:
        archive.extractall(tmp_path)
    with Server(tmp_path / "store") as server:
        api = server.api
        old = api.GetJob(id=json.loads((release / "expected.json").read_text())["evaluation"])
        folds = [one.fold for one in sorted(held_out(api, old), key=lambda one: one.bag_index)]
        settings = QUICK | {"positive_class": old.report.classes[1]}
        new = cross_validated(api, old.dataset_id, settings, {"assignments": [{"folds": folds}]})
        found = compare(api, old, new)
        assert found.groups == 12 and found.first.accuracy.value == pytest.approx(old.report.figures.accuracy.value)
