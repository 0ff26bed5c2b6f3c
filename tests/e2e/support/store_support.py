"""What the tests of the store share."""

import hashlib
import subprocess

from harness import BIN, QUICK, SUCCEEDED


def model_file(server, name, version):
    """The blob of a version."""
    return server.store / "blobs" / hashlib.sha256(server.api.export(name, version)).hexdigest()


def evaluate(api, dataset, settings=QUICK, **more):
    job = api.wait(api.CreateJob(dataset_id=dataset, cross_validate={"settings": settings}, **more))
    assert job.state == SUCCEEDED, job
    return job


def why_it_does_not_start(*flags, **popen):
    command = [BIN / "milserved", "--listen", "127.0.0.1:0", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, **popen)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    return done.stderr


def psql(postgres, uri, script):
    command = [postgres.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", uri]
    return subprocess.run(command, input=script, text=True, check=True, stdout=subprocess.PIPE).stdout.strip()
