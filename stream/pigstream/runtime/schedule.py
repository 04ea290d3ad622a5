"""Which batches make the next span: those that have work to do, and no more than fit in memory."""

import numpy as np
import polars as pl

from pigstate import FOREVER
from pigstate.batches import Ints
from pigstream.plan import nodes as n
from pigstream.plan.cadence import afterglow, has_feedback, repeated_tables
from pigstream.plan.costs import read_whole
from pigstream.runtime.settings import Settings
from pigstream.topology.state import kept as keeping
from pigstream.topology.state.forecast import Forecast
from pigstream.topology.state.sessions import Open
from pigstream.topology.state.step import Step, is_read
from pigstream.topology.state.tables import SideTable

SPAN_ROWS = 1_000_000
FORECAST_BATCHES = 1 << 16


class Schedule:
    def __init__(self, kept: keeping.Kept, settings: Settings) -> None:
        self.kept, self._now, plan = kept, settings.now, kept.plan
        self._loops = has_feedback(plan)
        self._longest = 1 if self._loops else settings.longest_span
        self._whole = read_whole(plan)
        self._repeated = [kept.topology.bolt_of[node] for node in repeated_tables(plan)]
        self._loads = [load for load in plan.all(n.Stored) if load.name in kept.logs]
        self._side_tables = [k for k in kept.keepers.values() if isinstance(k, SideTable)]
        # A probe may find any number of rows, so spans grow only as fast as that proves safe.
        self._probes = any(node.trigger for node in plan.all(n.Indexed))
        self._limit = 1

    def next_span(self, first: int, end: int, filled: Ints, rows: Ints) -> tuple[Ints, int]:
        """From `first` up to `end`, and about how many rows it will handle. It may be empty.

        `filled` are the batches with input, and `rows` how many each holds.
        """
        swaps = [table.look(first, self._now()) for table in self._side_tables]
        if any(swaps) or self.kept.seen == self.kept.start:  # an edit takes effect at once
            span = np.array([first])
        else:
            span = self._due(first, end, filled)[: self._limit]
        if not len(span):
            return span, 0
        if self.kept.horizon() < span[0]:
            self.kept.move_to(int(span[0]) - 1)
        span = span[span <= self.kept.horizon()]
        own = np.r_[0, np.cumsum(rows[: len(span)])][np.searchsorted(filled, span, "right")]
        sizes = own + self._stored_rows(span, own)
        count = max(1, int(np.searchsorted(sizes, SPAN_ROWS, "right")))
        return span[:count], int(sizes[count - 1])

    def ran(self, step: Step) -> None:
        safe = len(step.span) * min(4, SPAN_ROWS / max(step.matches, 1))
        self._limit = max(1, min(self._longest, int(safe) if self._probes else FOREVER))

    def end_after(self, last: int) -> int:
        """Going by what is stored now, the first batch not to run if input ends in batch `last`."""
        batches = [last]
        for load in self.kept.plan.all(n.Range):
            wanted = [last - load.last] * (load.every > 1)
            if not load.endless and (pane := self.kept.logs[load.name].last_pane()) is not None:
                wanted.append(pane - load.first + 1)
            batches += (batch + (-batch - 1) % load.every for batch in wanted)
        sessions = (k.last_due() for k in self.kept.keepers.values() if isinstance(k, Open))
        batches += (due for due in sessions if due is not None)
        return min(max(batches), last + afterglow(self.kept.plan)) + 1

    def _due(self, first: int, end: int, filled: Ints) -> Ints:
        if len(filled) > self._limit:
            end = int(filled[self._limit])
        while first < end:
            count = min(end - first, self._limit)
            if len(filled) >= count and filled[count - 1] == first + count - 1:
                return filled[:count]
            stop = min(end, first + FORECAST_BATCHES, self._in_reach(first) + 1)
            if self._loops and len(filled):
                stop = min(stop, int(filled[0]) + 1)
            forecast = Forecast(self.kept, first, stop, filled, loops=self._loops)
            if len(due := forecast.due()):
                return due
            first = end if stop == end else min([forecast.next_event(), *filled[:1].tolist()])
        return filled[:0]

    def _in_reach(self, first: int) -> int:
        """A forecast reads the panes that will cross an edge, so it looks only so far."""
        edges = ((self.kept.logs[load.name], edge) for load in self._loads for edge in load.edges)
        panes = ((log.reach(first + edge, keeping.MOVED_ROWS), edge) for log, edge in edges)
        return min((pane - edge for pane, edge in panes if pane is not None), default=FOREVER)

    def _stored_rows(self, span: Ints, own: Ints) -> Ints:
        """What is read whole is read once each time, and may grow by the span's own rows."""
        kept, sizes = self.kept, np.zeros(len(span), np.int64)
        first, last = int(span[0]), int(span[-1])
        if self._whole:
            entering = sum(
                kept.logs[x.name].rows(first + x.last, last + x.last) for x in self._loads
            )
        for node, reader in self._whole.items():
            if isinstance(node, n.Range):
                held = kept.logs[node.name].rows(first + node.first, last + node.last)
            else:
                held = (
                    len(kept.keepers[node.name if isinstance(node, n.Stored) else node]) + entering
                )
            periodic = reader.cadence is n.Cadence.PERIODIC
            reads = is_read(reader.trigger, span) if periodic else np.ones(len(span), bool)
            sizes += (held + own) * np.cumsum(reads)
        for bolt in self._repeated:
            table = kept.side_tables.get(bolt)
            height = SPAN_ROWS if table is None else table.frame.select(pl.len()).collect().item()
            sizes += height * np.arange(1, len(span) + 1)
        return sizes
