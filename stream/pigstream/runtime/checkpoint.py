"""What each commit records beside its blobs, and whether an edited script may go on from it."""

from typing import Any

import msgspec

from pigstream.model.errors import JobError
from pigstream.model.options import format_batch
from pigstream.plan.graph import Plan
from pigstream.runtime.pulse import Pulse
from pigstream.topology.lanes import Cursor
from pigstream.topology.state.shapes import WAYS_ON, Shapes, fit


class Chunks(msgspec.Struct):
    """The numbers of a sink's last chunks."""

    staged: int = 0
    published: int = 0


class Restart(msgspec.Struct, frozen=True):
    """Why an epoch went back to the last commit, and read the rows after it again."""

    cause: str
    detail: str

    @classmethod
    def after(cls, pulse: Pulse, now: int) -> "Restart":
        """For a new process, going by what the one before it left."""
        process = f"process {pulse.pid} on {pulse.host}"
        if pulse.stopped:
            return cls("stopped", f"{process} stopped in good order")
        if pulse.running(now):
            return cls("takeover", f"{process} seemed to be running still")
        return cls("crash", f"{process} was killed, or ended with an error")


class Checkpoint(msgspec.Struct):
    interval: int
    rows: int | None = None
    """In a batch, if they are cut by count."""
    first: int | None = None
    """The first batch that the job ran."""
    next: int | None = None
    """The first batch that is not committed."""
    cursors: dict[str, Cursor] = {}
    departed: int | None = None
    """The newest time on any lane whose cursor has been dropped."""
    totals: dict[str, int] = {}
    """Counts of rows over the job's life."""
    restarts: dict[str, int] = {}
    """By cause."""
    last_restart: Restart | None = None
    pulse: Pulse | None = None
    sinks: dict[str, Chunks] = {}
    state: Shapes = msgspec.field(default_factory=Shapes)

    @property
    def batch_size(self) -> str:
        return format_batch(self.interval, self.rows)

    def count_restart(self, known: Restart | None, now: int) -> None:
        if self.pulse:  # or the job is new
            self.last_restart = restart = known or Restart.after(self.pulse, now)
            self.restarts[restart.cause] = self.restarts.get(restart.cause, 0) + 1

    def as_progress(self) -> dict[str, Any]:
        progress: dict[str, Any] = msgspec.to_builtins(self)
        return progress


def resume(progress: dict[str, Any], plan: Plan) -> Checkpoint:
    """Raises JobError if the plan cannot use what is stored."""
    asked = Checkpoint(plan.interval, plan.batch_rows)
    checkpoint = msgspec.convert(progress, Checkpoint) if progress else asked
    if (was := checkpoint.batch_size) != (now := asked.batch_size):
        raise JobError(f"the job's state has batches of {was}, and the script of {now}", WAYS_ON)
    fit(checkpoint.state, plan)
    return checkpoint
