"""One pass of rows through the bolts. Every kind of task and job runs them this way.

Bolts compose lazy queries. Rows are materialised only at state, UDFs, and where they are shared.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import polars as pl

from pigstate import WEIGHT
from pigstate.view import View as ViewState
from pigstream.model.connectors import ERROR, Measured, Stream
from pigstream.model.errors import EngineBug, located
from pigstream.operators import grouping, joining, ordering, rowwise, udf, windows
from pigstream.operators.holding import Holder
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import nodes as n
from pigstream.plan.graph import walk
from pigstream.topology import combiners
from pigstream.topology.bolts import Bolt, Edge, Handoff, Topology
from pigstream.topology.pipes import pipe
from pigstream.topology.ranges import Ranges
from pigstream.topology.rejects import Rejects

HUGE_BYTES = 1 << 30


class Flow:
    def __init__(
        self,
        topology: Topology,
        scope: Scope,
        rejects: Rejects,
        given: Mapping[Bolt | Handoff, pl.LazyFrame],
        ranges: Ranges | None = None,
        side_tables: dict[Bolt, Rows] | None = None,
        static: Scope | None = None,
    ) -> None:
        """`given` has the rows of streams. `side_tables` is a cache that outlasts this pass."""
        self._topology, self._scope, self._rejects, self._given = topology, scope, rejects, given
        self._static = static or scope
        self._ranges_or_none = ranges
        self._side_tables = {} if side_tables is None else side_tables
        self._outputs: dict[Bolt, Rows] = {}
        self._changes: dict[Bolt, Rows] = {}
        self._holder = Holder()
        self.kept_files: dict[n.Node, dict[str, bytes]] = {}
        """What each STREAM's command wrote beside its rows."""
        self._advanced: set[n.Node] = set()
        self._stored: set[str] = set()

    # What tasks and jobs ask for

    def send(self, handoff: Handoff) -> pl.DataFrame:
        rows = self._output(handoff.source)
        return (self._combine(handoff.combiner, rows) if handoff.combiner else rows).collect()

    def encoded(self, node: n.Store) -> Rows:
        """The sink's columns, beside the fields they were made from."""
        rows = self._input(node)
        return rows.having(rows.frame.with_columns(**node.sink.encode(node.schema)))

    def store_window(self, node: n.StoreWindow) -> None:
        if node.window not in self._stored:
            self._stored.add(node.window)
            self._ranges.append(node, self._input(node))

    def view(self, node: n.View) -> ViewState:
        """Brought up to this span."""
        if node not in self._advanced:
            self._advanced.add(node)
            changes = self._changes_of(self._topology.bolt_of[node.input])
            self._ranges.views[node].advance(grouping.lift(node, changes).collect())
        return self._ranges.views[node]

    # Whole relations

    def _input(self, node: n.Node) -> Rows:
        return self._receive(self._topology.bolt_of[node].edges[0])

    def _receive(self, edge: Edge) -> Rows:
        """With a combiner, this is the partial result of all the rows."""
        if (sent := self._given.get(Handoff(edge.source, edge.combiner))) is not None:
            rows = Rows(sent, self._scope)
            return combiners.recombine(edge.combiner, rows) if edge.combiner else rows
        rows = self._output(edge.source)
        return self._combine(edge.combiner, rows) if edge.combiner else rows

    def _combine(self, node: n.Group | n.Order, rows: Rows) -> Rows:
        rows = self._rejects.watching(node, rows)
        if isinstance(node, n.Group) and node.keys and not node.bags and _is_huge(node):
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
            case n.Range():
                return Rows(self._current(node).rows(node).lazy(), self._scope)
            case n.View():
                scanned = self.view(node).scan(self._ranges.span)
                return grouping.finish(node, Rows(scanned.lazy(), self._scope))
            case n.Lookup(inputs=(_, n.View() as view)):
                return windows.lookup(node, self._receive(bolt.edges[0]), self.view(view))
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
        return self._row_by_row(bolt, inputs[0])

    def _row_by_row(self, bolt: Bolt, rows: Rows) -> Rows:
        for node in bolt.nodes:
            if WEIGHT not in rows.scope.columns:  # a change is the same row for a second time
                rows = self._rejects.watching(node, rows)
            match node:
                case n.Project():
                    rows = rowwise.project(node, rows)
                case n.Filter():
                    rows = rowwise.filter(node, rows)
                case n.Flatten():
                    rows = rowwise.flatten(node, rows)
                case n.CallUdf():
                    rows = self._held(rows, partial(self._call, node))
                case n.Draw():
                    rows = rowwise.draw(node, rows)
                case n.Check():
                    rows = self._rejects.check(node, rows)
                case _:
                    raise EngineBug(f"cannot run {node}")
        return rows

    def _call(self, node: n.CallUdf, rows: Rows) -> pl.DataFrame:
        return self._rejects.sift(node, udf.call_udf(node, rows), rows.scope).drop(ERROR)

    # Changes, which are all that a view reads

    def _changes_of(self, bolt: Bolt) -> Rows:
        if bolt not in self._changes:
            scope = self._scope.of_changes()
            match node := bolt.nodes[0]:
                case n.Range():
                    rows = Rows(self._current(node).changes(node).lazy(), scope)
                case n.View():
                    rows = grouping.finish(node, Rows(self.view(node).changes().lazy(), scope))
                case _:
                    rows = self._row_by_row(bolt, self._changes_of(bolt.edges[0].source))
            self._changes[bolt] = rows.only(bolt.fields)
        return self._changes[bolt]

    @property
    def _ranges(self) -> Ranges:
        assert self._ranges_or_none is not None
        return self._ranges_or_none

    def _current(self, node: n.Range) -> Ranges:
        """With the panes of this span stored first, if the range can see them."""
        if self._ranges.sees_span(node):
            self.store_window(self._topology.plan.windows[node.window])
        return self._ranges


def _is_huge(node: n.Node) -> bool:
    if node.cadence is not n.Cadence.STATIC:
        return False
    tables = (load.source for load in walk([node]) if isinstance(load, n.Load))
    return sum(table.size() for table in tables if isinstance(table, Measured)) > HUGE_BYTES
