"""The largest value and the count of each key in a sliding range, against reading it all."""

import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from pigstate import FOREVER
from pigstate.hashing import hash_keys, with_hashes
from pigstate.slider import Slider
from tests.state.frames import hashed, spans

KEYS, VALUES = pl.Schema({"key": pl.String}), pl.Schema({"rows": pl.Int64, "most": pl.Int64})


def merge(values, groups):
    grouped = values.group_by(pl.Series("group", groups), maintain_order=True)
    return grouped.agg(pl.col("rows").sum(), pl.col("most").max()).drop("group")


@pytest.mark.parametrize(
    "length", [1, 2, 5, 16, 97, pytest.param(300, marks=pytest.mark.slow), FOREVER]
)
def test_each_batch_has_the_merge_of_its_range(length):
    rng, first = random.Random(length), -150
    end, panes = first + 150 + 3 * (length % FOREVER), []
    for batch in range(first, end):
        keys = {rng.choice([None, "a", f"k{batch // 20}", f"r{rng.randrange(9)}"]) for _ in "12"}
        if batch // 40 % 4:  # and so there are pauses
            panes += [
                (batch, k, rng.randint(1, 3), rng.randrange(999)) for k in sorted(keys, key=str)
            ]

    def read(start, stop, leaving):
        return hashed([pane for pane in panes if start <= pane[0] <= stop], KEYS | VALUES)

    def merged(batch):
        counts, most = Counter(), Counter()
        for b, key, rows, value in panes:
            if batch - length < b <= batch:
                counts[key], most[key] = counts[key] + rows, max(most[key], value)
        return [(batch, key, counts[key], most[key]) for key in counts]

    slider, seen = Slider(KEYS, VALUES, length, merge), first - 1
    for span in spans(rng, first, end + length % FOREVER + 1):
        slider.advance(span, seen, read)
        seen = int(span[-1])
        found = slider.values.scan(span).select("batch", *KEYS, *VALUES).rows()
        assert Counter(found) == Counter(row for batch in span for row in merged(batch))
        if rng.random() < 0.2:
            snapshot, slider = slider.snapshot(), Slider(KEYS, VALUES, length, merge)
            slider.restore(
                with_hashes(snapshot, hash_keys(snapshot.select("key"))), np.array([seen])
            )
    assert slider.snapshot().is_empty() == (length < FOREVER)
