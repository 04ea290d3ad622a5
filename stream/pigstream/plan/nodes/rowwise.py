"""Nodes that take each row by itself."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from pigstream.model.functions import Udf
from pigstream.model.types import Field, Schema
from pigstream.plan.expressions import Expr
from pigstream.plan.nodes.base import Change, Linear, Node


@dataclass(frozen=True, eq=False)
class Project(Linear):
    kept: Schema
    computed: tuple[tuple[Field, Expr], ...] = ()

    def _fields(self) -> Schema:
        return self.kept + tuple(output for output, _ in self.computed)

    def expressions(self) -> list[Expr]:
        return [value for _, value in self.computed]

    def map_expressions(self, change: Change) -> Node:
        return replace(self, computed=tuple((f, change(e)) for f, e in self.computed))

    def reads(self) -> set[Field]:
        return super().reads() | set(self.kept)

    def pruned(self, needed: Set[Field]) -> Node:
        computed = tuple(pair for pair in self.computed if pair[0] in needed)
        return replace(self, kept=tuple(f for f in self.kept if f in needed), computed=computed)


@dataclass(frozen=True, eq=False)
class Filter(Linear):
    condition: Expr

    def expressions(self) -> list[Expr]:
        return [self.condition]

    def map_expressions(self, change: Change) -> Node:
        return replace(self, condition=change(self.condition))


@dataclass(frozen=True, eq=False)
class Flatten(Linear):
    """A row for each tuple of a bag, with the tuple's members added."""

    bag: Expr
    outputs: Schema

    def _fields(self) -> Schema:
        return self.input.fields + self.outputs

    def expressions(self) -> list[Expr]:
        return [self.bag]

    def map_expressions(self, change: Change) -> Node:
        return replace(self, bag=change(self.bag))


@dataclass(frozen=True, eq=False)
class CallUdf(Linear):
    """Adds a UDF's result. It is called only for the rows that pass `mask`."""

    udf: Udf
    arguments: tuple[Expr, ...]
    mask: Expr
    output: Field

    @property
    def repeatable(self) -> bool:
        return self.udf.pure and super().repeatable

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def expressions(self) -> list[Expr]:
        return [*self.arguments, self.mask]

    def map_expressions(self, change: Change) -> Node:
        return replace(self, arguments=tuple(map(change, self.arguments)), mask=change(self.mask))

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


@dataclass(frozen=True, eq=False)
class Check(Linear):
    """Rejects each row for which `error` is not null. Without a stream, such a row is fatal."""

    error: Expr
    shown: tuple[Expr, ...]
    """The values to report with the error."""
    guards: Field | None = None
    """The field that failed to be computed. If nothing needs it, nothing fails."""

    def expressions(self) -> list[Expr]:
        return [self.error, *self.shown]

    def map_expressions(self, change: Change) -> Node:
        return replace(self, error=change(self.error), shown=tuple(map(change, self.shown)))

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.guards is None or self.guards in needed else self.input


@dataclass(frozen=True, eq=False)
class Draw(Linear):
    """Adds a random double, or a unique chararray. A node, so that each row draws only once."""

    output: Field

    @property
    def repeatable(self) -> bool:
        return False

    def _fields(self) -> Schema:
        return (*self.input.fields, self.output)

    def pruned(self, needed: Set[Field]) -> Node:
        return self if self.output in needed else self.input


ROW_WISE = (Project, Filter, Flatten, CallUdf, Check, Draw)
