"""One pass of rows through the bolts. Every kind of task and job runs them this way.

Bolts compose lazy queries. Rows are materialised only at state, UDFs, and where they are shared.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Protocol

import polars as pl

from pigstate import WEIGHT
from pigstate.batches import Ints
from pigstream.model.connectors import ERROR, Measured, Stream
from pigstream.model.errors import EngineBug, located
from pigstream.operators import grouping, joining, lookups, ordering, rowwise, udf
from pigstream.operators.holding import Holder
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import nodes as n
from pigstream.plan.graph import walk
from pigstream.topology import combiners
from pigstream.topology.bolts import Bolt, Edge, Handoff, Topology
from pigstream.topology.pipes import pipe
from pigstream.topology.rejects import Rejects

HUGE_BYTES = 1 << 30
_POLARS_MERGES = (pl.Expr.sum, pl.Expr.min, pl.Expr.max, pl.Expr.nan_min, pl.Expr.nan_max)


class State(Protocol):
    """What a stream's job keeps, as of a span."""

    def rows(self, node: n.Node, due: Ints) -> pl.LazyFrame: ...

    def probe(self, node: n.Node, keys: pl.DataFrame) -> lookups.Found: ...


class Flow:
    def __init__(
        self,
        topology: Topology,
        scope: Scope,
        rejects: Rejects,
        given: Mapping[Bolt | Handoff, pl.LazyFrame],
        state: State | None = None,
        side_tables: dict[Bolt, Rows] | None = None,
        static: Scope | None = None,
    ) -> None:
        """`given` has the rows of streams. `side_tables` is a cache that outlasts this pass."""
        self._topology, self._scope, self._rejects, self._given = topology, scope, rejects, given
        self._static = static or scope
        self._state = state
        self._side_tables = {} if side_tables is None else side_tables
        self._outputs: dict[Bolt, Rows] = {}
        self._holder = Holder()
        self.kept_files: dict[n.Node, dict[str, bytes]] = {}
        """What each STREAM's command wrote beside its rows."""

    # What tasks and jobs ask for

    def send(self, handoff: Handoff) -> pl.DataFrame:
        rows = self._output(handoff.source)
        return (self._combine(handoff.combiner, rows) if handoff.combiner else rows).collect()

    def input(self, node: n.Node) -> Rows:
        return self._receive(self._topology.bolt_of[node].edges[0])

    def encoded(self, node: n.Store) -> Rows:
        """The sink's columns, beside the fields they were made from."""
        rows = self.input(node)
        return rows.having(rows.frame.with_columns(**node.sink.encode(node.schema)))

    def changes(
        self,
        node: n.Node,
        source: Callable[[n.Node], pl.DataFrame],
        rejects: Callable[[Bolt], Rejects],
    ) -> Rows:
        """The changes of a node, from those of the ranges and kept relations that lead to it."""

        @cache
        def of(bolt: Bolt) -> Rows:
            match first := bolt.nodes[0]:
                case n.Union():
                    rows = joining.union(first, [of(edge.source) for edge in bolt.edges])
                case n.Lookup():
                    rows = self._lookup(first, of(bolt.edges[0].source))
                case n.Linear():
                    rows = self._row_by_row(bolt, of(bolt.edges[0].source), rejects(bolt))
                case _:
                    frame = source(first)
                    rows = Rows(frame.lazy(), Scope.span(None, frame.height).of_changes())
            return rows.only(bolt.fields)

        return of(self._topology.bolt_of[node])

    # Whole relations

    def _receive(self, edge: Edge) -> Rows:
        """With a combiner, this is the partial result of all the rows."""
        if (sent := self._given.get(Handoff(edge.source, edge.combiner))) is not None:
            rows = Rows(sent, self._scope)
            return combiners.recombine(edge.combiner, rows) if edge.combiner else rows
        rows = self._output(edge.source)
        return self._combine(edge.combiner, rows) if edge.combiner else rows

    def _combine(self, node: n.Group | n.Order, rows: Rows) -> Rows:
        rows = self._rejects.watching(node, rows)
        if isinstance(node, n.Group) and _in_steps(node):
            return combiners.combine_in_steps(node, rows)
        return combiners.combine(node, rows)

    def _output(self, bolt: Bolt) -> Rows:
        side_table = self._topology.is_side_table(bolt)
        done = self._side_tables if side_table else self._outputs
        if bolt not in done:
            rows = self._run(bolt).only(bolt.fields)
            held = side_table or self._topology.is_shared(bolt)
            done[bolt] = self._held(rows) if held else rows
        return done[bolt]

    def _held(self, rows: Rows, step: Callable[[Rows], pl.DataFrame] = Rows.collect) -> Rows:
        """After a row-wise step. A stream's spans are bounded, but a whole file may be any size."""
        if self._topology.plan.streams:
            return Rows(step(rows).lazy(), rows.scope)
        small = replace(rows.scope, small=True)
        empty = step(Rows(rows.frame.clear(), small))
        parts = (
            step(Rows(part.lazy(), small))
            for part in rows.frame.collect_batches(engine="streaming")
        )
        return Rows(self._holder.hold(parts, empty), rows.scope)

    def _run(self, bolt: Bolt) -> Rows:
        node = bolt.nodes[0]
        match node:
            case n.Load() if not isinstance(node.source, Stream):
                with located(node.origin.place):
                    return Rows(node.source.scan(self._rejects.wanted(node)), self._static)
            case n.Load():
                return Rows(self._given[bolt], self._scope)
            case n.Stored() | n.Kept() | n.Touched():
                assert self._state and self._scope.members is not None
                due = self._scope.members.to_series().to_numpy()
                return Rows(self._state.rows(node, due), self._scope)
            case n.Lookup():
                return self._lookup(node, self._receive(bolt.edges[0]))
        inputs = [self._receive(edge) for edge in bolt.edges]
        match node:
            case n.Group() | n.Order():
                combined = inputs[0] if bolt.edges[0].combiner else self._combine(node, inputs[0])
                return combiners.finish(node, combined)
            case n.Limit():
                return ordering.limit(node, inputs[0])
            case n.Rank():
                return ordering.rank(node, inputs[0])
            case n.Pipe():
                return pipe(node, inputs[0], self._rejects, self.kept_files.setdefault(node, {}))
            case n.Attach():
                return joining.attach(node, inputs)
            case n.Join():
                return joining.join(node, inputs)
            case n.Union():
                return joining.union(node, inputs)
            case n.Scalar():
                return joining.scalar(node, inputs)
        return self._row_by_row(bolt, inputs[0], self._rejects)

    def _row_by_row(self, bolt: Bolt, rows: Rows, rejects: Rejects) -> Rows:
        for node in bolt.nodes:
            if WEIGHT not in rows.scope.columns:  # a change is the same row for a second time
                rows = rejects.watching(node, rows)
            match node:
                case n.Project():
                    rows = rowwise.project(node, rows)
                case n.Filter():
                    rows = rowwise.filter(node, rows)
                case n.Flatten():
                    rows = rowwise.flatten(node, rows)
                case n.CallUdf():
                    rows = self._held(rows, partial(_call, node, rejects))
                case n.Draw():
                    rows = rowwise.draw(node, rows)
                case n.Check():
                    rows = rejects.check(node, rows)
                case _:
                    raise EngineBug(f"cannot run {node}")
        return rows

    def _lookup(self, node: n.Lookup, rows: Rows) -> Rows:
        assert self._state
        return lookups.lookup(node, rows, partial(self._state.probe, node.inputs[1]))


def _call(node: n.CallUdf, rejects: Rejects, rows: Rows) -> pl.DataFrame:
    return rejects.sift(node, udf.call_udf(node, rows), rows.scope).drop(ERROR)


def _in_steps(node: n.Group) -> bool:
    """Whether Polars would hold too many of the rows before it had merged them."""
    if node.cadence is not n.Cadence.STATIC or node.bags:
        return False
    own_merges = any(m.merge not in _POLARS_MERGES for m in grouping.measures(node).values())
    if not (node.keys or own_merges):
        return False
    tables = (load.source for load in walk([node]) if isinstance(load, n.Load))
    size = sum(table.size() for table in tables if isinstance(table, Measured))
    return size > (HUGE_BYTES // 8 if own_merges else HUGE_BYTES)
