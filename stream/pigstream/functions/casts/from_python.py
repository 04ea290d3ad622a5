"""Python values -> a column of a Pig type. UDF results and JSON both come in this way."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from pigstream.functions.casts import big
from pigstream.functions.casts.atoms import BAG, MAP, TUPLE, cast_atom, variant
from pigstream.functions.casts.printing import to_text
from pigstream.functions.casts.to_python import EPOCH
from pigstream.functions.casts.zones import zone_named
from pigstream.functions.nested import regrouped
from pigstream.model.types import (
    BIG,
    UNKNOWN_MEMBERS,
    Atom,
    BagOf,
    MapOf,
    Ragged,
    TupleOf,
    Type,
    form,
    is_ragged,
)

DEEPEST = 100

_EXACT: dict[Type, type] = {
    Atom.CHARARRAY: str,
    Atom.BYTES: bytes,
    Atom.BOOLEAN: bool,
    Atom.INT: int,
    Atom.LONG: int,
    Atom.FLOAT: float,
    Atom.DOUBLE: float,
}
_KINDS: dict[Type, int] = {
    MapOf(Atom.VARIANT): MAP,
    TupleOf(UNKNOWN_MEMBERS): TUPLE,
    BagOf(UNKNOWN_MEMBERS): BAG,
}
_MILLISECOND = timedelta(milliseconds=1)
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)


def to_column(values: Sequence[Any], to: Type) -> tuple[pl.Series, set[int]]:
    """The column, and the rows in which some part did not fit its type and so became null."""
    return _column(values, to, 0)


def _column(values: Sequence[Any], to: Type, depth: int) -> tuple[pl.Series, set[int]]:
    if depth > DEEPEST:
        values, misfits = [None] * len(values), set(range(len(values)))
        return pl.Series(values, dtype=form(to)), misfits
    match to:
        case Atom():
            return _atoms(values, to, depth)
        case TupleOf():
            return _tuples(values, to, depth)
        case MapOf():
            return _lists(values, to.entries.item, dict, dict.items, depth)
        case Ragged():
            return _lists(values, to.item, object, _as_tuple, depth)
        case BagOf(members) if len(members) > 1 or is_ragged(members):
            return _lists(values, to.item, _SEQUENCES, None, depth)
    name, bare = to.members[0].name, isinstance(to.item, Atom)

    def only_member(item: Any) -> Any:
        if isinstance(item, tuple | list) and len(item) == 1:
            return item[0]
        return item.get(name) if bare and name and isinstance(item, dict) else item

    def items(bag: Any) -> Any:
        return [item if type(item) is str else only_member(item) for item in bag]

    return _lists(values, to.item, _SEQUENCES, items, depth)


def _as_tuple(value: Any) -> Any:
    return value if isinstance(value, tuple | list) else (value,)


def _tuples(values: Sequence[Any], to: TupleOf, depth: int) -> tuple[pl.Series, set[int]]:
    width = len(to.members)
    misfits: set[int] = set()
    if is_ragged(to.members):
        values = [None if value is None else (value,) for value in values]

    def fit(row: int, value: Any) -> Any:
        if isinstance(value, dict) and all(member.name for member in to.members):
            return [value.get(member.name) for member in to.members]
        if value is None or len(parts := _as_tuple(value)) != width:
            misfits.update(() if value is None else (row,))
            return None
        return parts

    rows = [v if type(v) is tuple and len(v) == width else fit(i, v) for i, v in enumerate(values)]
    columns = {}
    for i, member in enumerate(to.members):
        columns[str(i)], bad = _column([row and row[i] for row in rows], member.type, depth + 1)
        misfits |= bad
    column = pl.DataFrame(columns).to_struct()
    if None in rows:
        present = pl.Series([row is not None for row in rows])
        column = pl.select(pl.when(present).then(column)).to_series()
    return column, misfits


def _lists(
    values: Sequence[Any],
    item: Type,
    accepted: type | tuple[type, ...],
    items: Callable[[Any], Any] | None,
    depth: int,
) -> tuple[pl.Series, set[int]]:
    present = np.array([v is not None and isinstance(v, accepted) for v in values], bool)
    absent = np.flatnonzero(~present).tolist()
    misfits = {row for row in absent if values[row] is not None}
    pairs = zip(values, present.tolist(), strict=True)
    lists = [(items(value) if items else value) if fits else () for value, fits in pairs]
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    owners = np.repeat(np.arange(len(lists)), lengths)
    flat, bad = _column(list(chain.from_iterable(lists)), item, depth + 1)
    return regrouped(flat, lengths, present), misfits | set(owners[list(bad)].tolist())


def _atoms(values: Sequence[Any], to: Atom, depth: int) -> tuple[pl.Series, set[int]]:
    if set(map(type, values)) <= {_EXACT.get(to), NoneType}:
        try:
            return pl.Series(values, dtype=form(to)), set()
        except (TypeError, OverflowError, UnicodeError):
            pass  # an integer out of range, or half a surrogate pair
    rows: dict[Type, list[int]] = defaultdict(list)
    plain: dict[Type, list[Any]] = defaultdict(list)
    for row, value in enumerate(values):
        source, value = _classify(value, to)
        rows[source].append(row)
        plain[source].append(value)
    parts = []
    misfits: set[int] = set()
    for source, group in plain.items():
        part, bad = _convert(group, source, to, depth)
        parts.append(part)
        misfits.update(rows[source][i] for i in bad)
    column = pl.concat(parts).gather(np.argsort(list(chain.from_iterable(rows.values()))))
    nulls = column.is_null().arg_true()
    return column, misfits | {row for row in nulls if values[row] is not None}


def _classify(value: Any, to: Atom) -> tuple[Type, Any]:
    """The value's own Pig type, and the value as Polars wants it for that type."""
    match value.item() if isinstance(value, np.generic) else value:
        case bool() as truth:
            return Atom.BOOLEAN, truth
        case int() as whole if to is Atom.VARIANT and -(1 << 31) <= whole < 1 << 31:
            return Atom.INT, whole
        case int() as whole if to is not Atom.INT and -(1 << 63) <= whole < 1 << 63:
            return Atom.LONG, whole
        case int() as whole if to in (Atom.VARIANT, *BIG):
            return Atom.BIGINTEGER, Decimal(whole)
        case Decimal() as number if to in (Atom.VARIANT, *BIG):
            return Atom.BIGDECIMAL, number
        case int() | Decimal() as number:  # as text, so that what does not fit becomes null
            return Atom.BYTES, str(Decimal(number)).encode()
        case float() as real:
            return Atom.DOUBLE, real
        case str() as text:
            source = Atom.CHARARRAY if to is Atom.VARIANT else Atom.BYTES
            data = text.encode(errors="replace")
            return source, data if source is Atom.BYTES else data.decode()
        case bytes() | bytearray() | memoryview():
            return Atom.BYTES, bytes(value)
        case datetime() as moment:
            return Atom.DATETIME, _datetime(moment)
        case date() as day:
            return Atom.DATETIME, _datetime(datetime.combine(day, time()))
        case dict():
            return MapOf(Atom.VARIANT), value
        case tuple():
            return TupleOf(UNKNOWN_MEMBERS), value
        case list() | set() | frozenset() | np.ndarray():
            return BagOf(UNKNOWN_MEMBERS), list(value)
    return Atom.NULL, None


