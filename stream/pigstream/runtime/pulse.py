"""What a running job leaves in its commits for `pigstream status`."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import msgspec

from pigstream.model.scratch import in_use

QUIET_MS = 5000
"""A job that commits nothing else commits its pulse this often."""
STALE_MS = 60_000


class Partition(msgspec.Struct):
    name: str
    offset: int
    time: int | None
    idle: bool


class Pulse(msgspec.Struct):
    at: int
    pid: int
    host: str
    scratch: str
    """The job's scratch folder, which is locked for just as long as it runs."""
    machine: str
    stopped: bool
    waiting_for: str
    partitions: list[Partition]

    def running(self, now: int) -> bool:
        """Certain on the job's own machine. Elsewhere, it goes by the pulse's age."""
        return now - self.at < STALE_MS if (alive := self._alive()) is None else alive

    def certainly_stopped(self) -> bool:
        return self._alive() is False

    def _alive(self) -> bool | None:
        if self.stopped:
            return False
        with suppress(OSError):
            if machine_of(Path(self.scratch)) == self.machine:
                return in_use(self.scratch)
        return None


def machine_of(scratch: Path) -> str:
    """Differs between containers too, which may share a name but not their temporary files."""
    folder = os.stat(scratch.parent)
    return f"{socket.gethostname()}:{folder.st_dev}:{folder.st_ino}"
