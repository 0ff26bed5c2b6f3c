"""PostgreSQL as hospitals run it: with a standby, behind a pooler, and with few rights."""

import contextlib
import shutil
import socket
import subprocess

import pytest
from harness import QUEUED, QUICK, SUCCEEDED, Postgres, Server, code_of, eventually, make_bags
from store_support import evaluate, psql, why_it_does_not_start

BAGS, LABELS = make_bags()
LARGE = QUICK | {"jc2mil": {"concepts": 40, "width": 1, "rounds": 0, "restarts": 1}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def run_in(postgres, program, *arguments):
    command = [postgres.programs / program, *map(str, arguments)]
    subprocess.run(command, cwd=postgres.folder, user=postgres.user, check=True, stdout=subprocess.DEVNULL)


def test_a_second_node_with_another_folder_is_refused_while_the_database_is_still_empty(tmp_path, postgres):
    database = ["--database", postgres.new_database()]
    with Server(tmp_path / "first", *database):
        assert "must share one folder" in why_it_does_not_start("--store", tmp_path / "second", *database)
    assert "must share one folder" in why_it_does_not_start("--store", tmp_path / "second", *database)
    with Server(tmp_path / "first", *database) as one, Server(tmp_path / "first", *database):
        one.api.train("m", one.api.upload(BAGS, LABELS))


def test_writes_follow_a_failover_although_the_old_primary_still_answers(tmp_path):
    with Postgres() as primary, contextlib.ExitStack() as stack:
        direct, port = primary.new_database(), free_port()
        run_in(primary, "pg_basebackup", "-d", direct, "-D", "standby", "-R", "--no-sync", "--checkpoint=fast")
        options = f"-h 127.0.0.1 -p {port} -k {primary.folder}"
        run_in(primary, "pg_ctl", "-D", "standby", "-l", "standby.log", "-o", options, "start")
        stack.callback(run_in, primary, "pg_ctl", "-D", "standby", "-m", "immediate", "stop")
        standby = f"postgresql://milserve@127.0.0.1:{port}/d1"
        assert "read-only" in why_it_does_not_start("--store", tmp_path, "--database", standby)

        both = f"postgresql://milserve@127.0.0.1:{port},127.0.0.1:{primary.port}/d1"
        with Server(tmp_path, "--database", both) as server:
            dataset = server.api.upload(BAGS, LABELS)
            server.api.train("m", dataset)
            psql(primary, direct, "ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf()")
            eventually(lambda: code_of(lambda: server.api.UnpinModel(name="m"))[0] == "UNAVAILABLE")
            written = psql(primary, direct, "SELECT pg_current_wal_lsn()")
            eventually(lambda: psql(primary, standby, f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t")
            run_in(primary, "pg_ctl", "-D", "standby", "promote")
            assert server.api.train("m", dataset).model.version == 2
        versions = [psql(primary, uri, "SELECT COUNT(*) FROM model_versions") for uri in (direct, standby)]
        assert versions == ["1", "2"]


@pytest.fixture
def pooled(postgres):
    """A database through PgBouncer, where all clients take turns on one session."""
    name, port = postgres.new_database().rsplit("/", 1)[1], free_port()
    settings = postgres.folder / f"{name}.ini"
    settings.write_text(
        f"[databases]\n{name} = host=127.0.0.1 port={postgres.port} user=milserve\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    settings.chmod(0o644)
    command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "--quiet", settings]
    with subprocess.Popen(command, user=postgres.user) as pooler:
        try:
            uri = f"postgresql://milserve@127.0.0.1:{port}/{name}"
            eventually(lambda: subprocess.run([postgres.programs / "pg_isready", "-qd", uri]).returncode == 0)
            yield uri
        finally:
            pooler.terminate()


def test_nodes_work_through_a_pooler_and_leave_nothing_in_its_sessions(tmp_path, postgres, pooled):
    with Server(tmp_path, "--database", pooled) as one, Server(tmp_path, "--database", pooled) as other:
        dataset = one.api.upload(BAGS, LABELS)
        # Records the limits that are in force inside the server's transactions.
        limits = "current_setting('idle_in_transaction_session_timeout') || ' ' || current_setting('statement_timeout')"
        psql(postgres, pooled, f"ALTER TABLE results ADD COLUMN limits TEXT DEFAULT {limits}")
        evaluate(other.api, dataset)
        assert psql(postgres, pooled, "SELECT DISTINCT limits FROM results") == "5s 1min"
        assert psql(postgres, pooled, f"SELECT {limits}") == "0 0"
        held = "SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        assert psql(postgres, pooled, held) == "0"


def test_a_role_that_may_not_create_tables_is_told_the_grant_that_works(tmp_path, postgres):
    owner = postgres.new_database()
    psql(postgres, owner, "CREATE ROLE clinic LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    flags = ["--database", owner.replace("milserve@", "clinic@")]
    text = why_it_does_not_start("--store", tmp_path, *flags)
    psql(postgres, owner, text[text.index("GRANT") :].replace('\\"', '"').split('"clinic"')[0] + "clinic")
    with Server(tmp_path, *flags) as server:
        server.api.train("m", server.api.upload(BAGS, LABELS))


def test_a_small_worker_leaves_large_jobs_and_says_what_they_wait_for(tmp_path, database):
    with Server(tmp_path / "store", *database, "--role", "serve") as front:
        wide, narrow = front.api.upload(*make_bags(features=4000)), front.api.upload(BAGS, LABELS)
        large = [front.api.submit("large", wide, LARGE) for _ in range(3)]
        assert "--role train" in front.api.GetJob(id=large[0].id).waiting_for
    with Server(tmp_path / "store", *database, "--training-memory", "1MiB", "--threads", 1) as small:
        small.api.train("m", narrow)
        newest_first = small.api.ListJobs(newest_first=True, page_size=1)
        assert newest_first.jobs[0].model.name == "m"
        waiting = small.api.ListJobs(newest_first=True, page_token=newest_first.next_page_token).jobs
        assert [(job.id, job.state, job.attempts) for job in waiting] == [(job.id, QUEUED, 0) for job in large[::-1]]
        assert all("the largest that is running has 1 MiB" in job.waiting_for for job in waiting)
        if not database:
            small.stop()
        with Server(tmp_path / "store", *database) as big:
            assert {(job.state, job.attempts, job.waiting_for) for job in map(big.api.wait, large)} == {
                (SUCCEEDED, 1, "")
            }
