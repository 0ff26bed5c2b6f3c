"""The Open Inference Protocol gives the native answers, for every task."""

import functools

import numpy as np
import pytest
from harness import QUICK, make_bags, message, refused
from studies import TASKS, make_study

STUDY = make_study(60)
BAG = STUDY.bags[np.argmax(STUDY.amounts * STUDY.marks)]
FACTS = {"covariate_age": {"int64_param": 61}, "covariate_sex": {"string_param": "F"}}
EVIDENCE = ["instance_scores", "instance_contributions"]
TERMS = ["score", "base"]
FLAGGED = ["instance_flags", *TERMS, "flag_above", "classes"]
DOUBTS = ["novelty", "status"]
OUTPUTS = {
    "classes": ["probabilities", "label", *EVIDENCE, *FLAGGED, *DOUBTS],
    "multilabel": ["probabilities", "labels", *EVIDENCE, *FLAGGED, *DOUBTS],
    "regression": ["value", "interval", *EVIDENCE, *TERMS, *DOUBTS],
    "survival": ["risk", "survival_times", "survival", *EVIDENCE, *TERMS, "risk_group", *DOUBTS],
}

pytestmark = pytest.mark.filterwarnings("ignore::milserve.MilserveWarning")


@pytest.fixture(scope="module")
def models(module_client):
    facts = {"age": 30 + np.arange(60) % 41, "sex": ["F", "M", "M"] * 20}
    return functools.cache(lambda task: module_client.train(task, STUDY.of(task, covariates=facts), missing="impute"))


def infer(api, name, outputs=(), parameters=FACTS, bag=BAG):
    return api.ModelInfer(
        model_name=name,
        inputs=[{"name": "instances", "datatype": "FP32", "shape": bag.shape}],
        raw_input_contents=[bag.tobytes()],
        outputs=[{"name": output} for output in outputs],
        parameters={key: message("inference.InferParameter", **value) for key, value in parameters.items()},
    )


def texts_in(raw):
    end = 4 + int.from_bytes(raw[:4], "little")
    return [raw[4:end].decode(), *texts_in(raw[end:])] if raw else []


def tensors_of(response):
    tensors = {}
    for tensor, raw in zip(response.outputs, response.raw_output_contents, strict=True):
        kind = {"FP32": np.float32, "FP64": np.float64, "BOOL": bool}.get(tensor.datatype)
        tensors[tensor.name] = np.frombuffer(raw, kind).tolist() if kind else texts_in(raw)
        assert tensor.shape == [len(tensors[tensor.name])]
    return tensors


@pytest.mark.parametrize("task", TASKS)
def test_the_outputs_are_as_described_and_hold_the_native_answer(module_server, module_client, models, task):
    target = "BRAF" if task == "multilabel" else None
    (native,) = module_client.localize(models(task), [BAG], covariates={"age": [61], "sex": ["F"]}, class_name=target)
    expected = {
        "probabilities": list(native.probabilities.values()),
        "label": [native.label],
        "labels": list(native.labels),
        "value": [native.value],
        "interval": list(native.interval),
        "risk": [native.risk],
        "survival_times": native.survival_times.tolist(),
        "survival": native.survival.tolist(),
        "instance_scores": native.scores.tolist(),
        "instance_contributions": native.contributions.tolist(),
        "instance_flags": None if native.flagged is None else native.flagged.tolist(),
        "score": [native.score],
        "base": [native.base],
        "flag_above": [native.flag_above],
        "classes": list(native.probabilities),
        "novelty": [native.novelty],
        "status": [native.status],
        "possible": list(native.possible),
        "risk_group": [native.risk_group],
    }
    api = module_server.api
    response = infer(api, task, parameters=FACTS | ({"target": {"string_param": target}} if target else {}))
    tensors, metadata = tensors_of(response), api.ModelMetadata(name=task)
    assert list(tensors) == [one.name for one in metadata.outputs] == OUTPUTS[task]
    for described, given in zip(metadata.outputs, response.outputs, strict=True):
        assert described.datatype == given.datatype and described.shape in ([-1], given.shape)
        assert tensors[given.name] == pytest.approx(expected[given.name], rel=1e-5, abs=1e-5)
    assert response.parameters["class_name"].string_param == native.class_name
    assert response.parameters["base"].double_param == pytest.approx(native.base)
    assert [metadata.properties[key] for key in ("task", "covariate_0", "covariate_1")] == [task, "age", "sex"]
    first = OUTPUTS[task][0]
    assert tensors_of(infer(api, task, [first])) == {first: pytest.approx(tensors[first], rel=1e-5)}


def test_a_batch_of_one_bag_is_that_bag(module_server, models):
    api, name = module_server.api, models("regression").name
    assert infer(api, name, bag=BAG[None]) == infer(api, name)
    refused(lambda: infer(api, name, bag=np.stack([BAG, BAG])), "INVALID_ARGUMENT", "one request is one bag")


def test_filled_values_are_counted(module_server, models):
    bag = BAG.copy()
    bag[4, 4:] = np.nan
    blank = FACTS | {"covariate_age": {"double_param": np.nan}}
    response = infer(module_server.api, models("regression").name, ["value"], blank, bag)
    assert response.parameters["imputed"].int64_param == 3
    assert "missing" in response.parameters["warning"].string_param


def test_what_a_model_cannot_give_is_refused(module_server, models):
    api, name = module_server.api, models("regression").name
    refused(lambda: infer(api, name, ["probabilities"]), "INVALID_ARGUMENT", "regression", "value, interval")
    refused(lambda: infer(api, name, ["value", "value"]), "INVALID_ARGUMENT", "twice")
    refused(lambda: infer(api, name, parameters={}), "INVALID_ARGUMENT", "'covariate_age'")
    refused(lambda: infer(api, name, parameters=FACTS | {"target": {"string_param": "x"}}), "INVALID_ARGUMENT", "'x'")
    api.train("paper", api.upload(*make_bags()), QUICK)
    assert list(tensors_of(infer(api, "paper"))) == ["probabilities", "label", *EVIDENCE, *TERMS, "classes", *DOUBTS]
    refused(lambda: infer(api, "paper", ["instance_flags"]), "FAILED_PRECONDITION", "out-of-fold")
