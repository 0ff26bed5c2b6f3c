"""A model refuses features that are not of the kind that it was trained on."""

import pytest
from harness import Server, instances, make_bags, message, refused

BAGS, LABELS = make_bags()
NEW = make_bags(seed=1)[0]
MODEL = {"name": "m"}
NAMES = list("abcdef")


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store")) as server:
        about = {"feature_names": NAMES, "encoder": "uni", "bag_by": "patient_id"}
        server.api.train("m", server.api.upload(BAGS, LABELS, about))
        server.api.train("plain", server.api.upload(BAGS, LABELS))
        yield server.api


def every_prediction(api, rows, encoder=""):
    bags = [{"instances": rows, "encoder": encoder}]
    header = {"header": {"model": MODEL, "rows": 10, "encoder": encoder}}
    return [
        lambda: api.Classify(model=MODEL, bags=bags),
        lambda: api.Localize(model=MODEL, bags=bags),
        lambda: api.ClassifyStream([header, {"chunk": rows}]),
        lambda: api.LocalizeStream([header, {"chunk": rows}, {"chunk": rows}]),
    ]


@pytest.mark.parametrize("rows", [{"data": BAGS[0].tobytes()}, {"values": BAGS[0].ravel()}])
def test_the_width_must_be_given(api, rows):
    for call in every_prediction(api, rows):
        refused(call, "INVALID_ARGUMENT", "`features` is required")


@pytest.mark.parametrize(
    ("encoder", "outcome"), [("conch", ["INVALID_ARGUMENT", "'conch'", "'uni'"]), ("UNI", ["OK"]), ("", ["OK"])]
)
def test_another_encoder_is_refused(api, encoder, outcome):
    tensor = {"name": "instances", "datatype": "FP32", "shape": BAGS[0].shape}
    infer = {"model_name": "m", "raw_input_contents": [BAGS[0].tobytes()]}
    named = {"parameters": {"encoder": message("inference.InferParameter", string_param=encoder)}}
    for call in [
        *every_prediction(api, instances(BAGS[0]), encoder),
        lambda: api.ModelInfer(inputs=[tensor], **infer, **named),
        lambda: api.ModelInfer(inputs=[tensor | named], **infer),
        lambda: api.CreateJob(dataset_id=api.upload(NEW, LABELS, {"encoder": encoder}), test={"model": MODEL}),
    ]:
        refused(call, *outcome)


def test_the_model_records_its_encoder_and_how_bags_were_joined(api):
    signature, properties = api.GetModel(model=MODEL).signature, api.ModelMetadata(name="m").properties
    assert (
        (signature.encoder, signature.bag_by) == (properties["encoder"], properties["bag_by"]) == ("uni", "patient_id")
    )


@pytest.mark.parametrize(
    ("model", "about", "by_position", "outcome"),
    [
        ("plain", {"feature_names": NAMES}, False, ["INVALID_ARGUMENT", "--by-position"]),
        ("plain", {"feature_names": NAMES}, True, ["OK"]),
        ("m", {}, False, ["OK"]),
        ("m", {"feature_names": list("abcdex")}, False, ["INVALID_ARGUMENT", "feature 6 is 'x'", "--by-position"]),
        ("m", {"feature_names": list("abcdex")}, True, ["OK"]),
        ("m", {"feature_names": NAMES[::-1]}, True, ["INVALID_ARGUMENT", "another order"]),
    ],
)
def test_a_test_matches_the_names_of_features(api, model, about, by_position, outcome):
    work = {"model": {"name": model}, "by_position": by_position}
    refused(lambda: api.CreateJob(dataset_id=api.upload(NEW, LABELS, about), test=work), *outcome)


def test_a_model_of_patients_is_not_tested_on_their_slides(api):
    def test(about):
        dataset = api.upload(NEW, LABELS, about, group=[f"p{i % 12}" for i in range(24)])
        return api.CreateJob(dataset_id=dataset, test={"model": MODEL})

    refused(lambda: test({}), "INVALID_ARGUMENT", "--bag-by patient_id")
    assert test({"bag_by": "patient_id"}).id
