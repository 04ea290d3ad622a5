"""Multimap, and the postings and pile that it is made of, against lists."""

import random
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest

from pigstate import FOREVER
from pigstate.hashing import hash_keys
from pigstate.multimap import Multimap
from pigstate.pile import Pile
from pigstate.postings import Postings
from tests.state.frames import hashed, spans

COLUMNS = pl.Schema({"key": pl.String, "value": pl.Int64})


@pytest.mark.parametrize("seed", range(3))
def test_a_pile_gives_back_any_rows(seed):
    rng, rows = random.Random(seed), []
    schema = {"n": pl.Int64, "text": pl.String, "bag": pl.List(pl.Int64)}
    pile = Pile(pl.DataFrame(schema=schema))
    for _ in range(100):
        numbers = range(len(rows), len(rows) + rng.choice([0, 1, 1, 5, 200]))
        added = [(n, "x" * (n % 30), None if n % 7 == 0 else [n] * (n % 3)) for n in numbers]
        rows += added
        pile.append(pl.DataFrame(added, schema, orient="row"))
        asked = np.array(rng.choices(range(len(rows)), k=min(len(rows), rng.randrange(9))), int)
        assert pile.take(asked).rows() == [rows[n] for n in asked]
        assert pile.take(asked, ["text"]).rows() == [rows[n][1:2] for n in asked]


@pytest.mark.parametrize("seed", range(3))
def test_postings_list_each_keys_rows_in_order(seed):
    rng, postings, keys = random.Random(seed), Postings(), []

    def hashes(some):
        return hash_keys(pl.DataFrame({"key": some}, {"key": pl.Int64}))

    for _ in range(100):
        added = [rng.randrange(rng.choice([2, 200])) for _ in range(rng.randint(1, 40))]
        postings.add(postings.index.insert(hashes(added)), len(keys))
        keys += added
        if rng.random() < 0.1:
            kept = np.array([rng.random() < rng.choice([0, 0.9]) for _ in keys])
            postings.keep(kept)
            keys = [key for key, keep in zip(keys, kept, strict=True) if keep]
        asked = [0, -1, *rng.choices(range(200), k=5)]
        found = zip(*postings.of(postings.index.find(hashes(asked))), strict=True)
        assert list(found) == [
            (i, row) for i, key in enumerate(asked) for row, own in enumerate(keys) if own == key
        ]


@pytest.mark.parametrize("replaces", [False, True])
@pytest.mark.parametrize("lifetime", [1, 7, 150, FOREVER])
def test_a_multimap_answers_as_of_each_batch(monkeypatch, lifetime, replaces):
    monkeypatch.setattr("pigstate.multimap.FEWEST_SWEPT", 0)
    rng, held, from_changes = random.Random(lifetime), [], Counter()
    multimap, batch = Multimap(COLUMNS, lifetime), 0
    for span in spans(rng, batch + 1, 500):
        added, written, states = [], [], {}
        while batch < span[-1]:
            batch += 1
            keys = {rng.choice([None, "a", f"k{batch // 9}"]) for _ in range(rng.choice([0, 2]))}
            own = [(batch, k, rng.randrange(3)) for k in keys for _ in range(rng.randrange(3))]
            held = [r for r in held if r[0] + lifetime > batch and not (replaces and r[1] in keys)]
            held, added = held + own, added + own
            written += [(batch, key, 0) for key in keys]
            if batch in span:
                states[batch] = [row[1:] for row in held]
        multimap.begin(span)
        if replaces:
            multimap.replace(hashed(written, COLUMNS), hashed(added, COLUMNS))
        else:
            multimap.add(hashed(added, COLUMNS))

        assert multimap.scan(span).select("batch", *COLUMNS).rows() == [
            (b, *row) for b, state in states.items() for row in state
        ]
        asked = [(b, key, 0) for b in states for key in (None, "a", "absent", f"k{b // 9 - 1}")]
        rng.shuffle(asked)
        askers, numbers = multimap.find(hashed(asked, COLUMNS))
        assert list(zip(askers, multimap.rows(numbers).rows(), strict=True)) == [
            (i, row) for i, (b, key, _) in enumerate(asked) for row in states[b] if row[0] == key
        ]
        changes = defaultdict(list)
        for b, weight, *row in multimap.changes().select("batch", "weight", *COLUMNS).rows():
            changes[b].append((tuple(row), weight))
        for b, state in states.items():
            for row, weight in changes[b]:
                from_changes[row] += weight
            assert from_changes == Counter(state)
        assert multimap.snapshot().select("batch", *COLUMNS).rows() == held
