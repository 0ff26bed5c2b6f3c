"""An estimate is not inflated by what the model has already seen."""

import numpy as np
import pytest
from harness import make_bags
from python_support import QUICK, milserve

# Wide enough for a model to tell each bag by heart. The labels are noise.
RANDOM = np.random.default_rng(0)
NOISE = list(RANDOM.standard_normal((80, 4, 60), np.float32))
COINS = [0, 1] * 40
CHANCE = pytest.approx(0.5, abs=0.18)
BAGS, LABELS = make_bags(count=40)

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


def near_copies():
    return [bag + np.float32(0.01) for bag in NOISE]


def test_these_bags_leak_unless_they_are_grouped(module_client):
    assert module_client.evaluate(NOISE + near_copies(), COINS * 2, cv=4).auc > 0.85


@pytest.mark.parametrize("step", [1, -1], ids=["copies", "reordered rows"])
def test_copies_are_one_group_in_outer_and_inner_folds(module_client, step):
    bags = NOISE + [bag[::step] for bag in NOISE]
    evaluation = module_client.evaluate(bags, COINS * 2, cv=4)
    assert evaluation.auc == CHANCE
    held = module_client.held_out(evaluation)
    folds = held.folds[np.argsort(held.bag_indexes)]
    assert folds[:80].tolist() == folds[80:].tolist()
    assert module_client.train(f"twice{step}", bags, COINS * 2).card["inner_auc"] < 0.75


def test_with_given_folds_a_test_bags_copies_stay_out_of_the_fit(module_client):
    folds = [(i // 2 + i // 80) % 4 for i in range(160)]
    evaluation = module_client.evaluate(NOISE + [bag[::-1] for bag in NOISE], COINS * 2, folds=folds)
    assert (evaluation.auc, evaluation.tested_bags) == (CHANCE, 160)


def test_spellings_of_a_group_are_one_group(module_client):
    groups = [f"{letter}{i:02}" for letter in "Pp" for i in range(80)]
    evaluation = module_client.evaluate(NOISE + near_copies(), COINS * 2, groups=groups, cv=4)
    assert (evaluation.auc, evaluation.tested_groups) == (CHANCE, 80)


@pytest.mark.parametrize(
    ("name", "values", "task", "labels"),
    [
        ("outcome", 3.0 - 2 * np.array(LABELS), "classes", LABELS),
        ("patient_id", np.arange(40) // 2, "classes", LABELS),
        ("measured", np.arange(40) / 7, "regression", np.arange(40) / 7),
    ],
)
def test_a_feature_that_gives_the_answer_away_stops_until_it_is_kept(module_client, name, values, task, labels):
    wider = [np.column_stack([bag, np.full(10, value)]) for bag, value in zip(BAGS, values, strict=True)]
    bags = milserve.Bags(wider, labels, task=task, feature_names=[*"abcdef", name])
    for learn in (lambda: module_client.train(name, bags), lambda: module_client.evaluate(bags, cv=2)):
        with pytest.raises(milserve.MilserveError, match=f"'{name}'.*keep"):
            learn()
    assert module_client.train(name, bags, keep_features=[name]).features == 7


def cohort(bags, first_patient):
    patients = [f"Patient-{first_patient + i}" for i in range(len(bags))]
    return milserve.Bags(bags, LABELS, ids=[f"slide-of-{one}" for one in patients], groups=patients)


@pytest.fixture(scope="module")
def model(module_client):
    return module_client.train("seen", cohort(BAGS, 0), **QUICK)


def test_a_model_is_not_tested_on_its_training_bags(module_client, model):
    bags = cohort([bag[::-1] for bag in BAGS[:14]] + make_bags(count=26, seed=1)[0], 100)
    for options in ({}, {"other_cohort": True}):
        with pytest.raises(milserve.MilserveError, match=r"\b14 of .*leave_out_seen"):
            module_client.evaluate(bags, model=model, **options)
    evaluation = module_client.evaluate(bags, model=model, leave_out_seen=True)
    assert module_client.held_out(evaluation).bag_indexes.tolist() == list(range(14, 40))


def test_a_model_is_not_tested_on_other_slides_of_its_patients(module_client, model):
    slides = make_bags(count=40, seed=2)[0]
    bags = cohort(slides, 20)
    with pytest.raises(milserve.MilserveError, match=r"\b20 of .*leave_out_seen.*other_cohort"):
        module_client.evaluate(bags, model=model)
    tested = module_client.held_out(module_client.evaluate(bags, model=model, leave_out_seen=True)).bag_indexes
    assert tested.tolist() == list(range(20, 40))
    assert module_client.evaluate(bags, model=model, other_cohort=True).tested_bags == 40
    assert module_client.evaluate(cohort(slides, 100), model=model).tested_bags == 40


def test_an_exported_model_holds_no_id_and_still_knows_its_patients(module_client, model, server, tmp_path):
    module_client.export_model(model, tmp_path / "file")
    content = (tmp_path / "file").read_bytes().lower()
    assert b"milserve model" in content and b"patient-" not in content and b"slide-of" not in content
    slides = make_bags(count=40, seed=2)[0]
    with milserve.Client(server.address) as elsewhere:
        imported = elsewhere.import_model("m", tmp_path / "file")
        with pytest.raises(milserve.MilserveError, match="other_cohort"):
            elsewhere.evaluate(cohort(slides, 20), model=imported)
        assert elsewhere.evaluate(cohort(slides, 100), model=imported).tested_bags == 40


@pytest.fixture(params=["with its data", "as a file"])
def tester(request, module_client, server, tmp_path):
    """Trains a model, and tests it on a server that has its training data or on one that does not."""

    def test(training, bags, **options):
        model = module_client.train("tested", training, promote=False, **QUICK)
        if request.param == "with its data":
            return module_client.evaluate(bags, model=model, **options)
        module_client.export_model(model, tmp_path / "file")
        with milserve.Client(server.address) as elsewhere:
            return elsewhere.evaluate(bags, model=elsewhere.import_model("m", tmp_path / "file"), **options)

    return test


@pytest.mark.parametrize("change", [lambda bag: bag.astype(np.float16), lambda bag: bag[1:], lambda bag: bag.round(3)])
def test_a_model_is_not_tested_on_near_copies(tester, change):
    bags = milserve.Bags([*map(change, BAGS[:14]), *make_bags(count=26, seed=1)[0]], LABELS)
    with pytest.raises(milserve.MilserveError, match=r"\b14 of .*near copies"):
        tester(milserve.Bags(BAGS, LABELS), bags)


@pytest.mark.parametrize("grouped", [0, 1], ids=["training", "test"])
def test_the_groups_of_one_side_are_sought_in_the_ids_of_the_other(tester, grouped):
    def sides(first):
        for side, start in enumerate((0, first)):
            patients = [f"K{start + i}" for i in range(40)]
            ids = [f"{one}-{'ab'[side]}" for one in patients]
            groups = patients if side == grouped else None
            yield milserve.Bags(make_bags(count=40, seed=side)[0], LABELS, ids=ids, groups=groups)

    with pytest.raises(milserve.MilserveError, match="other_cohort"):
        tester(*sides(10))
    assert tester(*sides(100)).tested_bags == 40
