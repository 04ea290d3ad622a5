"""A column -> Python values: a tuple for a tuple, a list of tuples for a bag, a dict for a map."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from itertools import accumulate
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from pigstream.functions.casts.atoms import BAG, MAP, TUPLE
from pigstream.functions.casts.big import numbers_in
from pigstream.model.types import Atom, BagOf, MapOf, Ragged, TupleOf, Type, is_ragged

EPOCH = datetime(1970, 1, 1)

Bytes = Callable[[bytes], Any]


def to_values(column: pl.Series, type: Type, wrap: Bytes | None = None) -> list[Any]:
    """`wrap` is applied to each plain bytearray."""
    match type:
        case Atom.VARIANT:
            return [value and _untag(value, wrap) for value in column.to_list()]
        case Atom.BYTES if wrap:
            return [None if value is None else wrap(value) for value in column.to_list()]
        case Atom.DATETIME:
            return [value and _datetime(**value) for value in column.to_list()]
        case Atom.BIGINTEGER:
            return [None if number is None else int(number) for number in numbers_in(column)]
        case Atom.BIGDECIMAL:
            return numbers_in(column)
        case Atom():
            return column.to_list()
        case TupleOf(members):
            parts = [to_values(column.struct[i], m.type, wrap) for i, m in enumerate(members)]
            rows = parts[0] if is_ragged(members) else list(zip(*parts, strict=True))
            for row in column.is_null().arg_true():
                rows[row] = None
            return rows
        case BagOf(members):
            items = to_values(_flat(column), type.item, wrap)
            bare = len(members) == 1 and not is_ragged(members)
            return _regroup(column, list(zip(items)) if bare else items, list)
        case MapOf():
            return _regroup(column, to_values(_flat(column), type.entries.item, wrap), dict)
        case Ragged():
            return _regroup(column, to_values(_flat(column), type.item, wrap), tuple)


def _datetime(instant: int, offset: int, zone: str) -> datetime | None:
    """Python has only the years 1 to 9999."""
    try:
        fixed = timezone(timedelta(milliseconds=offset))
        moment = (EPOCH + timedelta(milliseconds=instant + offset)).replace(tzinfo=fixed)
        return moment.astimezone(ZoneInfo(zone)) if zone else moment
    except OverflowError:
        return None


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _regroup(lists: pl.Series, items: list[Any], make: Callable[[Any], Any]) -> list[Any]:
    lengths = lists.list.len().to_list()
    ends = accumulate(length or 0 for length in lengths)
    return [
        None if length is None else make(items[end - length : end])
        for length, end in zip(lengths, ends, strict=True)
    ]


def _untag(value: dict[str, Any], wrap: Bytes | None) -> Any:
    kind, text = value["kind"], value["text"]
    if kind in (MAP, TUPLE, BAG):
        return _from_json(json.loads(value["json"] or "null"), kind)
    match Atom(kind):
        case Atom.BYTES:
            return wrap(text) if wrap else text
        case Atom.BOOLEAN:
            return text == b"true"
        case Atom.INT | Atom.LONG | Atom.BIGINTEGER:
            return int(text)
        case Atom.BIGDECIMAL:
            return Decimal(text.decode())
        case Atom.FLOAT | Atom.DOUBLE:
            return value["number"]
        case Atom.DATETIME:
            return datetime.fromisoformat(text.decode())
    return text.decode()


def _from_json(value: Any, kind: int | None = None) -> Any:
    """JSON has one kind of array. Where `kind` does not say, an array of arrays is a bag."""
    if isinstance(value, dict):
        return {key: _from_json(part) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    if kind == BAG or (kind is None and all(isinstance(item, list) for item in value)):
        return [_from_json(item if isinstance(item, list) else [item], TUPLE) for item in value]
    return tuple(map(_from_json, value))
