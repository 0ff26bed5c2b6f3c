"""Runs scikit-learn's own checks on the estimators, and prints those that fail. Usage: sklearn_checks.py ADDRESS

The checks make a matrix with a row for each sample, so each row becomes a bag. This is a program, so that it can run
under more than one version of scikit-learn.
"""

import functools
import sys
import warnings

import numpy as np
import sklearn
from python_support import QUICK, milserve
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.utils import estimator_checks

NOT_FOR_BAGS = {
    # They are about X as one matrix: its type, its dimensions, or scikit-learn's words for what is wrong with it.
    "check_complex_data",
    "check_dtype_object",
    "check_estimators_empty_data_messages",
    "check_estimator_sparse_array",
    "check_estimator_sparse_data",
    "check_estimator_sparse_matrix",
    "check_estimator_sparse_tag",
    "check_fit2d_predict1d",
}


def as_bags(X):
    return list(np.asarray(X)[:, np.newaxis])


class RowsAsBags:
    def fit(self, X, y):
        return super().fit(as_bags(X), y)

    def _train(self, bags, settings):
        # Several checks make y from a feature.
        super()._train(bags, {**settings, "keep_features": range(1, bags.features + 1)})

    def predict(self, X):
        return super().predict(as_bags(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags

    def _more_tags(self):
        return {"X_types": ["2darray"]}


class Classifier(RowsAsBags, milserve.MILClassifier):
    def predict_proba(self, X):
        return super().predict_proba(as_bags(X))


class Regressor(RowsAsBags, milserve.MILRegressor):
    pass


def checks_of(estimator):
    if hasattr(estimator_checks, "estimator_checks_generator"):
        return estimator_checks.estimator_checks_generator(estimator)
    return estimator_checks.check_estimator(estimator, generate_only=True)


def name_of(check):
    return name_of(check.func) if isinstance(check, functools.partial) else check.__name__


def check_groups_are_routed(client):
    bags, labels = np.random.default_rng(0).normal(size=(24, 5, 3)), np.arange(24) % 2
    classifier, groups = milserve.MILClassifier(client, **QUICK), np.arange(24) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        how = {"params": {"groups": groups}, "cv": GroupKFold(2), "return_estimator": True}
        fitted = cross_validate(classifier, list(bags), labels, **how)["estimator"]
    assert [one.model_.card["groups"] for one in fitted] == [3, 3]


def main(address):
    warnings.simplefilter("ignore")
    client = milserve.Client(address)
    settings = {"landmarks": 8, "trees": 0, "inner_folds": 2}
    passed = failed = 0
    for kind in (Classifier, Regressor):
        for estimator, check in checks_of(kind(client, algorithm="summary", settings=settings)):
            if name_of(check) in NOT_FOR_BAGS:
                continue
            try:
                check(estimator)
                passed += 1
            except estimator_checks.SkipTest:
                pass
            except Exception as error:
                failed += 1
                print(kind.__name__, name_of(check), repr(error)[:300], repr(error.__cause__)[:300])
    if "enable_metadata_routing" in sklearn.get_config():
        check_groups_are_routed(client)
    print(passed, "passed")
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
