"""A store is private to its owner, or to the group that shares its folder."""

import os
import shutil
import stat
import tempfile
from pathlib import Path

import pytest
from harness import BIN, Server, eventually, make_bags

BAGS, LABELS = make_bags()


def modes(store):
    return {stat.S_IMODE(path.stat().st_mode) for path in [store, *store.rglob("*")]}


def fill(server):
    server.api.train("m", server.api.upload(BAGS, LABELS))


@pytest.mark.parametrize("umask", [0, 0o002, 0o022])
def test_a_new_store_is_private(tmp_path, umask):
    store = tmp_path / "new" / "store"
    with Server(f"{store}/", umask=umask) as server:
        fill(server)
        assert (store / "metadata.sqlite-wal").exists()
        assert modes(store) == {0o700, 0o600}


@pytest.mark.parametrize(
    ("before", "after"),
    [(0o755, 0o700), (0o775, 0o700), (0o777, 0o700), (0o2755, 0o700), (0o770, 0o2770), (0o2775, 0o2770)],
)
def test_an_existing_store_is_closed_to_others(server, before, after):
    fill(server)
    server.stop(9)
    for path in [server.store, *server.store.rglob("*")]:
        path.chmod(before if path.is_dir() else before & 0o666)
    server.start()
    fill(server)
    assert modes(server.store) == {after, after & 0o660}


def test_a_folder_with_other_files_and_the_target_of_a_link_are_left_alone(tmp_path):
    (tmp_path / "blobs").mkdir()
    notes = tmp_path / "notes"
    notes.touch()
    notes.chmod(0o644)
    tmp_path.chmod(0o755)
    (tmp_path / "blobs" / "link").symlink_to(notes)
    with Server(tmp_path):
        found = [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in (".", "notes", "blobs", "metadata.sqlite")]
    assert found == [0o755, 0o644, 0o700, 0o600]


@pytest.mark.skipif(os.geteuid() != 0, reason="it runs nodes as two users")
@pytest.mark.parametrize(("mode", "below"), [(0o2770, "."), (0o775, "."), (0o2775, "store")])
def test_nodes_of_two_users_share_a_store_through_their_group(postgres, monkeypatch, mode, below):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(BIN / "milserved", folder)
        monkeypatch.setattr("harness.BIN", Path(folder))
        shared = Path(folder, "shared")
        shared.mkdir()
        os.chown(shared, 0, 54320)
        shared.chmod(mode)
        flags = [shared / below, "--database", postgres.new_database(), "--role"]
        common = {"extra_groups": [54320], "umask": 0o077, "env": os.environ | {"HOME": folder}}
        with (
            Server(*flags, "serve", user=54321, group=54321, **common) as serving,
            Server(*flags, "train", user=54322, group=54322, **common),
        ):
            fill(serving)
            assert eventually(lambda: serving.api.classify("m", BAGS[1])).predictions[0].label == "1"
        assert all(path.stat().st_mode & 0o007 == 0 for path in shared.rglob("*"))
