"""CPU time of each sketch's merge: `python benchmarks/sketches.py [ROWS]`."""

import sys
import time

import numpy as np
import polars as pl

from pigstream.functions.builtins import BUILTINS
from pigstream.model.functions import Aggregate, Call, Measure
from pigstream.model.types import Atom, BagOf, Member, form

CALLS = {"APPROX_COUNT_DISTINCT": {}, "APPROX_MEDIAN": {}, "FREQUENT_ITEMS": {1: 10}, "VAR": {}}


def merged(measure: Measure, rows: pl.LazyFrame) -> tuple[pl.DataFrame, float]:
    start = time.process_time()
    groups = rows.group_by("key").agg(value=measure.merge(pl.col("value"))).collect()
    return groups, time.process_time() - start


def main(count: int) -> None:
    random, bag = np.random.default_rng(0), BagOf((Member(None, Atom.LONG),))
    print(f"{count:,} rows: seconds to fold them, and to merge two such results")
    for name, constants in CALLS.items():
        aggregate = BUILTINS[name](Call((bag, *[Atom.INT] * len(constants)), constants))
        assert isinstance(aggregate, Aggregate)
        (measure,) = aggregate.measures
        value = measure.lift(pl.col("value").cast(form(aggregate.parameter or Atom.LONG)))
        for keys in (1, 100, 100_000):
            rows = pl.LazyFrame(
                {"key": random.integers(keys, size=count), "value": random.zipf(1.1, count)}
            )
            groups, folding = merged(measure, rows.with_columns(value=value))
            _, merging = merged(measure, pl.concat([groups, groups]).lazy())
            print(f"{name:22} {keys:7,} groups {folding:7.3f} {merging:7.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
