"""Disks that are small, remote or failing, for a test's own server."""

import contextlib
import functools
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BIN


@functools.cache
def _built_faults():
    folder = tempfile.TemporaryDirectory()
    source = Path(__file__).with_name("faults.cc")
    subprocess.run(["c++", "-shared", "-fPIC", "-o", f"{folder.name}/faults.so", source], check=True)
    return folder


def odd_mount(folder):
    """The environment for a server that suffers each fault of faults.cc while a file of its name is in `folder`."""
    return os.environ | {
        "LD_PRELOAD": f"{_built_faults().name}/faults.so",
        "MILSERVE_FAULTS": str(folder),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }


@contextlib.contextmanager
def small_disk(folder, size):
    """Mounts a disk at `folder` in a private namespace.

    Yields an `executable` for Server that sees it, and the path under which this process does.
    """
    folder.mkdir()
    script = f'mount -t tmpfs -o size={size},mode=700 none "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let its users mount in a namespace")
        inside = folder.with_name("milserved-inside")
        enter = f"nsenter --target {holder.pid} --user --mount --preserve-credentials"
        inside.write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(str(BIN / "milserved"))} "$@"\n')
        inside.chmod(0o700)
        seen = Path(f"/proc/{holder.pid}/root{folder}")
        # The tests fill it, so it must not be the machine's own disk.
        assert seen.stat().st_dev != folder.stat().st_dev
        yield inside, seen
