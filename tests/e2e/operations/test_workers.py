"""Workers that run out of memory, have too little, or are upgraded."""

import functools
import os
import resource
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from evidence_support import cross_validated, held_out
from harness import (
    ENDLESS,
    FAILED,
    QUEUED,
    QUICK,
    SANITIZED,
    SUCCEEDED,
    Server,
    eventually,
    make_bags,
    memory_mib,
    message,
)


@pytest.mark.skipif(SANITIZED, reason="sanitizers need their address space")
def test_a_job_that_runs_out_of_memory_fails_with_the_cause_and_holds_nothing(tmp_path):
    random = np.random.default_rng(0)

    def many_classes(count):
        return list(random.standard_normal((count, 1, 2), np.float32)), np.arange(count) % 100

    # With one arena, threads do not hold address space in reserve, so the limit bites at once.
    environment = os.environ | {"MALLOC_ARENA_MAX": "1"}
    settings = QUICK | {"jc2mil": {"concepts": 2, "width": 1, "rounds": 1}}
    with Server(tmp_path / "store", "--lease", 600, "--threads", 1, env=environment) as server:
        api = server.api
        api.train("wide", api.upload(*many_classes(300)), settings)
        large, small = api.upload(*many_classes(20_000)), api.upload(*make_bags())
        for spare in (20, 65):
            server.stop()
            server.start()
            api, pid = server.api, server.process.pid
            # It keeps the only thread busy until the limit is set.
            ahead = api.submit("endless", small, ENDLESS)
            job = api.CreateJob(dataset_id=large, test={"model": {"name": "wide"}})
            limit = int(memory_mib(pid, "VmSize") + spare) << 20
            resource.prlimit(pid, resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            api.CancelJob(id=ahead.id)
            eventually(functools.partial(ended, server, job), 300)
            resource.prlimit(pid, resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
            job = api.GetJob(id=job.id)
            assert (job.state == FAILED and "memory" in job.error) or (spare > 20 and job.state == SUCCEEDED), job.error
            api.train("small", small)


def ended(server, job):
    """Asks the database, since a server without memory may refuse calls."""
    with closing(sqlite3.connect(server.store / "metadata.sqlite")) as connection:
        return connection.execute("SELECT state FROM jobs WHERE id = ?", [job.id]).fetchone()[0] != QUEUED


def test_a_small_worker_leaves_large_jobs_for_one_that_fits(tmp_path, postgres):
    shared = (tmp_path / "store", "--database", postgres.new_database())
    with Server(*shared, "--role", "serve") as front, Server(*shared, "--training-memory", "32MiB"):
        api = front.api
        large = api.upload(*make_bags(24, rows=400, features=1024))
        jobs = [api.submit(f"large{i}", large) for i in range(4)]
        # The small worker passes the older, large jobs on its way to this one.
        api.train("small", api.upload(*make_bags()))
        waiting = [api.GetJob(id=job.id) for job in jobs]
        assert all((job.state, job.attempts) == (QUEUED, 0) and "memory" in job.waiting_for for job in waiting)
        with Server(*shared):
            assert [(job.state, job.attempts) for job in map(api.wait, jobs)] == [(SUCCEEDED, 1)] * 4


def test_folds_of_another_release_are_run_again(tmp_path):
    with Server(tmp_path / "store") as server:
        dataset = server.api.upload(*make_bags())
        whole = cross_validated(server.api, dataset)
    with Server(tmp_path / "store", "--role", "serve") as server:
        work = {"settings": QUICK, "plan": {"folds": 3}}
        job = server.api.CreateJob(dataset_id=dataset, cross_validate=work, evidence={"keep_heat_maps": True})
    stale = message("SplitResult", fold="stale", release="0.0.1", predictions=[{"probabilities": [0.5, 0.5]}])
    with closing(sqlite3.connect(tmp_path / "store" / "metadata.sqlite")) as connection, connection:
        connection.execute("UPDATE tasks SET done = 1, attempt = 1 WHERE part = 0")
        connection.execute(
            "INSERT INTO results SELECT job, 0, ? FROM tasks WHERE part = 0", [stale.SerializeToString()]
        )
    with Server(tmp_path / "store") as server:
        job = server.api.wait(job)
        assert job.report.figures == whole.report.figures and job.report.heat_maps.bags == 24
        assert held_out(server.api, job) == held_out(server.api, whole)
