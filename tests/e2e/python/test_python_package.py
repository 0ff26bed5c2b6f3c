"""The Python package as it is shipped."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from harness import BIN, ROOT, TOOLS
from python_support import PACKAGE, milserve

# Needs only what the package requires, and must import nothing more.
MAIN_JOB = """
import sys
import numpy as np
from milserve import *

bags = np.random.default_rng(0).standard_normal((40, 8, 4))
bags[1::2, 3] += 5
labels = np.array(["normal", "tumour"] * 20)
with local() as client:
    model = client.train("m", bags[:30], labels[:30], positive_class="tumour", inner_folds=2, concepts=4, rounds=3)
    assert model.card["bags"] == 30
    assert client.evaluate(bags[30:], labels[30:], model=model).auc == 1
    assert client.predict(model, bags[30:]).labels.tolist() == labels[30:].tolist()
    assert client.localize(model, [np.tile(bags[31], (20_000, 1))], top=1)[0].ranking[0] % 8 == 3
    try:
        client.predict("absent", bags)
    except NotFoundError as error:
        print(error)
assert not {"pandas", "sklearn", "torch"} & sys.modules.keys()
print(sys.modules["milserve"].__file__)
"""


def run(*command, cwd, **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments, cwd):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", *arguments, *offline, cwd=cwd)


def assert_main_job_runs(python, installed):
    path = f"{BIN}:{os.environ['PATH']}"
    output = run(python, "-W", "ignore", "-c", MAIN_JOB, cwd=installed.parent, PYTHONPATH=str(installed), PATH=path)
    assert "absent" in output and str(installed) in output


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the package alone, so that building leaves nothing in the real one."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(PACKAGE, folder / "client/python", ignore=shutil.ignore_patterns("build", "*.egg-info"))
    shutil.copy(ROOT / ".gitignore", folder)
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        run("git", *settings, *command, cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.fixture(scope="module")
def from_wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", checkout / "client/python", cwd=folder)
    pip("install", "--target", "site", f"milserve-{milserve.__version__}-py3-none-any.whl", cwd=folder)
    return folder / "site"


@pytest.mark.parametrize("python", [sys.executable, TOOLS / "python"], ids=["debian", "conda-forge"])
def test_the_wheel_runs_the_main_job(from_wheel, python):
    if not os.path.exists(python):
        pytest.skip("needs tests/install-tools")
    assert (from_wheel / "milserve/py.typed").exists()
    assert_main_job_runs(python, from_wheel)


def test_it_installs_from_git(checkout, tmp_path):
    pip("install", "--target", "site", f"git+file://{checkout}#subdirectory=client/python", cwd=tmp_path)
    assert_main_job_runs(sys.executable, tmp_path / "site")


def test_the_descriptors_are_those_of_the_proto_files(tmp_path):
    run(PACKAGE / "update-schema", "fresh.binpb", cwd=tmp_path)

    def own_files(path):
        files = descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
        return {file.name: file for file in files if file.package == "milserve.v1"}

    shipped = own_files(PACKAGE / "src/milserve/api.binpb")
    assert shipped and shipped == own_files(tmp_path / "fresh.binpb"), "run client/python/update-schema"
    assert (PACKAGE / "src/milserve/words.txt").read_text() == (tmp_path / "words.txt").read_text()
    for name in shipped:
        with pytest.raises(KeyError):
            descriptor_pool.Default().FindFileByName(name)


def test_its_version_is_the_servers(tmp_path):
    assert run(BIN / "milserved", "--version", cwd=tmp_path).split() == ["milserved", milserve.__version__]


def test_the_manual_names_all_that_is_public():
    words = set(re.findall(r"\w+", (ROOT / "docs/python.md").read_text()))
    methods = {name for name in dir(milserve.Client) if not name.startswith("_")}
    assert {*milserve.__all__, *methods, "MILClassifier", "MILRegressor", "MILSurvival"} - words == set()


def test_the_manuals_examples_run(from_wheel, tmp_path):
    script = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL))
    path = f"{BIN}:{os.environ['PATH']}"
    output = run(sys.executable, "-c", script, cwd=tmp_path, PYTHONPATH=str(from_wheel), PATH=path)
    assert float(output.split()[0]) >= 0.8 and (tmp_path / "demo.model").exists()
