"""HTTP gives the answers of gRPC, under the same rules."""

import base64
import contextlib
import gzip
import json
import signal
import ssl
import subprocess

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, json_format
from harness import BIN, ENDLESS, QUICK, Server, all_methods, eventually, make_bags, message
from http_support import HTTP, JSON, binary_inference, connect, head, predict_body, read_answer, request
from load import PATIENT, OpenStream, classify_request

BAGS, LABELS = make_bags()
BAG = BAGS[1]
PREDICT = "/milserve.v1.Prediction/Predict"
INFER = "/v2/models/m/infer"


@contextlib.contextmanager
def serving(folder, *flags):
    with Server(folder, *HTTP, "--metrics-listen", "127.0.0.1:0", *flags) as server:
        server.dataset = server.api.upload(BAGS, LABELS)
        server.api.train("m", server.dataset)
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    flags = ["--max-message-bytes", "4MiB", "--http-hosts", "mil.example"]
    with serving(tmp_path_factory.mktemp("store"), *flags) as server:
        yield server


def inference(data, shape=BAG.shape, datatype="FP32", **more):
    return {"inputs": [{"name": "instances", "datatype": datatype, "shape": shape, "data": data}], **more}


def in_progress(server):
    return server.metric('milserve_requests_in_progress{lane="predict"}')


def test_json_and_binary_posts_give_the_answer_of_grpc(site):
    native = site.api.classify("m", BAG)
    native.predictions[0].bag_id = ""
    answer = request(site, PREDICT, predict_body(BAG), JSON | {"X-Request-Id": "trace-7"})
    assert (answer.status, answer.headers["X-Request-Id"]) == (200, "trace-7")
    assert json_format.Parse(answer.body, message("ClassifyResponse")) == native
    binary = request(site, PREDICT, classify_request(BAG), {"Content-Type": "application/proto"})
    assert message("ClassifyResponse").FromString(binary.body) == native
    saved = b"\xef\xbb\xbf" + json.dumps(predict_body(BAG), indent=1).encode()
    typed = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert request(site, PREDICT, iter([saved[:9], saved[9:]]), typed).body == answer.body


@pytest.mark.parametrize("rows", [1, 5000])
def test_a_body_may_be_gzipped(site, rows):
    bag = np.tile(BAG, (rows, 1))
    # As the Connect client for Python sends them.
    packed = {"Connect-Protocol-Version": "1", "Content-Encoding": "gzip", "Accept-Encoding": "gzip, br, zstd"}
    for path, body, headers in [
        (PREDICT, classify_request(bag), {"Content-Type": "application/proto"}),
        (PREDICT, json.dumps(predict_body(bag[:10_000])).encode(), JSON),
        (INFER, *binary_inference(bag)),
    ]:
        plain = request(site, path, body, headers)
        for sent in (gzip.compress(body), gzip.compress(body[:50]) + gzip.compress(body[50:])):
            answer = request(site, path, sent, headers | packed)
            assert (answer.status, answer.body) == (200, plain.body)


def test_a_message_of_a_stream_may_be_gzipped(site):
    job = site.api.ListJobs().jobs[0]
    packed = gzip.compress(message("WatchJobRequest", id=job.id).SerializeToString())
    body, path = b"\1" + len(packed).to_bytes(4, "big") + packed, "/milserve.v1.Training/WatchJob"
    typed = {"Content-Type": "application/connect+proto"}
    answer = request(site, path, body, typed | {"Connect-Content-Encoding": "gzip"}).body
    assert message("Job").FromString(answer[5 : 5 + int.from_bytes(answer[1:5], "big")]) == job
    assert b"invalid_argument" in request(site, path, body, typed).body


@pytest.mark.parametrize("path", [PREDICT, INFER])
def test_gzip_must_be_whole_and_unpack_within_the_limit(site, path):
    packed = JSON | {"Content-Encoding": "gzip"}
    whole = gzip.compress(b"{}")
    for body in (b"{}", whole[:-1], whole + b"more", whole[:-8] + bytes(8)):
        answer = request(site, path, body, packed)
        assert (answer.status, b"gzip" in answer.body) == (400, True)
    assert request(site, path, gzip.compress(b" " * (5 << 20)), packed).status == 413
    eventually(lambda: site.metric("milserve_request_bytes") == 0)


