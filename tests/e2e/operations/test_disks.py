"""A store on a disk that is full, or on a network."""

import contextlib
import os
import signal

import grpc
import pytest
from harness import FAILED, QUICK, SUCCEEDED, Server, code_of, eventually, make_bags
from mounts import odd_mount, small_disk
from store_support import evaluate, why_it_does_not_start

BAGS, LABELS = make_bags()


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", "16m") as (executable, seen):
        yield lambda *flags: Server(tmp_path / "disk" / "store", *flags, executable=executable), seen


def fill_with_uploads(api):
    datasets = []
    for rows in (2000, 200, 10):
        with pytest.raises(grpc.RpcError) as refusal:
            while True:
                datasets.append(api.upload(*make_bags(rows=rows, seed=len(datasets))))
        assert (refusal.value.code().name, "free space" in refusal.value.details()) == ("RESOURCE_EXHAUSTED", True)
    return datasets


def take_every_byte(seen):
    def fill():
        with open(seen / "other-program", "ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(4096))
        return os.statvfs(seen).f_bavail == 0

    # A running server may free some of its reserve between the last write and the look.
    eventually(fill)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_store_full_of_uploads_starts_and_deletes(disk, database, how):
    start, seen = disk
    with start(*database) as server:
        datasets = fill_with_uploads(server.api)
        assert len(datasets) > 8
        for _ in range(2):
            server.stop(how)
            take_every_byte(seen)
            server.start()
            take_every_byte(seen)
            server.api.DeleteDataset(id=datasets.pop())
        for dataset in datasets[:3]:
            server.api.DeleteDataset(id=dataset)
        server.api.train("m", server.api.upload(*make_bags(rows=1000, seed=10**6)))


def test_jobs_end_and_everything_can_be_undone_when_another_program_fills_the_disk(disk):
    start, seen = disk
    with start() as server:
        api = server.api
        # The ids make a database that is larger than the least reserve.
        dataset = api.upload(*make_bags(count=400, rows=2), id=[f"{i:01000}" for i in range(400)])
        jobs = [evaluate(api, dataset) for _ in range(3)]
        for seed in range(2):
            api.train("m", dataset, QUICK | {"seed": seed})
    with start("--role", "serve") as server:
        cancelled, doomed = server.api.submit("m", dataset), server.api.submit("m", dataset, QUICK | {"seed": 5})
        take_every_byte(seen)
        server.api.CancelJob(id=cancelled.id)
    take_every_byte(seen)
    with start() as server:
        api = server.api
        take_every_byte(seen)
        assert api.wait(doomed).state in (FAILED, SUCCEEDED)
        for call in (
            lambda: api.RollbackModel(name="m"),
            lambda: api.DeleteModel(model={"name": "m", "version": 2}),
            lambda: api.classify("m", BAGS[0]),
        ):
            take_every_byte(seen)
            assert code_of(call) == ("OK", "")
        take_every_byte(seen)
        assert code_of(lambda: api.upload(BAGS, LABELS))[0] == "RESOURCE_EXHAUSTED"
        erased = api.DeleteDataset(id=dataset, erase=True)
        assert {job.id for job in jobs} < set(erased.deleted_jobs)
        assert not any(b"0" * 990 in path.read_bytes() for path in (seen / "store").rglob("*") if path.is_file())
        api.train("n", api.upload(BAGS, LABELS))


def test_sqlite_uses_no_write_ahead_log_on_a_network_file_system(tmp_path):
    store = tmp_path / "store"

    def in_wal_mode():
        return (store / "metadata.sqlite").read_bytes()[18] == 2

    with Server(store, env=odd_mount(tmp_path)) as server:
        dataset = server.api.upload(BAGS, LABELS)
        server.api.train("m", dataset)
        server.stop(signal.SIGKILL)
        assert in_wal_mode()
        (tmp_path / "nfs").touch()
        server.start()
        assert server.api.train("m", dataset).model.version == 2
        assert not in_wal_mode()
        assert not list(store.glob("*-wal")) + list(store.glob("*-shm"))


def test_a_lock_that_fails_is_reported_by_its_cause(tmp_path):
    (tmp_path / "no_locks").touch()
    text = why_it_does_not_start("--store", tmp_path / "store", env=odd_mount(tmp_path))
    assert "No locks available" in text and "another server" not in text
