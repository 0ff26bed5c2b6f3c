"""Covariates, and missing values among them and the features."""

import numpy as np
import pandas as pd
import pytest
from harness import code_of, instances, refused
from python_support import milserve
from studies import TASKS, make_study

STUDY = make_study()
RANDOM = np.random.default_rng(0)
FACTS = pd.DataFrame(
    {
        "age": RANDOM.integers(30, 90, 120),
        "sex": RANDOM.choice(["F", "M"], 120),
        "site": pd.Categorical(RANDOM.choice([1, 2, 3], 120)),
    }
)
VALUES = STUDY.purity + 2 * FACTS.age + 30 * (FACTS.site == 2)
ONE = {"age": [50], "sex": ["F"], "site": [1]}

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.fixture(scope="module")
def model(module_client):
    return module_client.train("aged", STUDY.bags, VALUES, task="regression", covariates=FACTS)


def test_each_covariate_has_its_true_effect_as_a_term_within_base(module_client, model):
    assert model.covariates == {"age": (), "sex": ("F", "M"), "site": ("1", "2", "3")}
    facts = {"Age": [50, 70, 50, 50], "sex": ["F", "f", "M", "F"], "site": [1, 1, 1, 2.0], "unused": [None] * 4}
    found = module_client.localize(model, STUDY.bags[:1] * 4, covariates=facts)
    assert [one.value - found[0].value for one in found[1:]] == pytest.approx([40, 0, 30], abs=6)
    assert np.ptp([one.base - sum(one.covariate_terms.values()) for one in found]) < 1e-6
    for one in found:
        assert one.base + one.contributions.sum() == pytest.approx(one.score, abs=1e-4) == one.value


def test_an_evaluation_shows_what_the_bag_adds_to_the_covariates(module_client):
    evaluation = module_client.evaluate(STUDY.bags, VALUES, task="regression", covariates=FACTS, cv=3)
    assert evaluation.r2 > 0.9 and len(evaluation.verdicts) == 2
    assert evaluation.covariates_alone["r2"] == pytest.approx(1 - STUDY.purity.var() / VALUES.var(), abs=0.1)


def test_a_frame_holds_its_covariates(module_client, model):
    per_bag = FACTS.assign(bag_id=range(120), value=VALUES).iloc[np.repeat(range(120), 8)].reset_index(drop=True)
    frame = pd.DataFrame(np.concatenate(STUDY.bags)).join(per_bag)
    same = module_client.train("framed", frame, "value", task="regression", covariates=list(FACTS))
    assert same.digest == model.digest
    expected = module_client.predict(model, STUDY.bags, covariates=FACTS).values
    assert np.array_equal(module_client.predict(model, frame).values, expected)
    shifted = frame.assign(bag_id=frame.bag_id + 200)
    shifted[5] += np.float32(0.01)
    assert module_client.evaluate(shifted, model=model).r2 > 0.9
    with pytest.raises(milserve.InvalidArgumentError, match="no column 'sex'"):
        module_client.predict(model, frame.drop(columns="sex"))


@pytest.mark.parametrize(
    ("covariates", "words"),
    [
        (None, "needs the covariates 'age', 'sex', 'site'"),
        ({"age": [50], "site": [1]}, "needs the covariates 'sex'"),
        (ONE | {"site": [4]}, "bag '0'.*'site'.*never saw the category '4'"),
        (ONE | {"age": ["old"]}, "'age'.*'old' is not a number"),
        (ONE | {"age": [np.nan]}, "'age' is missing.*impute"),
    ],
)
def test_a_covariate_is_never_taken_for_zero(module_client, model, covariates, words):
    for ask in (module_client.predict, module_client.localize):
        with pytest.raises(milserve.InvalidArgumentError, match=words):
            ask(model, STUDY.bags[:1], covariates=covariates)


def test_the_server_names_an_absent_covariate(module_server, model):
    bag = {"instances": instances(STUDY.bags[0]), "covariates": {"age": "50", "site": "1"}}
    refused(lambda: module_server.api.Predict(model={"name": model.name}, bags=[bag]), "INVALID_ARGUMENT", "'sex'")


def with_gaps(bags):
    bags = np.array(bags)
    bags[::3, 5, 4] = np.nan
    return bags


def test_gaps_are_an_error_that_names_the_option(module_client, model):
    labels, facts = STUDY.labels("classes"), FACTS.assign(age=FACTS.age.where(FACTS.index != 7))
    for call, words in [
        (lambda: module_client.train("m", with_gaps(STUDY.bags), labels), "bag '0'.*row 6.*column 5"),
        (lambda: module_client.train("m", STUDY.bags, labels, covariates=facts), "bag '7'.*'age'"),
        (lambda: module_client.predict(model, with_gaps(STUDY.bags[:1]), covariates=ONE), "row 6.*column 5"),
    ]:
        with pytest.raises(milserve.InvalidArgumentError, match=f"{words}.*missing.*impute"):
            call()


def test_a_stored_data_set_with_gaps_still_needs_the_setting(module_server):
    api = module_server.api
    dataset = api.upload(with_gaps(STUDY.bags), STUDY.labels("classes"), {"missing_values": True})
    code, text = code_of(lambda: api.submit("gaps", dataset))
    assert "impute" in (api.wait(api.ListJobs().jobs[-1]).error if code == "OK" else text)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_that_imputes_takes_training_means_and_says_so(module_client, task):
    ages = FACTS.age.where(FACTS.index % 10 > 0)
    bags = milserve.Bags(with_gaps(STUDY.bags), STUDY.labels(task), task=task, covariates={"age": ages})
    model = module_client.train(f"gaps-{task}", bags, missing="impute")
    assert model.imputes and bags.inspect().missing_values == 40
    gappy = with_gaps(STUDY.bags[:1])[0]
    filled = np.nan_to_num(gappy, nan=np.nanmean(np.concatenate(bags)[:, 4]))
    asked = milserve.Bags({"gappy": gappy, "filled": filled}, covariates={"age": [None, ages.mean()]})
    with pytest.warns(milserve.MilserveWarning, match="bag 'gappy'.*missing"):
        assert module_client.predict(model, asked).imputed.tolist() == [2, 0]
    first, second = module_client.localize(model, asked)
    assert (first.score, first.imputed, second.warnings) == (pytest.approx(second.score, abs=0.05), 2, ())
    new = make_study(30, seed=1)
    outside = module_client.evaluate(with_gaps(new.bags), new.labels(task), covariates={"age": ages[:30]}, model=model)
    assert outside.tested_bags == 30
    with pytest.raises(milserve.InvalidArgumentError, match=r"row 6.*column 5"):
        module_client.predict(model, [np.nan_to_num(gappy, nan=np.inf)], covariates={"age": [50]})


def test_a_covariate_in_another_unit_is_refused(module_client, model):
    in_days = ONE | {"age": [50 * 365]}
    with pytest.raises(milserve.InvalidArgumentError, match="'age' is 18250, against 30 to 89"):
        module_client.predict(model, STUDY.bags[:1], covariates=in_days)
    assert len(module_client.predict(model, STUDY.bags[:1], covariates=in_days, allow_out_of_range=True)) == 1
    assert len(module_client.predict(model, STUDY.bags[:1], covariates=ONE | {"age": [5]})) == 1
