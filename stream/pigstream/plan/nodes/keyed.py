"""Nodes that bring together the rows with one key."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Literal

from pigstream.model.functions import Aggregate
from pigstream.model.types import Field, Schema
from pigstream.plan.expressions import Expr
from pigstream.plan.nodes.base import Change, Node


@dataclass(frozen=True, eq=False)
class Fold:
    """An aggregate of each group."""

    output: Field
    aggregate: Aggregate
    argument: Expr
    side: int | None = None
    """In a COGROUP, the input whose rows it takes."""


@dataclass(frozen=True, eq=False)
class Gather:
    """A bag of each group's rows."""

    output: Field
    row: tuple[Expr, ...]
    member: Expr | None = None
    """In a COGROUP, it is null for the rows of the other inputs."""
    side: int | None = None


@dataclass(frozen=True, eq=False)
class Group(Node):
    """One row for each distinct key."""

    verb: Literal["group", "cogroup", "distinct"]
    keys: Schema
    folds: tuple[Fold, ...] = ()
    bags: tuple[Gather, ...] = ()

    @property
    def retracts(self) -> bool:
        return not self.bags and all(fold.aggregate.retracts for fold in self.folds)

    def _fields(self) -> Schema:
        return (*self.keys, *(f.output for f in self.folds), *(b.output for b in self.bags))

    def expressions(self) -> list[Expr]:
        gathered = (value for bag in self.bags for value in (*bag.row, bag.member) if value)
        return [*(fold.argument for fold in self.folds), *gathered]

    def map_expressions(self, change: Change) -> Node:
        folds = tuple(replace(fold, argument=change(fold.argument)) for fold in self.folds)
        bags = tuple(
            replace(bag, row=tuple(map(change, bag.row)), member=bag.member and change(bag.member))
            for bag in self.bags
        )
        return replace(self, folds=folds, bags=bags)

    def reads(self) -> set[Field]:
        return super().reads() | set(self.keys)

    def pruned(self, needed: Set[Field]) -> Node:
        folds = tuple(fold for fold in self.folds if fold.output in needed)
        return replace(self, folds=folds, bags=tuple(b for b in self.bags if b.output in needed))


@dataclass(frozen=True, eq=False)
class Join(Node):
    """Of two inputs with no field in common. With no keys it is a CROSS."""

    how: Literal["inner", "left", "right", "full"]
    keys: tuple[Schema, Schema]
    nulls_match: bool = False

    def _fields(self) -> Schema:
        return self.inputs[0].fields + self.inputs[1].fields

    def reads(self) -> set[Field]:
        return {*self.keys[0], *self.keys[1]}


@dataclass(frozen=True, eq=False)
class Attach(Node):
    """Adds to each row of its first input the one row of its second that has the same keys.

    Both have those very fields, and nulls match. If the second is a group and has no such row, its
    bags are empty. This is how a nested FOREACH gets back to its outer rows.
    """

    keys: Schema

    @property
    def attached(self) -> Schema:
        return tuple(field for field in self.inputs[1].fields if field not in self.keys)

    def _fields(self) -> Schema:
        return self.input.fields + self.attached

    def reads(self) -> set[Field]:
        return set(self.keys)

    def pruned(self, needed: Set[Field]) -> Node:
        return self if any(field in needed for field in self.attached) else self.input
