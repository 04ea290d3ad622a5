"""How many processes read, and which lanes each one gets."""

from collections.abc import Sequence
from itertools import chain, groupby

from pigstream.model.connectors import Changing
from pigstream.plan.nodes import CallUdf
from pigstream.runtime.program import Program
from pigstream.runtime.readers import Inline, Readers, Spawned, cores
from pigstream.runtime.settings import Settings
from pigstream.topology.counting import Cutter
from pigstream.topology.lanes import Lane
from pigstream.topology.tasks import Assignment

_WORTH_PROCESSES = 300_000  # rows of backlog that outweigh the time that processes take to start
_UDF_COST = 10  # a row that goes through Python, in rows that do not


def needs_processes(program: Program, settings: Settings, backlog: float) -> bool:
    if settings.processes is not None or cores() == 1 or not backlog:
        return False
    plan = program.topology.plan
    if plan.batch_rows or all(isinstance(load.source, Changing) for load in plan.streams):
        return False
    return backlog * (_UDF_COST if plan.all(CallUdf) else 1) > _WORTH_PROCESSES


def start_readers(
    program: Program, settings: Settings, lanes: Sequence[Lane], first_open: int | None, busy: bool
) -> Readers:
    def assigned(share: Sequence[Lane]) -> list[Assignment]:
        by_stream = groupby(share, lambda lane: lane.stream)
        return [Assignment(list(own), first_open) for _, own in by_stream]

    lanes = [lane for lane in lanes if lane.unfinished]
    if size := program.topology.plan.batch_rows:  # a row's batch depends on every row before it
        return Inline(
            program.topology, assigned(lanes), settings.now, Cutter(size, first_open or 0)
        )
    busy = busy or needs_processes(program, settings, sum(lane.backlog for lane in lanes))
    count = settings.processes or (cores() if busy else 1)
    if count == 1 or not lanes:
        return Inline(program.topology, assigned(lanes), settings.now)
    # The partitions of a stream in which they come and go stay with the lane that stands for it.
    units = [list(own) for _, own in groupby(lanes, lambda lane: lane.cursor.parent or lane.name)]
    shares = [list(chain(*units[i::count])) for i in range(min(count, len(units)))]
    return Spawned(program, list(map(assigned, shares)))
