"""Named state as it is stored: for each name, a log of what its STOREs wrote in each batch."""

from collections.abc import Sequence

import polars as pl

from pigstate import BATCH, batches
from pigstate.hashing import HASH
from pigstate.journal import Journal
from pigstate.window import Window
from pigstream.model.types import form
from pigstream.operators.lookups import hashed
from pigstream.plan import nodes as n
from pigstream.plan.graph import Plan

DELETED = "deleted"
_SERIES = {n.StoreWindow: "window", n.StoreTable: "table", n.StoreSessions: "session"}


class Logs(dict[str, Window]):
    def __init__(self, plan: Plan, journal: Journal) -> None:
        for name, (store, *_) in plan.stores.items():
            flag = {DELETED: pl.Boolean()} if isinstance(store, n.StoreTable) else {}
            columns = pl.Schema({**stored_forms(store), **flag})
            self[name] = Window(journal, series_of(store), columns)

    def add(self, store: n.StoreState, writes: Sequence[tuple[n.StoreState, pl.DataFrame]]) -> None:
        """`writes` has the rows of each of its STOREs, with BATCH."""
        frames = [_as_stored(*write) for write in sorted(writes, key=lambda w: _deletes(w[0]))]
        if not all(n.ARRIVAL.column in frame.columns for frame in frames):
            frames = list(map(_as_they_came, frames))
        log = self[store.name]
        rows = pl.concat([pl.DataFrame(schema=log.columns), *frames], how="diagonal")
        if not (isinstance(store, n.StoreTable) and store.key):
            return log.append(_as_they_came(rows))
        rows, wins = keyed(rows, store), pl.struct(BATCH, *HASH).is_last_distinct()
        if not rows.select(wins.all()).item():
            rows = _as_they_came(rows).filter(wins)
        return log.append(rows)

    def read(self, load: n.Stored, first: int, last: int) -> pl.DataFrame:
        return as_loaded(self[load.name].read(first, last), load)


def series_of(store: n.StoreState) -> str:
    return f"{_SERIES[type(store)]}/{store.name}"


def stored_forms(store: n.StoreState) -> pl.Schema:
    return pl.Schema({column: form(field.type) for column, field in store.stored.items()})


def keyed(rows: pl.DataFrame, store: n.StoreState) -> pl.DataFrame:
    return hashed(rows, [(column, store.stored[column].type) for column in store.key])


def as_loaded(rows: pl.DataFrame, load: n.Stored, *others: str) -> pl.DataFrame:
    columns = [rows[column].alias(field.column) for field, column in load.outputs]
    return rows.select(BATCH, *others).hstack(columns)


def _deletes(store: n.StoreState) -> bool:
    return isinstance(store, n.StoreTable) and store.deletes


def _as_stored(store: n.StoreState, rows: pl.DataFrame) -> pl.DataFrame:
    values = [pl.col(field.column).alias(column) for column, field in store.stored.items()]
    values += [pl.col(name) for name in rows.columns if name == n.ARRIVAL.column]
    return rows.select(BATCH, *values, pl.lit(_deletes(store)).alias(DELETED))


def _as_they_came(rows: pl.DataFrame) -> pl.DataFrame:
    """Each partition's rows in its own order, and partitions merged by the times they reached."""
    if n.ARRIVAL.column not in rows.columns:
        return batches.in_order(rows)
    time, partition, offset = (pl.col(n.ARRIVAL.column).struct[i] for i in range(3))
    in_turn = rows.sort(BATCH, partition, offset, maintain_order=True)
    reached = time.cum_max().forward_fill().over(BATCH, partition)
    return in_turn.sort(BATCH, reached, maintain_order=True).drop(n.ARRIVAL.column)
