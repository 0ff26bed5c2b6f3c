"""What can be checked of deploy/ and the Dockerfile in seconds. The scripts in tests/deploy do the rest."""

import re
import subprocess
import urllib.request

import grpc
import pytest
from harness import BIN, QUICK, ROOT, TOOLS, Api, Server, eventually, make_bags

RULES = ROOT / "deploy/prometheus/alerts.yaml"
MANUAL = (ROOT / "docs/operations.md").read_text()


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_promtool_accepts_the_rules_and_each_fires_when_it_should():
    if not (TOOLS / "promtool").exists():
        pytest.skip("needs tests/install-tools")
    output_of(TOOLS / "promtool", "check", "rules", "--lint-fatal", RULES)
    output_of(TOOLS / "promtool", "test", "rules", ROOT / "tests/deploy/alerts_test.yaml")


def test_each_alert_has_a_test_and_advice():
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r'alertname="(\w+)"', (ROOT / "tests/deploy/alerts_test.yaml").read_text()))
    assert alerts == set(re.findall(r"^\| `(Milserve\w+)`", MANUAL, re.MULTILINE))


def test_the_server_exports_every_series_that_the_rules_use_and_the_manual_names_all(tmp_path, certificates):
    secure = ["--tls-cert", certificates / "server.pem", "--tls-key", certificates / "server.key"]
    bags, labels = make_bags()
    with Server(tmp_path, "--metrics-listen", "127.0.0.1:0", *secure) as server:
        trust = grpc.ssl_channel_credentials((certificates / "ca.pem").read_bytes())
        api = Api(server.address, trust)
        dataset = api.upload(bags, labels)
        api.train("m", dataset)
        sound = set((tmp_path / "blobs").iterdir())
        api.train("m", dataset, QUICK | {"seed": 1})
        server.stop()
        for path in set((tmp_path / "blobs").iterdir()) - sound:
            path.write_bytes(b"damaged")
        server.start()
        api = Api(server.address, trust)
        eventually(lambda: api.classify("m", bags[0]).model.version == 1)
        api.Check()

        def scrape():
            text = urllib.request.urlopen(server.metrics_url).read().decode()
            return "Health/Check" in text and text

        exported = eventually(scrape)

    series = [line.rpartition(" ")[0] for line in exported.splitlines() if line.startswith("milserve_")]
    used = re.findall(r"(milserve_\w+)(?:\{(.*?)\})?", RULES.read_text())
    assert len(used) > 15
    for name, matchers in used:
        own = [one for one in series if one.partition("{")[0] == name]
        # No call has failed here, so of `code` only the label is there.
        wanted = [label + "=" if label == "code" else f'{label}="{value}"' for label, value in pairs(matchers, "=")]
        assert any(all(part in one for part in wanted) for one in own), (name, matchers)
        for label, pattern in pairs(matchers, "!~"):
            values = [dict(pairs(one, "="))[label] for one in own]
            assert [value for value in values if re.fullmatch(pattern, value)] == ["/grpc.health.v1.Health/Check"]
    codes = re.findall(r"\w+", " ".join(re.findall(r'code=~?"(.*?)"', RULES.read_text())))
    assert set(codes) <= {code.name for code in grpc.StatusCode}
    assert {name for name in re.findall(r"# TYPE (milserve_\w+)", exported) if f"`{name}`" not in MANUAL} == set()


def pairs(labels, operator):
    return re.findall(rf'(\w+){operator}"(.*?)"', labels)


def test_the_manuals_name_every_flag_of_the_server():
    names = ("operations", "deployment", "security", "storage", "api", "http")
    pages = "".join((ROOT / "docs" / f"{name}.md").read_text() for name in names)
    flags = set(re.findall(r"--[a-z-]+", output_of(BIN / "milserved", "--help"))) - {"--help", "--version"}
    assert flags - set(re.findall(r"--[a-z-]+", pages)) == set()


def test_the_server_knows_every_variable_that_the_deployments_set():
    files = [ROOT / "Dockerfile", ROOT / "deploy/compose.yaml", *(ROOT / "deploy/kubernetes").iterdir()]
    used = {name for path in files for name in re.findall(r"MILSERVED_\w+", path.read_text())}
    assert "MILSERVED_HTTP" in used and used <= set(
        re.findall(r"MILSERVED_\w+", output_of(BIN / "milserved", "--help"))
    )


def test_the_dockerfile_uses_nothing_that_only_buildkit_has():
    text = (ROOT / "Dockerfile").read_text()
    assert not re.findall(r"^RUN\s+--|^(?:COPY|ADD)\s.*--(?!from|chown)\w+|<<|^#\s*syntax", text, re.MULTILINE)
    sent = {line.removeprefix("!") for line in (ROOT / ".dockerignore").read_text().splitlines()}
    assert set(re.findall(r"deploy/[\w-]+", text)) <= sent


def test_the_image_would_get_the_libraries_and_licences_of_this_build():
    script = ROOT / "deploy/debian-libraries"
    linked = output_of(script, "linked", BIN / "milserved", BIN / "milserve").split()
    assert {"libpq5", "libsqlite3-0", "liblzf1"} <= set(linked)
    if not (BIN.parent / "build.ninja").exists():
        pytest.skip("needs a build folder of Ninja's")
    compiled = output_of(script, "compiled", BIN.parent).split()
    assert {"libeigen3-dev", "libcli11-dev", "libfast-float-dev"} <= set(compiled)
    output_of("ls", *(f"/usr/share/doc/{package}/copyright" for package in compiled))
