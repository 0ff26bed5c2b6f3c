"""Damaged and hanging model files, and failures in the middle of a transaction."""

import os

import pytest
from harness import FAILED, QUICK, Server, code_of, eventually, make_bags, refused
from mounts import odd_mount
from store_support import evaluate, model_file

BAGS, LABELS = make_bags()
NARROW = make_bags(features=5)[0]


def train_versions(server, count, name="m"):
    dataset = server.api.upload(BAGS, LABELS)
    for seed in range(count):
        server.api.train(name, dataset, QUICK | {"seed": seed + ord(name[0]) * 10})
    return [model_file(server, name, version + 1) for version in range(count)]


def corrupt(path):
    path.write_bytes(path.read_bytes()[:-4] + b"oops")


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


def restart_with(server, damage, *paths):
    server.stop()
    for path in paths:
        damage(path)
    server.start()


def answering(server, bag=BAGS[0]):
    return server.api.classify("m", bag).model.version


@pytest.mark.parametrize("damage", [corrupt, os.unlink, make_fifo])
def test_the_newest_sound_version_stands_in_until_the_file_is_restored(tmp_path, database, damage):
    with Server(tmp_path / "store", *database) as server:
        files = train_versions(server, 4)
        sound = files[3].read_bytes()
        restart_with(server, damage, files[2], files[3])
        eventually(lambda: any(one.stands_in_for == 4 for one in server.api.ListModels().versions))
        listed = [(one.serving, one.stands_in_for, bool(one.error)) for one in server.api.ListModels().versions]
        assert listed == [(False, 0, False), (True, 4, False), (False, 0, True), (False, 0, True)]
        assert answering(server) == 2
        eventually(lambda: "stands in" in server.logged() and "m:4" in server.logged())
        refused(lambda: server.api.classify("m", BAGS[0], 4), "DATA_LOSS", "m:4 cannot be loaded")
        for copy in (server.api.export, lambda name: server.api.SetThreshold(model={"name": name}, threshold=0.4)):
            refused(lambda copy=copy: copy("m"), "FAILED_PRECONDITION", "ask for m:2")
        unseen = server.api.upload(*make_bags(seed=1))
        assert server.api.CreateJob(dataset_id=unseen, test={"model": {"name": "m"}}).model.version == 2

        (tmp_path / "restored").write_bytes(sound)
        (tmp_path / "restored").rename(files[3])
        eventually(lambda: answering(server) == 4)
        assert not any(one.stands_in_for for one in server.api.ListModels().versions)


def test_damage_that_is_found_on_first_use_gets_a_stand_in_too(tmp_path):
    with Server(tmp_path / "store", "--role", "train") as server:
        corrupt(train_versions(server, 2)[1])
        assert server.api.GetModel(model={"name": "m"}).version.stands_in_for == 2


def test_a_pinned_version_has_no_stand_in(server):
    files = train_versions(server, 2)
    server.api.PromoteModel(model={"name": "m"})
    restart_with(server, corrupt, files[1])
    refused(lambda: answering(server), "DATA_LOSS", "m:2 cannot be loaded")
    assert server.api.RollbackModel(name="m").id.version == answering(server) == 1


def test_no_version_stands_in_that_is_unlike_or_was_held_back_or_rolled_back(server):
    api = server.api
    wide, narrow = api.upload(BAGS, LABELS), api.upload(NARROW, LABELS)
    api.train("m", narrow)
    api.train("m", wide, replace=True)
    api.train("m", wide, QUICK | {"seed": 1}, no_promote=True)
    api.train("m", wide, QUICK | {"seed": 2})
    api.RollbackModel(name="m")
    api.train("m", wide, QUICK | {"seed": 3})
    assert api.UnpinModel(name="m").serving_version == 5
    second, fifth = model_file(server, "m", 2), model_file(server, "m", 5)
    restart_with(server, corrupt, fifth)
    assert answering(server) == 2
    refused(lambda: server.api.submit("m", narrow), "FAILED_PRECONDITION", "5 features, not 6")
    restart_with(server, corrupt, second)
    refused(lambda: answering(server), "DATA_LOSS", "m:5 cannot be loaded")


def test_a_load_that_hangs_holds_neither_the_start_nor_other_models_nor_the_stop(tmp_path):
    with Server(tmp_path / "store", "--max-requests", 32, env=odd_mount(tmp_path)) as server:
        hanging = train_versions(server, 2)[1]
        train_versions(server, 1, "sound")
        restart_with(server, lambda path: (tmp_path / "stall").write_text(path.name), hanging)
        api = server.api

        brief = [api.classify("m", BAGS[0], 2, timeout=0.2, future=True) for _ in range(100)]
        assert {call.code().name for call in brief} <= {"DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "UNAVAILABLE"}
        eventually(lambda: code_of(lambda: api.classify("sound", BAGS[0]))[0] == "OK")
        patient = [api.classify("m", BAGS[0], 2, future=True) for _ in range(32)]
        eventually(lambda: sum(call.done() for call in patient) >= 24)
        assert api.classify("sound", BAGS[0]).model.version == 1
        assert api.train("sound", api.upload(BAGS, LABELS)).serving

        assert {call.code().name for call in patient} <= {"RESOURCE_EXHAUSTED", "UNAVAILABLE"}
        assert answering(server) == 1
        assert "hangs" in api.ListModels().versions[1].error
        assert server.stop() == 0
        server.start()
        (tmp_path / "stall").unlink()
        eventually(lambda: answering(server) == 2)


@pytest.mark.parametrize("statement", ["INSERT INTO results", "INSERT INTO tasks", "UPDATE jobs SET state"])
def test_an_exception_in_a_transaction_fails_its_job_alone(tmp_path, database, statement):
    with Server(tmp_path / "store", *database, "--role", "serve") as server:
        dataset = server.api.upload(BAGS, LABELS)
        job = server.api.CreateJob(dataset_id=dataset, cross_validate={"settings": QUICK})
    (tmp_path / "throw").write_text(statement)
    (tmp_path / "no_rollback").touch()
    with Server(tmp_path / "store", *database, env=odd_mount(tmp_path)) as server:
        ended = server.api.wait(job)
        assert (ended.state, "memory" in ended.error) == (FAILED, True)
        assert (tmp_path / "no_rollback").exists() == bool(database)
        evaluate(server.api, dataset)


def test_a_commit_that_fails_changes_nothing(tmp_path, database):
    with Server(tmp_path / "store", *database, "--role", "serve", env=odd_mount(tmp_path)) as server:
        dataset = server.api.upload(BAGS, LABELS)
        (tmp_path / "throw").write_text("COMMIT")
        (tmp_path / "no_rollback").touch()
        refused(lambda: server.api.submit("m", dataset), "RESOURCE_EXHAUSTED", "memory")
        assert not server.api.ListJobs().jobs
        assert server.api.submit("m", dataset).id == server.api.ListJobs().jobs[0].id
