"""Where a live source that is new to a job starts."""

import time
from collections.abc import Iterable, Mapping
from contextlib import closing

import polars as pl

from pigstream.model.connectors import PARTITION, TIME, Extent, Log, Stream
from pigstream.model.errors import JobError
from pigstream.model.outages import Outage
from pigstream.plan.nodes import Load
from pigstream.runtime.checkpoint import Checkpoint
from pigstream.runtime.clock import spell_time
from pigstream.topology.lanes import Cursor

_LOOK_SECONDS = 30


def first_cursors(
    load: Load, extents: Mapping[str, Extent], checkpoint: Checkpoint, archive: Iterable[Cursor]
) -> dict[str, Cursor]:
    """`archive` is the files that this LOAD read until now, if the job was warmed on any."""
    source, next = load.source, checkpoint.next
    assert isinstance(source, Stream)
    since = None if next is None or checkpoint.rows else next * checkpoint.interval
    times = [cursor.newest for cursor in archive if cursor.newest is not None]
    offsets = {name: extent.first for name, extent in extents.items()}
    warmed = since is not None and bool(times)
    if source.starts_at_end and not warmed:
        offsets = {name: extent.end for name, extent in extents.items()}
    elif isinstance(source, Log):
        if since is not None and warmed and not source.may_lose:
            _check_reach(load, extents, since, min((t for t in times if t >= since), default=None))
        bounds = (None if warmed else source.start_time, since if source.seeks_by_time else None)
        if (start := max((t for t in bounds if t is not None), default=None)) is not None:
            found = source.offsets_at(start, extents)
            offsets = {name: min(found.get(name, e.end), e.end) for name, e in extents.items()}
    return {
        name: Cursor(e.identity, offsets[name], history=0 if since is None else e.end, floor=next)
        for name, e in extents.items()
    }


def _check_reach(load: Load, extents: Mapping[str, Extent], since: int, due: int | None) -> None:
    """The first uncommitted batch starts at `since`, and the archive's first row in it is `due`."""
    oldest, needed = _oldest_times(load, extents), since if due is None else due
    short = [name for name, e in extents.items() if e.first and oldest.get(name, needed) >= needed]
    if not short and due is not None and not any(time <= due for time in oldest.values()):
        short = [min(extents, key=lambda name: (name not in oldest, oldest.get(name)))]
    if short:
        has = f"starts at {spell_time(oldest[short[0]])}" if short[0] in oldest else "is empty"
        raise JobError(
            f"{short[0]} does not reach back to {spell_time(needed)}, where the archive "
            f"left off: it {has}",
            "warm the job on newer files too, or add 'lost=skip' to go on with a gap",
        )


def _oldest_times(load: Load, extents: Mapping[str, Extent]) -> dict[str, int]:
    """Of each partition's first row that has one."""
    assert isinstance(load.source, Stream)
    stops = {name: extent.end for name, extent in extents.items() if extent.first < extent.end}
    starts, unknown = {name: extents[name].first for name in stops}, set(stops)
    oldest: dict[str, int] = {}
    deadline = time.monotonic() + _LOOK_SECONDS
    with closing(load.source.open(load.wanted[:1], starts, stops)) as reader:
        while unknown:
            if time.monotonic() > deadline:
                raise Outage(f"cannot read the first row of {min(unknown)}")
            chunk = reader.read(1000, stops.keys() - unknown)
            if chunk.rows is not None:
                firsts = chunk.rows.drop_nulls(TIME).group_by(PARTITION).agg(pl.first(TIME))
                oldest = {chunk.partitions[i]: time for i, time in firsts.iter_rows()} | oldest
            unknown -= {*oldest, *(p for p, at in chunk.positions.items() if at >= stops[p])}
    return oldest
