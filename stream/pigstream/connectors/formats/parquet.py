"""Parquet files, with columns found by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from pigstream.connectors.files.paths import file_errors, is_url
from pigstream.connectors.formats import names
from pigstream.connectors.formats.fields import typed
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.functions.casts import cast, from_text, times
from pigstream.functions.casts.printing import to_text
from pigstream.functions.nested import pack, pack_item, unless_null, unpack, unpack_item
from pigstream.model.connectors import ERROR, OFFSET, RAW, Wanted
from pigstream.model.errors import JobError, ScriptError
from pigstream.model.types import (
    BIG,
    UNTYPED,
    Atom,
    BagOf,
    MapOf,
    Member,
    TupleOf,
    Type,
    form,
    is_ragged,
    public_names,
)

DIGITS = 38
"""In a decimal that is written. Few readers take more."""

_ATOMS = {
    Atom.BOOLEAN: (pl.Boolean,),
    Atom.INT: (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16),
    Atom.LONG: (pl.Int64, pl.UInt32),
    Atom.FLOAT: (pl.Float16, pl.Float32),
    Atom.DOUBLE: (pl.Float64,),
    Atom.BYTES: (pl.Binary, pl.Null),
}


class Parquet:
    by_name = True

    def check(self, schema: Sequence[Member]) -> None:
        names.require_names(schema, "format=parquet")

    def read(
        self, file: Path, schema: Sequence[Member], wanted: Sequence[Wanted]
    ) -> Iterator[pl.DataFrame]:
        columns = [member.name or "" for member in members_in(file)]
        for field in wanted:
            if names.position_of(field.name or "", columns, file) is None:
                raise names.no_column(field.name or "", columns, file)
        row = 1
        for rows in read(file, wanted):
            numbers = pl.int_range(row, row := row + rows.height).alias(OFFSET)
            yield rows.with_columns(
                NO_ERROR.alias(ERROR), pl.lit(None, pl.Binary).alias(RAW), numbers
            )


def members_in(file: Path) -> list[Member]:
    with _scanning(file) as rows:
        columns = rows.collect_schema().items()
        return [Member(name, _loaded(pl.col(name), dtype)[1]) for name, dtype in columns]


def read(file: Path, wanted: Sequence[Wanted]) -> Iterator[pl.DataFrame]:
    """A column that the file lacks is null."""
    with _scanning(file) as rows:
        columns = rows.collect_schema()
        values, texts = [], []
        for field in wanted:
            place = names.position_of(field.name or "", columns.names(), file)
            if place is None:
                value = pl.repeat(None, pl.len(), dtype=form(field.type))
            else:
                value, type = _loaded(pl.nth(place), columns.dtypes()[place])
                if type != field.type and {type, field.type} & {Atom.CHARARRAY, Atom.BYTES}:
                    value = to_text(value, type)
                    texts.append(field)
                else:
                    value = cast(value, type, field.type)
            values.append(value.alias(field.column))
        yield from typed(rows.select(values), texts).collect_batches()


@contextmanager
def _scanning(file: Path) -> Iterator[pl.LazyFrame]:
    try:
        with file_errors(f"read {file}"):
            source = file.read_bytes() if is_url(file) else file
            yield pl.scan_parquet(source, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ScriptError) as error:
        reason = str(error).partition("\n")[0]
        raise JobError(f"cannot read {file} as Parquet: {reason}") from error


def _loaded(value: pl.Expr, dtype: object) -> tuple[pl.Expr, Type]:
    """A column's values in the Pig type that is nearest to its own."""
    match dtype:
        case pl.Struct(fields=fields):
            parts = [_loaded(value.struct[i], field.dtype) for i, field in enumerate(fields)]
            members = tuple(Member(f.name, t) for f, (_, t) in zip(fields, parts, strict=True))
            return unless_null(value, pack([part for part, _ in parts])), TupleOf(members)
        case pl.Array():
            return _loaded(value.arr.to_list(), pl.List(dtype.inner))
        case pl.List():
            item, type = _loaded(pl.element(), dtype.inner)
            if not isinstance(type, TupleOf):
                return value.list.eval(item), BagOf((Member(None, type),))
            item = pack_item(unpack(item, type.members)) if len(type.members) == 1 else item
            return value.list.eval(item), BagOf(type.members)
        case pl.Map():
            item, type = _loaded(pl.element().struct[1], dtype.value)
            entry = pack([pl.element().struct[0].cast(pl.String), item])
            return value.map.entries().list.eval(entry), MapOf(type)
        case pl.Date() | pl.Datetime():
            return times.from_polars(value), Atom.DATETIME
        case pl.Duration():
            return value.dt.total_milliseconds(), Atom.LONG
        case pl.Decimal():
            return from_text(value.cast(pl.String), Atom.BIGDECIMAL), Atom.BIGDECIMAL
        case pl.UInt64() | pl.Int128():
            return from_text(value.cast(pl.String), Atom.BIGINTEGER), Atom.BIGINTEGER
    atom = next((atom for atom, dtypes in _ATOMS.items() if dtype in dtypes), Atom.CHARARRAY)
    return value.cast(form(atom)), atom


