"""Temporary folders that hold users' data, and do not outlive a killed process for long.

The command line marks its folders in the same way, so each sweeps what the other left.
"""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# A folder is in use while this file in it is locked. A lock on a shared disk may not reach other machines.
_LOCK = f".in-use-on-{os.uname().nodename}"


@contextmanager
def private_folder(parent: str | None = None) -> Iterator[str]:
    """Only its owner may enter it. First removes this user's folders in `parent` that are no longer in use."""
    with suppress(OSError):
        for other in Path(parent or tempfile.gettempdir()).glob("milserve-*"):
            _remove_if_abandoned(other)
    folder, owner = Path(tempfile.mkdtemp(prefix="milserve-", dir=parent)), os.getpid()
    with (folder / "lock").open("wb") as lock:
        # It gets its name once it is locked. On a disk without locks, it is thus never swept.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            (folder / "lock").rename(folder / _LOCK)
        try:
            yield str(folder)
        finally:
            if os.getpid() == owner:
                lock.close()
                _remove(folder)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        about = folder.lstat()
        if stat.S_ISDIR(about.st_mode) and about.st_uid == os.geteuid() and not about.st_mode & 0o077:
            with (folder / _LOCK).open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _remove(folder)


def _remove(folder: Path) -> None:
    """The lock goes last, so that a removal that is cut short is taken up again."""
    with suppress(OSError):
        for entry in folder.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.name != _LOCK:
                entry.unlink()
    shutil.rmtree(folder, ignore_errors=True)