def test_a_target_may_be_a_whole_url_whose_host_then_counts(site):
    own = {"Host": "localhost"}
    for target, status in [
        ("http://localhost:1/v2?a=/b", 200),
        ("HTTP://mil.example", 200),
        ("http://x.example/v2", 403),
    ]:
        assert request(site, target, headers=own).status == status
    assert request(site, f"http://{site.http}{PREDICT}", predict_body(BAG)).status == 200


def test_long_json_is_read_exactly(site):
    bag = np.random.default_rng(0).standard_normal((20_000, 6), np.float32)
    native = site.api.classify("m", bag).predictions[0].probabilities
    as_bytes = {"features": 6, "data": base64.b64encode(bag.tobytes()).decode()}
    for instances in (predict_body(bag)["bags"][0]["instances"], as_bytes):
        bags = [{"id": "é☃" * 200, "instances": instances}]
        text = json.dumps({"model": {"name": "m"}, "bags": bags}, ensure_ascii=False).encode()
        # The parser takes 64 KiB at a time, and its first cut then falls into a letter.
        (answer,) = request(site, PREDICT, b" " * 65_001 + text).json["predictions"]
        assert (answer["bagId"], answer["probabilities"]) == (bags[0]["id"], native)


def test_every_call_that_takes_one_message_has_a_route(site):
    for name, method in all_methods().items():
        described = descriptor_pb2.MethodDescriptorProto()
        method.CopyToProto(described)
        if method.full_name.startswith("milserve.") and not described.server_streaming:
            answer = request(site, f"/{method.containing_service.full_name}/{name}", {})
            assert answer.status in ([501] if described.client_streaming else [200, 400, 404]), name
            assert b"nothing is at this path" not in answer.body


def test_a_stream_of_answers_comes_in_envelopes(site):
    def watch(job):
        text = json.dumps({"id": job}).encode()
        typed = {"Content-Type": "application/connect+json"}
        body = request(site, "/milserve.v1.Training/WatchJob", len(text).to_bytes(5, "big") + text, typed).body
        while body:
            end = 5 + int.from_bytes(body[1:5], "big")
            yield body[0], json.loads(body[5:end])
            body = body[end:]

    *updates, end = watch(site.api.submit("other", site.dataset, QUICK).id)
    assert (updates[-1][0], updates[-1][1]["state"], end) == (0, "JOB_STATE_SUCCEEDED", (2, {}))
    assert [(flags, item["error"]["code"]) for flags, item in watch("none")] == [(2, "not_found")]


