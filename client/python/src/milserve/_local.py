"""A server on this machine, for as long as it is needed."""

import atexit
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ._client import Client
from ._command import find_program
from ._endpoint import FilePath
from ._private_folder import private_folder
from ._progress import Progress
from .errors import UnavailableError

_SUPERVISOR = Path(__file__).with_name("_supervisor.py")


def _socket_parent() -> str | None:
    """A socket's path must be short, and gRPC reads it as a URI."""
    return None if re.fullmatch(r"/[\w./-]{0,70}", tempfile.gettempdir(), re.ASCII) else "/tmp"


@contextmanager
def _running_server(
    program: str, store: FilePath | None, flags: Sequence[str], folder: str, sockets: str
) -> Iterator[str]:
    """Gives its address."""
    command = [sys.executable, "-I", "-S", str(_SUPERVISOR), folder, sockets]
    command += [program, "--listen", f"unix:{sockets}/socket"]
    command += ["--store", os.path.join(folder, "store") if store is None else os.path.expanduser(store), *flags]
    # The variables of a deployed server would join this one to its database.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MILSERVED_")}
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        # In a session of its own, it survives the interrupt of a notebook's cell.
        subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=environment, start_new_session=True
        ) as supervisor,
    ):
        assert supervisor.stdin is not None and supervisor.stdout is not None
        owner = os.getpid()
        try:
            line = supervisor.stdout.readline().decode(errors="replace")
            if not line.startswith("listening on "):
                log.seek(0)
                raise UnavailableError(f"{program} did not start: {log.read().decode(errors='replace').strip()}")
            yield line.split()[-1]
        finally:
            # Closing is not enough while a forked child holds the pipe too.
            if os.getpid() == owner:
                with suppress(BrokenPipeError):
                    supervisor.stdin.write(b"\n")


class LocalServer:
    """A running milserved. As a context manager it gives its `client`, and stops at the end of the block."""

    def __init__(self, program: str, store: FilePath | None, flags: Sequence[str], progress: Progress) -> None:
        self._stack = ExitStack()
        # Not a finalizer: the client may outlive every reference to this object.
        atexit.register(self.stop)
        folder, sockets = (self._stack.enter_context(private_folder(parent)) for parent in (None, _socket_parent()))
        try:
            address = self._stack.enter_context(_running_server(program, store, flags, folder, sockets))
        except BaseException:
            self.stop()
            raise
        # Nothing would restart this server, so there is little to wait for.
        self.client = self._stack.enter_context(Client(address, retry_for=5, progress=progress))

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._stack.close()

    def __enter__(self) -> Client:
        return self.client

    def __exit__(self, *_: object) -> None:
        self.stop()


def local(
    store: FilePath | None = None,
    *,
    threads: int | None = None,
    program: FilePath = "milserved",
    flags: Sequence[str] = (),
    progress: Progress = None,
) -> LocalServer:
    """Starts a milserved that only this user can reach: `with milserve.local() as client:`.

    Across the cells of a notebook, use `client = milserve.local().client`. The server ends with the block,
    or else with Python. Its models are then gone, unless `store` names a folder to keep them in.
    `program` is a name on PATH or a path, and gets the further `flags`.
    """
    threads_flag = [] if threads is None else ["--threads", str(threads)]
    return LocalServer(find_program(program), store, [*threads_flag, *map(str, flags)], progress)
