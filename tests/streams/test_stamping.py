"""Late rows and stray timestamps within one partition. Times here are in seconds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pigstream.topology.stamping import NO_TIME, stamp

NOW, DAY = 1_000_000, 86_400


def stamped(seconds, cuts=(), caught_up=True):
    """Each row's time, negated if it is late. `cuts` are where the reads end."""
    times = np.array([NO_TIME if s is None else s * 1000 for s in seconds], np.int64)
    placed, newest = [], None
    for end in [*sorted(cuts), None]:
        final = caught_up and end is None
        result = stamp(
            times[len(placed) : end],
            newest,
            lateness=5000,
            now=NOW * 1000,
            caught_up=final,
            fallback=7000,
        )
        newest = result.newest
        placed += (np.where(result.late, -1, 1) * result.times // 1000).tolist()
    return placed


@pytest.mark.parametrize(
    ("seconds", "placed"),
    [
        ([100, 103, 99, 104], [100, 103, 99, 104]),  # within the lateness
        ([100, 110, 101, 111], [100, 110, -105, 111]),  # just that late
        ([100, 500, 501], [100, 500, 501]),  # the next row agrees
        ([100, 500, 101, 102], [100, -95, 101, 102]),  # it does not
        ([100, DAY, 300, 301], [100, -95, 300, 301]),  # it jumps too, but not so far
        ([100, 500], [100, 500]),  # caught up
        ([100, NOW + DAY, NOW + DAY, 101], [100, -95, -95, 101]),  # ahead of the wall clock
        ([NOW + DAY, 100, 101], [-100, 100, 101]),
        ([DAY, 100, 101], [-100, 100, 101]),  # a stray first row
        ([DAY, 100, DAY + 1], [DAY, 5 - DAY, DAY + 1]),  # a stray second row
        ([NOW, NOW + 50, NOW], [NOW, NOW + 50, NOW]),  # time does not pass the wall clock
        ([100, None, 101], [100, -95, 101]),
        ([None], [-7]),
    ],
)
def test_places_rows(seconds, placed):
    assert stamped(seconds) == placed


def test_a_jump_waits_for_the_next_row():
    assert stamped([100, 101, 500], caught_up=False) == [100, 101]


times = st.none() | st.sampled_from([100, 101, 104, 130, 170, 500, 520, DAY, NOW + DAY])


@given(st.lists(times, max_size=12), st.lists(st.integers(0, 12), max_size=6))
def test_where_reads_end_changes_nothing(seconds, cuts):
    assert len(stamped(seconds)) == len(seconds)
    assert stamped(seconds, cuts) == stamped(seconds)
