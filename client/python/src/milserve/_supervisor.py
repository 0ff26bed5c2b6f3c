"""Runs a server until standard input gives a line or ends, then stops it and removes its folders.

It is a process of its own, so that this also happens when a notebook's kernel is killed.
Usage: python _supervisor.py FOLDER SOCKET_FOLDER COMMAND...
"""

import os
import shutil
import signal
import subprocess
import sys

_STOP_SECONDS = 30
# After a signal, SIGKILL may follow soon.
_HURRIED_SECONDS = 1


def main(folder: str, socket_folder: str, *command: str) -> None:
    signals: list[int] = []
    # A scheduler signals every process of a job, and this one must outlast the others. Unlike SIG_IGN, a handler is
    # not passed on to the server.
    for name in ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU"):
        signal.signal(getattr(signal, name), lambda number, _: signals.append(number))
    try:
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as server:
            # The reader of the server's output must see its end if the server exits.
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            sys.stdin.readline()
            server.terminate()
            try:
                server.wait(_HURRIED_SECONDS if signals else _STOP_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()
    finally:
        shutil.rmtree(socket_folder, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
