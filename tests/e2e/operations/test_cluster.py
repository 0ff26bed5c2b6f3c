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
    ENDLESS,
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
STEPS = ("started", "task started", "task ended")


@pytest.fixture
def nodes(tmp_path, postgres):
    flags = ["--database", postgres.new_database(), "--lease", 2, "--threads", 1, "--max-attempts", 10]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Server(tmp_path, *flags, "--role", role)) for role in ("serve", "train", "all")]


def events(node, name):
    return [line for line in map(json.loads, node.logged().splitlines()) if line["event"] == name]


def freeze_at_work(node, front, submit):
    """Stops the process in the middle of a task, and returns that. Submits more jobs if it runs out."""

    def current():
        lines = [line for line in map(json.loads, node.logged().splitlines()) if line["event"] in STEPS]
        return lines[-1] if lines and lines[-1]["event"] == "task started" else None

    def caught():
        if all(job.state > RUNNING for job in front.api.ListJobs().jobs):
            submit()
        if not current():
            return None
        node.process.send_signal(signal.SIGSTOP)
        task = current()
        job = task and front.api.GetJob(id=task["job"])
        if job and (job.state, job.attempts) == (RUNNING, task["attempt"]):
            return task
        node.process.send_signal(signal.SIGCONT)
        return None

    return eventually(caught)


def test_roles_separate_the_work_and_folds_spread_over_the_workers(nodes):
    front, worker, both = nodes
    dataset = front.api.upload(BAGS, LABELS)
    endless = front.api.CreateJob(dataset_id=dataset, cross_validate={"settings": ENDLESS})
    eventually(lambda: events(worker, "task started") and events(both, "task started"))
    front.api.CancelJob(id=endless.id)
    job = front.api.wait(
        front.api.CreateJob(dataset_id=dataset, cross_validate={"settings": QUICK, "plan": {"folds": 8}})
    )
    assert (job.state, len(job.report.folds)) == (SUCCEEDED, 8)
    assert not events(front, "task started")
    for version in (1, 2):
        worker.api.train("m", dataset)
        for node in (front, both):
            eventually(lambda node=node, version=version: node.api.classify("m", BAGS[0]).model.version == version)
    assert code_of(lambda: worker.api.classify("m", BAGS[0]))[0] == "UNIMPLEMENTED"


def test_every_job_ends_once_through_kills_a_pause_and_a_database_restart(nodes, postgres):
    front, worker, both = nodes
    dataset = front.api.upload(BAGS, LABELS)
    front.api.train("m", dataset)
    with Load(front.address, lambda api: api.classify("m", BAGS[0]), 2, 0.02) as load:
        jobs = []

        def submit():
            jobs.append(front.api.submit(f"n{len(jobs)}", dataset, SLOW))

        for _ in range(count(8, 30)):
            submit()
        for node in (worker, both):
            freeze_at_work(node, front, submit)
            node.stop(signal.SIGKILL)
            node.start()

        stalled = freeze_at_work(worker, front, submit)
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
