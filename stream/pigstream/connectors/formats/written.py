"""A relation's fields, with names and types that Avro and Protobuf both have."""

import re
from collections.abc import Sequence

import polars as pl

from pigstream.functions.casts import cast_row
from pigstream.functions.nested import pack
from pigstream.model.errors import ScriptError
from pigstream.model.types import (
    BIG,
    UNTYPED,
    Atom,
    BagOf,
    MapOf,
    Member,
    Schema,
    TupleOf,
    Type,
    is_ragged,
    members_of,
    public_names,
)


def written(schema: Schema, format: str) -> tuple[pl.Expr, tuple[Member, ...]]:
    """Each row as a tuple of these members."""

    def row(members: Sequence[Member]) -> tuple[Member, ...]:
        if is_ragged(members):
            hint = "give one with AS"
            raise ScriptError(f"{format} needs a schema for every row, tuple and bag", hint)
        names = [_identifier(name) for name in public_names(members)]
        for name in names:
            if names.count(name) > 1:
                raise ScriptError(f"{format} would write two fields as {name}", "rename one")
        return tuple(Member(name, plain(m.type)) for name, m in zip(names, members, strict=True))

    def plain(type: Type) -> Type:
        match type:
            case TupleOf(members):
                return TupleOf(row(members))
            case BagOf(members):
                return BagOf(row(members))
            case MapOf(value):
                return MapOf(Atom.CHARARRAY if value in UNTYPED else plain(value))
            case Atom.VARIANT | Atom.NULL:
                return Atom.BYTES
        return Atom.CHARARRAY if type in BIG else type

    members = row(given := members_of(schema))
    return pack(cast_row([pl.col(field.column) for field in schema], given, members)), members


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name.replace("$", "field_"), flags=re.ASCII)
