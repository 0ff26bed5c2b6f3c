"""What is deleted leaves the disk at once, and nothing else does."""

import queue
import subprocess

import pytest
from harness import ENDLESS, QUICK, Server, eventually, make_bags, manifest_of, refused
from mounts import odd_mount
from store_support import evaluate

BAGS, LABELS = make_bags(count=48, rows=100)
IDS = [f"patient-{i:04}" for i in range(48)]


def upload(api, first, end):
    return api.upload(BAGS[first:end], LABELS[first:end], id=IDS[first:end])


def on_disk(server):
    return b"".join(path.read_bytes() for path in server.store.rglob("*") if path.is_file())


def stored_bags(server):
    """Those of which the first or the last row is anywhere in the folder."""
    disk = on_disk(server)
    return [i for i, bag in enumerate(BAGS) if bag[0].tobytes() in disk or bag[-1].tobytes() in disk]


@pytest.mark.parametrize("nfs", [False, True])
def test_erasing_leaves_no_trace_of_bags_that_no_other_data_set_holds(tmp_path, database, nfs, request):
    if nfs:
        (tmp_path / "nfs").touch()
    with Server(tmp_path / "store", *database, env=odd_mount(tmp_path)) as server:
        api = server.api

        def stored_ids():
            text = on_disk(server)
            if database:
                text += subprocess.check_output([request.getfixturevalue("postgres").programs / "pg_dump", database[1]])
            return [i for i, one in enumerate(IDS) if one.encode() in text or one.encode().hex().encode() in text]

        whole, part = upload(api, 0, 48), upload(api, 10, 34)
        jobs = [evaluate(api, whole, evidence={"keep_heat_maps": True}), api.train("m", whole)]
        other = evaluate(api, part)
        assert stored_ids() == stored_bags(server) == list(range(48))

        erased = api.DeleteDataset(id=whole, erase=True)
        assert stored_ids() == stored_bags(server) == list(range(10, 34))
        assert (erased.deleted_jobs, erased.sharing_datasets) == ([job.id for job in jobs], [part])
        assert list(erased.trained_models) == [jobs[1].model]
        assert any("m:1" in warning for warning in erased.warnings)
        assert any("VACUUM" in warning for warning in erased.warnings) == bool(database)
        assert [job.id for job in api.ListJobs().jobs] == [other.id]
        refused(lambda: api.DeleteDataset(id=whole, erase=True), "NOT_FOUND")

        assert evaluate(api, part).report.figures == other.report.figures
        assert upload(api, 0, 48) == whole
        assert evaluate(api, whole).report.figures == jobs[0].report.figures
        for dataset in (part, whole):
            api.DeleteDataset(id=dataset, erase=True)
        api.DeleteModel(model={"name": "m"})
        assert (stored_ids(), list((server.store / "blobs").iterdir())) == ([], [])


def test_a_plain_deletion_takes_the_features_and_names_the_jobs_that_stay(server):
    api = server.api
    dataset = upload(api, 0, 24)
    first, second = evaluate(api, dataset), evaluate(api, dataset)
    running = api.submit("m", dataset, ENDLESS)
    refused(lambda: api.DeleteDataset(id=dataset, erase=True), "FAILED_PRECONDITION", running.id)
    assert len(api.ListJobs().jobs) == 3
    api.CancelJob(id=running.id)
    deleted = api.DeleteDataset(id=dataset)
    assert (deleted.kept_jobs, "--erase" in deleted.warnings[0]) == ([first.id, second.id, running.id], True)
    assert stored_bags(server) == []
    assert len(list(api.ReadPredictions(job_id=first.id))) == 5
    refused(lambda: api.DeleteDataset(id=dataset), "NOT_FOUND")
    assert len(api.DeleteDataset(id=dataset, erase=True).deleted_jobs) == 3
    assert b"patient-" not in on_disk(server)


def test_erasing_names_all_that_may_still_hold_the_cohort(tmp_path, database):
    with Server(tmp_path / "store", *database) as server:
        api = server.api
        erased, deleted, unrelated = upload(api, 0, 24), upload(api, 0, 20), upload(api, 24, 48)
        other_encoder = api.upload([bag + 1 for bag in BAGS[:24]], LABELS[:24], id=IDS[:24])
        evaluate(api, deleted)
        api.DeleteDataset(id=deleted)
        said = " ".join(api.DeleteDataset(id=erased, erase=True).warnings)
        assert (other_encoder in said, deleted in said, unrelated in said) == (True, True, False)
        assert other_encoder in " ".join(api.DeleteDataset(id=deleted, erase=True).warnings)


def test_deleting_a_cancelled_job_takes_its_heat_maps(server):
    api, blobs = server.api, server.store / "blobs"
    dataset = upload(api, 0, 48)
    before = set(blobs.iterdir())
    work = {"settings": QUICK, "plan": {"folds": 10, "repeats": 100}}
    job = api.CreateJob(dataset_id=dataset, cross_validate=work, evidence={"keep_heat_maps": True})
    eventually(lambda: len(set(blobs.iterdir()) - before) > 8)
    api.CancelJob(id=job.id)
    api.DeleteJob(id=job.id)
    # Only the folds that were under way are left to the collection of garbage.
    assert len(set(blobs.iterdir()) - before) <= 4


def test_an_upload_that_counted_on_bags_which_were_wiped_meanwhile_is_told_to_retry(tmp_path, database):
    with Server(tmp_path / "store", *database) as server:
        api = server.api
        whole = upload(api, 0, 48)
        upload(api, 0, 24)
        messages = queue.SimpleQueue()
        messages.put({"manifest": manifest_of(BAGS[24:], LABELS[24:])})
        call = api.UploadDataset(iter(messages.get, None))
        assert not next(call).missing_bags
        api.DeleteDataset(id=whole)
        messages.put(None)
        refused(lambda: call, "ABORTED", "try again")
        api.train("m", upload(api, 24, 48))


def test_a_wipe_that_cannot_be_done_now_is_reported_and_done_later(tmp_path):
    with Server(tmp_path / "store") as server:
        whole = upload(server.api, 0, 48)
        part = upload(server.api, 0, 24)
        files = {path: path.read_bytes() for path in (server.store / "blobs").iterdir()}
        (record,) = (path for path, data in files.items() if b"patient-0000" in data and b"patient-0047" not in data)
        record.write_bytes(b"damaged")
        refused(lambda: server.api.DeleteDataset(id=whole, erase=True), "INTERNAL", "still on the disk", record.name)
        assert len(stored_bags(server)) == 48
        assert upload(server.api, 0, 24) == part
        server.stop()
        server.start()
        eventually(lambda: len(stored_bags(server)) == 24)
        server.api.train("m", part)


def test_uploading_again_replaces_a_missing_pack(tmp_path, database):
    with Server(tmp_path / "store", *database) as server:
        dataset = upload(server.api, 0, 24)
        max((server.store / "blobs").iterdir(), key=lambda path: path.stat().st_size).unlink()
        refused(lambda: server.api.submit("m", dataset), "DATA_LOSS", "missing")
        assert upload(server.api, 0, 24) == dataset
        assert len(list((server.store / "blobs").iterdir())) == 2
        server.api.train("m", upload(server.api, 0, 20))
        server.api.train("m", dataset)
