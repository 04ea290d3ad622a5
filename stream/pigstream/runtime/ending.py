"""Which batches to run once there is no more to read."""

import threading
from collections.abc import Callable

from pigstate.batches import Ints
from pigstream.plan.graph import Plan
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.positions import sources

LAST_BATCH_WAIT = 5000
"""Milliseconds that a pause waits for its last batch to end."""


def last_batch(plan: Plan, checkpoint: Checkpoint, filled: Ints) -> int | None:
    """The last that the input reached."""
    times = (checkpoint.departed, *(cursor.newest for cursor in checkpoint.cursors.values()))
    lasts = [*filled[-1:].tolist(), *(time // plan.interval for time in times if time is not None)]
    return max(lasts, default=None)


def end_of_pause(
    plan: Plan, filled: Ints, stopping: threading.Event, now: Callable[[], int], *, kept: bool
) -> int | None:
    """Just past the last batch that holds a row and has ended. `kept`: state outlives the run."""
    timings = [source.timing for source in sources(plan)]
    live = any(timing.live for timing in timings)
    if plan.batch_rows and (live or kept):
        return None  # the full ones have closed, and the next run may fill the last
    if live:
        filled = filled[(filled + 1) * plan.interval <= now() + LAST_BATCH_WAIT]
        if len(filled) and stopping.wait(((filled[-1] + 1) * plan.interval - now()) / 1000):
            return None
    elif kept and len(filled) and any(timing.timed for timing in timings):
        return int(filled[-1])  # what the job reads next may hold more of an archive's last batch
    return int(filled[-1]) + 1 if len(filled) else None
