"""The syntax tree: what a script says, before any name is looked up."""

from __future__ import annotations

from dataclasses import dataclass

from pigstream.model.errors import Place
from pigstream.model.types import Atom, Type


@dataclass(frozen=True, eq=False)
class Syntax:
    place: Place


# Expressions


class Expression(Syntax):
    pass


@dataclass(frozen=True, eq=False)
class Reference(Expression):
    """A field by name, or by position for `$n`."""

    key: str | int


@dataclass(frozen=True, eq=False)
class FieldRange(Expression):
    """`a..b`. `*` is the range with neither end."""

    first: Reference | None
    last: Reference | None


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    value: bool | int | float | str | None
    type: Atom


@dataclass(frozen=True, eq=False)
class Operation(Expression):
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Choice(Expression):
    """`(test ? a : b)` and CASE."""

    arms: tuple[tuple[Expression, Expression], ...]
    otherwise: Expression


@dataclass(frozen=True, eq=False)
class Cast(Expression):
    type: Type
    operand: Expression


@dataclass(frozen=True, eq=False)
class Dot(Expression):
    operand: Expression
    members: tuple[Reference, ...]


@dataclass(frozen=True, eq=False)
class Call(Expression):
    function: str
    arguments: tuple[Expression, ...]


# Clauses


@dataclass(frozen=True, eq=False)
class Declared(Syntax):
    """A field in an AS clause."""

    name: str | None
    type: Type | None


@dataclass(frozen=True, eq=False)
class Using(Syntax):
    function: str
    arguments: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Item(Syntax):
    """One entry of a GENERATE."""

    expression: Expression
    flatten: bool
    declared: tuple[Declared, ...] | None


@dataclass(frozen=True, eq=False)
class Keyed(Syntax):
    """One input of a GROUP or JOIN."""

    input: Relation
    keys: tuple[Expression, ...]
    """Empty for ALL."""
    mode: str | None
    """inner, outer, left, right or full."""


@dataclass(frozen=True, eq=False)
class SortKey(Syntax):
    key: Expression
    descending: bool


# Relations


class Relation(Syntax):
    pass


@dataclass(frozen=True, eq=False)
class Alias(Relation):
    name: str


@dataclass(frozen=True, eq=False)
class Load(Relation):
    location: str
    using: Using
    declared: tuple[Declared, ...] | None


@dataclass(frozen=True, eq=False)
class Foreach(Relation):
    input: Relation
    items: tuple[Item, ...]
    block: tuple[Nested, ...] = ()


@dataclass(frozen=True, eq=False)
class Nested(Syntax):
    """One statement of a FOREACH's block."""

    name: str
    value: Expression | Relation


@dataclass(frozen=True, eq=False)
class Bag(Relation):
    """Within a block, a bag as the input of a nested operator."""

    value: Expression


@dataclass(frozen=True, eq=False)
class Filter(Relation):
    input: Relation
    condition: Expression


@dataclass(frozen=True, eq=False)
class Group(Relation):
    inputs: tuple[Keyed, ...]


@dataclass(frozen=True, eq=False)
class Join(Relation):
    inputs: tuple[Keyed, ...]


@dataclass(frozen=True, eq=False)
class Cross(Relation):
    inputs: tuple[Relation, ...]


@dataclass(frozen=True, eq=False)
class Union(Relation):
    inputs: tuple[Relation, ...]
    by_name: bool


@dataclass(frozen=True, eq=False)
class Distinct(Relation):
    input: Relation


@dataclass(frozen=True, eq=False)
class Order(Relation):
    input: Relation
    keys: tuple[SortKey, ...]


@dataclass(frozen=True, eq=False)
class Limit(Relation):
    input: Relation
    count: Expression


@dataclass(frozen=True, eq=False)
class Rank(Relation):
    input: Relation
    keys: tuple[SortKey, ...]
    dense: bool


@dataclass(frozen=True, eq=False)
class Cube(Relation):
    input: Relation
    parts: tuple[tuple[str, tuple[Expression, ...]], ...]
    """`cube` or `rollup`, and its dimensions."""


@dataclass(frozen=True, eq=False)
class Sample(Relation):
    input: Relation
    share: Expression


@dataclass(frozen=True, eq=False)
class Assert(Relation):
    input: Relation
    condition: Expression
    message: str | None


@dataclass(frozen=True, eq=False)
class Stream(Relation):
    input: Relation
    command: DefineCommand | str
    """The command, or the name that a DEFINE gave it."""
    declared: tuple[Declared, ...] | None


# Statements


class Statement(Syntax):
    pass


@dataclass(frozen=True, eq=False)
class Assign(Statement):
    """One statement's new aliases. Only SPLIT has several."""

    relations: dict[str, Relation]


@dataclass(frozen=True, eq=False)
class Store(Statement):
    input: Relation
    location: str
    using: Using


@dataclass(frozen=True, eq=False)
class Dump(Statement):
    input: Alias


@dataclass(frozen=True, eq=False)
class Register(Statement):
    path: str
    language: str | None
    namespace: str | None


@dataclass(frozen=True, eq=False)
class Define(Statement):
    name: str
    using: Using


@dataclass(frozen=True, eq=False)
class Channel(Syntax):
    """How rows get to a command, or from it."""

    file: str | None
    """None for stdin or stdout."""
    using: Using | None


@dataclass(frozen=True, eq=False)
class DefineCommand(Define):
    """`using.function` is the command's text."""

    files: tuple[str, ...] = ()
    """From SHIP and CACHE."""
    input: Channel | None = None
    outputs: tuple[Channel, ...] = ()
    """The first has the rows. The others are files to keep beside what is stored."""


@dataclass(frozen=True, eq=False)
class Set(Statement):
    key: str
    value: str


@dataclass(frozen=True, eq=False)
class Command(Statement):
    """One of Grunt's commands, as it was written."""

    text: str
