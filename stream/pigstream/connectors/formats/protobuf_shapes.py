"""The shape of a Protobuf message type."""

from collections.abc import Callable
from operator import attrgetter, methodcaller
from typing import Any

import polars as pl
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import MessageToDict

from pigstream.connectors.formats import shapes
from pigstream.connectors.formats.shapes import Shape, Values
from pigstream.functions.casts.from_python import to_column
from pigstream.model.types import Atom

_ATOMS = {
    FieldDescriptor.CPPTYPE_BOOL: Atom.BOOLEAN,
    FieldDescriptor.CPPTYPE_INT32: Atom.INT,
    FieldDescriptor.CPPTYPE_INT64: Atom.LONG,
    FieldDescriptor.CPPTYPE_UINT32: Atom.LONG,
    FieldDescriptor.CPPTYPE_FLOAT: Atom.FLOAT,
    FieldDescriptor.CPPTYPE_DOUBLE: Atom.DOUBLE,
}
_LARGEST_LONG = (1 << 63) - 1


def shape_of(type: Any) -> Shape:
    def member(messages: Values, name: str) -> tuple[Values, Shape] | None:
        field = type.fields_by_name.get(name) or type.fields_by_camelcase_name.get(name)
        if field is None:
            return None
        values = list(map(attrgetter(field.name), messages))
        if field.has_presence:
            present = list(map(methodcaller("HasField", field.name), messages))
            if not all(present):
                values = [
                    value if has else None for value, has in zip(values, present, strict=True)
                ]
        return values, _field(field)

    return shapes.Record(member, _plain)


def _field(field: Any) -> Shape:
    if field.message_type and field.message_type.GetOptions().map_entry:
        return shapes.Map(_value(field.message_type.fields_by_name["value"]))
    return shapes.Array(_value(field)) if field.is_repeated else _value(field)


def _value(field: Any) -> Shape:
    if type := field.message_type:
        return _well_known(type) or shape_of(type)
    if field.enum_type:
        names = {number: value.name for number, value in field.enum_type.values_by_number.items()}
        return _converted(Atom.CHARARRAY, lambda number: names.get(number) or str(number))
    if field.type == field.TYPE_BYTES:
        return shapes.leaf(Atom.BYTES)
    if field.type == field.TYPE_STRING:  # proto2 lets one be any bytes
        return shapes.Leaf(Atom.CHARARRAY, lambda v: to_column(list(v), Atom.CHARARRAY)[0])
    if field.cpp_type == field.CPPTYPE_UINT64:
        small = shapes.leaf(Atom.LONG)
        return shapes.Choice([small, _converted(Atom.BIGINTEGER, int)], _LARGEST_LONG.__lt__)
    return shapes.leaf(_ATOMS[field.cpp_type])


def _well_known(type: Any) -> Shape | None:
    match type.full_name:
        case "google.protobuf.Timestamp":
            column = shapes.moment(_milliseconds).column
            return shapes.Leaf(Atom.DATETIME, column, _plain)
        case "google.protobuf.Duration":
            return shapes.Leaf(Atom.LONG, _milliseconds, _plain)
        case "google.protobuf.Struct" | "google.protobuf.Value" | "google.protobuf.ListValue":
            return shapes.Free(_plain)
        case "confluent.type.Decimal":
            return _converted(Atom.BIGDECIMAL, lambda d: shapes.decimal(d.value, d.scale))
    if type.file.name == "google/protobuf/wrappers.proto":
        return shapes.Wrapper(attrgetter("value"), _value(type.fields[0]))
    return None


def _converted(type: Atom, convert: Callable[[Any], Any]) -> Shape:
    def column(values: Values) -> pl.Series:
        return to_column([None if value is None else convert(value) for value in values], type)[0]

    return shapes.Leaf(type, column, convert)


def _milliseconds(values: Values) -> pl.Series:
    times = [None if t is None else t.seconds * 1000 + int(t.nanos / 1e6) for t in values]
    return pl.Series(times, dtype=pl.Int128).cast(pl.Int64, strict=False)


def _plain(message: Any) -> Any:
    """Protobuf's own JSON form. None for what has none, such as an Any of an unknown type."""
    try:
        return MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
    except Exception:  # it has no one class for these
        return None
