"""It lets no one in where they do not belong, and it can be operated."""

import json
import os
import subprocess
import urllib.request

import grpc
import pytest
from harness import BIN, Api, Server, all_methods, code_of, make_bags

BAGS, LABELS = make_bags()
ROLES = ["read", "predict", "train", "admin"]
TOKENS = {role: f"secret-{role}-0123456789" for role in ROLES}
# The roles that may make each call.
ALLOWED = {
    None: "Check Watch ServerLive ServerReady",
    "read predict train admin": "ListModels GetModel GetModelHistory ModelReady ServerMetadata ModelMetadata",
    "predict train admin": "Predict PredictStream Classify Localize ClassifyStream LocalizeStream ModelInfer",
    "read train admin": "GetJob ListJobs WatchJob ReadPredictions ListPredictions CompareJobs GetHeatMap ListDatasets",
    "train admin": "CheckJob CreateJob CancelJob UploadDataset UploadInstanceDetails ExportModel SetThreshold",
    "admin": "DeleteDataset DeleteJob ImportModel PromoteModel RollbackModel UnpinModel DeleteModel",
}


@pytest.fixture
def tokens(tmp_path):
    lines = [f"{role.title()}\t{token}" for role, token in TOKENS.items()]
    (tmp_path / "tokens").write_text("\ufeff# as Notepad saves it\r\n\r\n" + "\r\n".join(lines))
    return tmp_path / "tokens"


def tls_flags(certificates):
    return ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]


def credentials(certificates, name=None):
    own = [(certificates / f"{name}.{kind}").read_bytes() for kind in ("key", "pem")] if name else []
    return grpc.ssl_channel_credentials((certificates / "ca.pem").read_bytes(), *own)


def refusal_to_start(tmp_path, *flags):
    done = subprocess.run([BIN / "milserved", *flags], capture_output=True, text=True, timeout=60, cwd=tmp_path)
    assert done.stdout == ""
    return done.returncode, done.stderr


def test_every_rpc_checks_its_role(tmp_path, tokens):
    assert sorted(" ".join(ALLOWED.values()).split()) == sorted(all_methods())
    with Server(tmp_path / "store", "--tokens", tokens) as server:
        for held in (None, "unknown", *ROLES):
            api = Api(server.address, token=TOKENS.get(held, held and TOKENS["admin"][:-1]))
            for needed, names in ALLOWED.items():
                for name in names.split():
                    code = code_of(
                        lambda name=name, api=api: next(api.Watch()) if name == "Watch" else getattr(api, name)()
                    )[0]
                    if needed and held not in ROLES:
                        assert code == "UNAUTHENTICATED", (held, name)
                    elif needed and held not in needed.split():
                        assert code == "PERMISSION_DENIED", (held, name)
                    else:
                        assert code in ("OK", "NOT_FOUND", "INVALID_ARGUMENT"), (held, name)
        reflect = server.api.channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        assert code_of(lambda: reflect(iter([b""])))[0] == "UNAUTHENTICATED"


@pytest.mark.parametrize("mutual", [False, True])
def test_tls_admits_only_those_it_should_and_health_has_its_own_plain_port(tmp_path, certificates, mutual):
    flags = [*tls_flags(certificates), "--health-listen", "127.0.0.1:0"]
    with Server(tmp_path, *flags, *(["--tls-client-ca", certificates / "ca.pem"] if mutual else [])) as server:
        outcomes = [
            code_of(Api(server.address, credentials(certificates, name)).ListJobs)[0]
            for name in ("client", None, "stranger")
        ]
        assert outcomes == ["OK"] + ["UNAVAILABLE" if mutual else "OK"] * 2
        assert code_of(server.api.ListJobs)[0] == "UNAVAILABLE"
        probe = Api(server.next_address("health"))
        assert probe.Check().status == 1
        assert code_of(probe.ListJobs)[0] == "UNIMPLEMENTED"


