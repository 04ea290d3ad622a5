"""Pig's types, and the Polars form that holds each."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl


class Atom(enum.Enum):
    """A type without parts. The values are Pig's order for comparing unlike types."""

    NULL = 1
    """The literal `null`, until its context gives it a type."""
    BOOLEAN = 5
    INT = 10
    LONG = 15
    FLOAT = 20
    DOUBLE = 25
    DATETIME = 30
    BYTES = 50
    """A bytearray from a loader: plain bytes."""
    CHARARRAY = 55
    VARIANT = 60
    """A bytearray from a map or a UDF: a value of any type, tagged with that type."""
    BIGINTEGER = 65
    BIGDECIMAL = 70

    def __str__(self) -> str:
        return "bytearray" if self in UNTYPED else self.name.lower()


NUMBERS = (Atom.INT, Atom.LONG, Atom.FLOAT, Atom.DOUBLE)
"""The numbers that Polars holds as numbers, in widening order."""
BIG = (Atom.BIGINTEGER, Atom.BIGDECIMAL)
ALL_NUMBERS = (*NUMBERS, *BIG)
UNTYPED = (Atom.BYTES, Atom.VARIANT)


@dataclass(frozen=True)
class Member:
    name: str | None = field(compare=False)
    type: Type

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" if self.name else str(self.type)


@dataclass(frozen=True)
class TupleOf:
    """A struct, with its members named by position."""

    members: tuple[Member, ...]

    def __str__(self) -> str:
        return f"({','.join(map(str, self.members))})"


@dataclass(frozen=True)
class BagOf:
    """A list of structs, or of bare values if the tuples have one member."""

    members: tuple[Member, ...]
    tuple_name: str | None = field(default=None, compare=False)

    @property
    def item(self) -> Type:
        return self.members[0].type if len(self.members) == 1 else TupleOf(self.members)

    def __str__(self) -> str:
        return f"{{{TupleOf(self.members)}}}"


@dataclass(frozen=True)
class MapOf:
    """A list of (key, value) structs."""

    value: Type

    @property
    def entries(self) -> BagOf:
        return BagOf((Member("key", Atom.CHARARRAY), Member("value", self.value)))

    def __str__(self) -> str:
        return f"map[{'' if self.value in UNTYPED else self.value}]"


@dataclass(frozen=True)
class Ragged:
    """A list that stands for all the fields of a row or tuple that has no schema."""

    item: Atom

    def __str__(self) -> str:
        return "..."


Type = Atom | TupleOf | BagOf | MapOf | Ragged

UNKNOWN_MEMBERS = (Member(None, Ragged(Atom.VARIANT)),)
"""The members of a tuple or bag that has no schema."""

_ATOMS: dict[Atom, pl.DataType] = {
    Atom.NULL: pl.Binary(),
    Atom.BOOLEAN: pl.Boolean(),
    Atom.INT: pl.Int32(),
    Atom.LONG: pl.Int64(),
    Atom.FLOAT: pl.Float32(),
    Atom.DOUBLE: pl.Float64(),
    # Milliseconds since 1970 and ahead of UTC, and the zone's name unless it is a fixed offset.
    Atom.DATETIME: pl.Struct({"instant": pl.Int64, "offset": pl.Int32, "zone": pl.String}),
    # `order` sorts as the number does, and `text` is how Java prints it.
    **dict.fromkeys(BIG, pl.Struct({"order": pl.String, "text": pl.String})),
    Atom.BYTES: pl.Binary(),
    Atom.CHARARRAY: pl.String(),
    # Sorting by these fields is Pig's order. `json` keeps a tuple, bag or map whole.
    Atom.VARIANT: pl.Struct(
        {"kind": pl.UInt8, "number": pl.Float64, "text": pl.Binary, "json": pl.String}
    ),
}


def form(type: Type) -> pl.DataType:
    match type:
        case Atom():
            return _ATOMS[type]
        case TupleOf(members):
            return pl.Struct({str(i): form(member.type) for i, member in enumerate(members)})
        case BagOf() | Ragged():
            return pl.List(form(type.item))
        case MapOf():
            return form(type.entries)


def settled(type: Type) -> Type:
    """A null that nothing gave a type is a bytearray."""
    return Atom.BYTES if type is Atom.NULL else type


_ids = itertools.count()


@dataclass(frozen=True)
class Field:
    """A column. Its id follows its values through the plan, whatever a statement calls it."""

    name: str | None = field(compare=False)
    type: Type = field(compare=False)
    id: int = field(default_factory=lambda: next(_ids))

    @property
    def column(self) -> str:
        return f"f{self.id}"

    def named(self, name: str | None) -> Field:
        return replace(self, name=name)

    def fresh(self) -> Field:
        """Another column of the same name and type."""
        return Field(self.name, self.type)


Schema = tuple[Field, ...]


def members_of(schema: Sequence[Field]) -> tuple[Member, ...]:
    return tuple(Member(f.name, f.type) for f in schema)


def is_ragged(members: Sequence[Member | Field]) -> bool:
    return isinstance(members[0].type, Ragged)


def columns(schema: Sequence[Field]) -> list[str]:
    return list(dict.fromkeys(f.column for f in schema))


def forms(schema: Sequence[Field]) -> pl.Schema:
    return pl.Schema({f.column: form(f.type) for f in schema})


def public_names(members: Sequence[Member | Field]) -> list[str]:
    """Names for a format that has them: without `::` prefixes, where that is unambiguous."""
    full = [member.name or f"${i}" for i, member in enumerate(members)]
    short = [name.rpartition("::")[2] for name in full]
    names = [s if short.count(s) == 1 else name for s, name in zip(short, full, strict=True)]
    return [name if names.count(name) == 1 else f"${i}" for i, name in enumerate(names)]
