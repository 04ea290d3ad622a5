"""Avro's schemas and values, to and from Pig's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import count
from typing import Any

import polars as pl

from pigstream.functions.casts.to_python import to_values
from pigstream.model.errors import JobError, PigstreamError, ScriptError
from pigstream.model.types import (
    UNTYPED,
    Atom,
    BagOf,
    MapOf,
    Member,
    TupleOf,
    Type,
    is_ragged,
)

Convert = Callable[[Any], Any]

_NAMES: dict[Atom, str] = {
    Atom.BOOLEAN: "boolean",
    Atom.INT: "int",
    Atom.LONG: "long",
    Atom.FLOAT: "float",
    Atom.DOUBLE: "double",
    Atom.BYTES: "bytes",
    Atom.CHARARRAY: "string",
}
ATOMS = {name: atom for atom, name in _NAMES.items()} | {
    "enum": Atom.CHARARRAY,
    "fixed": Atom.BYTES,
    "null": Atom.BYTES,
}
_STORED_AS = _NAMES | {Atom.DATETIME: "long", Atom.VARIANT: "bytes", Atom.NULL: "bytes"}


@contextmanager
def explained(what: str) -> Iterator[None]:
    """fastavro has no one class for what bad data makes it raise."""
    try:
        yield
    except (PigstreamError, OSError):
        raise
    except Exception as error:
        raise JobError(f"{what}: {str(error)[:300] or type(error).__name__}") from error


def pig_row(schema: Any) -> tuple[tuple[Member, ...], Convert]:
    """The fields of a schema whose names are all spelled out, and how to make a tuple of them."""
    type, convert = _pig_type(schema)
    if isinstance(type, TupleOf):
        return type.members, convert
    return (Member(None, type),), lambda value: (convert(value),)


def _pig_type(schema: Any) -> tuple[Type, Convert]:
    kind, schema = kind_of(schema)
    if kind == "record":
        if not (names := [field["name"] for field in schema["fields"]]):
            raise ScriptError(f"the Avro record {schema['name']} has no fields")
        types, parts = zip(*(_pig_type(field["type"]) for field in schema["fields"]), strict=True)
        pairs = list(zip(names, parts, strict=True))
        record = TupleOf(tuple(map(Member, names, types)))
        return record, lambda v: v and tuple([part(v[name]) for name, part in pairs])
    if kind == "array":
        members, row = pig_row(schema["items"])
        return BagOf(members), lambda v: v and [row(item) for item in v]
    if kind == "map":
        type, entry = _pig_type(schema["values"])
        return MapOf(type), lambda v: v and {key: entry(item) for key, item in v.items()}
    if kind != "union" and kind not in ATOMS:
        raise ScriptError(f"the Avro type {kind} holds itself, which no Pig type can")
    return ATOMS.get(kind, Atom.VARIANT), lambda v: v


def kind_of(schema: Any) -> tuple[str, Any]:
    """A union with null is the other type, since any of Pig's values may be null."""
    if isinstance(schema, list):
        choices = [choice for choice in schema if choice != "null"] or ["null"]
        return kind_of(choices[0]) if len(choices) == 1 else ("union", schema)
    return (schema["type"] if isinstance(schema, dict) else schema), schema


def avro_schema(
    members: Sequence[Member], name: str, double_colons: bool = False, *, evolving: bool = False
) -> dict[str, Any]:
    """As Pig derives it: every field may be null, and a bag is an array of records.

    `evolving` adds what Pig leaves out: null as each field's default, and a datetime's meaning.
    """
    default = {"default": None} if evolving else {}
    used = {name}

    def record(members: Sequence[Member], name: str) -> dict[str, Any]:
        if is_ragged(members):
            hint = "give one with AS, or give AvroStorage an Avro schema"
            raise ScriptError("AvroStorage needs a schema for every row, tuple and bag", hint)
        fields = []
        for position, member in enumerate(members):
            field = member.name or f"{name}_{position}"
            if "::" in field and not double_colons:
                hint = "rename it, or write AvroStorage('', '-doublecolons')"
                raise ScriptError(f"{field} cannot be a name in Avro", hint)
            field = field.replace("::", "__")
            fields.append({"name": field, "type": nullable(member.type, field), **default})
        return {"type": "record", "name": name, "fields": fields}

    def unused(name: str) -> str:
        names = (f"{name}_{number}" if number else name for number in count())
        used.add(free := next(choice for choice in names if choice not in used))
        return free

    def nullable(type: Type, name: str) -> list[Any]:
        match type:
            case TupleOf(members):
                return ["null", record(members, unused(name))]
            case BagOf(members):
                return ["null", {"type": "array", "items": record(members, unused(name))}]
            case MapOf(value) if value not in UNTYPED:
                return ["null", {"type": "map", "values": nullable(value, name)}]
            case Atom.DATETIME if evolving:
                return ["null", {"type": "long", "logicalType": "timestamp-millis"}]
        if not isinstance(type, Atom) or type not in _STORED_AS:
            raise ScriptError(f"AvroStorage cannot store {name}, of type {type}", "cast it first")
        return ["null", _STORED_AS[type]]

    return record(members, name)


def avro_rows(tuples: pl.Series, members: Sequence[Member]) -> list[Any]:
    """For `avro_value`. Python's datetimes have fewer years than Pig's, so each is given as a
    tuple of the first part of its form, which is its instant."""

    def seen_as(type: Type) -> Type:
        match type:
            case TupleOf(inner) | BagOf(inner):
                return replace(type, members=tuple(Member(m.name, seen_as(m.type)) for m in inner))
            case MapOf(value):
                return MapOf(seen_as(value))
        return TupleOf((Member("instant", Atom.LONG),)) if type is Atom.DATETIME else type

    return to_values(tuples, seen_as(TupleOf(tuple(members))))


def avro_value(schema: Any) -> Convert:
    """From Pig's Python values. A tuple's fields fill a record's in order."""
    kind, schema = kind_of(schema)
    if kind == "record":
        parts = {field["name"]: avro_value(field["type"]) for field in schema["fields"]}
        return lambda v: (
            v and {name: part(item) for (name, part), item in zip(parts.items(), v, strict=True)}
        )
    if kind == "array":
        item, whole = avro_value(schema["items"]), kind_of(schema["items"])[0] == "record"
        blank = (None,) * (len(kind_of(schema["items"])[1]["fields"]) if whole else 1)
        return lambda v: v and [item(row or blank if whole else (row or blank)[0]) for row in v]
    if kind == "map":
        entry = avro_value(schema["values"])
        return lambda v: v and {key: entry(item) for key, item in v.items()}
    if kind == "long":
        return _long
    if kind in ("string", "enum"):
        return lambda v: v.decode(errors="replace") if isinstance(v, bytes) else v
    if kind == "bytes":
        return lambda v: v if v is None or isinstance(v, bytes) else str(v).encode()
    return lambda v: v


def _long(value: Any) -> Any:
    if isinstance(value, datetime):  # from an untyped field
        return round(value.timestamp() * 1000)
    return value[0] if isinstance(value, tuple) and len(value) == 1 else value
