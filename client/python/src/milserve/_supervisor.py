"""Runs a server until standard input gives a line or ends, then stops it and removes its folders.

It is a process of its own, so that this also happens when a notebook's kernel is killed.
Usage: python _supervisor.py FOLDER SOCKET_FOLDER COMMAND...
"""

import os
import shutil
import subprocess
import sys

_STOP_SECONDS = 30


def main(folder: str, socket_folder: str, *command: str) -> None:
    try:
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as server:
            # The reader of the server's output must see its end if the server exits.
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            sys.stdin.readline()
            server.terminate()
            try:
                server.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()
    finally:
        shutil.rmtree(socket_folder, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
