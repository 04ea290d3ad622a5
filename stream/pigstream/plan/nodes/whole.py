"""Nodes that see a whole batch."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from pigstream.model.types import Field, Schema
from pigstream.plan.expressions import Expr
from pigstream.plan.nodes.base import Change, Linear, Node


@dataclass(frozen=True, eq=False)
class Scalar(Node):
    """Adds to each row of its first input a field of the one row of its second."""

    alias: str
    source: Field
    output: Field

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def reads(self) -> set[Field]:
        return {self.source}

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


@dataclass(frozen=True, eq=False)
class Union(Linear):
    """Every input has its fields."""

    outputs: Schema

    def _fields(self) -> Schema:
        return self.outputs

    def reads(self) -> set[Field]:
        return set(self.outputs)

    def pruned(self, needed: Set[Field]) -> Node:
        return replace(self, outputs=tuple(f for f in self.outputs if f in needed))


@dataclass(frozen=True, eq=False)
class Order(Node):
    keys: Schema
    descending: tuple[bool, ...]
    within: Schema = ()
    """Rows are in order only among those that agree on these."""
    limit: int | None = None

    def reads(self) -> set[Field]:
        return {*self.keys, *self.within}


@dataclass(frozen=True, eq=False)
class Limit(Node):
    count: Expr
    within: Schema = ()

    def expressions(self) -> list[Expr]:
        return [self.count]

    def map_expressions(self, change: Change) -> Node:
        return replace(self, count=change(self.count))

    def reads(self) -> set[Field]:
        return super().reads() | set(self.within)


@dataclass(frozen=True, eq=False)
class Rank(Node):
    """Numbers its input's rows from 1, in order. Neighbours with the same keys share a number."""

    output: Field
    keys: Schema = ()
    dense: bool = False

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def reads(self) -> set[Field]:
        return set(self.keys)

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


@dataclass(frozen=True)
class Channel:
    """How rows get to a command, or from it."""

    file: str | None
    delimiter: str


@dataclass(frozen=True, eq=False)
class Pipe(Node):
    """STREAM: a batch's rows through one run of a command."""

    command: str
    files: tuple[str, ...]
    """To put in the command's folder: a path, or `path#name`."""
    sent: Schema
    outputs: Schema
    sending: Channel
    receiving: Channel
    kept: tuple[str, ...]
    """Other files that the command writes."""

    @property
    def repeatable(self) -> bool:
        return False

    def _fields(self) -> Schema:
        return self.outputs

    def reads(self) -> set[Field]:
        return set(self.sent)
