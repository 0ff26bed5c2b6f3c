"""The estimators in scikit-learn's own tools."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import BIN, TOOLS, Server, make_bags
from python_support import QUICK, milserve
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from studies import make_study

BAGS = [bag[: 4 + i % 6] for i, bag in enumerate(make_bags()[0])]
LABELS = np.array(make_bags()[1])

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def test_clone_and_search_on_bags_of_many_sizes(server):
    client = milserve.Client(server.address)
    classifier = milserve.MILClassifier(client, settings={"steps": 2}, **QUICK)
    assert is_classifier(classifier) and clone(classifier).get_params() == classifier.get_params()
    with pytest.raises(NotFittedError):
        classifier.predict(BAGS)
    assert cross_val_score(classifier, BAGS, LABELS, cv=3, scoring="roc_auc", error_score="raise").mean() > 0.9
    # At threshold 0 every bag is positive.
    search = GridSearchCV(classifier, {"threshold": [0, 0.5]}, cv=2, error_score="raise").fit(
        milserve.Bags(BAGS), LABELS
    )
    assert search.best_params_ == {"threshold": 0.5} and search.cv_results_["mean_test_score"][0] == 0.5
    assert search.best_estimator_.model_.card["settings"]["jc2mil"]["steps"] == 2
    assert search.best_estimator_.localize(BAGS[1:2])[0].ranking[0] == 0
    assert not any(version.serving for version in client.list_models())


@pytest.mark.parametrize(
    ("y", "positive"),
    [
        (np.where(LABELS, 2, 10), 2),
        (LABELS.astype(bool), None),
        (LABELS.astype(np.int8), None),
        (LABELS.tolist(), None),
        (pd.Series(LABELS, dtype="Int64"), None),
        (pd.Series(LABELS, dtype="category"), None),
        (LABELS.astype(float), 1),
        (pd.Series(np.where(LABELS, "a", "b"), index=range(24, 0, -1)), "a"),
        (np.where(LABELS, 9, np.arange(24) % 4 + 10), None),
    ],
)
def test_classes_keep_their_type_and_their_columns(server, y, positive):
    classifier = milserve.MILClassifier(server.address, positive_class=positive, **QUICK).fit(BAGS, y)
    witness = np.asarray(y)[1]
    assert classifier.classes_.tolist() == sorted(set(y)) and classifier.n_features_in_ == 6
    predicted = classifier.predict(BAGS[1::2])
    assert (predicted == witness).all() and predicted.dtype.kind == np.array(list(y)).dtype.kind
    assert (classifier.classes_[classifier.predict_proba(BAGS[1::2]).argmax(axis=1)] == witness).all()


@pytest.mark.parametrize("python", [sys.executable, TOOLS / "python"], ids=["debian", "conda-forge"])
def test_scikit_learns_own_checks_pass(module_server, python):
    if not os.path.exists(python):
        pytest.skip("needs tests/install-tools")
    command = [python, "-B", Path(__file__).parents[1] / "support" / "sklearn_checks.py", module_server.address]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[0]) > 60


@pytest.mark.parametrize("y", [LABELS[:, None], pd.DataFrame({"y": LABELS}), [[one] for one in LABELS]])
def test_a_column_y_is_flattened_with_a_warning(module_client, y):
    with pytest.warns(DataConversionWarning):
        classifier = milserve.MILClassifier(module_client, **QUICK).fit(BAGS, y)
    assert classifier.predict(BAGS[1:2]).tolist() == [1]


def test_groups_reach_the_model_through_the_splits(module_client):
    groups, classifier = np.arange(24) // 4, milserve.MILClassifier(module_client, **QUICK)
    how = {"groups": groups, "cv": GroupKFold(2), "return_estimator": True, "error_score": "raise"}
    for given in ({"X": BAGS, "fit_params": {"groups": groups}}, {"X": milserve.Bags(BAGS, groups=groups)}):
        fitted = cross_validate(classifier, y=LABELS, **how, **given)["estimator"]
        assert [one.model_.card["groups"] for one in fitted] == [3, 3]


def test_feature_names_are_recorded_and_matched(module_client):
    frames = [pd.DataFrame(bag, columns=list("abcdef")) for bag in BAGS]
    classifier = milserve.MILClassifier(module_client, **QUICK).fit(frames, LABELS)
    assert classifier.feature_names_in_.tolist() == list("abcdef") and classifier.feature_names_in_.dtype == object
    assert np.array_equal(classifier.predict_proba([frames[1].iloc[:, ::-1]]), classifier.predict_proba(BAGS[1:2]))
    assert not hasattr(classifier.fit(BAGS, LABELS), "feature_names_in_")


def test_a_refit_may_change_features_and_classes_and_spellings_are_one_class(server):
    classifier = milserve.MILClassifier(server.address, **QUICK).fit(BAGS, LABELS)
    server.api.PromoteModel(model={"name": "sklearn"})
    narrow, y = [bag[:, :4] for bag in BAGS], ["control", "Case", *["control", "case"] * 11]
    assert classifier.fit(narrow, y).classes_.tolist() == ["case", "control"]
    assert set(classifier.predict(narrow[1::2])) == {"case"}
    assert classifier.predict_proba(narrow[1::2])[:, 0].min() > 0.5


def test_a_pickle_outlives_its_server(server, tmp_path):
    with Server(tmp_path / "first") as first:
        classifier = milserve.MILClassifier(milserve.Client(first.address), **QUICK).fit(BAGS, LABELS)
        expected, saved = classifier.predict_proba(BAGS), pickle.dumps(classifier)
    # Another model has its name and number here.
    milserve.MILClassifier(server.address, **QUICK).fit(BAGS, 1 - LABELS)
    assert np.array_equal(pickle.loads(saved).set_params(client=server.address).predict_proba(BAGS), expected)


def test_each_process_starts_its_own_server(monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}:{os.environ['PATH']}")
    scores = [cross_val_score(milserve.MILClassifier(**QUICK), BAGS, LABELS, cv=2, n_jobs=jobs) for jobs in (1, 2)]
    assert scores[0].tolist() == scores[1].tolist() and scores[0].min() > 0.7


def test_a_regressor_keeps_its_covariates_through_the_splits(module_client):
    study, ages = make_study(90), np.arange(90) % 31
    bags, y = milserve.Bags(study.bags, covariates={"age": ages}), study.purity + 10 * ages
    regressor = milserve.MILRegressor(module_client, settings={"inner_folds": 3})
    assert is_regressor(regressor) and clone(regressor).get_params() == regressor.get_params()
    assert cross_val_score(regressor, bags, y, cv=2, error_score="raise").min() > 0.95
    values = regressor.fit(study.bags, y, covariates={"age": ages}).predict(bags)
    low, high = pickle.loads(pickle.dumps(regressor)).predict_interval(bags).T
    assert (low < values).all() and (values < high).all()


def test_the_survival_estimator_takes_scikit_survivals_y(module_client):
    study = make_study(180)
    y = np.array(list(zip(study.died, study.months, strict=True)), [("Status", bool), ("Survival_in_days", float)])
    estimator = milserve.MILSurvival(module_client)
    assert cross_val_score(estimator, study.bags, y, cv=2, error_score="raise").min() > 0.65
    estimator.fit(study.bags[:100], y[:100])
    # Some bags come twice, so that risks tie as times do.
    new = study.bags[100:160] + study.bags[100:120]
    expected = module_client.evaluate(new, y[100:], model=estimator.model_).c_index
    assert estimator.score(new, y[100:]) == pytest.approx(expected)
    curves, times = estimator.predict_survival_function(new, return_array=True), estimator.unique_times_
    assert curves[:, 3].argmin() == estimator.predict(new).argmax()
    function = estimator.predict_survival_function(new)[0]
    assert np.array_equal(function(times), curves[0]) and function(0) == 1
    assert function((times[2] + times[3]) / 2) == curves[0, 2]
