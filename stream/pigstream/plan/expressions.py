"""Typed expressions. They are pure: a UDF call or a scalar is a plan node instead."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from pigstream.functions import casts
from pigstream.functions.nested import member_at
from pigstream.functions.operators import operator_kernel
from pigstream.model.functions import Aggregate, Call, Kernel
from pigstream.model.types import Atom, BagOf, Field, Member, Ragged, TupleOf, Type, is_ragged


@dataclass(frozen=True, eq=False)
class Expr:
    type: Type
    arguments: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Column(Expr):
    field: Field


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    value: object


@dataclass(frozen=True, eq=False)
class BatchId(Expr):
    pass


@dataclass(frozen=True, eq=False)
class Apply(Expr):
    kernel: Kernel


@dataclass(frozen=True, eq=False)
class Cast(Expr):
    pass


@dataclass(frozen=True, eq=False)
class Choose(Expr):
    """Its arguments are test, result, test, result, ..., otherwise. A null test gives null."""


@dataclass(frozen=True, eq=False)
class Pack(Expr):
    """A tuple of its arguments."""


@dataclass(frozen=True, eq=False)
class Get(Expr):
    """A member of a tuple, or a field of a row that has no schema."""

    position: int


@dataclass(frozen=True, eq=False)
class Pick(Expr):
    """A bag with only some of its members."""

    positions: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Reduce(Expr):
    """An aggregate of one member of a bag."""

    aggregate: Aggregate
    position: int


TRUE = Literal(Atom.BOOLEAN, (), True)


def column(field: Field) -> Column:
    return Column(field.type, (), field)


def null(type: Type) -> Literal:
    return Literal(type, (), None)


def cast(value: Expr, to: Type) -> Expr:
    if value.type == to:
        return value
    casts.cast(pl.first(), value.type, to)  # refuses the casts that Pig does not have
    return null(to) if value.type is Atom.NULL else Cast(to, (value,))


def may_fail(cast: Expr) -> bool:
    """Whether a cast parses text, and so may give null for a value that is not."""
    textual = (Atom.CHARARRAY, Atom.BYTES, Atom.VARIANT)
    return cast.arguments[0].type in textual and cast.type not in textual


def relabel(value: Expr, type: Type) -> Expr:
    """The same value, with other names for the members of its type."""
    if isinstance(value, Column):
        return column(replace(value.field, type=type))
    return replace(value, type=type)


def apply(kernel: Kernel, arguments: Sequence[Expr]) -> Expr:
    return Apply(kernel.type, tuple(map(cast, arguments, kernel.parameters)), kernel)


def operate(operator: str, *operands: Expr) -> Expr:
    if operator in ("and", "or") and len(operands) == 1:
        return cast(operands[0], Atom.BOOLEAN)
    return apply(operator_kernel(operator, call_of(operands)), operands)


def call_of(arguments: Sequence[Expr]) -> Call:
    constants = {i: a.value for i, a in enumerate(arguments) if isinstance(a, Literal)}
    return Call(tuple(argument.type for argument in arguments), constants, (None,) * len(arguments))


def only_if(test: Expr, value: Expr) -> Expr:
    return Choose(value.type, (test, value, null(value.type)))


def pack(values: Sequence[Expr], names: Sequence[str | None]) -> Expr:
    members = tuple(Member(name, value.type) for name, value in zip(names, values, strict=True))
    return Pack(TupleOf(members), tuple(values))


def unpack(value: Expr) -> list[Expr]:
    """A tuple's members. One without a schema has a single member, which is ragged."""
    assert isinstance(value.type, TupleOf)
    return [_get(value, i, member.type) for i, member in enumerate(value.type.members)]


def value_at(row: Sequence[Expr], position: int) -> Expr:
    """`$position` of a row, which may be ragged."""
    members = [Member(None, value.type) for value in row]
    if is_ragged(members):
        return Get(member_at(members, position).type, (row[0],), position)
    return row[position]


def ragged(row: Sequence[Expr]) -> Expr:
    """These values, with any ragged ones spread out, as a row that has no schema."""
    if len(row) == 1 and isinstance(row[0].type, Ragged):
        return row[0]
    plain = all(value.type in (Atom.BYTES, Ragged(Atom.BYTES)) for value in row)
    type = Ragged(Atom.BYTES if plain else Atom.VARIANT)
    parameters = tuple(type if isinstance(v.type, Ragged) else type.item for v in row)

    def build(*values: pl.Expr) -> pl.Expr:
        pairs = zip(values, parameters, strict=True)
        return pl.concat_list(v.fill_null([None]) if t == type else pl.list([v]) for v, t in pairs)

    return apply(Kernel("row", parameters, type, build), row)


def _get(value: Expr, position: int, type: Type) -> Expr:
    return value.arguments[position] if isinstance(value, Pack) else Get(type, (value,), position)


def walk(root: Expr) -> Iterator[Expr]:
    pending, seen = [root], {root}
    while pending:
        yield (expression := pending.pop())
        pending += [argument for argument in expression.arguments if argument not in seen]
        seen.update(expression.arguments)


def fields_in(*roots: Expr) -> set[Field]:
    return {e.field for root in roots for e in walk(root) if isinstance(e, Column)}


def transform(root: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Bottom up. What does not change keeps its identity."""
    arguments = tuple(transform(argument, change) for argument in root.arguments)
    if arguments != root.arguments:
        whole = arguments[0]
        if isinstance(root, Get) and isinstance(whole.type, TupleOf):
            return change(_get(whole, root.position, root.type))
        root = replace(root, arguments=arguments)
    return change(root)


def substitute(root: Expr, values: Mapping[Field, Expr]) -> Expr:
    return transform(root, lambda e: values.get(e.field, e) if isinstance(e, Column) else e)


def of_no_rows(aggregate: Aggregate, argument: Type) -> Expr:
    return Reduce(
        aggregate.type, (Literal(BagOf((Member(None, argument),)), (), []),), aggregate, 0
    )
