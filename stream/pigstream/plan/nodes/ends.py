"""Where rows come from, and where they go."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from pigstream.model.connectors import Sink, Stream, Table, Wanted
from pigstream.model.types import Atom, Field, Member, Schema, TupleOf
from pigstream.plan.nodes.base import EVERY_BATCH, Cadence, Node, Trigger

ARRIVAL = Field(
    None, TupleOf(tuple(Member(None, t) for t in (Atom.LONG, Atom.CHARARRAY, Atom.LONG)))
)
"""A stream's row's time, partition and offset."""


@dataclass(frozen=True, eq=False)
class Load(Node):
    source: Stream | Table
    outputs: tuple[tuple[Field, Wanted], ...]
    arrival: bool = False
    """Its rows have the field ARRIVAL too."""

    @property
    def wanted(self) -> list[Wanted]:
        return [wanted for _, wanted in self.outputs]

    def _fields(self) -> Schema:
        return tuple(output for output, _ in self.outputs) + (ARRIVAL,) * self.arrival

    def _cadence(self) -> Cadence:
        return Cadence.LIVE if isinstance(self.source, Stream) else Cadence.STATIC

    def _trigger(self) -> Trigger:
        return EVERY_BATCH if self.cadence is Cadence.LIVE else frozenset()

    def pruned(self, needed: Set[Field]) -> Node:
        kept = tuple(pair for pair in self.outputs if pair[0] in needed)
        return replace(self, outputs=kept or self.outputs[:1])


@dataclass(frozen=True, eq=False)
class Output(Node):
    schema: Schema

    def _fields(self) -> Schema:
        return ()

    def reads(self) -> set[Field]:
        return set(self.schema)


@dataclass(frozen=True, eq=False)
class Store(Output):
    """STORE or DUMP."""

    sink: Sink
    changes_by: Schema = ()
    """With `emit=changes`, the key."""

    def reads(self) -> set[Field]:
        return {*self.schema, *self.changes_by}
