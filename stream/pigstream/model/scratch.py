"""Temporary folders that do not outlast a killed process for long.

A process holds a lock on each folder of its own, which the system lifts however the process ends.
Whoever next makes a folder removes those that are not locked.
"""

import fcntl
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "pigstream-scratch-"


class Scratch:
    """It is removed at the end of a `with`, or when nothing refers to it any more."""

    def __init__(self) -> None:
        _sweep()
        while True:
            self.name = tempfile.mkdtemp(prefix=_PREFIX)
            with suppress(FileNotFoundError):  # another process swept it before it was locked
                lock = os.open(self.name, os.O_RDONLY)
                fcntl.flock(lock, fcntl.LOCK_EX)
                if os.path.isdir(self.name):
                    break
                os.close(lock)
        self.cleanup = weakref.finalize(self, _remove, self.name, lock)

    def __enter__(self) -> str:
        return self.name

    def __exit__(self, *_: object) -> None:
        self.cleanup()


def in_use(folder: str) -> bool:
    """Whether the process that made this folder still runs and still needs it."""
    try:
        with _unused(folder):
            return False
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True


@contextmanager
def _unused(folder: str | Path) -> Iterator[None]:
    lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield
    finally:
        os.close(lock)


def _sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}{'?' * 8}"):
        with suppress(OSError), _unused(folder):
            if folder.stat().st_uid == os.getuid():
                shutil.rmtree(folder)


def _remove(folder: str, lock: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)
