"""What names patients does not stay behind, and does not reach another caller."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest
from cli_support import ENDLESS, QUICK, command, run, witness_rows, write_rows
from harness import BIN, ROOT, Api, Server, eventually, make_bags, manifest_of, refused
from mounts import odd_mount

PYTHON = f"""
import sys, time
sys.path.insert(0, {str(ROOT / "client/python/src")!r})
import milserve, numpy
client = milserve.local(program={str(BIN / "milserved")!r}).client
bags = {{f"secret{{i}}": numpy.random.default_rng(i).normal(size=(5, 3)) for i in range(12)}}
client.train("m", bags, [0, 1] * 6, recipe="paper", concepts=2, width=1)
time.sleep(120)
"""


def holds_ids(folder):
    with suppress(OSError):
        return any(b"secret" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return False


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("client", ["command line", "python"])
def test_a_signal_to_all_processes_leaves_no_private_store(tmp_path, client, how):
    temporary = tmp_path / "tmp"
    (temporary / "milserve-notes").mkdir(mode=0o700, parents=True)
    data = write_rows(tmp_path / "data.csv", witness_rows(name="secret{}".format))
    words = [sys.executable, "-c", PYTHON] if client == "python" else command("--local", "evaluate", data, *ENDLESS)

    def run_another():
        run("--local", "train", tmp_path / "m.milserve", data, *QUICK, TMPDIR=str(temporary))

    (tmp_path / "one_group").touch()
    environment = odd_mount(tmp_path) | {"TMPDIR": str(temporary)}
    with subprocess.Popen(words, env=environment, stderr=subprocess.DEVNULL, start_new_session=True) as job:
        try:
            eventually(lambda: holds_ids(temporary))
            run_another()
            assert holds_ids(temporary)
        finally:
            os.killpg(job.pid, how)
    if how == signal.SIGKILL:
        assert holds_ids(temporary)
        run_another()
    eventually(lambda: [one.name for one in temporary.iterdir()] == ["milserve-notes"])


def test_an_erasure_waits_for_a_reader_of_the_database(server):
    dataset = server.api.upload(*make_bags(), id=[f"secret{i}" for i in range(24)])
    server.api.wait(server.api.CreateJob(dataset_id=dataset, cross_validate={"plan": {"folds": 2}}))
    with closing(sqlite3.connect(server.store / "metadata.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM jobs").fetchall()
        refused(lambda: server.api.DeleteDataset(id=dataset, erase=True), "FAILED_PRECONDITION", "not yet erased")
        assert not server.api.ListJobs().jobs
    eventually(lambda: not holds_ids(server.store))
    server.api.DeleteDataset(id=dataset, erase=True)
    refused(lambda: server.api.DeleteDataset(id=dataset, erase=True), "NOT_FOUND")


def test_a_job_has_the_description_that_its_own_caller_gave(tmp_path, database):
    (tmp_path / "tokens").write_text("".join(f"train {name * 16} name={name}\n" for name in "abc"))
    bags, labels = make_bags()
    with Server(tmp_path / "store", *database, "--tokens", tmp_path / "tokens", "--role", "serve") as server:
        apis = {name: Api(server.address, token=name * 16) for name in "abc"}
        dataset = apis["c"].upload(bags, labels)
        for name, file in (("a", "first.csv"), ("a", "a.csv"), ("b", "b.csv")):
            answers = apis[name].UploadDataset(manifest=manifest_of(bags, labels), description=file)
            assert list(answers)[-1].dataset.description == file
        assert [api.submit("m", dataset).dataset_description for api in apis.values()] == ["a.csv", "b.csv", ""]
