"""One JSON object for each record, with fields found by name. A missing field is null."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, count
from operator import attrgetter
from types import NoneType
from typing import Any

import msgspec
import polars as pl

from pigstream.connectors.formats import json_checks
from pigstream.connectors.formats.names import require_names
from pigstream.connectors.formats.spellings import Spellings
from pigstream.connectors.formats.text import each_parsed, reasons, unless_text, with_blanks
from pigstream.functions.casts import times
from pigstream.functions.casts.from_python import to_column
from pigstream.functions.casts.loaded import column_of
from pigstream.functions.casts.printing import enclose, to_text
from pigstream.functions.nested import unless_null, unpack, unpack_item
from pigstream.model.connectors import ERROR, TIME, Wanted
from pigstream.model.errors import ScriptError
from pigstream.model.types import (
    BIG,
    Atom,
    BagOf,
    MapOf,
    Member,
    Ragged,
    Schema,
    TupleOf,
    Type,
    form,
    is_ragged,
    members_of,
    public_names,
)

_USUAL: dict[Type, tuple[type, ...]] = {
    Atom.BOOLEAN: (bool,),
    Atom.INT: (int,),
    Atom.LONG: (int,),
    Atom.FLOAT: (float, int),
    Atom.DOUBLE: (float, int),
    Atom.CHARARRAY: (str,),
}


class Json:
    by_name = True

    def __init__(self, options: Mapping[str, str]) -> None:
        self._spellings = Spellings.of(options)

    def check(self, schema: Sequence[Member]) -> None:
        require_names(schema, "format=json")

    def decode(self, records: list[bytes], wanted: Sequence[Wanted]) -> pl.DataFrame:
        names = tuple(dict.fromkeys(field.name or "" for field in wanted))
        decode = _decoder(names)
        if faults := json_checks.faults(records):
            records = with_blanks(records, faults, b"{}")
        objects, failures = each_parsed(decode, records, (msgspec.DecodeError,), decode(b"{}"))
        faults |= {row: f"the record is not a JSON object: {why}" for row, why in failures.items()}
        errors, columns = reasons(faults, len(records)), {}
        for field in wanted:
            values = list(map(attrgetter(f"a{names.index(field.name or '')}"), objects))
            columns[field.column], doubts = self._column(values, field)
            errors = errors if doubts is None else errors.fill_null(doubts)
        return pl.DataFrame({ERROR: errors, **columns})

    def _column(self, values: list[Any], field: Wanted) -> tuple[pl.Series, pl.Series | None]:
        """Values of another JSON type than the field's are slow to convert, so they go apart."""
        is_time = field.column == TIME or field.type is Atom.DATETIME
        if is_time and set(map(type, values)) <= {int, NoneType}:
            numbers = column_of(values, replace(field, type=Atom.LONG))
            if field.column == TIME:
                return numbers.cast(pl.String), None
            moments = numbers.to_frame().select(times.in_zone(pl.first())).to_series()
            if moments.null_count() == numbers.null_count():  # or those beyond must be counted
                return moments, None
        usual = None if field.column == TIME else _USUAL.get(field.type)
        if usual is None or (kinds := set(map(type, values))).isdisjoint(usual):
            return self._converted(values, field)
        odd: list[int] = []
        if not kinds <= {*usual, NoneType}:
            is_odd = map((kinds - {*usual, NoneType}).__contains__, map(type, values))
            odd = list(compress(count(), is_odd))
        plain = with_blanks(values, odd, None) if odd else values
        try:
            column = pl.Series(plain, dtype=form(field.type))
        except (TypeError, OverflowError):  # an integer out of range
            large = [row for row, value in enumerate(plain) if value and abs(value) >= 1 << 31]
            column = pl.Series(with_blanks(plain, large, None), dtype=form(field.type))
            odd += large
        if not odd:
            return column, None
        others, doubts = self._converted([values[row] for row in odd], field)
        if doubts is not None:
            doubts = reasons({}, len(values)).scatter(odd, doubts)
        return column.scatter(odd, others), doubts

    def _converted(self, values: list[Any], field: Wanted) -> tuple[pl.Series, pl.Series | None]:
        doubts = None
        if self._spellings.applies_to(field) and str in set(map(type, values)):
            values, doubts = self._respelled(values, field)
        return column_of(values, field), doubts

    def _respelled(self, values: list[Any], field: Wanted) -> tuple[list[Any], pl.Series]:
        texts = to_column([v if type(v) is str else None for v in values], Atom.CHARARRAY)[0]
        texts, doubts = self._spellings.respell(texts, field)
        pairs = zip(values, texts.to_list(), strict=True)
        return [value if text is None else text for value, text in pairs], doubts

    def encode(self, schema: Schema) -> tuple[pl.Expr, pl.Expr]:
        if is_ragged(schema):
            raise ScriptError("format=json needs a schema", "name the fields with AS")
        values = [pl.col(field.column) for field in schema]
        return JsonText().object(values, members_of(schema)), unless_text(schema)


