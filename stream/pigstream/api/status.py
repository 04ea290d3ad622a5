"""What a job is doing, as of its last commit."""

from pathlib import Path
from typing import Any

import msgspec

from pigstream.api.scripts import StrPath
from pigstream.api.stored import open_job
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.clock import spell_time
from pigstream.runtime.settings import wall_clock

COUNTS = ("read", "late", "missed", "rejected", "written")


def status(job: str, state: StrPath | None = None, config: Path | None = None) -> dict[str, Any]:
    """As `pigstream status --format json` prints it."""
    with open_job(job, state, config) as journal:
        checkpoint = msgspec.convert(journal.progress or {"interval": 0}, Checkpoint)
    pulse, batch = checkpoint.pulse, checkpoint.next
    running = pulse if pulse and pulse.running(wall_clock()) else None
    start = None if batch is None or checkpoint.rows else batch * checkpoint.interval
    return {
        "job": job,
        "state": "running" if running else "stopped",
        "pid": running and running.pid,
        "host": running and running.host,
        "as_of": _spelled(pulse.at if pulse else None),
        "clock": {
            "batch_size": checkpoint.batch_size if checkpoint.interval else None,
            "open_batch": batch,
            "start": _spelled(start),
            "end": _spelled(None if start is None else start + checkpoint.interval),
        },
        "partitions": [
            msgspec.structs.asdict(partition) | {"time": _spelled(partition.time)}
            for partition in (pulse.partitions if pulse else ())
        ],
        "idle": [p.name for p in (pulse.partitions if pulse else ()) if p.idle],
        "counts": {name: checkpoint.totals.get(name, 0) for name in COUNTS},
        "restarts": checkpoint.restarts,
        "last_restart": msgspec.to_builtins(checkpoint.last_restart),
        "waiting_for": running.waiting_for if running else "waiting to be run again",
    }


def _spelled(time: int | None) -> str | None:
    return None if time is None else spell_time(time)
