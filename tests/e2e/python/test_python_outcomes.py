"""The forms in which the Python package takes outcomes and covariates. It guesses none that could be wrong."""

import numpy as np
import pandas as pd
import pytest
from python_support import milserve
from studies import make_study

STUDY = make_study(30)
IDS = [f"s{i}" for i in range(30)]
BAGS = dict(zip(IDS, STUDY.bags, strict=True))
TABLE = pd.DataFrame(STUDY.labels("multilabel"), IDS, dtype=float).mask(np.eye(30, 2, dtype=bool))
TIMES, DIED = STUDY.months, STUDY.died
Survival = milserve.Survival


def frame_of(**per_bag):
    columns = {name: np.repeat(np.asarray(values), 8) for name, values in {"bag_id": IDS, **per_bag}.items()}
    return pd.DataFrame(np.concatenate(STUDY.bags)).assign(**columns)


def structured(flag="event"):
    return np.array(list(zip(DIED, TIMES, strict=True)), [(flag, bool), ("time", float)])


@pytest.fixture
def dataset_of(module_client):
    """The id of a data set is a hash of all that was sent."""

    def upload(bags, labels=None, **options):
        return module_client.cancel_job(module_client.start_training("m", bags, labels, **options)).dataset_id

    return upload


def test_every_form_of_several_labels_is_read_alike(dataset_of):
    forms = [
        TABLE,
        TABLE.astype("boolean"),
        TABLE.to_dict("list"),
        TABLE[::-1].to_dict(),
        TABLE[::-1].to_dict("index"),
        TABLE.to_dict("records"),
    ]
    assert {dataset_of(BAGS, form) for form in forms} == {dataset_of(frame_of(**TABLE), ["KRAS", "BRAF"])}
    array = TABLE.to_numpy()
    unnamed = [array, array.tolist(), np.ma.masked_invalid(array), dict(zip(IDS, array, strict=True))]
    assert len({dataset_of(BAGS, form) for form in unnamed}) == 1
    assert milserve.Bags(BAGS, TABLE).inspect().classes == TABLE.sum().to_dict()


def test_every_form_of_survival_is_read_alike(dataset_of):
    forms = [structured(), Survival(TIMES, events=DIED), Survival(TIMES.tolist(), events=DIED.astype(float))]
    named = dataset_of(frame_of(time=TIMES, event=DIED), Survival("time", events="event"))
    assert {dataset_of(BAGS, form) for form in forms} == {named}


def test_censoring_is_the_opposite_of_an_event(module_client):
    bags = milserve.Bags.from_frame(frame_of(t=TIMES, censorship=1 - DIED), label=Survival("t", censored="censorship"))
    found = bags.inspect()
    assert (found.task, found.events, found.event_meaning) == ("survival", DIED.sum(), "censorship = 0")
    evaluation = module_client.evaluate(bags, cv=2)
    held = module_client.held_out(evaluation)
    assert np.array_equal(held.events, DIED[held.bag_indexes]) and evaluation.event_meaning == "censorship = 0"


def test_a_part_of_the_bags_keeps_its_outcomes_and_covariates(dataset_of):
    bags, chosen = milserve.Bags(BAGS, structured(), covariates={"age": range(30)}), np.arange(29, 4, -1)
    expected = milserve.Bags({IDS[i]: STUDY.bags[i] for i in chosen}, structured()[chosen], covariates={"age": chosen})
    assert dataset_of(bags[chosen]) == dataset_of(bags[:4:-1]) == dataset_of(expected)


def test_numbers_are_classes_or_measurements_as_asked():
    grades = np.arange(30) % 15 / 2
    assert milserve.Bags(BAGS, grades, task="classes").inspect().classes == {str(i / 2): 2 for i in range(15)}
    assert milserve.Bags(BAGS, grades, task="regression").inspect().task == "regression"
    assert milserve.Bags(BAGS, 2 * grades).inspect().task == "classes"


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        (STUDY.amounts, {}, "look like measurements.*task='regression'"),
        (STUDY.purity, {}, "look like measurements"),
        (np.eye(3)[np.arange(30) % 3], {}, "exactly one of the labels"),
        (TIMES, {"task": "survival"}, "which times ended in an event"),
        (np.column_stack([TIMES, DIED]), {"task": "survival"}, "which times ended in an event"),
        (np.column_stack([TIMES + 2, DIED]), {}, "column '0' has .*bag 's0'.*1 or 0"),
        (structured("censored"), {}, "'censored' is given as the events"),
        (structured().astype([("a", int), ("b", int)]), {}, "boolean field"),
        (Survival(TIMES, events=["Lost"] * 30), {}, "'Lost' .bag 's0'"),
        (Survival(TIMES, censored=[None, *DIED[1:]]), {}, "no censoring: 's0'"),
        (Survival([np.nan, *TIMES[1:]], events=DIED), {}, "no time: 's0'"),
        (structured(), {"task": "regression"}, "the labels are for survival"),
        (["high"] * 30, {"task": "regression"}, "'high' .*plain numbers"),
        (TABLE, {"task": "classes"}, "must be one value"),
        (TABLE[::-1], {}, "not in the order of the bags"),
        (DIED, {"task": "ranking"}, "task takes one of"),
        (DIED, {"covariates": np.ones((30, 2))}, "covariates need names"),
        (DIED, {"covariates": {"age": [1, 2]}}, "30 bags, but covariates..age.. has 2"),
    ],
)
def test_what_could_be_misread_stops(module_client, labels, options, words):
    with pytest.raises(milserve.InvalidArgumentError, match=words):
        module_client.train("m", BAGS, labels, **options)


def test_survival_needs_either_events_or_censoring():
    for flags in ({}, {"events": DIED, "censored": ~DIED}):
        with pytest.raises(milserve.InvalidArgumentError, match="either events"):
            Survival(TIMES, **flags)
