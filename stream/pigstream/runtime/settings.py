import enum
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DEFAULT_BUFFER_MB = 32
DEFAULT_STATE = ".pigstream"


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


class Until(enum.Enum):
    STOPPED = enum.auto()
    """Or, if all the input is bounded, until it ends."""
    CAUGHT_UP = enum.auto()
    DRAINED = enum.auto()


@dataclass(frozen=True)
class Settings:
    """How a job runs. None of these changes its rows."""

    name: str | None = None
    state: str | Path = DEFAULT_STATE
    """A folder, or a URL such as hbase://HOST:PORT."""
    until: Until = Until.STOPPED
    processes: int | None = None
    """For reading. With 1 the job is a single process; None picks by the backlog."""
    max_rejects: float = 0.5
    buffer: int = DEFAULT_BUFFER_MB << 20
    """Bytes of rows that may wait in memory for their batches. The rest wait on disk."""
    longest_span: int = 4096
    stop_on_failure: bool = False
    """Without a stream: whether the first STORE that fails ends the script."""
    now: Callable[[], int] = wall_clock
    """The job's wall clock, in milliseconds since the epoch."""
