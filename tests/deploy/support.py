"""What the checks of the deployments share."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e" / "support"))
from harness import BIN, ROOT, Server, make_bags

# Tools and images, kept between runs.
CACHE = Path(os.environ.get("MILSERVE_DEPLOY_CACHE", Path.home() / ".cache" / "milserve" / "deploy"))
# By the name of the port in the manifests.
LISTENERS = {
    "grpc": "MILSERVED_LISTEN",
    "http": "MILSERVED_HTTP",
    "health": "MILSERVED_HEALTH_LISTEN",
    "metrics": "MILSERVED_METRICS_LISTEN",
}


def run(*command, **options):
    """Returns the standard output of a command that must succeed."""
    done = subprocess.run([str(part) for part in command], stdout=subprocess.PIPE, text=True, check=False, **options)
    assert done.returncode == 0, f"{command} ended with {done.returncode}\n{done.stdout}"
    return done.stdout


def tool(name):
    """The path of one of conda-forge's programs."""
    tools = CACHE / "tools"
    if not (tools / "bin" / name).exists():
        packages = ["kubernetes-server", "kubernetes-client", "etcd", "docker-compose"]
        run("micromamba", "create", "-y", "-q", "-p", tools, "--override-channels", "-c", "conda-forge", *packages)
    return tools / "bin" / name


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="milserve-") as folder:
        yield Path(folder)


def documented(heading):
    """The first block of shell commands under a heading of the manual."""
    section = (ROOT / "docs" / "deployment.md").read_text().split(f"# {heading}\n")[1]
    return re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]


def make_secrets(home):
    """Runs the manual's commands, and returns the folder that they fill."""
    run("bash", "-euc", documented("Secrets"), env={"PATH": os.environ["PATH"], "HOME": home})
    return home / ".milserve"


def credentials(secrets):
    return ["--tls-ca", secrets / "server" / "tls.crt", "--token-file", secrets / "token"]


def write_table(path, seed):
    """Bag i is positive if i is odd, and then its witness is instance i % 10."""
    lines = ["bag_id,label,a,b,c,d,e,f"]
    for i, (bag, label) in enumerate(zip(*make_bags(seed=seed), strict=True)):
        lines += [",".join(map(str, [i, label, *row])) for row in np.roll(bag, i, axis=0)]
    path.write_text("\n".join(lines) + "\n")
    return path


def check_answers(milserve, folder):
    """Predicts and localizes new bags with the model `witness`. `milserve` runs the command line."""
    table = write_table(folder / "new.csv", seed=1)
    predictions = json.loads(milserve("predict", "witness", table, "--json"))["predictions"]
    assert [one["label"] for one in predictions] == ["0", "1"] * 12, predictions
    bags = json.loads(milserve("localize", "witness", table, "--top", "1", "--json"))["bags"]
    assert [bag["instances"][0]["index"] for bag in bags[1::2]] == [i % 10 for i in range(1, 24, 2)], bags


def main_job(milserve, folder):
    """Trains `witness` with the default recipe, and checks its answers."""
    job = json.loads(milserve("train", "witness", write_table(folder / "known.csv", seed=0), "--json"))
    assert job["state"] == "SUCCEEDED", job
    check_answers(milserve, folder)


def start_as_process(arguments, environment, mounts, database):
    """Starts the built server with a container's settings, moved to loopback and to the folders in `mounts`."""
    known = re.findall(r"MILSERVED_\w+", run(BIN / "milserved", "--help"))
    moved = {}
    for name, value in environment.items():
        assert name in known or not name.startswith("MILSERVE"), f"the server would ignore {name}"
        if value.startswith("/"):
            [mount] = [mount for mount in mounts if Path(value).is_relative_to(mount)]
            value = str(mounts[mount] / Path(value).relative_to(mount))
        moved[name] = "127.0.0.1:0" if name in LISTENERS.values() else value
    assert "MILSERVED_DATABASE" in moved
    return Server(None, *arguments, env=moved | {"MILSERVED_DATABASE": database})
