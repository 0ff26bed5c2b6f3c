"""What an earlier release stored."""

import json
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest
from harness import QUICK, ROOT, SUCCEEDED, Server, make_bags, message, numbers_in

FIXTURES = ROOT / "tests" / "fixtures"


def unpacked(release, folder):
    with tarfile.open(release / "store.tar.gz") as archive:
        archive.extractall(folder)
    return folder / "store"


@pytest.mark.parametrize("release", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_what_a_release_stored_still_opens_whole(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    with Server(unpacked(release, tmp_path), "--model", f"file={release / 'tuned.model'}") as server:
        api = server.api
        for name, answer in expected["localized"].items():
            width = api.GetModel(model={"name": name}).signature.features
            bag = {
                "instances": {"features": width, "values": expected["bag"]},
                "covariates": expected.get("covariates"),
            }
            found = api.Localize(model={"name": name}, bags=[bag]).bags[0]
            assert [found.score, *found.instances.contributions] == pytest.approx(answer, abs=1e-4)
            if name in expected.get("answers", ()):
                assert numbers_in(found) == pytest.approx(expected["answers"][name], abs=1e-4)
        jobs = [api.wait(job) for job in api.ListJobs().jobs]
        assert {job.id: job.state for job in jobs} == expected["final_states"]
        serving = {(job.model.name, job.model.version): job.serving for job in jobs}
        assert [serving[one] for one in (("tuned", 1), ("paper", 1), ("paper", 2))] == [True, True, False]
        evaluation = api.GetJob(id=expected["evaluation"])
        assert evaluation.report.figures.accuracy.value == expected["accuracy"]
        assert sum(len(part.predictions) for part in api.ReadPredictions(job_id=evaluation.id)) == 24
        assert api.GetModel(model={"name": "paper"}).version.pinned
        api.train("again", evaluation.dataset_id)


@pytest.fixture
def run_sql(database, tmp_path, request):
    def run(script):
        if database:
            psql = request.getfixturevalue("postgres").programs / "psql"
            subprocess.run([psql, "-Xq", "-v", "ON_ERROR_STOP=1", "-c", script, database[1]], check=True)
        else:
            with closing(sqlite3.connect(tmp_path / "store" / "metadata.sqlite")) as connection:
                connection.executescript(script)

    return run


def test_an_evaluation_that_an_upgrade_interrupts_starts_again(tmp_path, database, run_sql):
    bags, labels = make_bags()
    with Server(tmp_path / "store", *database) as server:
        dataset = server.api.upload(bags, [("normal", "tumour")[label] for label in labels])
        evaluate = {"dataset_id": dataset, "cross_validate": {"settings": QUICK}}
        finished = server.api.wait(server.api.CreateJob(**evaluate))
    with Server(tmp_path / "store", *database, "--role", "serve") as server:
        jobs = [server.api.CreateJob(**evaluate), server.api.CreateJob(**evaluate), server.api.submit("m", dataset)]

    def literal(stored):
        digits = stored.SerializeToString().hex()
        return f"decode('{digits}', 'hex')" if database else f"x'{digits}'"

    # As schema 1 would have it: one evaluation has done two folds, the other all five, and the classes are swapped.
    stale = literal(message("SplitResult", fold="stale"))
    script = f"""
        UPDATE counters SET value = 1 WHERE name = 'schema_version';
        ALTER TABLE tasks RENAME COLUMN open_attempts TO strikes;
        UPDATE tasks SET done = 1, attempt = 1, strikes = 1, millionths = 1000000 WHERE job = 3 OR job = 2 AND part < 2;
        INSERT INTO results SELECT job, part, {stale} FROM tasks WHERE done = 1;
        INSERT INTO tasks (job, part, memory) VALUES (3, 5, 0);"""
    for job in jobs:
        job.classes.reverse()
        script += f"UPDATE jobs SET job = {literal(job)} WHERE id = '{job.id}';"
    run_sql(script)

    with Server(tmp_path / "store", *database, "--max-attempts", 1) as server:
        api = server.api
        ended = list(map(api.wait, jobs))
        assert [(job.state, job.classes) for job in ended] == [(SUCCEEDED, ["normal", "tumour"])] * 3
        expected = list(api.ReadPredictions(job_id=finished.id))
        assert len(expected) == 5
        for job in ended[:2]:
            assert job.report.figures == finished.report.figures
            assert list(api.ReadPredictions(job_id=job.id)) == expected
