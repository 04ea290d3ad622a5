"""From values of a writer's shape to columns of the types that a LOAD asks for.

Members are found by name at every level, and only those that are asked for are touched.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any

import numpy as np
import polars as pl

from pigstream.connectors.formats.shapes import (
    Array,
    Choice,
    Free,
    Leaf,
    Map,
    Record,
    Shape,
    Values,
    Wrapper,
    as_list,
    computed,
)
from pigstream.connectors.formats.text import NO_ERROR
from pigstream.functions.casts import times
from pigstream.functions.casts.atoms import atom_from_text, cast_atom
from pigstream.functions.casts.loaded import column_of, count_as_failed
from pigstream.functions.casts.printing import to_text
from pigstream.functions.casts.to_python import to_values
from pigstream.functions.nested import regrouped
from pigstream.model.connectors import ERROR, TIME, Wanted
from pigstream.model.types import (
    ALL_NUMBERS,
    BIG,
    NUMBERS,
    Atom,
    BagOf,
    MapOf,
    Member,
    TupleOf,
    Type,
    form,
    is_ragged,
)


def columns_of(records: Values, shape: Shape, wanted: Sequence[Wanted]) -> pl.DataFrame:
    """A missing field is null, and so is a value that does not fit."""
    columns = {}
    for field in wanted:
        row = TupleOf((Member(field.name, field.type),))
        columns[field.column] = _Conversion(field).column(records, shape, row).struct[0]
    return pl.DataFrame(columns)


def rows_of(
    sound: Sequence[int],
    records: Values,
    damaged: Mapping[int, str],
    shape: Shape,
    wanted: Sequence[Wanted],
) -> pl.DataFrame:
    """With ERROR. `records` are those whose numbers are in `sound`, in the same order."""
    parts = [(sound, columns_of(records, shape, wanted).with_columns(NO_ERROR.alias(ERROR)))]
    if damaged:
        parts.append((list(damaged), rejected(list(damaged.values()), wanted)))
    return in_order(parts)


def rejected(reasons: Sequence[str], wanted: Sequence[Wanted]) -> pl.DataFrame:
    columns = {field.column: _nulls(len(reasons), field.type) for field in wanted}
    return pl.DataFrame({**columns, ERROR: pl.Series(reasons, dtype=pl.String)})


def in_order(parts: Sequence[tuple[Sequence[int], pl.DataFrame]]) -> pl.DataFrame:
    """Each part has the numbers of its rows, and together they have every row once."""
    if len(parts) == 1 and isinstance(parts[0][0], range):
        return parts[0][1]
    order = np.argsort(np.concatenate([np.asarray(rows, np.int64) for rows, _ in parts]))
    return pl.concat([frame for _, frame in parts], rechunk=True)[order]


class _Conversion:
    def __init__(self, field: Wanted) -> None:
        self._field = field

    def column(self, values: Values, shape: Shape, to: Type) -> pl.Series:
        if isinstance(shape, Leaf):
            return self._atoms(shape.column(values), shape.type, to)
        if isinstance(values, pl.Series):
            present = values.is_not_null().to_numpy()
        else:
            present = np.fromiter(map(is_not, values, repeat(None)), bool, len(values))
        if not present.any():
            return _nulls(len(values), to)
        if present.all():
            return self._structures(values, shape, to)
        some = (
            values.drop_nulls() if isinstance(values, pl.Series) else [*compress(values, present)]
        )
        places = pl.Series(np.cumsum(present) - 1).scatter(np.flatnonzero(~present), None)
        return self._structures(some, shape, to).gather(places)

    def _structures(self, values: Values, shape: Shape, to: Type) -> pl.Series:
        match shape, to:
            case Choice(), _:
                return self._branches(as_list(values), shape, to)
            case Wrapper(unwrap, inner), _:
                return self.column(list(map(unwrap, values)), inner, to)
            case Record(), TupleOf(members) if all(member.name for member in members):
                parts = (self._member(values, shape, member) for member in members)
                return pl.DataFrame({str(i): part for i, part in enumerate(parts)}).to_struct()
            case Array(item), BagOf(members) if not is_ragged(members):
                items, lengths = _items(values)
                only = members[0]
                if len(members) == 1 and only.name and _holds(item, only):
                    flat = self.column(items, item, TupleOf(members)).struct[0]
                else:
                    flat = self.column(items, item, to.item)
                return regrouped(flat, lengths, np.ones(len(values), bool))
            case Map(value), MapOf():
                keys, items, lengths = _entries(values)
                entries = pl.DataFrame({"0": keys, "1": self.column(items, value, to.value)})
                return regrouped(entries.to_struct(), lengths, np.ones(len(values), bool))
        return self._from_python([_plain(value, shape) for value in as_list(values)], to)

    def _member(self, records: Values, shape: Record, member: Member) -> pl.Series:
        found = shape.member(records, member.name or "")
        return self.column(*found, member.type) if found else _nulls(len(records), member.type)

    def _branches(self, values: list[Any], shape: Choice, to: Type) -> pl.Series:
        chosen = np.fromiter(map(shape.branch_of, values), np.int64)
        parts = []
        for branch in np.unique(chosen).tolist():
            rows = np.flatnonzero(chosen == branch).tolist()
            column = self.column([values[row] for row in rows], shape.branches[branch], to)
            parts.append((rows, column.to_frame("value")))
        return in_order(parts).to_series()

    def _atoms(self, column: pl.Series, source: Atom, to: Type) -> pl.Series:
        if not isinstance(to, Atom):
            return self._from_python(to_values(column, source), to)
        value = pl.first()
        if source is Atom.DATETIME and (to in ALL_NUMBERS or self._field.column == TIME):
            column, source = computed(times.milliseconds(value), column), Atom.LONG
        if source is to:
            return column
        if source is Atom.CHARARRAY and to is not Atom.VARIANT:
            cast = atom_from_text(value, to)
        elif source in NUMBERS and to in NUMBERS:  # Pig's cast would wrap what is too large
            cast = value.cast(form(to), strict=False)
        elif source in BIG and to in NUMBERS:
            cast = atom_from_text(to_text(value, source), to)
        else:
            cast = cast_atom(value, source, to)
        result = computed(cast, column)
        if result.null_count() > column.null_count():
            lost = column.filter(result.is_null() & column.is_not_null())
            count_as_failed(self._field, computed(to_text(value, source), lost).to_list())
        return result

    def _from_python(self, values: list[Any], to: Type) -> pl.Series:
        return column_of(values, replace(self._field, type=to))


def _holds(item: Shape, only: Member) -> bool:
    """Whether the one member of a bag's tuples is a field of the items, not the whole item."""
    if isinstance(item, Choice):
        return all(_holds(branch, only) for branch in item.branches)
    return isinstance(item, Record) and (
        not isinstance(only.type, TupleOf) or item.member([], only.name or "") is not None
    )