def stored_row(values: Sequence[pl.Expr], members: Sequence[Member], scale: int | None) -> pl.Expr:
    """A struct of named columns, as other programs expect them.

    A Parquet decimal has one scale for its whole column. With none, big numbers are text.
    """
    if is_ragged(members):
        raise ScriptError("Parquet needs a schema for every row, tuple and bag", "give one with AS")
    named = zip(values, members, public_names(members), strict=True)
    return pl.struct(_stored(value, m.type, scale).alias(name) for value, m, name in named)


def _stored(value: pl.Expr, type: Type, scale: int | None) -> pl.Expr:
    match type:
        case TupleOf(members):
            return unless_null(value, stored_row(unpack(value, members), members, scale))
        case BagOf(members):
            return value.list.eval(stored_row(unpack_item(pl.element(), members), members, scale))
        case MapOf():
            key, item = unpack(pl.element(), type.entries.members)
            entry = pl.struct(key=key, value=_stored(item, type.value, scale))
            return value.list.eval(entry).list.to_map()
        case Atom.DATETIME:
            return times.to_polars(value)
    if type in BIG:
        return to_text(value, type) if scale is None else _decimal(value, type, scale)
    return cast(value, type, Atom.BYTES) if type in UNTYPED else value


def misfits(values: Sequence[pl.Expr], members: Sequence[Member], scale: int) -> list[pl.Expr]:
    """For each field that holds big numbers, whether a decimal would change one."""
    found = []
    for value, member in zip(values, members, strict=True):
        match type := member.type:
            case TupleOf():
                found += misfits(unpack(value, type.members), type.members, scale)
            case BagOf() | MapOf():
                inner = (type.entries if isinstance(type, MapOf) else type).members
                items = misfits(unpack_item(pl.element(), inner), inner, scale)
                found += [value.list.eval(item).list.any() for item in items]
            case Atom.BIGINTEGER | Atom.BIGDECIMAL:
                found.append(value.is_not_null() & _decimal(value, type, scale).is_null())
    return found


def _decimal(value: pl.Expr, type: Type, scale: int) -> pl.Expr:
    """Null where it would be rounded, or is too large."""
    text, scale = to_text(value, type), scale if type is Atom.BIGDECIMAL else 0
    digits = text.str.replace(r"E.*", "").str.replace_all(r"[-.]", "").str.strip_chars_end("0")
    whole = text.str.extract(r"^-?([0-9]+)").str.len_bytes().cast(pl.Int64)
    exponent = text.str.extract(r"E(.*)").cast(pl.Int64).fill_null(0)
    exact = (digits == "") | (digits.str.len_bytes() - whole - exponent <= scale)
    return pl.when(exact).then(text.cast(pl.Decimal(DIGITS, scale), strict=False))
