"""Gives each row of a live partition its time, by the rules for late rows and stray timestamps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pigstate.batches import Ints

JUMP = 60_000
"""Milliseconds. A longer step forward needs a second opinion, and so does being further ahead of
the wall clock."""

NO_TIME = np.iinfo(np.int64).min // 2

_MOST_HELD = 10_000


@dataclass(frozen=True)
class Stamped:
    """The first rows of those given. The rest cannot be placed until more are read."""

    times: Ints
    late: NDArray[np.bool_]
    newest: int | None


def stamp(
    times: Ints, newest: int | None, *, lateness: int, now: int, caught_up: bool, fallback: int
) -> Stamped:
    """`newest` is the partition's time so far. `fallback` serves while it has never had one."""
    start = NO_TIME if newest is None else newest
    believed = (times != NO_TIME) & (times <= now + JUMP)
    rows = np.arange(len(times)) if believed.all() else np.flatnonzero(believed)
    strays, undecided = _judge(
        times[rows], start, final=caught_up or len(times) > _MOST_HELD + len(rows)
    )
    believed[rows[strays]] = False
    count = len(times) if undecided is None else int(rows[undecided])
    times, believed = times[:count], believed[:count]

    if newest is None and count:
        if believed.any():
            start = min(int(times[believed.argmax()]), now)
        elif undecided is None and (caught_up or count > _MOST_HELD):
            start = fallback
        else:
            times, believed = times[:0], believed[:0]
    reached = np.maximum.accumulate(
        np.r_[start, np.where(believed, np.minimum(times, now), NO_TIME)]
    )
    earliest = reached[:-1] - lateness
    if newest is None:  # nothing before the first good row says that time was ever earlier
        earliest[: believed.argmax() if believed.any() else None] = start
    late = ~believed | (times < earliest)
    return Stamped(
        np.where(late, earliest, times), late, int(reached[-1]) if len(times) else newest
    )


def _judge(times: Ints, start: int, *, final: bool) -> tuple[list[int], int | None]:
    """The jumps that the next row does not agree with, and the first row that must wait."""
    if not len(times):
        return [], None
    doubted = np.flatnonzero(times[1:] < times[:-1] - JUMP)
    trusted = times.copy()
    trusted[doubted] = NO_TIME
    before = np.maximum.accumulate(np.r_[start, trusted[:-1]])
    strays: list[int] = []
    accepted = NO_TIME
    for row in doubted.tolist():
        time, reached = int(times[row]), max(int(before[row]), accepted)
        if reached != NO_TIME:
            stray = time > reached + JUMP
        elif row + 2 < len(times):  # a first row and the next disagree, so the third decides
            stray = bool(times[row + 2] < time - JUMP)
        elif not final:
            return strays, row
        else:
            stray = False
        if stray:
            strays.append(row)
        else:
            accepted = max(accepted, time)
    jumps = times[-1] > max(int(before[-1]), accepted) + JUMP
    return strays, len(times) - 1 if jumps and not final else None
