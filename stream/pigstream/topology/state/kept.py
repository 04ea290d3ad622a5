"""All that a job keeps: its logs, and a keeper for each stateful node."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pigstate import FOREVER
from pigstate.batches import Ints
from pigstate.journal import Journal
from pigstream.operators.scope import Rows, Scope
from pigstream.plan import costs
from pigstream.plan import nodes as n
from pigstream.plan.graph import walk
from pigstream.plan.spelling import Spelling
from pigstream.topology.bolts import Bolt, Topology
from pigstream.topology.rejects import Rejects
from pigstream.topology.state import rows, views
from pigstream.topology.state.emitting import Emitter
from pigstream.topology.state.keeper import DAWN, Keeper
from pigstream.topology.state.logs import Logs
from pigstream.topology.state.sessions import Open
from pigstream.topology.state.shapes import Shapes, Version, destinations, emitters
from pigstream.topology.state.snapshots import Snapshots
from pigstream.topology.state.step import Given, Step
from pigstream.topology.state.tables import SideTable, Table

MOVED_ROWS = 500_000
"""About how many stored rows may cross one edge of a range in one span."""

_DERIVED = ("view/", "held/", "side/", "written/")


class Kept:
    def __init__(
        self,
        topology: Topology,
        journal: Journal,
        shapes: Shapes,
        rejects: Rejects,
        program: str,
        first: int,
        start: int,
    ) -> None:
        """As of the batch `start`. `first` is the job's first; `program` the script's digest."""
        self.topology, self.plan, self.rejects = topology, topology.plan, rejects
        self._journal, self._shapes, self._first = journal, shapes, first
        self.program, self.start, self.static = program, start, Scope.static(first)
        self.seen = start
        """The last batch that was run."""
        self.side_tables: dict[Bolt, Rows] = {}
        self.logs = Logs(self.plan, journal)
        slow = (node for node in self.plan.outputs if node.cadence <= n.Cadence.TABLE)
        self.names = destinations(self.plan.outputs) | destinations(slow)
        self.ran = frozenset(shapes.ran)
        for shape in (shapes.named[name] for name in self.plan.stores):
            if shape.began is None:
                shape.began = shape.since = start + 1
        self._ranges = self.plan.all(n.Range)
        ranges = (*self._ranges, *self.plan.all(n.Fullness))
        self._finite = [load for load in ranges if not load.endless]
        self._keeps_all = {r.name for r in self._ranges if costs.needs_every_row(self.plan, r)}
        for shape in (shapes.named[name] for name in self._keeps_all):
            shape.partial |= shape.since != shape.began
        self._series: Counter[str] = Counter()
        self.keepers = dict(self._keepers())
        self._drop_the_unused()
        self._move(DAWN)
        self.move_to(start)

    # Running

    @contextmanager
    def step(self, span: Ints, size: int, given: Given) -> Iterator[Step]:
        """A span that writes. It should end by the `horizon`."""
        step = Step(self, span, size, given)
        yield step
        step.finish()
        self.ran = frozenset(self._shapes.ran)
        for keeper in self.keepers.values():
            keeper.save(step)
        self.seen = int(span[-1])
        self._forget(self.seen)

    def horizon(self) -> int:
        """The furthest batch to move to in one span."""
        limits = [FOREVER]
        for reading in (keeper.reading for keeper in self.keepers.values() if keeper.reading):
            for load in reading.loads:
                for edge in load.edges:
                    pane = self.logs[load.name].reach(reading.unseen(load, edge), MOVED_ROWS)
                    limits += [] if pane is None else [pane - edge]
        return min(limits)

    def move_to(self, batch: int) -> None:
        """Through batches in which nothing is written."""
        while (horizon := self.horizon()) < batch:
            self._move(horizon)
        self._move(batch)

    def _move(self, batch: int) -> None:
        Step(self, np.array([batch]), MOVED_ROWS, None).finish()

    def note_run(self, name: str) -> None:
        if name not in self._shapes.ran:
            self._shapes.ran.append(name)

    def full_from(self, node: n.Fullness) -> int:
        shape = self._shapes.named[node.name]
        assert shape.began is not None and shape.since is not None
        if node.endless:
            return FOREVER if shape.partial or shape.began > self._first else -FOREVER
        return shape.since - node.first

    def _forget(self, seen: int) -> None:
        needs = [need for keeper in self.keepers.values() for need in keeper.needs()]
        needs += [(load.name, seen + load.first) for load in self._finite]
        for name, (store, *_) in self.plan.stores.items():
            if isinstance(store, n.StoreWindow) and name not in self._keeps_all:
                oldest = min([seen + 1 - store.retain, *(pane for of, pane in needs if of == name)])
                if (dropped := self.logs[name].forget(before=oldest)) is not None:
                    shape = self._shapes.named[name]
                    assert shape.since is not None
                    shape.since = max(shape.since, dropped + 1)

    # Setting up

    def _keepers(self) -> Iterator[tuple[object, Keeper]]:
        plan, journal, shapes, start = self.plan, self._journal, self._shapes, self.start
        for name, (store, *_) in plan.stores.items():
            if isinstance(store, n.StoreTable):
                yield name, Table(store, self.logs[name], shapes.named[name], start)
            elif isinstance(store, n.StoreSessions):
                yield name, Open(store, self.logs[name], shapes.named[name], plan.interval, start)
        for name, load in {load.name: load for load in plan.all(n.Refreshed)}.items():
            version = shapes.versions.setdefault(name, Version())
            yield name, SideTable(load, journal, version, plan.interval, self._unique("side", name))
        keyed = costs.views_with_keys(plan)
        for node in plan.nodes:
            fields = self.topology.bolt_of[node].fields
            match node:
                case n.View() if node.retracts:
                    yield node, views.Sums(node, self._snapshots(node), start, node in keyed)
                case n.View():
                    yield node, views.Merges(node, self._snapshots(node), start)
                case n.Indexed():
                    yield node, rows.index(node, fields, start)
                case n.Rework():
                    yield node, rows.Reworked(node, fields)
                case n.Hold():
                    series = self._unique("held", Spelling(node).of(fields))
                    yield node, rows.Held(node, fields, journal, series)
        for node, name in emitters(plan).items():
            assert isinstance(node, n.Store)
            emitted = shapes.emitted[name]
            emitted.program *= not _has_side_table(node)  # which is read afresh in each run
            yield node, Emitter(node, journal, self._unique("written", name), emitted, start)

    def _snapshots(self, node: n.View) -> Snapshots | None:
        endless = any(load.endless for load in costs.ranges_under(node.input))
        if not costs.only_of_ranges(node) or (_has_side_table(node) and not endless):
            return None
        name = Spelling(node).of(node.fields, "" if endless else self.program)
        return Snapshots(node, self._journal, self._unique("view", name), self.logs, self._shapes)

    def _unique(self, kind: str, name: str) -> str:
        """A series of the journal. Two statements may compute the very same thing."""
        self._series[series := f"{kind}/{name}"] += 1
        return (
            series
            if (count := self._series[series]) == 1
            else self._unique(kind, f"{name}.{count}")
        )

    def _drop_the_unused(self) -> None:
        """What an earlier script derived. Named state stays, whether or not this one uses it."""
        for series in self._journal.series():
            if series.startswith(_DERIVED) and series not in self._series:
                for blob in self._journal.blobs(series):
                    self._journal.drop(blob)
        shapes = self._shapes
        shapes.versions = {k: v for k, v in shapes.versions.items() if f"side/{k}" in self._series}
        shapes.ran = [x for x in shapes.ran if not x.startswith("held/") or x in self._series]
        for shape in shapes.named.values():
            shape.running = {k: v for k, v in shape.running.items() if k in self._series}


def _has_side_table(node: n.Node) -> bool:
    return any(source.cadence is n.Cadence.STATIC for source in walk([node]))
