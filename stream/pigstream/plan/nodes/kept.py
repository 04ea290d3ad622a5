"""Nodes that keep a relation from batch to batch, so that it need not be made again."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from pigstream.model.types import Field, Schema
from pigstream.plan.nodes.base import Cadence, Node
from pigstream.plan.nodes.keyed import Group


@dataclass(frozen=True, eq=False)
class Kept(Node):
    def _has_changes(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class View(Group, Kept):
    """A Group that is kept up from its input's changes."""


@dataclass(frozen=True, eq=False)
class Indexed(Kept):
    """Its input's rows, kept up from their changes so that they can be found by key."""

    keys: Schema

    def reads(self) -> set[Field]:
        return set(self.keys)


@dataclass(frozen=True, eq=False)
class Hold(Kept):
    """Its input as of the last batch in which that ran, for a reader that runs more often."""


@dataclass(frozen=True, eq=False)
class Rework(Kept):
    """A relation kept by key. Its first input has the new rows for the keys in its second."""

    keys: Schema

    def reads(self) -> set[Field]:
        return {*self.keys, *self.inputs[1].fields}


@dataclass(frozen=True, eq=False)
class Touched(Node):
    """Each key for which any of its inputs has changed in this batch."""

    keys: tuple[Schema, ...]
    outputs: Schema

    def _fields(self) -> Schema:
        return self.outputs

    def reads(self) -> set[Field]:
        return {field for keys in self.keys for field in keys}


@dataclass(frozen=True, eq=False)
class Lookup(Node):
    """Adds to each row of its first input each kept row that has the same key, or else none."""

    keys: Schema
    outputs: tuple[tuple[Field, Field], ...]
    """Each new field, and the kept field that it copies. They mean nothing unless `found`."""
    found: Field
    nulls_match: bool = False

    def _fields(self) -> Schema:
        return (*self.input.fields, *(output for output, _ in self.outputs), self.found)

    @property
    def repeatable(self) -> bool:
        return self.inputs[1].cadence is Cadence.STATIC

    def _has_changes(self) -> bool:
        return self.input.has_changes and self.repeatable

    def reads(self) -> set[Field]:
        return {*self.keys, *(source for _, source in self.outputs)}

    def pruned(self, needed: Set[Field]) -> Node:
        return replace(self, outputs=tuple(pair for pair in self.outputs if pair[0] in needed))
