#!/usr/bin/python3
"""Builds the Dockerfile with buildah, and runs the image. Needs what containers.py needs, and micromamba.

Arguments go to `buildah build`, such as `--build-arg JOBS=1`.
"""

import contextlib
import shlex
import subprocess
import sys
from pathlib import Path

from containers import CACHE, Container, base_image, buildah, container_of, micromamba_image, private_network
from support import ROOT, check_answers, credentials, documented, main_job, make_secrets, run, scratch

IMAGE = "localhost/milserve"


def build():
    bases = {"MICROMAMBA": micromamba_image(), "BUILD": base_image(), "RUNTIME": base_image()}
    arguments = [f"--build-arg={stage}_IMAGE={image}" for stage, image in bases.items()]
    log = CACHE / "image.log"
    print(f"building; see {log}", flush=True)
    buildah("build", "--layers", "--pull-never", "--logfile", log, "-t", IMAGE, *arguments, *sys.argv[1:], ROOT)


def documented_flags(heading):
    """What follows the image's name in the manual's `docker run` line."""
    [line] = [line for line in documented(heading).replace("\\\n", "").splitlines() if line.startswith("docker run")]
    words = shlex.split(line)
    return words[words.index("milserve") + 1 :]


def outcome(command):
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)


def check_contents(container):
    programs = {path.name for folder in ("bin", "local/bin") for path in Path(container.root, "usr", folder).iterdir()}
    assert not programs & {"cc", "gcc", "g++", "clang", "as", "ld", "cmake", "protoc"}
    assert container.config["User"] == "10001:10001"
    assert list(container.config["Volumes"]) == ["/data"]
    libraries = run(*container.command("ldd", "/usr/local/bin/milserved", volumes={}))
    for name in ("libgrpc++", "libprotobuf", "libssl", "libcrypto"):
        assert f"=> /opt/grpc/lib/{name}.so" in libraries, libraries
    for folder, library in [("opt/grpc", "libgrpc-*/LICENSE*"), ("usr/local/share", "libeigen3-dev/copyright")]:
        assert list(Path(container.root, folder, "licenses").glob(library)), library
    assert Path(container.root, "usr/share/doc/libpq5/copyright").exists()
    assert "Read-only" in outcome(container.command("touch", "/data/file", volumes={})).stderr
    refused = outcome(container.command(*container.config["Entrypoint"], volumes={}))
    assert refused.returncode == 2 and "needs TLS" in refused.stderr, refused

    for program in ("milserved", "milserve"):
        print(run(*container.command(program, "--version", volumes={})), end="")
    print("gRPC", next(word for word in libraries.split() if word.startswith("libgrpc++.so.")).split(".so.")[1])
    print(round(int(run("du", "-sb", container.root).split()[0]) / 1e6), "MB unpacked")


@contextlib.contextmanager
def serving(container, flags, **how):
    health = container.command(
        *container.config["Healthcheck"]["Test"][1:], variables=["MILSERVE_TLS_CA=/secrets/tls.crt"], **how
    )
    assert outcome(health).returncode == 1
    command = container.command(*container.config["Entrypoint"], *flags, "--log-level=warning", **how)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "listening on 0.0.0.0:50051\n"
            assert server.stdout.readline() == "http on 0.0.0.0:8080\n"
            run(*health)
            yield
        finally:
            server.terminate()
    assert server.returncode == 0


def check_deployments(container, folder):
    secrets = make_secrets(folder)
    store, models, files = (folder / name for name in ("store", "models", "files"))
    for made in (store, models, files):
        made.mkdir()
        made.chmod(Path(container.root, "data").stat().st_mode)

    def client(*words):
        volumes = {"/secrets": secrets, str(files): files, "/models": models}
        return container.command("milserve", *words, volumes=volumes, user="0:0")

    def milserve(*words):
        return run(*client(*credentials(Path("/secrets")), *words))

    flags, volumes = documented_flags("Container"), {"/secrets": secrets / "server", "/data": store}
    with serving(container, flags, volumes=volumes):
        assert "token" in outcome(client("--tls-ca", "/secrets/server/tls.crt", "models", "list")).stderr
        main_job(milserve, files)
        milserve("models", "export", "witness", "/models/tumour.model")
    with serving(container, flags, volumes=volumes):
        check_answers(milserve, files)
    print("the main job runs with TLS and a token, and the model outlasts a restart")

    volumes = {"/secrets": secrets / "server", "/models": models}
    flags = [flag.replace("tumour=", "witness=") for flag in documented_flags("A fixed model")]
    with serving(container, flags, volumes=volumes, user="54321:54321"):
        check_answers(milserve, files)
        assert "--store" in outcome(client(*credentials(Path("/secrets")), "train", "a", files / "known.csv")).stderr
    print("--model answers with no store, on a read-only root, as user 54321")


if __name__ == "__main__":
    build()
    with container_of(IMAGE) as name, private_network() as network, scratch() as temporary:
        check_contents(Container(name, network))
        check_deployments(Container(name, network), temporary)
