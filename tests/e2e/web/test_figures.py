"""The server's figures against statsmodels, SciPy and scikit-learn, on outcomes and answers with ties."""

import dataclasses

import numpy as np
import pytest
from harness import message
from scipy import stats
from sklearn import metrics
from statsmodels.duration.survfunc import SurvfuncRight, survdiff
from studies import make_study

# A third of the bags come again with other outcomes, and so get the same answers.
STUDY = make_study(120)
STUDY = dataclasses.replace(STUDY, bags=STUDY.bags[:90] + STUDY.bags[:30])

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def evaluate(client, task, labels=None):
    evaluation = client.evaluate(STUDY.bags, STUDY.labels(task) if labels is None else labels, task=task, cv=3)
    return evaluation, client.held_out(evaluation)


def assert_figures(evaluation, held, oracles):
    """Each oracle takes a mask of the held-out predictions."""
    folds = [held.folds == fold for fold in set(held.folds)]
    for name, oracle in oracles.items():
        assert evaluation.figures[name] == pytest.approx(np.mean([oracle(fold) for fold in folds]), abs=1e-9), name
        assert evaluation.pooled[name] == pytest.approx(oracle(np.full(len(held.folds), True)), abs=1e-9), name


def test_predictive_values(module_client):
    evaluation, held = evaluate(module_client, "classes")

    def precision(name):
        return lambda at: metrics.precision_score(held.labels[at], held.predicted[at], pos_label=name)

    oracles = {"positive_predictive_value": precision("tumour"), "negative_predictive_value": precision("normal")}
    oracles["auc"] = lambda at: metrics.roc_auc_score(held.labels[at], held.probabilities[at, 1])
    assert_figures(evaluation, held, oracles)
    assert evaluation.threshold == pytest.approx(np.mean(held.labels == "tumour"), abs=0.02)
    assert "share of positive" in evaluation.threshold_method
    for name in message("Figures").DESCRIPTOR.fields_by_name:
        assert getattr(evaluation, name) == evaluation.figures.get(name)
    assert not hasattr(evaluation, "acuracy")


def test_means_over_labels_leave_out_what_is_unknown(module_client):
    labels = np.column_stack(list(STUDY.labels("multilabel").values())).astype(float)
    labels[::7, 1] = np.nan
    evaluation, held = evaluate(module_client, "multilabel", labels)
    assert np.array_equal(held.labels, labels[held.bag_indexes], equal_nan=True)

    def macro(score):
        pairs = list(zip(held.labels.T, held.probabilities.T, strict=True))
        return lambda at: np.mean([score(truth[at & (truth >= 0)], own[at & (truth >= 0)]) for truth, own in pairs])

    scores = {"macro_auc": metrics.roc_auc_score, "macro_average_precision": metrics.average_precision_score}
    assert_figures(evaluation, held, {name: macro(score) for name, score in scores.items()})
    assert np.mean([one["auc"] for one in evaluation.targets.values()]) == pytest.approx(evaluation.macro_auc)


def test_regression(module_client):
    evaluation, held = evaluate(module_client, "regression")
    truth, values, (low, high) = held.labels, held.values, held.intervals.T
    assert np.array_equal(truth, STUDY.purity[held.bag_indexes]) and len(set(values)) <= 90
    oracles = {
        "spearman": lambda at: stats.spearmanr(truth[at], values[at])[0],
        "pearson": lambda at: stats.pearsonr(truth[at], values[at])[0],
        "r2": lambda at: metrics.r2_score(truth[at], values[at]),
        "rmse": lambda at: metrics.mean_squared_error(truth[at], values[at]) ** 0.5,
        "mae": lambda at: metrics.mean_absolute_error(truth[at], values[at]),
        "interval_coverage": lambda at: np.mean(((low <= truth) & (truth <= high))[at]),
    }
    assert_figures(evaluation, held, oracles)


def test_concordance(module_client):
    evaluation, held = evaluate(module_client, "survival")
    times, events, risks = held.labels, held.events, held.risks
    assert evaluation.events == events.sum() == STUDY.died.sum() and len(set(risks)) <= 90

    def concordance(at):
        outlasted = (times[:, None] < times) | ((times[:, None] == times) & ~events)
        pairs = outlasted & (events & at)[:, None] & at
        return np.mean((np.sign(risks[:, None] - risks)[pairs] + 1) / 2)

    assert_figures(evaluation, held, {"c_index": concordance})


def test_kaplan_meier_curves_and_the_log_rank_test(module_client):
    # Without copies, since the test allows for the bags of a group being alike.
    evaluation = module_client.evaluate(make_study(120).of("survival"), cv=3)
    held = module_client.held_out(evaluation)
    times, events = held.labels, held.events
    assert len(set(times[events])) < events.sum() / 2
    expected = survdiff(times, events.astype(int), held.high_risk.astype(int))
    assert (evaluation.log_rank_statistic, evaluation.log_rank_p) == pytest.approx(expected, rel=1e-5)
    assert [group.name for group in evaluation.risk_groups] == ["low risk", "high risk"]
    for group, inside in zip(evaluation.risk_groups, (~held.high_risk, held.high_risk), strict=True):
        curve = SurvfuncRight(times[inside], events[inside].astype(int))
        steps = np.isin(group.times, curve.surv_times)
        assert (group.bags, group.events) == (inside.sum(), events[inside].sum())
        assert group.survival[steps] == pytest.approx(curve.surv_prob, abs=1e-9)
        assert group.at_risk[steps].tolist() == curve.n_risk.tolist()
