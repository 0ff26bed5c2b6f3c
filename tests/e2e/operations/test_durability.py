"""Nothing is lost."""

import random
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from harness import (
    BIN,
    ENDLESS,
    FAILED,
    QUICK,
    ROOT,
    RUNNING,
    SUCCEEDED,
    Api,
    Server,
    code_of,
    count,
    eventually,
    make_bags,
)

BAGS, LABELS = make_bags()


def blobs(server):
    return {path.name: path for path in (server.store / "blobs").iterdir()}


def test_random_kills_lose_nothing_acknowledged_and_leave_nothing_behind(tmp_path):
    rng = random.Random(0)
    datasets, jobs, imported = set(), {}, set()

    def work(api, worker):
        try:
            while True:
                number = len(jobs) * 2 + worker
                dataset = api.upload(*make_bags(rows=100, features=30, seed=number))
                datasets.add(dataset)
                job = api.submit("m", dataset, request_id=f"r{number}")
                assert jobs.setdefault(number, job.id) == job.id
                file = api.export("m", api.wait(job).model.version)
                imported.add(api.ImportModel(name="copy", chunk=file).id.version)
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE, error

    with Server(tmp_path, "--max-attempts", 1000) as server, ThreadPoolExecutor(2) as threads:
        for kill in range(count(6, 100)):
            clients = [threads.submit(work, Api(server.address), worker) for worker in (0, 1)]
            try:
                if kill == 0:
                    eventually(lambda clients=clients: imported or any(client.done() for client in clients))
                time.sleep(rng.uniform(0.02, 0.5))
            finally:
                server.stop(signal.SIGKILL)
            for client in clients:
                client.result()
            server.start()

        api = server.api
        ended = [api.wait(job) for job in pages(api.ListJobs, "jobs")]
        assert jobs
        assert set(jobs.values()) <= {job.id for job in ended}
        assert {job.state for job in ended} == {SUCCEEDED}
        assert len({job.dataset_id for job in ended}) == len(ended), "a retry made a second job"
        versions = pages(api.ListModels, "versions")
        assert sorted(one.job_id for one in versions if one.id.name == "m") == sorted(job.id for job in ended)
        assert imported <= {one.id.version for one in versions if one.id.name == "copy"}
        for one in versions:
            assert api.GetModel(model={"name": one.id.name, "version": one.id.version}).card.bags == 24
        listed = {one.id for one in pages(api.ListDatasets, "datasets")}
        assert datasets <= listed
        for dataset in listed - {job.dataset_id for job in ended}:
            api.train("m", dataset)
        print(f"{len(ended)} jobs, {sum(job.attempts > 1 for job in ended)} of them run again; {len(listed)} data sets")

        server.stop()
        server.flags += ["--gc-grace", 0.2]
        server.start()
        (tmp_path / "incoming" / ("0" * 16)).write_text("half an upload")
        # Each data set has a record, a pack and one distinct model.
        eventually(lambda: len(blobs(server)) == 3 * len(listed) and not list((tmp_path / "incoming").iterdir()))


def pages(call, field):
    page = call()
    items = list(getattr(page, field))
    while page.next_page_token:
        page = call(page_token=page.next_page_token)
        items += getattr(page, field)
    return items


def test_a_job_that_keeps_dying_with_the_server_fails_but_a_clean_stop_does_not_count(tmp_path):
    with Server(tmp_path, "--max-attempts", 2) as server:
        dataset = server.api.upload(BAGS, LABELS)
        job = server.api.submit("slow", dataset, ENDLESS)
        for how in (signal.SIGTERM, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
            eventually(lambda: server.api.GetJob(id=job.id).state == RUNNING)
            assert server.stop(how) == (0 if how == signal.SIGTERM else -how)
            server.start()
        ended = server.api.wait(job)
        assert (ended.state, "each of 2 attempts" in ended.error) == (FAILED, True)
        server.api.train("m", dataset)


def test_a_failed_write_fails_that_operation_alone(server):
    api = server.api
    dataset = api.upload(*make_bags(features=2000))
    api.train("m", dataset)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
    code, text = code_of(lambda: api.upload(*make_bags(features=2001)))
    assert (code, "free space" in text) == ("RESOURCE_EXHAUSTED", True)
    large = api.wait(
        api.submit("m", dataset, QUICK | {"jc2mil": {"concepts": 200, "width": 1, "rounds": 0, "restarts": 1}})
    )
    assert (large.state, "free space" in large.error) == (FAILED, True)

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    assert "database failed" in code_of(lambda: api.submit("m", dataset))[1]
    assert api.GetModel(model={"name": "m"}).version.id.version == 1
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert api.train("m", dataset).model.version == 2
    assert len(api.ListDatasets().datasets) == 1
    assert list((server.store / "incoming").iterdir()) == []


def test_damaged_files_are_reported_and_the_rest_keeps_serving(server):
    dataset = server.api.upload(BAGS, LABELS)
    pack = max(blobs(server).values(), key=lambda path: path.stat().st_size)
    server.api.train("good", dataset)
    before = blobs(server)
    server.api.train("bad", dataset, QUICK | {"seed": 1})
    (model,) = (path for name, path in blobs(server).items() if name not in before)
    server.stop()
    for path in (model, pack):
        path.write_bytes(path.read_bytes()[:-4] + b"oops")
    server.start()
    code, text = code_of(lambda: server.api.classify("bad", BAGS[0]))
    assert (code, "bad:1 cannot be loaded" in text) == ("DATA_LOSS", True)
    assert {one.id.name: "corrupt" in one.error for one in server.api.ListModels().versions} == {
        "bad": True,
        "good": False,
    }
    assert server.api.classify("good", BAGS[1]).predictions[0].label == "1"
    assert "bag 'bag23' are corrupt" in server.api.wait(server.api.submit("m", dataset)).error
    server.api.DeleteDataset(id=dataset)
    server.api.train("m", server.api.upload(BAGS, LABELS))


def test_a_second_server_takes_neither_the_store_nor_the_port(server, tmp_path):
    for flags, words in [
        (["--store", server.store, "--listen", "127.0.0.1:0"], "another server is using the store"),
        (["--store", tmp_path / "other", "--listen", server.address], "the address is in use"),
    ]:
        done = subprocess.run([BIN / "milserved", *flags], capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stdout, words in done.stderr) == (1, "", True), done.stderr
    assert server.api.Check().status == 1


def test_the_documented_backup_of_a_running_server_restores(server, tmp_path):
    server.api.train("m", server.api.upload(BAGS, LABELS))
    (script,) = (block for block in (ROOT / "docs" / "operations.md").read_text().split("```") if ".backup" in block)
    subprocess.run(["bash", "-ec", script.removeprefix("sh")], cwd=tmp_path, check=True)
    with Server(tmp_path / "backup") as restored:
        assert restored.api.classify("m", BAGS[1]) == server.api.classify("m", BAGS[1])
