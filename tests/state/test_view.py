import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from pigstate.hashing import hash_keys, with_hashes
from pigstate.view import View

SCHEMA = {"batch": pl.Int64, "weight": pl.Int64, "key": pl.String, "amount": pl.Int64}


def hashed(rows, schema):
    frame = pl.DataFrame(rows, schema, orient="row")
    return with_hashes(frame, hash_keys(frame.select("key")))


def summed(rows):
    totals = {}
    for key, amount in rows:
        count, total = totals.get(key, (0, 0))
        totals[key] = count + 1, total + amount
    return totals


@pytest.mark.parametrize("seed", range(8))
def test_every_reading_equals_summing_the_rows_again(seed):
    rng = random.Random(seed)
    view = View(pl.Schema({"key": pl.String}), ["amount"], scanned=True)
    held, batch, from_changes = [], 0, Counter()
    for _ in range(25):
        changes, states = [], {}
        for _ in range(rng.randint(1, 5)):
            batch += rng.randint(1, 3)
            rng.shuffle(held)
            leaving = [held.pop() for _ in range(rng.randint(0, len(held)))]
            # Ever new keys, so that dead ones have to be swept.
            names = [None, *(f"a key too long to inline {batch // 4}-{n}" for n in range(400))]
            entering = [
                (rng.choice(names), rng.randint(-5, 5)) for _ in range(rng.choice([0, 300]))
            ]
            held += entering
            changes += [(batch, 1, *row) for row in entering] + [(batch, -1, *r) for r in leaving]
            states[batch] = summed(held)
        rng.shuffle(changes)
        view.advance(hashed(changes, SCHEMA))

        asked = [(b, key) for b in states for key in [*states[batch], "absent", None]]
        rng.shuffle(asked)
        probed = view.probe(hashed(asked, {"batch": pl.Int64, "key": pl.String}))
        assert probed.rows() == [states[b].get(key, (0, 0)) for b, key in asked]

        scanned = view.scan(np.array(list(states))).select("batch", "key", "rows", "amount")
        wanted = [(b, key, *sums) for b, state in states.items() for key, sums in state.items()]
        assert Counter(scanned.rows()) == Counter(wanted)

        changed = view.changes()
        for b, state in states.items():
            for row in changed.filter(batch=b).iter_rows(named=True):
                from_changes[row["key"], row["amount"]] += row["weight"]
            assert from_changes == Counter((key, total) for key, (_, total) in state.items())
    assert len(view) < 4000, "dead keys are never swept"
