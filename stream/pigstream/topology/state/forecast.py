"""Which of the coming batches have to run: those that may write or change something.

It errs towards running a batch, which is always right.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from pigstate import FOREVER
from pigstate.batches import Flags, Ints, any_of
from pigstream.plan import nodes as n
from pigstream.plan.graph import walk
from pigstream.topology.state.kept import Kept
from pigstream.topology.state.sessions import Open
from pigstream.topology.state.step import is_read


class Forecast:
    """Each of its answers has a flag for every batch from `first` up to `end`."""

    def __init__(self, kept: Kept, first: int, end: int, arrivals: Ints, *, loops: bool) -> None:
        """`arrivals` are the batches with input. With `loops` only the first due batch is sure."""
        self._kept, self._first, self._end, self._loops = kept, first, end, loops
        self._batches = np.arange(first, end)
        self._arrivals = self._flags(arrivals)
        self._never, self._always = np.zeros(end - first, bool), np.ones(end - first, bool)
        self._filled, self._changed = cache(self._may_have_rows), cache(self._may_change)
        self._written, self._crossing = cache(self._may_be_written), cache(self._panes_at)
        self._sessions = [k.load for k in kept.keepers.values() if isinstance(k, Open)]
        self._runners = [*kept.plan.outputs, *kept.plan.all(n.Hold)]

    def due(self) -> Ints:
        flags = [self._arrivals, *map(self._filled, self._sessions)]
        for node in self._runners:
            runs = self.runs(node)
            flags.append(runs if node.cadence is n.Cadence.TABLE else runs & self._matters(node))
        return self._batches[any_of(flags)]

    def next_event(self) -> int:
        """If none is due: the first batch from `end` on that may be, unless input comes."""
        return min([FOREVER, *self._events()])

    def _events(self) -> Iterator[int]:
        end, logs = self._end, self._kept.logs
        for load in (*self._kept.plan.all(n.Stored), *self._sessions):
            if isinstance(load, n.Fullness):
                yield from [batch for batch in [self._kept.full_from(load)] if batch >= end]
            elif load.name in logs:
                panes = ((logs[load.name].next_pane(end + edge), edge) for edge in load.edges)
                yield from (pane - edge for pane, edge in panes if pane is not None)
        for node in self._runners:
            if node.cadence is n.Cadence.PERIODIC and self._matters(node)[-1]:
                yield from (end + (-end - 1) % int(every) for every in node.trigger)

    def runs(self, node: n.Node) -> Flags:
        if node.cadence > n.Cadence.TABLE:
            return is_read(node.trigger, self._batches)
        tables = (load for load in self._kept.plan.all(n.Latest) if load.name in node.trigger)
        return any_of([self._never, *map(self._changed, tables)])

    def _matters(self, node: n.Node) -> Flags:
        """Whether an output or a held value would be any different for running."""
        replaces = isinstance(node, n.Hold) or (isinstance(node, n.Store) and node.changes_by)
        if not replaces:
            return self._filled(node.input)
        if node.cadence > n.Cadence.PERIODIC:
            return self._changed(node.input)
        filled = self._since(self._filled(node.input), bool(len(self._kept.keepers[node])))
        return filled & self._stale(node)

    def _stale(self, node: n.Node) -> Flags:
        """Whether a periodic statement's ranges may have changed since it last ran."""
        steps = [step for step in walk([node.input]) if step.cadence is not n.Cadence.STATIC]
        if any(isinstance(step, n.Hold | n.Latest) or not step.repeatable for step in steps):
            return self._always
        loads = [step for step in steps if isinstance(step, n.Stored)]
        ran = self._batches - self._batches % loads[0].every - 1
        changed, last = any_of([self._changed(load) for load in loads]), int(ran[0])
        unknown = last <= self._kept.start or last < self._kept.seen
        if unknown or any(self._moved(load, last) for load in loads):
            changed = changed | (self._batches == self._first)
        return np.maximum.accumulate(np.where(changed, self._batches, -FOREVER)) > ran

    def _moved(self, load: n.Stored, last: int) -> bool:
        """Whether it changed after the batch `last`, in those that were skipped."""
        if isinstance(load, n.Fullness):
            return last < self._kept.full_from(load) < self._first
        log = self._kept.logs[load.name]
        panes = ((log.next_pane(last + 1 + edge), edge) for edge in load.edges)
        return any(pane is not None and pane - edge < self._first for pane, edge in panes)

    # Relations

    def _may_have_rows(self, node: n.Node) -> Flags:
        match node:
            case n.Load() if node.cadence is n.Cadence.LIVE:
                return self._arrivals
            case n.Load() | n.Fullness() | n.Refreshed():
                return self._always
            case n.Ended():
                return self._at_edges(node)
            case n.Stored() if not node.endless:
                before = self._kept.logs[node.name].last_pane(self._first + node.last - 1)
                entering = self._crossing(node.name, node.last)
                panes = np.where(entering, self._batches + node.last, -FOREVER)
                newest = np.maximum(
                    np.maximum.accumulate(panes), -FOREVER if before is None else before
                )
                return newest >= self._batches + node.first
            case n.Stored():
                return self._always
            case n.Hold():
                made = self.runs(node) & self._filled(node.input)
                return self._since(made, bool(len(self._kept.keepers[node])))
            case n.Rework():
                return self._filled(node.inputs[1])
        inputs = [self._filled(input) for input in node.inputs]
        match node:
            case n.Join(how="inner"):
                return inputs[0] & inputs[1]
            case n.Join(how="right"):
                return inputs[1]
            case n.Join(how="full") | n.Union() | n.Touched():
                return any_of(inputs)
        return inputs[0]

    def _may_change(self, node: n.Node) -> Flags:
        """From the batch before."""
        if node.cadence is n.Cadence.STATIC or isinstance(node, n.Refreshed):
            return self._never  # a new version is swapped in by a span that is run for it
        filled = self._filled(node)
        # The batch before the first may have had rows, if it was run.
        near_rows: Flags = filled | np.r_[self._kept.seen == self._first - 1, filled[:-1]]
        match node:
            case n.Fullness():
                return self._flags(np.array([self._kept.full_from(node)]))
            case n.Range() | n.Latest():
                return self._at_edges(node)
            case n.Hold():
                return self.runs(node) & self._matters(node)
        if not node.inputs or not node.repeatable:
            return near_rows
        return any_of(self._changed(input) for input in node.inputs)

    # Logs

    def _at_edges(self, load: n.Stored) -> Flags:
        return any_of([self._crossing(load.name, edge) for edge in load.edges])

    def _panes_at(self, name: str, edge: int) -> Flags:
        """Whether there is a pane so many batches from each."""
        flags = self._flags(
            self._kept.logs[name].panes(self._first + edge, self._end - 1 + edge) - edge
        )
        if not self._loops and -edge < len(flags):
            flags[-edge:] |= self._written(name)[: len(flags) + edge]
        return flags

    def _may_be_written(self, name: str) -> Flags:
        stores = self._kept.plan.stores[name]
        return any_of([self.runs(s) & self._filled(s.input) for s in stores])

    def _flags(self, batches: Ints) -> Flags:
        flags = np.zeros(len(self._batches), bool)
        flags[batches[(batches >= self._first) & (batches < self._end)] - self._first] = True
        return flags

    def _since(self, flags: Flags, already: bool) -> Flags:
        return np.logical_or(np.logical_or.accumulate(flags), already)
