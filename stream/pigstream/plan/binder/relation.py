"""What every statement's binder works with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pigstream.functions.casts import common_type
from pigstream.language import syntax as s
from pigstream.model.errors import ScriptError, suggest
from pigstream.model.types import Field, Member, Schema, Type, is_ragged, settled
from pigstream.plan import expressions as e
from pigstream.plan.binder.functions import Functions
from pigstream.plan.nodes import Node, Origin, Project


@dataclass(frozen=True)
class Relation:
    """A node, with its fields as the script knows them: named, ordered, perhaps repeated."""

    node: Node
    schema: Schema
    alias: str
    whole: Field | None = None
    """The rows as they really are, where a FLATTEN can make them wider or narrower than the
    schema. A STORE in Pig's own format writes these."""

    @property
    def row(self) -> list[e.Expr]:
        return [e.column(field) for field in self.schema]


class Enclosing(Protocol):
    """The FOREACH around a nested operator, whose aliases the operator can see."""

    def defines(self, name: str) -> bool: ...

    def lend(self, reference: s.Reference, inner: Node) -> tuple[Node, Field]:
        """The inner rows, with a field added that has this value of their outer row."""


@dataclass(frozen=True)
class Context:
    """The script as one statement sees it."""

    origin: Origin
    relation: Callable[[s.Relation], Relation]
    aliases: Callable[[], list[str]]
    functions: Functions
    settings: Mapping[str, str]
    interval: int
    streaming: bool
    batch_rows: int | None = None
    within: Schema = ()
    """In a FOREACH's block: the fields that say which outer row an inner row belongs to."""
    enclosing: Enclosing | None = None

    def needs_times(self, what: str) -> None:
        if self.batch_rows:
            hint = "count batches instead, or SET batch.interval"
            raise ScriptError(f"{what} needs batches of time, and batch.rows cuts by rows", hint)

    def made(self, node: Node, schema: Sequence[Field]) -> Relation:
        return Relation(node, tuple(schema), self.origin.alias)

    def kept(self, node: Node, input: Relation) -> Relation:
        """A relation of some of its input's rows, unchanged."""
        return Relation(node, input.schema, self.origin.alias, input.whole)


def with_fields(node: Node, origin: Origin, values: Sequence[e.Expr]) -> tuple[Node, Schema]:
    """A field for each value, and a node that has them as well as all that this one has."""
    values = [e.cast(value, settled(value.type)) for value in values]
    fields = tuple(v.field if isinstance(v, e.Column) else Field(None, v.type) for v in values)
    computed = tuple(
        (f, v) for f, v in zip(fields, values, strict=True) if not isinstance(v, e.Column)
    )
    return Project(origin, (node,), node.fields, computed) if computed else node, fields


def unique(fields: Sequence[Field]) -> Schema:
    return tuple(dict.fromkeys(fields))


def prefixed(prefix: str | None, name: str | None) -> str | None:
    return f"{prefix}::{name}" if prefix and name else name


def find(members: Sequence[Member | Field], reference: s.Reference, owner: str) -> int:
    """The position of a field: by its whole name, or else by what follows a `::`."""
    key, names = reference.key, [member.name or "" for member in members]
    if isinstance(key, int):
        if key < len(members) or is_ragged(members):
            return key
        last = f"its last field is ${len(members) - 1}"
        raise ScriptError(f"{owner} has no field ${key}", last, reference.place)
    found = matching(members, key)
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(names[position] for position in found)
        raise ScriptError(f"{key} is ambiguous in {owner}", f"write {choices}", reference.place)
    known = [name.rpartition("::")[2] if "::" not in key else name for name in names if name]
    hint = suggest(key, known) or "name its fields with AS, or use positions such as $0"
    raise ScriptError(f"{owner} has no field {key}", hint, reference.place)


def matching(members: Sequence[Member | Field], name: str) -> list[int]:
    exact = [i for i, member in enumerate(members) if member.name == name]
    return exact or [i for i, m in enumerate(members) if (m.name or "").endswith(f"::{name}")]


def shared_type(types: Sequence[Type], what: str) -> Type:
    shared = types[0]
    for type in types[1:]:
        if (merged := common_type(shared, type)) is None:
            hint = "cast one to the other's type"
            raise ScriptError(
                f"{what} have types that do not go together: {shared} and {type}", hint
            )
        shared = merged
    return settled(shared)
