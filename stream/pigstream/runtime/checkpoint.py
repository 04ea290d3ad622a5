"""What each commit records beside its blobs, and whether an edited script may go on from it."""

from typing import Any

import msgspec

from pigstream.model.errors import JobError
from pigstream.model.options import format_duration
from pigstream.plan.graph import Plan
from pigstream.topology.lanes import Cursor
from pigstream.topology.shapes import WAYS_ON, Shapes, fit


class Chunks(msgspec.Struct):
    """The numbers of a sink's last chunks."""

    staged: int = 0
    published: int = 0


class Checkpoint(msgspec.Struct):
    interval: int
    first: int | None = None
    """The first batch that the job ran."""
    next: int | None = None
    """The first batch that is not committed."""
    cursors: dict[str, Cursor] = {}
    sinks: dict[str, Chunks] = {}
    state: Shapes = msgspec.field(default_factory=Shapes)

    def as_progress(self) -> dict[str, Any]:
        progress: dict[str, Any] = msgspec.to_builtins(self)
        return progress


def resume(progress: dict[str, Any], plan: Plan) -> Checkpoint:
    """Raises JobError if the plan cannot use what is stored."""
    checkpoint = msgspec.convert(progress, Checkpoint) if progress else Checkpoint(plan.interval)
    if checkpoint.interval != plan.interval:
        was, now = format_duration(checkpoint.interval), format_duration(plan.interval)
        raise JobError(f"the job's state has batches of {was}, and the script of {now}", WAYS_ON)
    fit(checkpoint.state, plan)
    return checkpoint
