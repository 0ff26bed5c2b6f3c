"""How `milserve` reaches its server: credentials, absence, restarts and retries."""

import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from cli_support import ENDLESS, QUICK, answer, command, refusal, run, save_h5, witness_rows, write, write_rows
from harness import RUNNING, Server, eventually

TOKEN = "a-token-that-is-long-enough-0123456789"


def test_no_server_is_an_error_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for arguments in (["health"], ["models", "list"], ["jobs", "watch", "1"]):
            refusal(*arguments, "--server", address, says=[f"no server answers at {address}", "Start milserved"])


def test_mutual_tls_and_a_token(tmp_path, certificates):
    ca, tokens = certificates / "ca.pem", write(tmp_path, f"admin {TOKEN}\n", "tokens")
    flags = ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]
    with Server(tmp_path / "store", *flags, "--tls-client-ca", ca, "--tokens", tokens) as server:
        models = ["models", "list", "--server", server.address]
        mine = ["--tls-cert", certificates / "client.pem", "--tls-key", certificates / "client.key"]
        token = write(tmp_path, TOKEN + "\r\n", "token")
        assert answer(*models, "--tls-ca", ca, *mine, "--token-file", token) == {"models": []}
        environment = {"TLS_CA": ca, "TLS_CERT": mine[1], "TLS_KEY": mine[3], "TOKEN_FILE": token}
        run(*models, **{f"MILSERVE_{name}": str(path) for name, path in environment.items()})

        refusal(*models, says=["add --tls"])
        refusal(*models, "--tls", *mine, says=["--tls-ca"])
        refusal(*models, "--tls-ca", certificates / "stranger.pem", *mine, says=["--tls-ca"])
        refusal(*models, "--tls-ca", ca, says=["--tls-cert"])
        refusal(*models, "--tls-ca", ca, *mine[:2], says=["both --tls-cert and --tls-key"])
        refusal(*models, "--tls-ca", ca, *mine, says=["--token-file"])
        assert TOKEN not in refusal(*models, "--token-file", tokens, says=["one token"])


@pytest.mark.parametrize("address", ["host.invalid:1", "127.host.invalid:1", "localhost.invalid:1", "dns:///a.invalid"])
def test_a_token_is_not_sent_in_the_clear_to_another_machine(tmp_path, address):
    # The data is missing, so the command could not get as far as a connection in any case.
    train = ["train", "m", tmp_path / "absent.csv", "--server", address, "--token-file", write(tmp_path, TOKEN)]
    refusal(*train, says=[address, "--tls", "--insecure-token"], MILSERVE_INSECURE_TOKEN="0")


