"""What every node has."""

from __future__ import annotations

import enum
from collections.abc import Callable, Set
from dataclasses import dataclass, field

from pigstream.model.errors import Place
from pigstream.model.types import Field, Schema
from pigstream.plan.expressions import Expr, fields_in

Change = Callable[[Expr], Expr]


class Cadence(enum.IntEnum):
    """How often a relation changes."""

    STATIC = 0
    """Never: a side table, or anything in a script without a stream."""
    WINDOWED = 1
    """As a range slides."""
    LIVE = 2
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

    def __post_init__(self) -> None:
        object.__setattr__(self, "fields", self._fields())
        object.__setattr__(self, "cadence", self._cadence())

    @property
    def input(self) -> Node:
        return self.inputs[0]

    def _fields(self) -> Schema:
        return self.input.fields

    def _cadence(self) -> Cadence:
        return max(node.cadence for node in self.inputs)

    def expressions(self) -> list[Expr]:
        found: list[Expr] = []

        def note(expression: Expr) -> Expr:
            found.append(expression)
            return expression

        self.map_expressions(note)
        return found

    def map_expressions(self, change: Change) -> Node:
        return self

    def reads(self) -> set[Field]:
        """The fields of its inputs that it looks at, as opposed to passing them on."""
        return fields_in(*self.expressions())

    def pruned(self, needed: Set[Field]) -> Node:
        """The same node, making only the fields that are needed."""
        return self
