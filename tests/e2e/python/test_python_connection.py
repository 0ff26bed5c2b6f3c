"""How the Python package reaches a server, outlasts it, and starts its own."""

import os
import pickle
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from harness import BIN, Server, eventually, make_bags
from python_support import ENDLESS, PACKAGE, QUICK, is_listening, milserve

BAGS, LABELS = make_bags()
TOKEN = "secret-0123456789abcdef"


def test_no_server_is_an_error_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"cannot reach a server at {address}. Start milserved"):
            milserve.Client(address, retry_for=1e6).train("m", BAGS, LABELS)


def test_tls_and_tokens(tmp_path, certificates, monkeypatch):
    (tmp_path / "tokens").write_text(f"predict {TOKEN}\n")
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    flags = ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]
    flags += ["--tls-client-ca", certificates / "ca.pem", "--tokens", tmp_path / "tokens"]
    files = {"tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
    tls = {option: certificates / name for option, name in files.items()}
    with Server(tmp_path / "store", *flags) as server:
        client = milserve.Client(server.address, token=TOKEN, **tls)
        assert pickle.loads(pickle.dumps(client)).list_models() == []
        with pytest.raises(milserve.PermissionDeniedError, match="train"):
            client.train("m", BAGS, LABELS)
        with pytest.raises(milserve.UnauthenticatedError, match="give token or token_file"):
            milserve.Client(server.address, **tls).list_models()
        with pytest.raises(milserve.UnavailableError, match="wants tls_cert"):
            milserve.Client(server.address, tls_ca=tls["tls_ca"]).check_health()
        with pytest.raises(milserve.UnavailableError, match="wants TLS"):
            milserve.Client(server.address).check_health()
        with pytest.raises(milserve.InvalidArgumentError, match="token_file") as raised:
            milserve.Client(server.address, token_file=TOKEN)
        assert TOKEN not in str(raised.value) + repr(client)

        for option, value in (tls | {"server": server.address, "token_file": tmp_path / "token"}).items():
            monkeypatch.setenv(f"MILSERVE_{option.upper()}", str(value))
        assert milserve.Client().list_models() == []


@pytest.mark.parametrize(
    ("address", "safe"),
    [
        *((one, True) for one in ("localhost:1", "127.0.0.2:1", "[::1]:1", "dns:///localhost:1", "unix:/none")),
        *((one, False) for one in ("host.invalid:1", "127.0.0.1.invalid:1", "localhost.invalid:1", "unix:1")),
        ("ipv4:127.0.0.1:1,192.0.2.1:1", False),
    ],
)
def test_a_token_leaves_the_machine_only_under_tls_or_on_request(address, safe, monkeypatch):
    opened = []
    monkeypatch.setattr("milserve._endpoint.Endpoint.open_channel", lambda endpoint: opened.append(endpoint))
    if safe:
        milserve.Client(address, token=TOKEN)
    else:
        with pytest.raises(milserve.InvalidArgumentError, match="insecure_token=True"):
            milserve.Client(address, token=TOKEN)
    assert len(opened) == safe
    milserve.Client(address)
    milserve.Client(address, token=TOKEN, tls=True)
    pickle.loads(pickle.dumps(milserve.Client(address, token=TOKEN, insecure_token=True)))
    monkeypatch.setenv("MILSERVE_INSECURE_TOKEN", "1")
    milserve.Client(address, token=TOKEN)
    assert len(opened) == safe + 5


def test_a_wait_and_a_prediction_outlast_a_restart(server):
    watching = threading.Event()
    client = milserve.Client(server.address, progress=lambda stage, _: stage == "Training" and watching.set())
    client.train("m", BAGS, LABELS, **QUICK)
    watching.clear()
    job = client.start_training("slow", BAGS, LABELS, **ENDLESS)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.wait, job, timeout=120)
        assert watching.wait(60)
        server.stop()
        with pytest.raises(milserve.UnavailableError, match="lost the server"):
            client.delete_model("m")
        predicting = threads.submit(client.predict, "m", BAGS)
        server.start()
        assert len(predicting.result()) == 24
        client.cancel_job(job)
        assert isinstance(waiting.exception(), milserve.JobError)


