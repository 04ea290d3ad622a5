"""One JSON object for each record, with fields found by name. A missing field is null."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from pigstream.connectors.formats.text import unless_text
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.printing import enclose, to_text
from pigstream.functions.nested import unless_null, unpack, unpack_item
from pigstream.model.connectors import ERROR, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import (
    Atom,
    BagOf,
    MapOf,
    Member,
    Ragged,
    Schema,
    TupleOf,
    Type,
    is_ragged,
    members_of,
    public_names,
)


class Json:
    by_name = True

    def check(self, schema: Sequence[Member]) -> None:
        if not all(member.name for member in schema):
            hint = "name them, as in AS (user:chararray, amount:long)"
            raise ScriptError("format=json finds fields by name", hint)

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        names = tuple(dict.fromkeys(field.name or "" for field in wanted))
        decode = _decoder(names)
        objects: list[Any] = []
        errors = {}
        unread = iter(records)
        while len(objects) < len(records):
            try:
                objects.extend(map(decode, unread))  # keeps what came before a bad record
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                errors[len(objects)] = f"the record is not a JSON object: {error}"
                objects.append(decode(b"{}"))
        reasons = pl.Series(dtype=pl.String).clear(len(records))
        if errors:
            reasons = pl.Series([errors.get(row) for row in range(len(records))], dtype=pl.String)
        columns = {ERROR: reasons}
        for field in wanted:
            values = list(map(attrgetter(f"a{names.index(field.name or '')}"), objects))
            columns[field.column] = to_column(values, field.type)[0]
        return pl.DataFrame(columns)

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        if is_ragged(schema):
            raise ScriptError("format=json needs a schema", "name the fields with AS")
        values = [pl.col(field.column) for field in schema]
        return _object(values, members_of(schema)), unless_text(schema)


@cache
def _decoder(names: tuple[str, ...]) -> Callable[[bytes], Any]:
    """It skips, without building them, the fields that are not named."""
    keys = {f"a{i}": name for i, name in enumerate(names)}
    record = msgspec.defstruct("Record", [(a, Any, None) for a in keys], rename=keys, gc=False)
    return msgspec.json.Decoder(record).decode


def _object(values: Sequence[pl.Expr], members: Sequence[Member]) -> pl.Expr:
    if is_ragged(members):
        return _value(values[0], members[0].type)
    pieces: list[pl.Expr] = []
    for value, member, name in zip(values, members, public_names(members), strict=True):
        pieces += [
            pl.lit(f"{',' if pieces else '{'}{json.dumps(name)}:"),
            _value(value, member.type),
        ]
    return pl.concat_str(*pieces, pl.lit("}"))


def _value(value: pl.Expr, type: Type) -> pl.Expr:
    match type:
        case Atom.BOOLEAN | Atom.INT | Atom.LONG:
            text = value.cast(pl.String)
        case Atom.FLOAT | Atom.DOUBLE:  # JSON has no NaN or infinity
            text = pl.when(value.is_finite()).then(value.cast(pl.String))
        case Atom.VARIANT:
            number, plain = value.struct["number"], to_text(value, type)
            unquoted = pl.when(number.is_finite()).then(plain)
            text = value.struct["json"].fill_null(
                pl.when(number.is_null()).then(_quoted(plain)).otherwise(unquoted)
            )
        case Atom():
            text = _quoted(to_text(value, type))
        case TupleOf(members):
            text = unless_null(value, _object(unpack(value, members), members))
        case BagOf(members):
            text = _list("[", value, _object(unpack_item(pl.element(), members), members), "]")
        case Ragged():
            text = _list("[", value, _value(pl.element(), type.item), "]")
        case MapOf():
            key, item = unpack(pl.element(), type.entries.members)
            text = _list("{", value, _quoted(key) + ":" + _value(item, type.value), "}")
    return text.fill_null("null")


def _list(left: str, items: pl.Expr, each: pl.Expr, right: str) -> pl.Expr:
    return enclose(left, items.list.eval(each).list.join(","), right)


def _quoted(text: pl.Expr) -> pl.Expr:
    encoded = pl.struct(v=text).struct.json_encode()
    return encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