def _datetime(moment: datetime) -> dict[str, Any]:
    """One without a zone is in UTC."""
    offset, name = moment.utcoffset() or timedelta(), getattr(moment.tzinfo, "key", None) or ""
    instant = moment.replace(tzinfo=None) - EPOCH - offset
    return {
        "instant": instant // _MILLISECOND,
        "offset": offset // _MILLISECOND,
        "zone": name if zone_named(name) else "",
    }


def _convert(values: list[Any], source: Type, to: Atom, depth: int) -> tuple[pl.Series, set[int]]:
    value = pl.col("value")
    if source is Atom.NULL:
        return pl.Series("value", values, form(to)), set()
    if isinstance(source, Atom):
        column = big.column_of(values) if source in BIG else pl.Series(values, dtype=form(source))
        frame = column.to_frame("value")
        return frame.select(value=cast_atom(value, source, to)).to_series(), set()
    spelled = pl.Series("value", map(_json, values), pl.String)
    if to is not Atom.VARIANT:  # a text field that is given a structure holds it as JSON
        return _convert(spelled.to_list(), Atom.CHARARRAY, to, depth)
    column, misfits = _column(values, source, depth + 1)
    whole = variant(_KINDS[source], to_text(value, source), json=pl.col("json"))
    frame = pl.DataFrame({"value": column, "json": spelled})
    return frame.select(value=whole).to_series(), misfits


def _json(value: Any) -> str | None:
    def plain(other: Any) -> Any:
        if isinstance(other, bytes | bytearray):
            return other.decode(errors="replace")
        return list(other) if isinstance(other, _SEQUENCES) else str(other)

    try:
        text = json.dumps(value, default=plain, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError):
        return None
    return text.encode(errors="replace").decode()
