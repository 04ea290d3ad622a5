"""One span of batches, through all that a job keeps. Each part moves when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from pigstate import BATCH, WEIGHT, batches
from pigstate.batches import Ints
from pigstate.hashing import HASH
from pigstream.model.types import columns
from pigstream.operators.lookups import Found, hashed_by
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import nodes as n
from pigstream.topology.bolts import Bolt, Handoff
from pigstream.topology.flow import Flow
from pigstream.topology.rejects import Rejects
from pigstream.topology.state.emitting import Emitter
from pigstream.topology.state.keeper import Keeper, Listed, Reading, Relation
from pigstream.topology.state.logs import as_loaded
from pigstream.topology.state.sessions import Open

if TYPE_CHECKING:
    from pigstream.topology.state.kept import Kept

Kind = TypeVar("Kind", bound=Keeper)
Given = Mapping[Bolt | Handoff, pl.LazyFrame]


class Step:
    def __init__(self, kept: Kept, span: Ints, size: int, given: Given | None) -> None:
        """`given` has the streams' rows. Without them the span only moves what follows the logs."""
        self._kept, self._size, self._given = kept, size, given or {}
        self.span, self.writing, self.program = span, given is not None, kept.program
        self.repeats = bool(span[-1] <= kept.start)
        """An earlier run has been through these batches, and has kept their rejects."""
        self.matches = 0
        """How many rows its probes have found."""
        self._flows: dict[tuple[bytes, bool], Flow] = {}
        self._whole: Step | None = None
        self._advanced: set[Keeper] = set()
        self._stored: set[str] = set()
        self._judged: set[Bolt] = set()
        self._changes: dict[Relation, pl.DataFrame] = {}
        self._touched: dict[n.Touched, pl.DataFrame] = {}

    def finish(self) -> None:
        for name in self._kept.plan.stores if self.writing else ():
            self._store(name)
        for key in self._kept.keepers:
            self._keeper(key, Keeper)  # type: ignore[type-abstract]

    def flow(self, due: Ints, *, quiet: bool = False) -> Flow:
        """For the statements that run in these batches of the span."""
        if (key := (due.tobytes(), quiet)) not in self._flows:
            kept, scope = self._kept, Scope.span(pl.Series(due), self._size)
            rejects = Rejects(1) if quiet else kept.rejects
            state = self._whole or self
            self._flows[key] = Flow(
                kept.topology, scope, rejects, self._given, state, kept.side_tables, kept.static
            )
        return self._flows[key]

    def piece(self, given: Given, size: int) -> Step:
        """Its flows see only these rows of the streams. What is kept still moves with them all."""
        piece = Step(self._kept, self.span, size, given)
        piece._whole = self
        return piece

    def due(self, node: n.Node, name: str) -> Ints:
        """The batches in which a node runs. One that reads only tables runs at first too."""
        if not self.writing:
            return self.span[:0]
        if node.cadence > n.Cadence.TABLE:
            return self.span[is_read(node.trigger, self.span)]
        tables = (self._keeper(table, Listed) for table in node.trigger)  # type: ignore[type-abstract]
        first = self.span[: int(name not in self._kept.ran)]
        self._kept.note_run(name)
        return np.unique(np.concatenate([first, *(table.changed_in() for table in tables)]))

    # STOREs

    def store_for(self, load: n.Stored) -> None:
        """Add this span's panes to a log now, if the LOAD can see any of them."""
        if self.writing and self.span[-1] + load.last >= self.span[0]:
            self._store(load.name)

    def _store(self, name: str) -> None:
        if name in self._stored:
            return
        self._stored.add(name)
        writes = []
        for store in (stores := self._kept.plan.stores[name]):
            if len(due := self.due(store, self._kept.names[store])):
                rows = self.flow(due).input(store).only(store.reads()).collect()
                writes.append((store, rows if store.trigger else batches.tagged(rows, int(due[0]))))
        if writes:
            self._kept.logs.add(stores[0], writes)

    def emitted(self, store: n.Store) -> pl.DataFrame | None:
        return self._keeper(store, Emitter).rows

    # Whole relations, for flows

    def rows(self, node: n.Node, due: Ints) -> pl.LazyFrame:
        match node:
            case n.Range():
                self.store_for(node)
                panes = self._kept.logs.read(node, due[0] + node.first, due[-1] + node.last)
                starts = np.searchsorted(batches.numbers(panes), due + node.first)
                sizes = np.searchsorted(batches.numbers(panes), due + node.last, "right") - starts
                rows = panes.gather(batches.spread(starts, sizes))
                return batches.tagged(rows, np.repeat(due, sizes)).lazy()
            case n.Fullness():
                rows = pl.DataFrame({BATCH: due, "full": due >= self._kept.full_from(node)})
                return as_loaded(rows, node).lazy()
            case n.Ended():
                return as_loaded(self._keeper(node.name, Open).ended, node).lazy()
            case n.Latest():
                return as_loaded(self._relation(node).scan(due).collect(), node).lazy()
            case n.Touched():
                return self.touched(node).lazy()
        return self._relation(node).scan(due)

    def probe(self, node: n.Node, keys: pl.DataFrame) -> Found:
        found = self._relation(node).probe(keys)
        self.matches += 0 if found.askers is None else len(found.askers)
        if isinstance(node, n.Latest):
            values = [found.values[name].alias(field.column) for field, name in node.outputs]
            return Found(found.askers, pl.DataFrame(values), found.found)
        return found

    def touched(self, node: n.Touched) -> pl.DataFrame:
        """With HASH."""
        if node not in self._touched:
            frames = [
                self._changes_of(source).select(
                    BATCH,
                    **dict(zip(columns(node.outputs), (key.column for key in keys), strict=True)),
                )
                for source, keys in zip(node.inputs, node.keys, strict=True)
            ]
            self._touched[node] = hashed_by(pl.concat(frames), node.outputs).unique([BATCH, *HASH])
        return self._touched[node]

    # Changes

    def changes(self, node: n.Node, reading: Reading) -> Rows:
        """The rows that arrive and leave, each in the first batch of the span that sees it."""
        return self._through(node, partial(self._moved, reading))

    def panes(self, node: n.Node, first: int, last: int, weight: int) -> Rows:
        """What comes of the panes that enter its ranges in these batches, by when they enter."""

        def entering(range: n.Node) -> pl.DataFrame:
            assert isinstance(range, n.Range)
            self.store_for(range)
            panes = self._kept.logs.read(range, first + range.last, last + range.last)
            return _weighted(panes, batches.numbers(panes) - range.last, weight)

        return self._through(node, entering)

    def _through(self, node: n.Node, source: Callable[[n.Node], pl.DataFrame]) -> Rows:
        return self.flow(self.span).changes(node, source, self._rejects_of)

    def _rejects_of(self, bolt: Bolt) -> Rejects:
        """Several readers may follow one bolt's changes, but a bad row is kept once."""
        again = self.repeats or bolt in self._judged
        self._judged.add(bolt)
        return Rejects(1) if again else self._kept.rejects

    def _moved(self, reading: Reading, node: n.Node) -> pl.DataFrame:
        if not isinstance(node, n.Range):
            return self._changes_of(node)
        self.store_for(node)
        frames = []
        for edge, weight in zip(node.edges, (1, -1), strict=False):
            panes = self._kept.logs.read(node, reading.unseen(node, edge), self.span[-1] + edge)
            seen = batches.seen_in(self.span, batches.numbers(panes) - edge)
            frames.append(_weighted(panes, seen, weight))
        return pl.concat(frames)

    def _changes_of(self, node: n.Node) -> pl.DataFrame:
        if (relation := self._relation(node)) not in self._changes:
            self._changes[relation] = relation.changes()
        changes = self._changes[relation]
        return as_loaded(changes, node, WEIGHT) if isinstance(node, n.Latest) else changes

    # Keepers

    def _relation(self, node: n.Node) -> Relation:
        return self._keeper(node.name if isinstance(node, n.Stored) else node, Relation)  # type: ignore[type-abstract]

    def _keeper(self, key: object, kind: type[Kind]) -> Kind:
        keeper = self._kept.keepers[key]
        assert isinstance(keeper, kind)
        if keeper not in self._advanced:
            self._advanced.add(keeper)
            keeper.advance(self)
            if keeper.reading:
                keeper.reading.seen = max(keeper.reading.seen, int(self.span[-1]))
        return keeper


def is_read(trigger: n.Trigger, span: Ints) -> batches.Flags:
    """Whether each batch's end is a multiple of any of the trigger's periods."""
    return batches.any_of([(span + 1) % int(every) == 0 for every in trigger])


def _weighted(rows: pl.DataFrame, times: Ints, weight: int) -> pl.DataFrame:
    weights = pl.Series(WEIGHT, np.full(rows.height, weight))
    return rows.with_columns(pl.Series(BATCH, times), weights)