@pytest.mark.parametrize(
    ("code", "text", "call", "repeated"),
    [
        ("UNAVAILABLE", "stopping", lambda c: c.get_model("m"), True),
        ("CANCELLED", "cut off", lambda c: c.get_job("j"), True),
        ("INTERNAL", "a fault", lambda c: c.get_job("j"), False),
        ("RESOURCE_EXHAUSTED", "full; try again later", lambda c: c.get_model("m"), True),
        ("RESOURCE_EXHAUSTED", "too large", lambda c: c.get_model("m"), False),
        ("NOT_FOUND", "no model", lambda c: c.get_model("m"), False),
        ("UNAVAILABLE", "stopping", lambda c: c.delete_model("m"), False),
        ("UNAVAILABLE", "stopping", lambda c: c.delete_dataset("d"), False),
        ("UNAVAILABLE", "stopping", lambda c: c.import_model("m", __file__), False),
    ],
)
def test_only_what_is_safe_is_repeated(code, text, call, repeated):
    calls = []

    def refuse(requests, context):
        calls.append(context)
        context.set_trailing_metadata([("x-request-id", "1")])
        context.abort(grpc.StatusCode[code if len(calls) < 3 else "DATA_LOSS"], text)

    class Refuser(grpc.GenericRpcHandler):
        def service(self, details):
            return grpc.stream_stream_rpc_method_handler(refuse)

    server = grpc.server(ThreadPoolExecutor(1), [Refuser()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with pytest.raises(milserve.MilserveError, match=text):
            call(milserve.Client(f"127.0.0.1:{port}"))
    finally:
        server.stop(0).wait()
    assert len(calls) == (3 if repeated else 1)


@pytest.mark.parametrize("temporary", ["t", "a long name, with spaces?" * 5])
def test_local_is_for_its_owner_alone(tmp_path, monkeypatch, temporary):
    (tmp_path / temporary).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / temporary))
    with milserve.local(program=BIN / "milserved") as client:
        scheme, _, path = client.address.partition(":")
        assert (scheme, stat.S_IMODE(Path(path).parent.stat().st_mode)) == ("unix", 0o700)
        assert pickle.loads(pickle.dumps(client)).list_models() == []
        subprocess.run([BIN / "milserve", "--server", client.address, "models", "list"], check=True)
    assert not Path(path).parent.exists()


def test_local_keeps_a_named_store_and_nothing_else(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("PATH", str(BIN))
    monkeypatch.setenv("MILSERVED_TOKENS", "meant for another server")
    monkeypatch.setenv("MILSERVE_TLS", "1")
    with milserve.local(tmp_path / "store", threads=1) as client:
        model = client.train("m", BAGS, LABELS, **QUICK)
    with pytest.raises(milserve.FailedPreconditionError, match="closed"):
        client.list_models()
    with pytest.raises(KeyError), milserve.local(tmp_path / "store") as client:
        assert client.get_model("m") == model
        raise KeyError
    assert not is_listening(client.address)

    with pytest.raises(milserve.UnavailableError, match=r"did not start.*--threads"):
        milserve.local(threads=0)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(milserve.UnavailableError, match="cannot find the program 'milserved'"):
        milserve.local()
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("killed", [False, True])
def test_local_ends_with_python(tmp_path, killed):
    script = """
import gc, sys, milserve
client = milserve.local(program=sys.argv[1]).client
gc.collect()
client.check_health()
print(client.address, flush=True)
sys.stdin.read()
"""
    environment = os.environ | {"PYTHONPATH": str(PACKAGE / "src"), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", script, BIN / "milserved"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as python:
        address = python.stdout.readline().strip()
        assert is_listening(address)
        if killed:
            python.kill()
    eventually(lambda: not is_listening(address) and not list(tmp_path.iterdir()))
