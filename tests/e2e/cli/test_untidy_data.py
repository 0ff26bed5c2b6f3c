"""Data as people have it gives the result of clean data, or an error."""

import numpy as np
import pytest
from harness import QUICK, make_bags, refused
from studies import make_witnesses

BAGS, LABELS = make_bags()

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.mark.parametrize(("clean", "odd"), [(("normal", "tumour"), ("NORMAL", "Tumour")), (("0", "1"), ("0.0", "1.0"))])
def test_spellings_of_a_label_give_the_result_of_clean_labels(module_server, clean, odd):
    api = module_server.api
    results = []
    for untidy in (0, 4):
        dataset = api.upload(BAGS, [(odd if i < untidy else clean)[label] for i, label in enumerate(LABELS)])
        name = f"{clean[1]}-{untidy}"
        evaluation = api.wait(api.CreateJob(dataset_id=dataset, cross_validate={"settings": QUICK}))
        assert api.train(name, dataset).classes == evaluation.report.classes == list(clean)
        results.append((api.classify(name, BAGS[1]).predictions[0], evaluation.report.figures))
        assert {one.id: dict(one.classes) for one in api.ListDatasets().datasets}[dataset] == dict.fromkeys(clean, 12)
    assert results[0] == results[1]


def test_ids_that_differ_in_case_and_a_label_that_means_missing_are_named(module_server):
    api = module_server.api
    ids = ["B0", "b0", *map(str, range(22))]
    refused(lambda: api.submit("m", api.upload(BAGS, LABELS, id=ids)), "INVALID_ARGUMENT", "'B0'", "'b0'")
    labels = [*LABELS[:20], "NA", "NA", "n/a", "nan"]
    refused(lambda: api.submit("m", api.upload(BAGS, labels)), "INVALID_ARGUMENT", "4 bags", "bag20", "NA")


def test_rare_codes_for_missing_values_do_not_spoil_the_scaling(module_client):
    labels = np.arange(400) % 2
    clean = np.array(make_witnesses(labels, shift=2.5, features=10))
    spoiled = clean.copy()
    spoiled.reshape(-1, 10)[507::1001, :3] = -9999
    folds = [None] * 200 + ["test"] * 200
    expected = module_client.evaluate(clean, labels, folds=folds).auc
    assert expected > 0.93
    assert module_client.evaluate(spoiled, labels, folds=folds).auc == pytest.approx(expected, abs=0.02)


def test_probabilities_of_a_rare_class_are_true_to_its_prevalence(module_client):
    labels, new = np.arange(500) < 10, np.arange(5000) < 100
    model = module_client.train("rare", make_witnesses(labels, shift=2.5), labels)
    predicted = module_client.predict(model, make_witnesses(new, seed=1, shift=2.5))
    assert predicted.probabilities[:, 1].mean() == pytest.approx(0.02, abs=0.008)
    called = predicted.labels == "True"
    assert model.threshold == pytest.approx(0.02)
    assert np.array_equal(called, predicted.probabilities[:, 1] >= model.threshold)
    assert called[new].mean() > 0.7 and called[~new].mean() < 0.2
