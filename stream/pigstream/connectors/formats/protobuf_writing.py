"""A Protobuf message type for a relation, and its rows as such messages."""

import zlib
from collections.abc import Sequence
from typing import Any

import polars as pl
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

from pigstream.functions.casts import times
from pigstream.functions.nested import unless_null, unpack, unpack_item
from pigstream.model.errors import ScriptError
from pigstream.model.types import Atom, BagOf, MapOf, Member, TupleOf, Type

_TYPES = {
    Atom.BOOLEAN: Field.TYPE_BOOL,
    Atom.INT: Field.TYPE_INT32,
    Atom.LONG: Field.TYPE_INT64,
    Atom.FLOAT: Field.TYPE_FLOAT,
    Atom.DOUBLE: Field.TYPE_DOUBLE,
    Atom.BYTES: Field.TYPE_BYTES,
    Atom.CHARARRAY: Field.TYPE_STRING,
}
_TIMESTAMP = "google/protobuf/timestamp.proto"


def file_for(members: Sequence[Member]) -> FileDescriptorProto:
    """The first message type, Row, is the relation's."""
    file = FileDescriptorProto(name="row.proto", syntax="proto3")

    def fill(message: DescriptorProto, members: Sequence[Member]) -> None:
        for member in members:
            field = message.field.add(name=member.name, number=_number(member.name or ""))
            match member.type:
                case BagOf(inner):
                    field.label = Field.LABEL_REPEATED
                    typed(message, field, TupleOf(inner), field.name)
                case MapOf(value):
                    camel = "".join(w[:1].upper() + w[1:] for w in field.name.split("_"))
                    entry = message.nested_type.add(name=f"{camel}Entry")
                    entry.options.map_entry = True
                    field.label, field.type = Field.LABEL_REPEATED, Field.TYPE_MESSAGE
                    field.type_name = entry.name
                    typed(message, entry.field.add(name="key", number=1), Atom.CHARARRAY, "")
                    typed(message, entry.field.add(name="value", number=2), value, field.name)
                case type:
                    typed(message, field, type, field.name)
                    if field.type != Field.TYPE_MESSAGE:  # so that null is not 0
                        field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
                        message.oneof_decl.add(name=f"_{field.name}")

    def typed(message: DescriptorProto, field: Field, type: Type, name: str) -> None:
        if not field.HasField("label"):
            field.label = Field.LABEL_OPTIONAL
        match type:
            case TupleOf(inner):
                field.type, field.type_name = Field.TYPE_MESSAGE, f"{name}_Tuple"
                fill(message.nested_type.add(name=field.type_name), inner)
            case Atom.DATETIME:
                field.type, field.type_name = Field.TYPE_MESSAGE, ".google.protobuf.Timestamp"
                file.dependency[:] = [_TIMESTAMP]
            case Atom():
                field.type = _TYPES[type]
            case _:
                raise unfit(f"the map {name} holds bags or maps; put them in a tuple")

    fill(file.message_type.add(name="Row"), members)
    return file


def _number(name: str) -> int:
    """From the name, so that adding, dropping or moving fields gives no number a new meaning.

    The numbers are above Protobuf's reserved ones, and make tags of four bytes at most."""
    return 20_000 + zlib.crc32(name.encode()) % ((1 << 25) - 20_000)


def unfit(reason: object) -> ScriptError:
    return ScriptError(f"format=protobuf cannot write these fields: {reason}")


def arguments(rows: pl.Series, members: Sequence[Member]) -> list[dict[str, Any]]:
    """What Row's constructor takes, for each tuple."""
    row = _message(unpack(pl.first(), members), members)
    return rows.to_frame().select(row).to_series().to_list()


def _message(values: Sequence[pl.Expr], members: Sequence[Member]) -> pl.Expr:
    pairs = zip(values, members, strict=True)
    return pl.struct(_value(value, m.type).alias(m.name or "") for value, m in pairs)


def _value(value: pl.Expr, type: Type) -> pl.Expr:
    match type:
        case TupleOf(members):
            return unless_null(value, _message(unpack(value, members), members))
        case BagOf(members):
            return value.list.eval(_message(unpack_item(pl.element(), members), members))
        case MapOf():
            key, item = unpack(pl.element(), type.entries.members)
            entry = pl.struct(key=key, value=_value(item, type.value))
            return value.list.filter(item.is_not_null()).list.eval(entry).list.to_map()
        case Atom.DATETIME:
            time = times.milliseconds(value)
            return unless_null(
                value, pl.struct(seconds=time // 1000, nanos=time % 1000 * 1_000_000)
            )
    return value