@pytest.mark.parametrize(
    ("body", "status", "code", "words"),
    [
        (predict_body(BAG, "none"), 404, "not_found", "none"),
        (predict_body(BAG[:, :5]), 400, "invalid_argument", "6"),
        ({"modle": {}}, 400, "invalid_argument", "modle"),
        (b'{"model": ', 400, "invalid_argument", "JSON"),
        (b'{"model": {"name": "\xff"}}', 400, "invalid_argument", ""),
        ({"bags": [{"instances": {"values": [[1, 2], [3]]}}]}, 400, "invalid_argument", "one list"),
        (b'{"a":' * 100_000, 400, "invalid_argument", "nested"),
        (b"[" * 100_000, 400, "invalid_argument", "nested"),
        (b'{"bags":[' + b"{}," * 200_000 + b"{}]}", 400, "invalid_argument", "fields"),
        (b" " * (5 << 20), 413, "resource_exhausted", "--max-message-bytes"),
        ([b" " * (1 << 20)] * 5, 413, "resource_exhausted", "--max-message-bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_gets_its_status_and_a_json_error(site, body, status, code, words):
    answer = request(site, PREDICT, body)
    assert (answer.status, answer.json["code"]) == (status, code)
    assert words in answer.json["message"]
    assert site.metric("milserve_request_bytes") == in_progress(site) == 0


def test_what_is_not_a_call_is_told_so(site):
    assert request(site, "/milserve.v1.Models/Nothing", {}).status == 404
    assert request(site, "/../etc/passwd").status == 404
    assert request(site, "/v2/models/m/stats").status == 404
    assert request(site, PREDICT).headers["Allow"] == "POST"
    assert request(site, "/v2/health/live", {}).status == 405
    assert request(site, PREDICT, {}, JSON | {"Content-Encoding": "br"}).status == 415
    for sent, status in [
        (b"hello\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (head(PREDICT, 2, "X: " + "x" * 20_000), 431),
        (head(PREDICT, 2, "Content-Length: 3"), 400),
        (head(PREDICT, None, "Transfer-Encoding: gzip"), 400),
        (head(PREDICT, None, "Transfer-Encoding: chunked") + b"no\r\n", 400),
        (head(PREDICT, 10**15), 413),
    ]:
        with connect(site.http) as connection:
            connection.sendall(sent)
            answer = read_answer(connection)
            assert (answer.status, "message" in answer.json) == (status, True), sent[:200]


def test_a_connection_takes_many_requests_and_may_ask_before_it_sends(site):
    body = json.dumps(predict_body(BAG)).encode()
    with connect(site.http) as connection:
        for _ in range(3):
            connection.sendall(head(PREDICT, len(body), "Expect: 100-continue"))
            assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
            connection.sendall(body)
            assert read_answer(connection).json["predictions"][0]["label"] == "1"
        connection.sendall(b"HEAD /v2 HTTP/1.1\r\nHost: localhost\r\n\r\nGET /v2/health/live HTTP/1.0\r\n\r\n")
        both = connection.makefile("rb").read()
    assert (both.count(b"200 OK"), b"milserve" in both, both.endswith(b'{"live":true}')) == (2, False, True)


@pytest.mark.parametrize("path", [PREDICT, INFER])
def test_a_page_from_elsewhere_cannot_call(site, path):
    body = predict_body(BAG) if path == PREDICT else inference(BAG.tolist())
    own = {"Origin": f"http://{site.http}"}
    for headers, status in [
        (JSON | own, 200),
        (JSON | {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        (JSON | {"Host": "MIL.example"}, 200),
        (JSON | {"Origin": "https://mil.example"}, 200),
        (JSON | {"Host": "other.example"}, 403),
        (JSON | {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        (JSON | {"Origin": "http://other.example"}, 403),
        (JSON | {"Origin": "http://127.0.0.1:1"}, 403),
        (JSON | {"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        (own, 415),
    ]:
        assert request(site, path, body, headers).status == status, headers
    asked = request(site, path, headers={"Origin": "http://other.example"}, method="OPTIONS")
    assert (asked.status, asked.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_the_pages_may_load_nothing_from_elsewhere(site):
    page = request(site, "/?from=bookmark")
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    assert request(site, "/", headers={"Host": "other.example"}).status == 403


@pytest.mark.parametrize("role", ["serve", "train"])
def test_a_node_of_any_role_answers_the_probes(tmp_path, role):
    with Server(tmp_path / "store", *HTTP, "--role", role) as server:
        assert [request(server, path).status for path in ("/v2/health/live", "/v2/health/ready", "/v2")] == [200] * 3


def test_open_inference_describes_the_server_and_its_models(site):
    assert request(site, "/v2").json["extensions"] == ["binary_tensor_data"]
    for path in ("health/live", "health/ready", "models/m/ready", "models/m/versions/1/ready"):
        assert request(site, f"/v2/{path}").status == 200
    for path in ("models/none", "models/none/ready", "models/m/versions/2"):
        assert (request(site, f"/v2/{path}").status, "error" in request(site, f"/v2/{path}").json) == (404, True)
    described = request(site, "/v2/models/m").json
    assert described["inputs"] == [{"name": "instances", "datatype": "FP32", "shape": [-1, 6]}]
    assert (described["versions"], described["properties"]["class_1"]) == (["1"], "1")


def test_every_form_of_a_tensor_gives_the_same_answer(site):
    native = site.api.Localize(**predict_body(BAG)).bags[0]
    for body in [
        inference(BAG.ravel().tolist()),
        inference(BAG.tolist(), datatype="FP64", id=None, parameters=None, model_name="m"),
        inference([BAG.tolist()], [1, *BAG.shape]),
    ]:
        answer = request(site, "/v2/models/m/versions/1/infer", body).json
        outputs = {output["name"]: output["data"] for output in answer["outputs"]}
        assert outputs["probabilities"] == pytest.approx(native.prediction.probabilities)
        assert (outputs["label"], outputs["classes"], outputs["score"]) == (["1"], ["0", "1"], [native.score])
        assert answer["parameters"]["base"] + sum(outputs["instance_contributions"]) == pytest.approx(native.score)
    large = np.tile(BAG, (10_000, 1))
    (output,) = request(site, INFER, *binary_inference(large)).json["outputs"]
    assert output["data"] == pytest.approx(site.api.classify("m", large).predictions[0].probabilities)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (inference(BAG.T.tolist()), "its data is [6, 10]"),
        (inference(BAG.ravel().tolist()[1:]), "its data is [59]"),
        (inference([[0] * 5, [0] * 7], [2, 6]), "differ in length"),
        (inference([[0] * 6, 0, 0, 0, 0, 0, 0], [2, 6]), "its data is"),
        (inference(["1"] * 60), "must hold numbers"),
        (inference([None] * 60), "row 1"),
        (inference([0] * 60, [10.5, 6]), "whole numbers"),
        (inference([0] * 120, [2, 10, 6]), "one request is one bag"),
        (inference([0] * 60, datatype="INT32"), "use FP32"),
        (inference(None), "either `data`"),
        (inference([0] * 60, parameters={"a": []}), "'a'"),
        ({"inputs": [{"name": "instances"}]}, "datatype"),
        ({}, "one input"),
        ({"inputs": inference([0] * 60)["inputs"] * 2}, "one input"),
        ({"inputs": {"a": inference([0] * 60)["inputs"][0]}}, "must be a list"),
        (b'{"inputs": [{"data": [1]}], "inputs": []}', "twice"),
        (b"[1]", "JSON"),
        (b"[" * 100_000, "nested"),
        ({"other": [0] * 200_000}, "too many fields"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_tensor_that_could_be_misread_is_refused(site, body, words):
    answer = request(site, INFER, body)
    assert (answer.status, words in answer.json["error"]) == (400, True), answer.body


def test_binary_tensors_must_be_as_long_as_they_say(site):
    body, headers = binary_inference(BAG)
    assert "236 bytes follow" in request(site, INFER, body[:-4], headers).json["error"]
    for length in ("0", "x", "5", "99999"):
        assert request(site, INFER, body, headers | {"Inference-Header-Content-Length": length}).status == 400


def test_slow_clients_are_refused_and_hold_up_nobody(tmp_path):
    with serving(tmp_path, "--idle-timeout", 2) as server, contextlib.ExitStack() as stack:
        silent, *slow = [stack.enter_context(connect(server.http)) for _ in range(101)]
        for i, connection in enumerate(slow):
            connection.sendall(head(PREDICT, 1000) + b"{" if i % 2 else head(PREDICT, 1000)[:30])
        assert request(server, PREDICT, predict_body(BAG)).status == 200
        answers = [read_answer(connection) for connection in slow]
        assert {(answer.status, answer.json["code"]) for answer in answers} == {(408, "deadline_exceeded")}
        assert silent.recv(1) == b""
        assert in_progress(server) == 0


def test_both_transports_share_the_places_the_memory_and_the_metrics(tmp_path):
    with serving(tmp_path, "--max-requests", 1, "--max-request-bytes", "1MiB", *PATIENT) as server:
        with connect(server.http) as first, connect(server.http) as second:
            first.sendall(head(PREDICT, 700_000) + bytes(600_000))
            eventually(lambda: server.metric("milserve_request_bytes") == 600_000)
            second.sendall(head(PREDICT, 700_000))
            assert read_answer(second).status == 429
            held = OpenStream(server.api, BAG)
            eventually(lambda: in_progress(server) == 2)
            assert request(server, PREDICT, predict_body(BAG)).json["code"] == "resource_exhausted"
            held.finish()
        eventually(lambda: in_progress(server) == server.metric("milserve_request_bytes") == 0)
        assert server.metric(f'milserve_requests_total{{code="RESOURCE_EXHAUSTED",method="{PREDICT}"}}') == 2


def test_a_call_that_can_never_fit_is_not_told_to_retry(tmp_path):
    with serving(tmp_path, "--max-request-bytes", "2MiB") as server:
        assert request(server, PREDICT, {"bags": [{"instances": {"values": [0] * 150_000}}]}).status == 413


def test_a_call_ends_at_its_deadline_or_when_its_client_goes(tmp_path):
    with serving(tmp_path) as server:
        text = json.dumps({"id": server.api.submit("slow", server.dataset, ENDLESS).id}).encode()
        body, typed = len(text).to_bytes(5, "big") + text, {"Content-Type": "application/connect+json"}
        path, watches = "/milserve.v1.Training/WatchJob", 'milserve_requests_in_progress{lane="watch"}'
        with connect(server.http) as connection:
            connection.sendall(head(PREDICT, 1000, "Connect-Timeout-Ms: 50"))
            assert read_answer(connection).status == 504
        assert request(server, path, body, typed | {"Connect-Timeout-Ms": "soon"}).body.count(b"invalid_argument") == 1
        with connect(server.http) as connection:
            connection.sendall(head(path, len(body)).replace(b"/json", b"/connect+json") + body)
            eventually(lambda: server.metric(watches) == 1)
        eventually(lambda: server.metric(watches) == 0)


def test_sigterm_lets_an_accepted_request_finish(tmp_path):
    body = json.dumps(predict_body(BAG)).encode()
    with serving(tmp_path) as server, connect(server.http) as held, connect(server.http):
        held.sendall(head(PREDICT, len(body)))
        eventually(lambda: in_progress(server) == 1)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: request(server, PREDICT, body).status == request(server, "/v2/health/ready").status == 503)
        held.sendall(body)
        assert read_answer(held).status == 200
        assert server.process.wait(60) == 0
        assert "hang" not in server.logged()


def test_tls_tokens_and_client_certificates_hold_as_for_grpc(tmp_path, certificates):
    (tmp_path / "tokens").write_text("predict 0123456789abcdef\n")
    flags = ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]
    flags += ["--tls-client-ca", certificates / "ca.pem", "--tokens", tmp_path / "tokens"]

    def ask(name, path, token=None):
        tls = ssl.create_default_context(cafile=certificates / "ca.pem")
        if name:
            tls.load_cert_chain(certificates / f"{name}.pem", certificates / f"{name}.key")
        return request(server, f"/milserve.v1.{path}", b"{}" + b" " * 300_000, tls=tls, token=token)

    with Server(tmp_path / "store", *HTTP, *flags) as server:
        assert ask("client", "Models/ListModels", "0123456789abcdef").status == 200
        assert ask("client", "Models/DeleteModel", "0123456789abcdef").status == 403
        assert ask("client", "Models/ListModels").headers["WWW-Authenticate"] == "Bearer"
        for name in (None, "stranger"):
            with pytest.raises(OSError):
                ask(name, "Models/ListModels", "0123456789abcdef")
        eventually(lambda: '"certificate":"client"' in server.logged())


def test_it_does_not_start_on_an_open_or_taken_address(tmp_path, site):
    for address, status, words in [("0.0.0.0:0", 2, "--allow-insecure-remote-access"), (site.http, 1, "in use")]:
        command = [BIN / "milserved", "--listen", "127.0.0.1:0", "--http", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=tmp_path)
        assert (done.returncode, words in done.stderr) == (status, True)
