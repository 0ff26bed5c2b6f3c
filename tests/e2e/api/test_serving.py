"""What an application and its operators get with each answer."""

import json
import urllib.request

import numpy as np
import pytest
from harness import QUICK, Server, eventually, instances, make_bags, message, refused

BAGS, LABELS = make_bags()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("store"), "--metrics-listen", "127.0.0.1:0") as server:
        server.dataset = server.api.upload(BAGS, LABELS)
        server.api.train("m", server.dataset)
        yield server


def request_of(bags, name="m"):
    return {
        "model": {"name": name},
        "bags": [{"id": f"b{i}", "instances": instances(bag)} for i, bag in enumerate(bags)],
    }


def test_keep_going_gives_an_answer_or_an_error_for_each_bag(served):
    holed = BAGS[0].copy()
    holed[2, 3] = np.nan
    mixed = request_of([BAGS[0], holed, BAGS[0][:, :5], BAGS[0][:0], BAGS[1]])
    refused(lambda: served.api.Predict(**mixed), "INVALID_ARGUMENT")
    alone = served.api.Predict(**request_of([BAGS[0], BAGS[1]])).predictions
    localized = served.api.Localize(**mixed, keep_going=True).bags
    assert [len(bag.instances.scores) for bag in localized] == [10, 0, 0, 0, 10]
    for answers in (served.api.Predict(**mixed, keep_going=True).predictions, [bag.prediction for bag in localized]):
        assert [answer.bag_id for answer in answers] == ["b0", "b1", "b2", "b3", "b4"]
        assert [answer.error.code for answer in answers] == ["", *["INVALID_ARGUMENT"] * 3, ""]
        assert "'b1'" in answers[1].error.message and "row 3" in answers[1].error.message
        assert [answer.probabilities for answer in answers] == [
            alone[0].probabilities,
            [],
            [],
            [],
            alone[1].probabilities,
        ]
    refused(lambda: served.api.Predict(**request_of(BAGS, "none"), keep_going=True), "NOT_FOUND")


def test_a_dead_feature_is_refused_on_every_path_unless_it_is_allowed(served):
    api = served.api
    bags, labels = make_bags(60, 50)
    api.train("markers", api.upload([bag + 10 for bag in bags], labels, {"feature_names": list("ABCDEF")}))
    dead = bags[1] + 10
    dead[:, 4] = 0

    def stream(passes, allow):
        header = {"model": {"name": "markers"}, "rows": len(dead), "allow_out_of_range": allow}
        return [{"header": header}, *[{"chunk": instances(part)} for part in np.split(dead, 2)] * passes]

    def infer(allow):
        answer = api.ModelInfer(
            model_name="markers",
            inputs=[{"name": "instances", "datatype": "FP32", "shape": dead.shape}],
            raw_input_contents=[dead.tobytes()],
            parameters={"allow_out_of_range": message("inference.InferParameter", bool_param=allow)},
        )
        return [answer.parameters["warning"].string_param]

    whole = request_of([dead], "markers")
    for warnings in [
        lambda allow: api.Predict(**whole, allow_out_of_range=allow).predictions[0].warnings,
        lambda allow: api.Localize(**whole, allow_out_of_range=allow).bags[0].prediction.warnings,
        lambda allow: api.PredictStream(stream(1, allow)).prediction.warnings,
        lambda allow: next(iter(list(api.LocalizeStream(stream(2, allow))))).summary.prediction.warnings,
        infer,
    ]:
        refused(lambda warnings=warnings: warnings(False), "INVALID_ARGUMENT", "'E'", "--allow-out-of-range")
        assert "'E'" in " ".join(warnings(True))
    assert served.metric('milserve_model_unfamiliar_bags_total{model="markers",version="1"}') == 10


def test_each_version_has_its_metrics(served):
    for seed in (1, 2):
        served.api.train("watched", served.dataset, QUICK | {"seed": seed})
    served.api.classify("watched", BAGS[0], 1)
    assert 'bags_total{model="watched",version="2"} 0' in urllib.request.urlopen(served.metrics_url).read().decode()
    answers = served.api.Predict(**request_of(BAGS[:5], "watched")).predictions
    refused(lambda: served.api.classify("watched", BAGS[0][:, :5]), "INVALID_ARGUMENT")
    served.api.GetModel(model={"name": "watched"})

    def value(name, before="", after=""):
        return served.metric(f'milserve_model_{name}{{{before}model="watched",version="2"{after}}}')

    assert [value("requests_total", f'code="{code}",') for code in ("OK", "INVALID_ARGUMENT")] == [1, 1]
    assert value("request_duration_seconds_count") == 2
    assert [value(name) for name in ("bags_total", "instances_total", "unfamiliar_bags_total")] == [5, 50, 0]
    assert value("answers_sum") == pytest.approx(sum(answer.probabilities[1] for answer in answers))
    assert value("answers_bucket", after=',le="0.5"') == value("predicted_total", 'class="0",') == 3
    assert served.metric('milserve_model_bags_total{model="watched",version="1"}') == 1


def test_only_the_versions_that_were_used_last_have_series(tmp_path, served):
    (tmp_path / "file").write_bytes(served.api.export("m"))
    files = ",".join(f"m{i}={tmp_path / 'file'}" for i in range(105))
    with Server(None, "--model", files, "--metrics-listen", "127.0.0.1:0") as server:
        for i in range(105):
            server.api.classify(f"m{i}", BAGS[0])
        page = urllib.request.urlopen(server.metrics_url).read().decode()
    assert (page.count("milserve_model_bags_total{"), '"m4"' in page, '"m5"' in page) == (100, False, True)


def test_the_log_says_where_metrics_and_health_listen_or_which_flag_would(served, tmp_path):
    def started(server):
        return json.loads(
            eventually(lambda: [line for line in server.logged().split("\n")[:-1] if "started" in line])[0]
        )

    assert started(served)["metrics"] in served.metrics_url
    assert "--health-listen" in started(served)["health"]
    with Server(tmp_path, "--health-listen", "127.0.0.1:0") as server:
        assert started(server)["health"] == server.next_address("health")
        assert "--metrics-listen" in started(server)["metrics"]
