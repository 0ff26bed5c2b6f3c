"""Regression, survival and several labels work wherever classes do."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from harness import instances, refused
from python_support import milserve
from studies import TASKS, make_study

STUDY, NEW = make_study(), make_study(200, seed=1)
# The main figure of each task, what a good model reaches, and what chance gives.
MERITS = {
    "classes": ("auc", 0.93, 0.5),
    "multilabel": ("macro_auc", 0.93, 0.5),
    "regression": ("spearman", 0.88, 0),
    "survival": ("c_index", 0.65, 0.5),
}

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.fixture(scope="module")
def models(module_client):
    return functools.cache(lambda task: module_client.train(task, STUDY.of(task)))


@pytest.mark.parametrize("task", TASKS)
def test_cross_validation_and_an_outside_cohort_show_what_was_learned(module_client, models, task):
    figure, good, chance = MERITS[task]
    nested = module_client.evaluate(STUDY.of(task), cv=3, groups=np.arange(120) // 2)
    outside = module_client.evaluate(NEW.bags, NEW.labels(task), model=models(task))
    assert (nested.tested_groups, outside.tested_bags) == (60, 200)
    for evaluation in (nested, outside):
        low, high = evaluation.intervals[figure]
        assert evaluation.task == task and good < getattr(evaluation, figure) == evaluation.figures[figure]
        assert chance < low <= evaluation.figures[figure] <= high
        assert evaluation.pooled[figure] == pytest.approx(evaluation.figures[figure], abs=0.05)
        assert chance < evaluation.baseline[figure] < evaluation.figures[figure] + 0.02
        assert len(evaluation.verdicts) == 1 and not evaluation.covariates_alone
        assert all(getattr(evaluation, other) is None for other, _, _ in MERITS.values() if other != figure)
        assert len(module_client.held_out(evaluation).to_frame()) == evaluation.tested_bags
    assert pickle.loads(pickle.dumps(nested)) == nested
    assert {one.id: one.task for one in module_client.list_datasets()}[models(task).card["dataset_id"]] == task


@pytest.mark.parametrize("task", TASKS)
def test_shuffled_outcomes_give_chance(module_client, task):
    figure, _, chance = MERITS[task]
    labels = NEW.labels(task, np.random.default_rng(0).permutation(200))
    found = module_client.evaluate(NEW.bags, labels, task=task, cv=3).figures[figure]
    assert found == pytest.approx(chance, abs=0.1 if chance else 0.2)


@pytest.mark.parametrize("task", TASKS)
def test_contributions_add_up_to_the_answer_and_point_at_the_witness(module_client, models, task):
    bags = [NEW.bags[i] for i in np.argsort(-NEW.amounts)[:10]]
    found = module_client.localize(models(task), bags, class_name="KRAS" if task == "multilabel" else None)
    predicted = module_client.predict(models(task), bags)
    answers = predicted.values if task == "regression" else predicted.risks
    if predicted.classes:
        answers = predicted.probabilities[:, predicted.classes.index(found[0].class_name)]
    for one, answer in zip(found, answers, strict=True):
        assert one.base + one.contributions.sum() == pytest.approx(one.score, abs=1e-4)
        assert (1 / (1 + np.exp(-one.score)) if predicted.classes else one.score) == pytest.approx(answer, abs=1e-4)
        assert one.ranking[0] == one.contributions.argmax() == 0
        assert np.array_equal(one.flagged, one.scores > one.flag_above) if predicted.classes else one.flagged is None


@pytest.mark.parametrize("task", TASKS)
def test_a_streamed_bag_gets_the_answer_of_a_whole_one(module_client, task, monkeypatch):
    model = module_client.train(f"aged-{task}", STUDY.of(task, covariates={"age": np.arange(120) % 50}))
    bags = milserve.Bags([np.concatenate(NEW.bags)], covariates={"age": [70]})
    whole = module_client.predict(model, bags), module_client.localize(model, bags)
    monkeypatch.setattr("milserve._scoring._BATCH_BYTES", 0)
    monkeypatch.setattr("milserve._arrays.BLOCK_BYTES", 5000)
    streamed = module_client.predict(model, bags), module_client.localize(model, bags)
    pd.testing.assert_frame_equal(streamed[0].to_frame(), whole[0].to_frame(), atol=1e-4)
    for name in ("score", "base", "scores", "contributions", "covariate_terms", "value", "risk", "survival"):
        assert getattr(streamed[1][0], name) == pytest.approx(getattr(whole[1][0], name), abs=1e-4), name
    assert np.array_equal(streamed[1][0].flagged, whole[1][0].flagged)


def test_a_value_is_in_the_users_units_and_its_interval_holds_nine_in_ten(module_client, models):
    predicted = module_client.predict(models("regression"), NEW.bags)
    low, high = predicted.intervals.T
    assert np.abs(predicted.values - NEW.purity).mean() < 10
    assert np.mean((low <= NEW.purity) & (NEW.purity <= high)) == pytest.approx(0.9, abs=0.07)
    assert (len(predicted), predicted.probabilities.size, predicted.labels.size) == (200, 0, 0)


def test_survival_curves_fall_and_sooner_at_higher_risk(module_client, models):
    model = models("survival")
    assert (model.card["events"], model.event_meaning) == (STUDY.died.sum(), "event = 1")
    predicted = module_client.predict(model, NEW.bags)
    assert np.corrcoef(predicted.risks, NEW.amounts)[0, 1] > 0.8
    curves = predicted.survival[np.argsort(predicted.risks)]
    assert curves.shape == (200, len(predicted.survival_times)) and 0 <= curves.min() < curves.max() <= 1
    assert (np.diff(curves, axis=0) <= 0).all() and (np.diff(curves, axis=1) <= 0).all()
    assert np.nanargmin(predicted.median_times[np.argsort(-predicted.risks)]) == 0
    at = np.searchsorted(predicted.survival_times, 5, side="right") - 1
    assert curves[:, at].mean() == pytest.approx(np.exp(-10 / 20 * np.exp(4 * (NEW.amounts - 0.5))).mean(), abs=0.1)


def test_each_label_has_its_own_answer_and_heat_map_and_a_blank_is_unknown_for_it_alone(module_client):
    labels = pd.DataFrame(STUDY.labels("multilabel"), dtype=float)
    labels.loc[:19, "BRAF"] = np.nan
    targets = module_client.evaluate(STUDY.bags, labels, cv=3).targets
    assert {name: (one["bags"], one["positives"]) for name, one in targets.items()} == {
        name: (column.count(), column.sum()) for name, column in labels.items()
    }
    model = module_client.train("blanks", STUDY.bags, labels)
    predicted = module_client.predict(model, NEW.bags)
    assert (model.targets, predicted.positive_class) == (("KRAS", "BRAF"), None)
    assert np.array_equal(predicted.labels, predicted.probabilities >= list(model.label_thresholds.values()))
    truth = pd.DataFrame(NEW.labels("multilabel"))
    assert (predicted.labels == truth).mean().min() > 0.85
    both = [NEW.bags[np.argmax(NEW.amounts * NEW.marks)]]
    found = [module_client.localize(model, both, class_name=name)[0] for name in model.targets]
    assert [(one.ranking[0], one.labels) for one in found] == [(0, model.targets), (1, model.targets)]
    forms = (truth, truth[["BRAF", "KRAS"]], truth.to_numpy())
    assert len({module_client.evaluate(NEW.bags, form, model=model).macro_auc for form in forms}) == 1


@pytest.mark.parametrize("algorithm", ["jc2mil", "misboost", "summary", "witness", "attention"])
@pytest.mark.parametrize("task", TASKS[1:])
def test_every_algorithm_learns_every_task(module_client, task, algorithm):
    model = module_client.train(f"{task}-{algorithm}", STUDY.of(task), algorithm=algorithm, inner_folds=3)
    figure, good, _ = MERITS[task]
    assert module_client.evaluate(NEW.of(task), model=model).figures[figure] > good - 0.1


@pytest.mark.parametrize("task", TASKS[1:])
def test_an_older_clients_classify_is_refused(module_server, models, task):
    api, model, bag = module_server.api, {"name": models(task).name}, NEW.bags[0]
    stream = [{"header": {"model": model, "rows": len(bag)}, "chunk": instances(bag)}]
    for call in (lambda: api.classify(task, bag), lambda: api.ClassifyStream(stream)):
        refused(call, "FAILED_PRECONDITION", task, "Predict")


def few_events(count):
    return milserve.Survival(STUDY.months, events=np.arange(120) < count)


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        (few_events(0), {}, "no bag has an event"),
        (few_events(3), {"cv": 5}, "too few events.* 3 bags.* 5 folds"),
        (milserve.Survival(STUDY.months - 2, events=STUDY.died), {}, "negative"),
        ([2.5] * 120, {"task": "regression"}, "constant at 2.5"),
        ({"KRAS": STUDY.marks, "BRAF": [0] * 120}, {}, "'BRAF'.*one class"),
        (STUDY.purity, {"task": "regression", "recipe": "paper"}, "paper"),
        (STUDY.purity, {"task": "regression", "threshold": 0.5}, "threshold needs two classes"),
    ],
)
def test_an_outcome_that_cannot_be_learned_is_refused_before_the_upload(module_client, labels, options, words):
    before = module_client.list_datasets()
    with pytest.raises(milserve.InvalidArgumentError, match=words):
        module_client.evaluate(STUDY.bags, labels, **options)
    assert module_client.list_datasets() == before
