"""Clients that stall or trickle lock nobody out."""

import contextlib
import json
import queue

import numpy as np
import pytest
from harness import Api, Server, code_of, cpu_seconds, eventually, instances, make_bags, manifest_of, refused
from http_support import HTTP, connect, head, predict_body, read_answer, request
from load import PATIENT, OpenStream, classify_request

BAGS, LABELS = make_bags(features=256)
PREDICT = "/milserve.v1.Prediction/Predict"
MIB = 1 << 20


@contextlib.contextmanager
def serving(folder, *flags, token=None):
    """Yields the server, and a way to send the start of an HTTP request."""
    with Server(folder, *HTTP, "--metrics-listen", "127.0.0.1:0", *flags) as server, contextlib.ExitStack() as stack:
        server.api = Api(server.address, token=token)
        for name in ("m", "other"):
            server.api.train(name, server.api.upload(BAGS, LABELS))

        def begin(path, length, sent, *headers):
            connection = stack.enter_context(connect(server.http))
            connection.sendall(head(path, length, *headers) + sent)
            return connection

        yield server, begin


def calls(server, lane="predict"):
    return server.metric(f'milserve_requests_in_progress{{lane="{lane}"}}')


def of_mib(mib):
    return classify_request(np.ones((mib * 1024, 256), np.float32))


def test_a_request_that_is_only_announced_takes_no_memory_and_no_place(tmp_path):
    with serving(tmp_path, *PATIENT) as (server, begin):
        for length in [64 * MIB] * 5 + [1000] * 128:
            begin(PREDICT, length, b"{")
        for _ in range(64):
            begin("/milserve.v1.Models/ListModels", 1000, b"{")
        eventually(lambda: (calls(server), calls(server, "manage")) == (133, 64))
        assert server.metric("milserve_request_bytes") == 0
        assert server.api.Classify(of_mib(16)).predictions and server.api.ListJobs().jobs
        assert request(server, PREDICT, predict_body(BAGS[0])).status == 200


def test_streams_that_wait_give_up_their_places_and_still_get_their_answers(tmp_path):
    with serving(tmp_path, "--max-requests", 8) as (server, _):
        expected = server.api.classify("m", BAGS[1]).predictions[0].label
        held = []

        def has_room_beside_them():
            answered = code_of(lambda: server.api.classify("m", BAGS[0]))[0] == "OK"
            # A stream counts as a call while it arrives, and may still be refused a place.
            for ended in [stream for stream in held if stream.answer.done()]:
                assert ended.answer.code().name == "RESOURCE_EXHAUSTED"
                held.remove(ended)
            return answered and calls(server) == len(held)

        while len(held) < 24:
            held.append(OpenStream(server.api, BAGS[1]))
            eventually(has_room_beside_them)
        assert {stream.finish().prediction.label for stream in held} == {expected}


def test_uploads_that_wait_do_not_block_management(tmp_path):
    with serving(tmp_path) as (server, _):
        outboxes = [queue.Queue() for _ in range(64)]
        uploads = [server.api.UploadDataset(iter(outbox.get, None)) for outbox in outboxes]
        for outbox, upload in zip(outboxes, uploads, strict=True):
            outbox.put({"manifest": manifest_of(*make_bags(seed=1))})
            assert next(upload).missing_bags
        eventually(lambda: code_of(server.api.ListJobs)[0] == "OK")
        assert calls(server, "manage") == 64
        for outbox in outboxes:
            outbox.put(None)


def test_a_stream_that_waits_holds_only_its_last_chunk(tmp_path):
    with serving(tmp_path) as (server, _):
        held = OpenStream(server.api, np.ones((200, 256), np.float32))
        held.outbox.put({"chunk": instances(held.bag[:100])})
        eventually(lambda: 100_000 < server.metric("milserve_request_bytes") < 110_000)
        held.answer.cancel()


def test_too_many_slow_calls_are_ended(tmp_path):
    with serving(tmp_path, "--max-requests", 1) as (server, begin):
        slow = [begin(PREDICT, 1000, b"{") for _ in range(5)]
        answer = read_answer(slow[-1])
        assert (answer.status, "4 slow calls" in answer.json["message"]) == (429, True)
        assert server.api.classify("m", BAGS[0]).predictions


def test_slow_requests_give_their_memory_to_others_but_the_oldest_keeps_its_own(tmp_path):
    body = json.dumps(predict_body(BAGS[0])).encode().ljust(7 * MIB)
    with serving(tmp_path, "--max-request-bytes", "22MiB") as (server, begin):
        slow = []
        for count in (1, 2, 3):
            slow.append(begin(PREDICT, len(body), body[:-1]))
            eventually(lambda count=count: server.metric("milserve_request_bytes") == count * (len(body) - 1))
        eventually(lambda: code_of(lambda: server.api.Classify(of_mib(12)))[0] == "OK")
        late = begin(PREDICT, 13 * MIB, bytes(13 * MIB - 1))
        assert ["was slow" in read_answer(one).json["message"] for one in slow[1:]] == [True, True]
        late.close()
        eventually(lambda: calls(server) == 1)
        slow[0].sendall(body[-1:])
        assert read_answer(slow[0]).status == 200


def test_one_token_leaves_places_and_memory_to_the_others(tmp_path):
    (tmp_path / "tokens").write_text("".join(f"train {name * 16} name={name}\n" for name in "ab"))
    flags = ["--tokens", tmp_path / "tokens", "--max-request-bytes", "16MiB", *PATIENT]
    with serving(tmp_path / "store", *flags, token="a" * 16) as (server, begin):
        own, other = server.api, Api(server.address, token="b" * 16)
        outboxes = [queue.Queue() for _ in range(56)]
        uploads = [own.UploadDataset(iter(outbox.get, None)) for outbox in outboxes]
        for outbox, upload in zip(outboxes, uploads, strict=True):
            outbox.put({"manifest": manifest_of(*make_bags(seed=1))})
            next(upload)
        begin(PREDICT, 14 * MIB, bytes(14 * MIB - 1), f"Authorization: Bearer {'a' * 16}")
        eventually(lambda: server.metric("milserve_request_bytes") == 14 * MIB - 1)
        refused(own.ListJobs, "RESOURCE_EXHAUSTED", "other tokens")
        refused(lambda: own.Classify(of_mib(1)), "RESOURCE_EXHAUSTED", "other tokens")
        assert other.ListJobs().jobs and other.Classify(of_mib(1)).predictions
        for outbox in outboxes:
            outbox.put(None)


@pytest.mark.parametrize("path", [PREDICT, "/v2/models/m/infer"])
def test_json_is_not_parsed_for_a_caller_that_has_left(tmp_path, path):
    bag = np.ones((6000, 256))
    tensor = {"name": "instances", "datatype": "FP32", "shape": bag.shape, "data": bag.tolist()}
    body = json.dumps(predict_body(bag) if path == PREDICT else {"inputs": [tensor]}).encode()
    with serving(tmp_path) as (server, begin):
        pid = server.process.pid
        began = cpu_seconds(pid)
        assert request(server, path, body).status == 200
        whole = cpu_seconds(pid) - began
        connection = begin(path, len(body), body)
        eventually(lambda: server.metric("milserve_request_bytes") > len(body))
        connection.close()
        began = cpu_seconds(pid)
        eventually(lambda: server.metric("milserve_request_bytes") == 0)
        assert cpu_seconds(pid) - began < whole / 2
