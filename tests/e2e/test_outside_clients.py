"""Clients that know nothing of milserve. `tests/install-tools` installs them."""

import json
import subprocess
import urllib.request

import pytest
from harness import TOOLS, Server, make_bags

TRITON = """
import json, sys
import numpy as np
import tritonclient.grpc as triton

client = triton.InferenceServerClient(sys.argv[1])
assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("m", "1")
assert not client.is_model_ready("other")
found = {"server": client.get_server_metadata().name, "model": client.get_model_metadata("m", as_json=True)}
for name, kind in {"FP32": np.float32, "FP16": np.float16, "FP64": np.float64}.items():
    bag = np.array(json.loads(sys.argv[2]), kind)
    tensor = triton.InferInput("instances", list(bag.shape), name)
    tensor.set_data_from_numpy(bag)
    result = client.infer("m", [tensor])
    found[name] = {one.name: result.as_numpy(one.name).astype(str).tolist() for one in result.get_response().outputs}
print(json.dumps(found))
"""


def run_tool(name, *arguments, text=None):
    if not (TOOLS / name).exists():
        pytest.skip(f"{name} is not installed; see tests/install-tools")
    return subprocess.run([TOOLS / name, *arguments], input=text, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def bag(server):
    bags, labels = make_bags()
    server.api.train("m", server.api.upload(bags, labels))
    return bags[1]


def test_grpcurl_lists_the_services_and_classifies_a_bag(server, bag):
    services = run_tool("grpcurl", "-plaintext", server.address, "list").split()
    assert {"milserve.v1.Prediction", "milserve.v1.Training", "grpc.health.v1.Health"} < set(services)
    assert "SERVING" in run_tool("grpcurl", "-plaintext", server.address, "grpc.health.v1.Health/Check")
    request = json.dumps(
        {"model": {"name": "m"}, "bags": [{"instances": {"features": 6, "values": bag.ravel().tolist()}}]}
    )
    answer = run_tool("grpcurl", "-plaintext", "-d", request, server.address, "milserve.v1.Prediction/Classify")
    assert json.loads(answer)["predictions"][0]["label"] == "1"


def test_promtool_accepts_the_metrics(tmp_path):
    with Server(tmp_path, "--metrics-listen", "127.0.0.1:0") as server:
        server.api.ListJobs()
        page = urllib.request.urlopen(server.metrics_url).read().decode()
    assert "milserve_request_duration_seconds_bucket" in page
    run_tool("promtool", "check", "metrics", text=page)


def test_tritons_client_gets_metadata_and_answers(server, bag):
    found = json.loads(run_tool("python", "-c", TRITON, server.address, json.dumps(bag.tolist())))
    assert found["server"] == "milserve"
    assert found["model"]["inputs"] == [{"name": "instances", "datatype": "FP32", "shape": ["-1", "6"]}]
    native = server.api.Localize(
        model={"name": "m"}, bags=[{"instances": {"features": 6, "values": bag.ravel()}}]
    ).bags[0]
    order = native.instances.indexes
    for outputs in (found["FP32"], found["FP16"], found["FP64"]):
        assert outputs["label"] == ["1"]
        assert list(map(float, outputs["probabilities"])) == pytest.approx(native.prediction.probabilities, abs=1e-3)
        assert [float(outputs["instance_scores"][i]) for i in order] == pytest.approx(native.instances.scores, abs=0.05)
        contributions = [float(outputs["instance_contributions"][i]) for i in order]
        assert contributions == pytest.approx(native.instances.contributions, abs=0.05)
