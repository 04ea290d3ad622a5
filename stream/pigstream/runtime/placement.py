"""How many processes read, and which lanes each one gets."""

from collections.abc import Sequence
from itertools import groupby

from pigstream.plan.nodes import CallUdf
from pigstream.runtime.program import Program
from pigstream.runtime.readers import Inline, Readers, Spawned, cores
from pigstream.runtime.settings import Settings
from pigstream.topology.lanes import Lane
from pigstream.topology.tasks import Assignment

_WORTH_PROCESSES = 300_000  # rows of backlog that outweigh the time that processes take to start
_UDF_COST = 10  # a row that goes through Python, in rows that do not


def needs_processes(program: Program, settings: Settings, backlog: float) -> bool:
    if settings.processes is not None or cores() == 1 or not backlog:
        return False
    return backlog * (_UDF_COST if program.topology.plan.all(CallUdf) else 1) > _WORTH_PROCESSES


def start_readers(
    program: Program, settings: Settings, lanes: Sequence[Lane], first_open: int | None, busy: bool
) -> Readers:
    def assigned(share: Sequence[Lane]) -> list[Assignment]:
        by_stream = groupby(share, lambda lane: lane.stream)
        return [Assignment(list(own), first_open, settings.max_rejects) for _, own in by_stream]

    lanes = [lane for lane in lanes if lane.unfinished]
    busy = busy or needs_processes(program, settings, sum(lane.backlog for lane in lanes))
    count = settings.processes or (cores() if busy else 1)
    if count == 1 or not lanes:
        return Inline(program.topology, assigned(lanes))
    return Spawned(program, [assigned(lanes[i::count]) for i in range(min(count, len(lanes)))])
