"""What every node has."""

from __future__ import annotations

import enum
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from pigstream.model.errors import Place
from pigstream.model.types import Field, Schema
from pigstream.plan.expressions import BatchId, Expr, fields_in, walk

Change = Callable[[Expr], Expr]

Trigger = frozenset[int | str]
"""When a statement runs: in every so many batches, or else when one of these tables changes."""
EVERY_BATCH: Trigger = frozenset([1])


class Cadence(enum.IntEnum):
    """How often a relation changes."""

    STATIC = 0
    """Never: a side table, or anything in a script without a stream."""
    TABLE = 1
    """When a table is written to, or swapped for a new version."""
    PERIODIC = 2
    """When a range with EVERY is read."""
    WINDOWED = 3
    """As a range slides."""
    LIVE = 4
    """It is new in every batch."""


@dataclass(frozen=True)
class Origin:
    """The statement that a node comes from."""

    alias: str
    place: Place


@dataclass(frozen=True, eq=False)
class Node:
    origin: Origin
    inputs: tuple[Node, ...]
    fields: Schema = field(init=False)
    cadence: Cadence = field(init=False)
    trigger: Trigger = field(init=False)
    has_changes: bool = field(init=False)
    """Whether the rows that arrive and leave in a batch can be had without reading the rest."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "fields", self._fields())
        object.__setattr__(self, "cadence", self._cadence())
        object.__setattr__(self, "trigger", self._trigger())
        object.__setattr__(self, "has_changes", self._has_changes())

    @property
    def input(self) -> Node:
        return self.inputs[0]

    def _fields(self) -> Schema:
        return self.input.fields

    def _cadence(self) -> Cadence:
        return max(node.cadence for node in self.inputs)

    def _trigger(self) -> Trigger:
        causes = frozenset().union(*(node.trigger for node in self.inputs))
        periods: Trigger = frozenset(cause for cause in causes if isinstance(cause, int))
        return EVERY_BATCH if 1 in periods else periods or causes

    def _has_changes(self) -> bool:
        return False

    @property
    def repeatable(self) -> bool:
        """Whether it makes the same of the same rows in every batch."""
        return not any(isinstance(x, BatchId) for root in self.expressions() for x in walk(root))

    def expressions(self) -> list[Expr]:
        return []

    def map_expressions(self, change: Change) -> Node:
        return self

    def reads(self) -> set[Field]:
        """The fields of its inputs that it looks at, as opposed to passing them on."""
        return fields_in(*self.expressions())

    def pruned(self, needed: Set[Field]) -> Node:
        """The same node, making only the fields that are needed."""
        return self


@dataclass(frozen=True, eq=False)
class Linear(Node):
    """What it makes of some rows does not depend on what other rows there are."""

    def _has_changes(self) -> bool:
        return all(node.has_changes for node in self.inputs) and self.repeatable