def test_a_token_goes_without_tls_to_loopback_or_on_request(tmp_path):
    with Server(tmp_path / "store", "--tokens", write(tmp_path, f"admin {TOKEN}\n", "tokens")) as server:
        models = ["models", "list", "--token-file", write(tmp_path, TOKEN), "--server"]
        assert answer(*models, server.address) == {"models": []}
        # The same socket, in a notation that the client does not know for loopback.
        unusual = f"ipv4:{server.address}"
        refusal(*models, unusual, says=["--insecure-token"])
        assert answer(*models, unusual, "--insecure-token", no_grpc_proxy="127.0.0.1") == {"models": []}
        assert answer(*models, unusual, MILSERVE_INSECURE_TOKEN="1", no_grpc_proxy="127.0.0.1") == {"models": []}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_waiting_train_outlasts_a_restart(server, tmp_path, how):
    data = write_rows(tmp_path / "train.csv", witness_rows())
    train = command("train", "m", data, *ENDLESS, "--server", server.address)
    with subprocess.Popen(train, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
        job = next(line for line in waiting.stderr if line.startswith("job ")).split()[1]
        eventually(lambda: server.api.GetJob(id=job).state == RUNNING)
        server.stop(how)
        server.start()
        server.cli("jobs", "cancel", job)
        assert "CANCELLED" in waiting.stdout.read()


class Relay(grpc.GenericRpcHandler):
    """Passes calls on to a real server, but first spoils some: `faults[method]` lists how."""

    def __init__(self, server, faults):
        self.upstream, self.faults, self.calls = server.api.channel, faults, []
        self.server = grpc.server(ThreadPoolExecutor(4), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def service(self, details):
        name = details.method.rsplit("/", 1)[1]

        def relay(requests, context):
            self.calls.append(name)
            if self.faults.get(name, [])[:1] == [grpc.StatusCode.ABORTED]:
                context.abort(self.faults[name].pop(0), "nothing was changed")
            answers = self.upstream.stream_stream(details.method)(requests)
            if self.faults.get(name):
                next(answers)  # The server has acted, and its answer is lost.
                answers.cancel()
                fault = self.faults[name].pop(0)
                if not callable(fault):
                    context.abort(fault, "spoilt")
                fault()
                context.abort(grpc.StatusCode.UNAVAILABLE, "spoilt")
            yield from answers

        return grpc.stream_stream_rpc_method_handler(relay)

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(0).wait()


def test_only_safe_calls_are_repeated(server, tmp_path):
    data = write_rows(tmp_path / "train.csv", witness_rows())
    lost, full = grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED
    cut_off = grpc.StatusCode.CANCELLED
    faults = {name: [cut_off, lost] for name in ("UploadDataset", "CreateJob", "WatchJob", "ImportModel")}
    with Relay(server, faults) as relay:
        via = ["--server", relay.address]
        assert answer("train", "m", data, *QUICK, *via)["state"] == "SUCCEEDED"
        assert relay.calls.count("CreateJob") == 3
        assert len(server.cli("jobs", "list")["jobs"]) == 1

        faults["CreateJob"] = [full]
        refusal("train", "m", data, *QUICK, *via, says=["spoilt"])
        server.cli("models", "export", "m:1", tmp_path / "file")
        refusal("models", "import", "copy", tmp_path / "file", *via, says=["cut the call off", "spoilt"])
        assert relay.calls.count("ImportModel") == 1

        np.save(tmp_path / "large.npy", np.ones((100_000, 6), np.float32))
        faults.update(Predict=[full, lost, cut_off], LocalizeStream=[full])
        assert answer("predict", "m:1", data, *via) == server.cli("predict", "m:1", data)
        (bag,) = answer("localize", "m:1", tmp_path / "large.npy", *via)["bags"]
        assert len(bag["instances"]) == 100_000


def test_an_aborted_call_is_repeated_even_if_it_is_not_safe(server, tmp_path):
    server.cli("train", "m", write_rows(tmp_path / "train.csv", witness_rows()), *QUICK)
    server.cli("models", "export", "m", tmp_path / "file")
    aborted = grpc.StatusCode.ABORTED
    with Relay(server, {"ImportModel": [aborted], "DeleteModel": [aborted, aborted]}) as relay:
        assert answer("models", "import", "copy", tmp_path / "file", "--server", relay.address)["version"] == 1
        assert answer("models", "delete", "copy", "--server", relay.address)["deleted_versions"] == [1]
        assert (relay.calls.count("ImportModel"), relay.calls.count("DeleteModel")) == (2, 3)


@pytest.mark.parametrize(
    ("name", "save"), [("bag.npy", np.save), ("bag.h5", lambda path, bag: save_h5(path, features=bag))]
)
@pytest.mark.parametrize("rows", [5, 9])
def test_a_file_that_changes_during_a_command_is_refused(server, tmp_path, name, save, rows):
    server.cli("train", "m", write_rows(tmp_path / "train.csv", witness_rows()), *QUICK)
    (folder := tmp_path / "bags").mkdir()
    labels = write(tmp_path, "slide_id,label\nbag,tumour\n")
    for method, use in {"Predict": ["predict", "m"], "UploadDataset": ["evaluate", "--model", "m"]}.items():
        save(folder / name, np.zeros((5, 6), np.float32))
        with Relay(server, {method: [lambda: save(folder / name, np.ones((rows, 6), np.float32))]}) as relay:
            via = ["--server", relay.address]
            refusal(*use, folder, "--labels", labels, *via, says=[f"{name} changed while it was read"])


def test_one_version_answers_a_whole_command(server, tmp_path):
    data = write_rows(tmp_path / "train.csv", witness_rows())
    server.cli("train", "m", data, *QUICK)
    expected = server.cli("predict", "m", data)

    def publish_another():
        server.cli("train", "m", data, *QUICK, "--set", "concepts=2")

    with Relay(server, {"Predict": [publish_another]}) as relay:
        assert answer("predict", "m", data, "--server", relay.address) == expected
    assert server.cli("predict", "m", data)["predictions"] != expected["predictions"]
