"""Finding rows in what is kept, by the hashes of their keys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pigstate import BATCH
from pigstate.batches import Ints
from pigstate.hashing import HASH, hash_keys, with_hashes
from pigstream.functions.keys import key, needs_key
from pigstream.model.types import Schema, Type, columns
from pigstream.operators.scope import Rows
from pigstream.plan.narrowing import own_key
from pigstream.plan.nodes import Lookup

_NO_KEY = 2**64 - 1


@dataclass(frozen=True)
class Found:
    """A row for each match of a probe, and one for each key that had none."""

    askers: Ints | None
    """Whose each row is. None if each has just one."""
    values: pl.DataFrame
    found: pl.Series

    @classmethod
    def of_matches(cls, asked: int, askers: Ints, matches: pl.DataFrame) -> "Found":
        counts = np.bincount(askers, minlength=asked)
        several = counts.max(initial=0) > 1
        rows = np.repeat(np.arange(asked), np.maximum(counts, 1)) if several else None
        found = counts > 0 if rows is None else counts[rows] > 0
        if not found.all():
            places = np.maximum(np.cumsum(found) - 1, 0)
            matches = matches.gather(places) if matches.height else matches.clear(asked)
        return cls(rows, matches, pl.Series(found))


def hashed(rows: pl.DataFrame, keys: Sequence[tuple[str, Type]]) -> pl.DataFrame:
    """With HASH, of these columns."""
    if not keys:
        return with_hashes(rows, np.zeros((rows.height, len(HASH)), np.uint64))
    values = (key(pl.col(name), type) if needs_key(type) else pl.col(name) for name, type in keys)
    return with_hashes(rows, hash_keys(rows.select(v.alias(str(i)) for i, v in enumerate(values))))


def hashed_by(rows: pl.DataFrame, keys: Schema) -> pl.DataFrame:
    return hashed(rows, [(field.column, field.type) for field in keys])


def lookup(node: Lookup, rows: Rows, probe: Callable[[pl.DataFrame], Found]) -> Rows:
    frame, names = rows.collect(), columns(node.keys)
    keys = hashed_by(frame.select(BATCH, *names), node.keys)
    if not node.nulls_match and any(keys[name].has_nulls() for name in names):
        known = pl.all_horizontal(pl.col(names).is_not_null())
        keys = keys.with_columns(pl.when(known).then(h).otherwise(_NO_KEY).alias(h) for h in HASH)
    result = probe(keys)
    frame = frame if result.askers is None else frame.gather(result.askers)
    # A view that keeps only its keys' hashes leaves the keys to the rows that asked.
    asked = dict(zip(own_key(node.inputs[1]) or (), node.keys, strict=False))
    copies = (
        (
            result.values[kept.column]
            if kept.column in result.values
            else frame[asked[kept].column]
        ).alias(copy.column)
        for copy, kept in node.outputs
    )
    return rows.having(frame.with_columns(*copies, result.found.alias(node.found.column)))
