"""A version with another threshold needs no training."""

import numpy as np
import pytest
from harness import ROOT
from python_support import milserve
from studies import make_witnesses

SICK = np.arange(80) % 2
BAGS, NEW = make_witnesses(SICK, shift=2), make_witnesses(SICK, seed=1, shift=2)

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def test_it_is_the_model_that_training_would_give_and_serves_as_any_new_version(module_client):
    client = module_client
    first = client.train("m", BAGS, SICK)
    second = client.set_threshold("m", 0.9)
    assert (str(second), second.threshold, second.serving, second.job_id) == ("m:2", 0.9, True, None)
    before, after = client.predict(first, NEW), client.predict("m", NEW)
    assert np.array_equal(before.probabilities, after.probabilities)
    assert np.array_equal(after.labels == "1", after.probabilities[:, 1] >= 0.9)
    assert not np.array_equal(before.labels, after.labels)

    third = client.set_threshold(second, target_sensitivity=0.95, promote=False)
    trained = client.train("trained", BAGS, SICK, target_sensitivity=0.95)
    assert (third.threshold, third.card["settings"]) == (trained.threshold, trained.card["settings"])
    assert client.get_model("m").version == 2

    client.train("m", [bag[:, :5] for bag in BAGS], SICK, replace=True)
    with pytest.raises(milserve.FailedPreconditionError, match="6 features, not 5"):
        client.set_threshold(first, 0.2)
    client.promote_model(first)
    assert not client.set_threshold("m", 0.2).serving


def test_what_it_cannot_mean_is_refused(module_client):
    client = module_client
    client.train("letters", BAGS, np.where(SICK, "B", "A"))
    client.train("number", BAGS, SICK, task="regression")
    for name, options, words in [
        ("letters", {}, "give a threshold"),
        ("letters", {"threshold": 0.3}, "positive_class"),
        ("letters", {"threshold": 0.3, "positive_class": "A"}, "train again"),
        ("letters", {"threshold": 3, "positive_class": "B"}, "from 0 to 1"),
        ("letters", {"threshold": 0.3, "target_sensitivity": 0.9}, "not both"),
        ("number", {"threshold": 0.3}, "two classes"),
    ]:
        with pytest.raises(milserve.InvalidArgumentError, match=words):
            client.set_threshold(name, **options)
    assert client.set_threshold("letters", 0.3, positive_class="B").version == 2


def test_a_model_of_format_1_takes_a_threshold_but_no_target_sensitivity(module_client):
    client = module_client
    old = client.import_model("old", ROOT / "tests/fixtures/format-1/tuned.model")
    new = client.set_threshold(old, 0.125)
    assert new.threshold == 0.125
    for before, after in zip(client.localize(old, NEW[:4]), client.localize(new, NEW[:4]), strict=True):
        assert (after.score, after.scores.tolist(), after.flagged) == (before.score, before.scores.tolist(), None)
    with pytest.raises(milserve.FailedPreconditionError, match="out-of-fold"):
        client.set_threshold(old, target_sensitivity=0.9)