@cache
def _decoder(names: tuple[str, ...]) -> Callable[[bytes], Any]:
    """It skips, without building them, the fields that are not named."""
    keys = {f"a{i}": name for i, name in enumerate(names)}
    record = msgspec.defstruct("Record", [(a, Any, None) for a in keys], rename=keys, gc=False)
    return msgspec.json.Decoder(record).decode


class JsonText:
    """Writes values as JSON."""

    def object(self, values: Sequence[pl.Expr], members: Sequence[Member]) -> pl.Expr:
        if is_ragged(members):
            return self.value(values[0], members[0].type)
        pieces: list[pl.Expr] = []
        for value, member, name in zip(values, members, self.names(members), strict=True):
            key = pl.lit(f"{',' if pieces else '{'}{json.dumps(name)}:")
            pieces += [key, self.value(value, member.type)]
        return pl.concat_str(*pieces, pl.lit("}"))

    def value(self, value: pl.Expr, type: Type) -> pl.Expr:
        match type:
            case Atom():
                text = self.atom(value, type)
            case TupleOf(members):
                text = unless_null(value, self.object(unpack(value, members), members))
            case BagOf(members):
                item = self.object(unpack_item(pl.element(), members), members)
                text = _list("[", value, item, "]")
            case Ragged():
                text = _list("[", value, self.value(pl.element(), type.item), "]")
            case MapOf():
                key, item = unpack(pl.element(), type.entries.members)
                text = _list("{", value, json_string(key) + ":" + self.entry(item, type.value), "}")
        return text.fill_null("null")

    def names(self, members: Sequence[Member]) -> list[str]:
        return public_names(members)

    def entry(self, value: pl.Expr, type: Type) -> pl.Expr:
        """A value in a map."""
        return self.value(value, type)

    def atom(self, value: pl.Expr, type: Atom) -> pl.Expr:
        if type in (Atom.BOOLEAN, Atom.INT, Atom.LONG, *BIG):
            return to_text(value, type)
        if type in (Atom.FLOAT, Atom.DOUBLE):  # JSON has no NaN or infinity
            return pl.when(value.is_finite()).then(value.cast(pl.String))
        if type is not Atom.VARIANT:
            return json_string(to_text(value, type))
        number, plain = value.struct["number"], to_text(value, type)
        unquoted = pl.when(number.is_finite()).then(plain)
        return value.struct["json"].fill_null(
            pl.when(number.is_null()).then(json_string(plain)).otherwise(unquoted)
        )


def _list(left: str, items: pl.Expr, each: pl.Expr, right: str) -> pl.Expr:
    return enclose(left, items.list.eval(each).list.join(","), right)


def json_string(text: pl.Expr) -> pl.Expr:
    encoded = pl.struct(v=text).struct.json_encode()
    return encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