def _items(arrays: Values) -> tuple[Values, np.ndarray]:
    if isinstance(arrays, pl.Series):
        return arrays.explode(empty_as_null=False), arrays.list.len().to_numpy().astype(np.int64)
    return list(chain.from_iterable(arrays)), np.fromiter(map(len, arrays), np.int64)


def _entries(maps: Values) -> tuple[pl.Series, Values, np.ndarray]:
    if isinstance(maps, pl.Series):
        entries, lengths = _items(maps.map.entries())
        assert isinstance(entries, pl.Series)
        return entries.struct[0], entries.struct[1], lengths
    keys, lengths = _items(maps)
    values = [value for entries in maps for value in entries.values()]
    return pl.Series(map(str, keys), dtype=pl.String), values, lengths


def _plain(value: Any, shape: Shape) -> Any:
    match shape:
        case _ if value is None:
            return None
        case Record() | Leaf() | Free():
            return shape.plain(value)
        case Wrapper(unwrap, inner):
            return _plain(unwrap(value), inner)
        case Array(item):
            return [_plain(each, item) for each in value]
        case Map(item):
            return {str(key): _plain(each, item) for key, each in value.items()}
    return value


def _nulls(count: int, type: Type) -> pl.Series:
    return pl.Series(dtype=form(type)).clear(count)
