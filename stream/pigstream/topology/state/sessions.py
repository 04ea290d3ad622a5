"""SessionStore: a log of the rows that came, and in memory those whose sessions are open."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pigstate.sessions import Rules, Sessions
from pigstate.window import Window
from pigstream.plan import nodes as n
from pigstream.topology.state.keeper import DAWN, Keeper, is_wasteful
from pigstream.topology.state.logs import keyed
from pigstream.topology.state.shapes import Shape

if TYPE_CHECKING:
    from pigstream.topology.state.step import Step


class Open(Keeper):
    def __init__(
        self, store: n.StoreSessions, panes: Window, shape: Shape, interval: int, start: int
    ) -> None:
        self._store, self._log, self._shape, self._seen = store, panes, shape, start
        self._rules = Rules(interval, store.gap, store.longest)
        self.load = n.Ended(store.origin, (), store.name, (), delays=self._rules.delays)
        as_written = Rules(interval, shape.gap, shape.longest) if shape.gap else self._rules
        self._sessions = Sessions(panes.columns, as_written)
        rows = keyed(panes.read(), store)
        self.ended = self._sessions.advance(np.array([start]), rows, rows.clear())
        """The rows of the sessions that end in the span."""

    def __len__(self) -> int:
        return len(self._sessions)

    def last_due(self) -> int | None:
        return self._sessions.last_due()

    def advance(self, step: Step) -> None:
        if not step.writing:
            return
        span = step.span
        first, last = self._seen + 1, int(span[-1])
        if self._sessions.rules != self._rules:  # the script has been edited
            rows = [self._log.read(first), self._sessions.open_rows()]
            self._log.replace(pl.concat(rows, how="diagonal"))
            self._sessions, first = Sessions(self._log.columns, self._rules), DAWN
        self._shape.gap, self._shape.longest = self._rules.gap, self._rules.longest
        step.store_for(self.load)
        older = (self._log.read(first - d, min(last - d, first - 1)) for d in self._rules.delays)
        waking = keyed(pl.concat(older), self._store)
        self.ended = self._sessions.advance(span, keyed(self._log.read(first), self._store), waking)
        self._seen = last

    def save(self, step: Step) -> None:
        if is_wasteful(self._log.rows(), len(self)):
            self._log.replace(self._sessions.open_rows())