def test_it_does_not_listen_beyond_loopback_without_both_tls_and_authentication(tmp_path, tokens, certificates):
    for flags in ([], ["--tokens", tokens], tls_flags(certificates)):
        status, text = refusal_to_start(tmp_path, "--listen", "0.0.0.0:0", *flags)
        assert (status, "--allow-insecure-remote-access" in text) == (2, True)


def test_bad_settings_stop_it_with_their_cause_and_without_the_secret(tmp_path):
    (tmp_path / "short").write_text("admin hunter2\n")
    (tmp_path / "bare").write_text("hunter2-hunter2-hunter2\n")
    (tmp_path / "empty").write_text("")
    (tmp_path / "typo.ini").write_text("max-request = 3\n")
    for flags, expected, words in [
        (["--tokens", "short"], 1, "line 1 needs at least 16"),
        (["--tokens", "bare"], 1, "line 1 must be a role"),
        (["--tokens", "empty"], 1, "is empty"),
        (["--tls-cert", "short", "--tls-key", "short"], 1, "certificate and key"),
        (["--store", "s", "--database", "postgresql://u:hunter2@[/x"], 1, "must look like"),
        (["--model", "m=short"], 1, "not a milserve model"),
        (["--config", "typo.ini"], 2, "max-request"),
        (["--threads", "0"], 2, "--threads"),
    ]:
        status, text = refusal_to_start(tmp_path, "--listen", "127.0.0.1:0", *flags)
        assert (status, words in text, "hunter2" in text) == (expected, True, False), text


def test_flags_come_from_a_file_or_the_environment_and_a_bad_value_there_is_refused(tmp_path, tokens):
    (tmp_path / "milserved.ini").write_text(
        f'# comment\r\nstore = "{tmp_path / "from file"}"\r\nmax-dataset-bytes = 1KiB\r\n'
    )
    with Server(
        None, "--config", tmp_path / "milserved.ini", env=os.environ | {"MILSERVED_TOKENS": str(tokens)}
    ) as server:
        assert code_of(server.api.ListJobs)[0] == "UNAUTHENTICATED"
        assert code_of(lambda: Api(server.address, token=TOKENS["train"]).upload(BAGS, LABELS))[1].endswith("1024")
    assert (tmp_path / "from file" / "metadata.sqlite").exists()
    done = subprocess.run(
        [BIN / "milserved"], env={"MILSERVED_ROLE": "boss"}, capture_output=True, cwd=tmp_path, timeout=60
    )
    assert done.returncode == 2


def test_logs_and_metrics_are_well_formed_and_hold_nothing_of_users(tmp_path, tokens):
    with Server(
        tmp_path / "store", "--tokens", tokens, "--log-level", "debug", "--metrics-listen", "127.0.0.1:0"
    ) as server:
        api = Api(server.address, token=TOKENS["admin"])
        api.metadata.append(("x-request-id", 'trace"7'))
        api.train("m", api.upload(BAGS, LABELS))
        api.classify("m", BAGS[0])
        assert "7.777e+30" in code_of(lambda: api.classify("m", BAGS[0] * 0 + 7.777e30))[1]
        code_of(lambda: api.classify("secret-name", BAGS[0]))
        code_of(lambda: api.channel.unary_unary("/secret.Service/Method")(b""))
        assert server.metric('milserve_requests_total{code="OK",method="/milserve.v1.Prediction/Classify"}') == 1
        assert server.metric('milserve_jobs{state="succeeded"}') == server.metric("milserve_models_loaded") == 1
        page = urllib.request.urlopen(server.metrics_url).read()
    assert b"secret" not in page
    assert "secret" not in server.logged()
    assert "7.777" not in server.logged()
    lines = [json.loads(line) for line in server.logged().splitlines()]
    assert {line["request_id"] for line in lines if line.get("method", "").endswith("Classify")} == {'trace"7'}
