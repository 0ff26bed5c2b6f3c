#!/usr/bin/python3
"""Applies deploy/kubernetes to a real control plane, then runs the pods' settings as plain processes.

Needs the build and micromamba. The cluster has no node, so no pod starts.
"""

import base64
import contextlib
import functools
import itertools
import json
import os
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path
from secrets import token_hex

import grpc
from support import LISTENERS, credentials, documented, main_job, make_secrets, run, scratch, start_as_process, tool

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e" / "support"))
from harness import BIN, ROOT, Api, Postgres, eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def daemon(folder, name, **flags):
    command = [tool(name), *(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())]
    log = folder / f"{name}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, env={}, stdout=output, stderr=output) as process,
    ):
        try:
            yield
        finally:
            if process.poll() is not None:
                print(log.read_text()[-2000:])
            process.kill()


@contextlib.contextmanager
def control_plane(folder):
    """Yields an environment in which kubectl talks to a throwaway cluster on loopback."""
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    token = token_hex()
    (folder / "users.csv").write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key")
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "certificates/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "milserve"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    environment = {
        "HOME": folder,
        "KUBECONFIG": folder / "kubeconfig",
        "PATH": f"{tool('kubectl').parent}:{os.environ['PATH']}",
    }

    def ready():
        time.sleep(1)
        command = ["kubectl", "get", "--raw=/readyz"]
        return subprocess.run(command, env=environment, capture_output=True, check=False).returncode == 0

    with (
        daemon(
            folder,
            "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        ),
        daemon(
            folder,
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir="certificates",
            token_auth_file="users.csv",
            authorization_mode="RBAC",
            service_cluster_ip_range="192.0.2.0/24",
            service_account_issuer="test",
            service_account_key_file="accounts.key",
            service_account_signing_key_file="accounts.key",
        ),
    ):
        eventually(ready, 120)
        controllers = "serviceaccount,deployment,replicaset,horizontalpodautoscaling,disruption"
        with daemon(
            folder,
            "kube-controller-manager",
            kubeconfig="kubeconfig",
            controllers=controllers,
            secure_port=0,
            leader_elect="false",
        ):
            yield environment


def check_objects(environment):
    """Returns a pod of each role, and the data of all config maps and secrets by name."""

    def get(what, *flags):
        time.sleep(0.5)
        return json.loads(run("kubectl", "get", what, *flags, "-o", "json", env=environment))

    # Pod security admits pods, not Deployments. The second serving pod is the autoscaler's.
    eventually(lambda: len(get("pods")["items"]) == 4)
    eventually(lambda: get("pdb/milserve-serve")["status"]["expectedPods"] == 2)
    for service in get("services")["items"]:
        selector = ",".join(f"{key}={value}" for key, value in service["spec"]["selector"].items())
        assert ["--role=serve" in container_of(pod)["args"] for pod in get("pods", "-l", selector)["items"]] == [
            True
        ] * 2
    command = ["kubectl", "run", "unrestricted", "--image=milserve", "--dry-run=server"]
    refused = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert 'is forbidden: violates PodSecurity "restricted' in refused.stderr, refused

    data = {one["metadata"]["name"]: one["data"] for one in get("configmaps")["items"]}
    for one in get("secrets")["items"]:
        data[one["metadata"]["name"]] = {key: base64.b64decode(text).decode() for key, text in one["data"].items()}
    return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in get("pods")["items"]}, data


def container_of(pod):
    [container] = pod["spec"]["containers"]
    return container


def start_pod(data, folder, database, pod, **changed_flags):
    """Does the kubelet's part: fills in the variables and the volumes, starts the server and probes it."""
    container = container_of(pod)
    environment = dict(data[container["envFrom"][0]["configMapRef"]["name"]])
    for variable in container["env"]:
        source = variable["valueFrom"]["secretKeyRef"]
        environment[variable["name"]] = data[source["name"]][source["key"]]
    for volume in pod["spec"]["volumes"]:
        (folder / volume["name"]).mkdir(exist_ok=True)
        for name, text in data[volume["secret"]["secretName"]].items() if "secret" in volume else []:
            (folder / volume["name"] / name).write_text(text)
    for port in container["ports"]:
        assert environment[LISTENERS[port["name"]]] == f"0.0.0.0:{port['containerPort']}"
    for probe in ("startupProbe", "readinessProbe"):
        assert environment["MILSERVED_HEALTH_LISTEN"] == f"0.0.0.0:{container[probe]['grpc']['port']}"

    flags = dict(argument.split("=") for argument in container["args"])
    flags |= {f"--{flag.replace('_', '-')}": value for flag, value in changed_flags.items()}
    mounts = {mount["mountPath"]: folder / mount["name"] for mount in container["volumeMounts"]}
    return start_as_process([f"{flag}={value}" for flag, value in flags.items()], environment, mounts, database)


@contextlib.contextmanager
def service_of(nodes):
    """Like a Service, gives each connection to one node for good. Yields its address."""
    ports = itertools.cycle(int(node.address.split(":")[1]) for node in nodes)

    def relay(client, *_):
        with socket.create_connection(("127.0.0.1", next(ports))) as node, contextlib.suppress(ConnectionError):
            while True:
                for source in select.select([client, node], [], [])[0]:
                    if not (received := source.recv(65536)):
                        return
                    (node if source is client else client).sendall(received)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def check_balancing(nodes, secrets):
    """One long-lived channel must reach every node, with no call failing on the way."""
    authority = grpc.ssl_channel_credentials((secrets / "server" / "tls.crt").read_bytes())
    token = (secrets / "token").read_text().strip()

    def has_been_called(node):
        return "Models/ListModels" in urllib.request.urlopen(node.metrics_url).read().decode()

    assert not any(map(has_been_called, nodes))
    with service_of(nodes) as address:
        api = Api(address, authority, token)
        eventually(lambda: api.ListModels().versions and all(map(has_been_called, nodes)))


def main(folder):
    secrets = make_secrets(folder)
    with control_plane(folder) as environment:
        commands = 'kubectl() { command kubectl --warnings-as-errors "$@"; }\n' + documented("Kubernetes")
        print(run("bash", "-euc", commands, cwd=ROOT, env=environment), end="")
        pods, data = check_objects(environment)
    print(run(tool("kube-apiserver"), "--version").strip(), "admits all four pods as restricted")

    with Postgres() as postgres, contextlib.ExitStack() as stack:
        start = functools.partial(start_pod, data, folder, postgres.new_database())
        serving = [stack.enter_context(start(pods["serve"], max_connection_age=1, shutdown_delay=0)) for _ in range(2)]
        for node in [*serving, stack.enter_context(start(pods["train"]))]:
            probe = container_of(pods["serve"])["livenessProbe"]["httpGet"]
            url = f"{probe['scheme'].lower()}://{node.next_address(probe['port'])}{probe['path']}"
            trust = ssl.create_default_context(cafile=secrets / "server" / "tls.crt")
            assert urllib.request.urlopen(url, context=trust).status == 200
            assert node.metric("milserve_database_up") == 1
            run(BIN / "milserve", "--server", node.next_address("health"), "health")
        reach = [BIN / "milserve", "--server", serving[0].address, *credentials(secrets)]
        main_job(lambda *words: run(*reach, *words), folder)
        check_balancing(serving, secrets)
    print("processes with the pods' settings run the main job, and one channel moves between them")


if __name__ == "__main__":
    with scratch() as temporary:
        main(temporary)
