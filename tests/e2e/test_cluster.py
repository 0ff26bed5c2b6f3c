"""Several nodes on one PostgreSQL."""

import collections
import contextlib
import json
import signal
import subprocess
import time

import pytest
from harness import (
    BIN,
    QUICK,
    RUNNING,
    SUCCEEDED,
    Server,
    code_of,
    count,
    eventually,
    make_bags,
)
from load import Load

BAGS, LABELS = make_bags()
# Takes a good part of a second, so that a worker can be caught at it.
SLOW = {"recipe": "RECIPE_PAPER", "misboost": {"rounds": 250, "refined": 10}}


@pytest.fixture
def nodes(tmp_path, postgres):
    flags = ["--database", postgres.new_database(), "--lease", 2, "--threads", 1, "--max-attempts", 10]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Server(tmp_path, *flags, "--role", role)) for role in ("serve", "train", "all")]


def events(node, name):
    return [line for line in map(json.loads, node.logged().splitlines()) if line["event"] == name]


def freeze_at_work(node):
    """Stops the process in the middle of a task."""

    def caught():
        started = len(events(node, "task started"))
        eventually(lambda: len(events(node, "task started")) > started)
        node.process.send_signal(signal.SIGSTOP)
        if json.loads(node.logged().splitlines()[-1])["event"] == "task started":
            return True
        node.process.send_signal(signal.SIGCONT)
        return False

    eventually(caught)


def test_roles_separate_the_work_and_folds_spread_over_the_workers(nodes):
    front, worker, both = nodes
    dataset = front.api.upload(BAGS, LABELS)
    job = front.api.wait(
        front.api.CreateJob(dataset_id=dataset, cross_validate={"settings": SLOW, "plan": {"folds": 8}})
    )
    assert (job.state, len(job.report.folds)) == (SUCCEEDED, 8)
    assert [bool(events(node, "task started")) for node in nodes] == [False, True, True]
    for version in (1, 2):
        worker.api.train("m", dataset)
        for node in (front, both):
            eventually(lambda node=node, version=version: node.api.classify("m", BAGS[0]).model.version == version, 2)
    assert code_of(lambda: worker.api.classify("m", BAGS[0]))[0] == "UNIMPLEMENTED"


def test_every_job_ends_once_through_kills_a_pause_and_a_database_restart(nodes, postgres):
    front, worker, both = nodes
    dataset = front.api.upload(BAGS, LABELS)
    front.api.train("m", dataset)
    with Load(front.address, lambda api: api.classify("m", BAGS[0]), 2, 0.02) as load:
        jobs = [front.api.submit(f"n{i}", dataset, SLOW) for i in range(count(16, 30))]
        for node in (worker, both):
            freeze_at_work(node)
            node.stop(signal.SIGKILL)
            node.start()

        freeze_at_work(worker)
        stalled = events(worker, "task started")[-1]
        postgres.stop("immediate")
        try:
            code, text = code_of(lambda: front.api.submit("late", dataset))
            assert (code, "database is unavailable" in text) == ("UNAVAILABLE", True)
            assert front.api.GetModel(model={"name": "m"}).version.serving
            time.sleep(1)
        finally:
            postgres.start()
        eventually(
            lambda: (
                front.api.GetJob(id=stalled["job"]).attempts > stalled["attempt"]
                or front.api.GetJob(id=stalled["job"]).state > RUNNING
            )
        )
        worker.process.send_signal(signal.SIGCONT)
        ended = [front.api.wait(job) for job in jobs]
        eventually(lambda: events(worker, "task ended")[-1]["time"] > stalled["time"])

    assert set(load.codes) == {"OK"}
    assert {(job.state, job.model.version) for job in ended} == {(SUCCEEDED, 1)}
    made = collections.Counter(one.job_id for one in front.api.ListModels().versions if one.id.name != "m")
    assert made == {job.id: 1 for job in jobs}
    assert any(job.attempts > 1 for job in ended)
    assert front.api.train("late", dataset, QUICK).model.version == 1
    print(f"{len(ended)} jobs, {sum(job.attempts > 1 for job in ended)} run again; {load.codes['OK']} predictions")


def test_a_sqlite_store_is_not_taken_for_a_postgresql_one_and_its_models_move_up(server, nodes, postgres):
    server.api.train("m", server.api.upload(BAGS, LABELS))
    nodes[0].api.ImportModel(name="m", chunk=server.api.export("m"))
    assert nodes[2].api.classify("m", BAGS[0]) == server.api.classify("m", BAGS[0])
    flags = ["--store", server.store, "--database", postgres.new_database(), "--listen", "127.0.0.1:0"]
    done = subprocess.run([BIN / "milserved", *flags], capture_output=True, text=True, timeout=60)
    assert (done.returncode, "different stores" in done.stderr) == (1, True)
