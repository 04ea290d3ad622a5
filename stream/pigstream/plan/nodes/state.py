"""STORE into named state, and LOAD from it."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, field, replace

from pigstate import FOREVER
from pigstream.model.connectors import Table, Wanted
from pigstream.model.types import Field, Schema
from pigstream.plan.nodes.base import EVERY_BATCH, Cadence, Node, Trigger
from pigstream.plan.nodes.ends import ARRIVAL, Output


@dataclass(frozen=True, eq=False)
class StoreState(Output):
    """Adds the batch's rows to a named log, as its newest pane."""

    name: str
    function: str
    columns: tuple[str, ...]
    """The stored name of each field, by which an edited script finds it again."""
    key: tuple[str, ...] = ()
    arrival: bool = field(default=False, kw_only=True)
    """Its rows count in the order of their ARRIVAL, and not as they stand."""

    @property
    def stored(self) -> dict[str, Field]:
        return dict(zip(self.columns, self.schema, strict=True))

    def reads(self) -> set[Field]:
        return {*self.stored.values(), *[ARRIVAL] * self.arrival}


@dataclass(frozen=True, eq=False)
class StoreWindow(StoreState):
    counted: bool = False
    retain: int = 0
    """In batches. The window keeps more if a range needs it."""


@dataclass(frozen=True, eq=False)
class StoreTable(StoreState):
    ttl: int = FOREVER
    """For how many batches after its own a row is seen."""
    deletes: bool = False


@dataclass(frozen=True, eq=False)
class StoreSessions(StoreState):
    gap: int = 0
    longest: int | None = None
    unread: frozenset[str] = frozenset()

    @property
    def stored(self) -> dict[str, Field]:
        return {name: f for name, f in super().stored.items() if name not in self.unread}


@dataclass(frozen=True, eq=False)
class Stored(Node):
    """What a LOAD makes of the panes from `first` to `last`, counted from the current batch."""

    name: str
    outputs: tuple[tuple[Field, str], ...]
    """Each field, and its stored name."""
    first: int = -FOREVER
    last: int = 0
    every: int = 1

    @property
    def endless(self) -> bool:
        return self.first == -FOREVER

    @property
    def edges(self) -> tuple[int, ...]:
        """The panes, counted from the current batch, that can change it."""
        return (self.last,) if self.endless else (self.last, self.first - 1)

    def _fields(self) -> Schema:
        return tuple(output for output, _ in self.outputs)

    def _cadence(self) -> Cadence:
        return Cadence.WINDOWED if self.every == 1 else Cadence.PERIODIC

    def _trigger(self) -> Trigger:
        return frozenset([self.every])

    def pruned(self, needed: Set[Field]) -> Node:
        return replace(self, outputs=tuple(pair for pair in self.outputs if pair[0] in needed))


@dataclass(frozen=True, eq=False)
class Range(Stored):
    """Their rows."""

    @property
    def length(self) -> int:
        return FOREVER if self.endless else self.last - self.first + 1

    def _has_changes(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Fullness(Stored):
    """One row: whether the window has had all of those panes."""


@dataclass(frozen=True, eq=False)
class Latest(Stored):
    """A StateStore's table: the last row for each key, or without a key the last pane."""

    key: tuple[str, ...] = ()

    def _cadence(self) -> Cadence:
        return Cadence.TABLE

    def _trigger(self) -> Trigger:
        return frozenset([self.name])

    def _has_changes(self) -> bool:
        return True


@dataclass(frozen=True, eq=False, kw_only=True)
class Refreshed(Latest):
    """A side table of which new versions are swapped in."""

    source: Table
    wanted: tuple[Wanted, ...]
    refresh: int
    """In milliseconds."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Ended(Stored):
    """The rows of the sessions that end in this batch."""

    delays: tuple[int, ...]
    """How many batches after one of its rows a session may end."""

    @property
    def edges(self) -> tuple[int, ...]:
        return tuple(-delay for delay in self.delays)

    def _cadence(self) -> Cadence:
        return Cadence.LIVE

    def _trigger(self) -> Trigger:
        return EVERY_BATCH
