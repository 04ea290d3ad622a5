import random
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

from pigstate.hashing import hash_keys, with_hashes
from pigstate.sessions import Rules, Sessions
from tests.state.frames import hashed, spans

COLUMNS = pl.Schema({"key": pl.String, "time": pl.Int64})
RULES = [Rules(10, gap, longest) for gap in (3, 10, 45, 400) for longest in (None, 7, 95, 1500)]


def ended(rng, rules, rows):
    """(batch, key, start, end, times) of each session. Now and then it starts from a snapshot."""
    sessions, seen, found = Sessions(COLUMNS, rules), -1, []
    for span in spans(rng, 0, 500):
        last = int(span[-1])
        span = np.arange(seen + 1, last + 1)
        waking = [r for r in rows if any(r[0] <= seen < r[0] + d <= last for d in rules.delays)]
        new = [row for row in rows if seen < row[0] <= last]
        out = sessions.advance(span, hashed(new, COLUMNS), hashed(waking, COLUMNS))
        grouped = out.group_by("batch", "key", "start", "end", "session").agg("time")
        found += [(*row[:4], tuple(row[5])) for row in grouped.rows()]
        seen = last
        if rng.random() < 0.2:
            held, sessions = sessions.open_rows(), Sessions(COLUMNS, rules)
            held = with_hashes(held, hash_keys(held.select("key")))
            assert sessions.advance(span[-1:], held, held.clear()).is_empty()
    assert sessions.last_due() is None and sessions.open_rows().is_empty()
    return found


def made_up(rng):
    keys = [None, "busy", "busy", "busy", "a", *(f"rare{n}" for n in range(5))]
    return [(t // 10, rng.choice(keys), t) for t in sorted(rng.choices(range(3000), k=300))]


@pytest.mark.parametrize("rules", RULES[::3], ids=str)
def test_rows_on_time_make_the_sessions_that_a_loop_does(rules):
    rng, by_key = random.Random(str(rules)), defaultdict(list)
    rows, longest = made_up(rng), rules.longest or 10**9
    for _, key, time in rows:
        own = by_key[key]
        if not own or time - own[-1][-1] >= rules.gap or time - own[-1][0] >= longest:
            own.append([])
        own[-1].append(time)
    assert Counter(ended(rng, rules, rows)) == Counter(
        ((min(t[-1] + rules.gap, t[0] + longest) - 1) // 10, key, t[0], t[-1], tuple(t))
        for key, own in by_key.items()
        for t in own
    )


@pytest.mark.parametrize("rules", RULES[5::6], ids=str)
def test_stray_times_lose_no_row_and_spans_change_nothing(rules):
    rng = random.Random(str(rules))
    rows = [(b, key, t + rng.choice([0, 0, -30, 10**6])) for b, key, t in made_up(rng)]
    found = ended(rng, rules, rows)
    assert Counter(found) == Counter(ended(rng, rules, rows))
    assert Counter((s[1], t) for s in found for t in s[4]) == Counter(row[1:] for row in rows)
    assert all(0 <= step < rules.gap for *_, times in found for step in np.diff(times))
