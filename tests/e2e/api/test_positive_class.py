"""Nothing depends on which class is rarer."""

import numpy as np
import pytest
from harness import QUICK as QUICK_MESSAGE
from harness import manifest_of
from python_support import QUICK, milserve
from studies import make_witnesses

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def sick(count):
    return np.arange(40) < count


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("normal", "tumour"),
        ("control", "case"),
        ("healthy", "glioma"),
        ("cyst", "Malignant"),
        ("wildtype", "mutant"),
        ("non-responder", "responder"),
        ("False", "True"),
        ("9", "10"),
        ("-1", "0"),
    ],
)
def test_usual_names_and_the_greater_number_decide_whatever_the_counts(module_server, negative, positive):
    for count in (16, 20, 24):
        manifest = manifest_of(make_witnesses(sick(count)), np.where(sick(count), positive, negative))
        job = {"train": {"model_name": "m", "settings": QUICK_MESSAGE}}
        assert module_server.api.CheckJob(job=job, manifest=manifest).classes == [negative, positive]


def test_a_target_sensitivity_finds_the_tumours_where_they_are_the_commoner_class(module_client):
    ill = np.arange(200) < 120
    labels, new, found = np.where(ill, "tumour", "normal"), make_witnesses([True] * 1000, seed=9, shift=2), []
    # The threshold rests on the six lowest scores, so one cohort alone may be 0.05 off.
    for seed in range(4):
        model = module_client.train("common", make_witnesses(ill, seed, shift=2), labels, target_sensitivity=0.95)
        assert model.positive_class == model.witness_class == "tumour"
        found.append(module_client.predict(model, new).labels == "tumour")
    assert np.mean(found) == pytest.approx(0.95, abs=0.04)


def test_a_new_version_keeps_the_choice_of_the_one_that_serves(module_client):
    def train(count, **settings):
        labels = np.where(sick(count), "A", "B")
        return module_client.train("kept", make_witnesses(sick(count)), labels, **QUICK, **settings)

    assert train(16, positive_class="A").classes == ("B", "A")
    again = train(24, threshold=0.3)
    assert (again.classes, again.threshold, again.serving) == (("B", "A"), 0.3, True)


@pytest.mark.parametrize("count", [16, 24])
@pytest.mark.parametrize(("carrier", "other"), ["AB", "BA"])
def test_with_other_names_the_witnesses_rank_first_whichever_class_has_them(module_client, carrier, other, count):
    model = module_client.train(f"{carrier}{count}", make_witnesses(sick(count)), np.where(sick(count), carrier, other))
    assert (model.classes, model.witness_class) == (("A", "B"), carrier)
    found = module_client.localize(model, make_witnesses([True] * 20, seed=1))
    assert {(one.class_name, one.ranking[0]) for one in found} == {(carrier, 3)}
    assert np.mean([one.flagged[3] for one in found]) >= 0.9


@pytest.mark.parametrize("setting", ["threshold", "target_sensitivity"])
def test_with_other_names_a_threshold_needs_the_positive_class(module_client, setting):
    bags, labels = make_witnesses(sick(20)), np.where(sick(20), "A", "B")
    with pytest.raises(milserve.InvalidArgumentError, match="positive_class"):
        module_client.train(setting, bags, labels, **{setting: 0.9})
    assert module_client.train(setting, bags, labels, positive_class="A", **{setting: 0.9}).positive_class == "A"
