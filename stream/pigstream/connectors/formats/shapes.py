"""What Avro's and Protobuf's schemas have in common: the shapes of the values they describe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from pigstream.functions.casts import big, times
from pigstream.model.types import (
    Atom,
    form,
)

Values = pl.Series | list[Any]
"""A library's column, or its Python objects."""


@dataclass(frozen=True)
class Leaf:
    type: Atom
    column: Callable[[Values], pl.Series]
    """In the form of `type`."""
    plain: Callable[[Any], Any] = lambda value: value
    """One value as JSON would hold it."""


@dataclass(frozen=True)
class Record:
    member: Callable[[Values, str], "tuple[Values, Shape] | None"]
    """The values and shape of the member with this name, in records none of which is null."""
    plain: Callable[[Any], Any] = lambda record: record
    """A record as dicts and lists."""


@dataclass(frozen=True)
class Array:
    item: "Shape"


@dataclass(frozen=True)
class Map:
    value: "Shape"


@dataclass(frozen=True)
class Choice:
    branches: Sequence["Shape"]
    branch_of: Callable[[Any], int]


@dataclass(frozen=True)
class Wrapper:
    """It only holds another value, so that this can be null."""

    unwrap: Callable[[Any], Any]
    inner: "Shape"


@dataclass(frozen=True)
class Free:
    """Like JSON, it may hold anything."""

    plain: Callable[[Any], Any]


Shape = Leaf | Record | Array | Map | Choice | Wrapper | Free


def leaf(type: Atom) -> Leaf:
    return Leaf(type, lambda values: as_series(values, form(type)))


def moment(milliseconds: Callable[[Values], pl.Series]) -> Leaf:
    def column(values: Values) -> pl.Series:
        return computed(times.in_zone(pl.first()), milliseconds(values))

    return Leaf(Atom.DATETIME, column)


def decimal(unscaled: bytes | None, scale: int) -> Decimal | None:
    if unscaled is None or len(unscaled) > big.MOST_DIGITS:
        return None
    return Decimal(int.from_bytes(unscaled, signed=True)).scaleb(-scale, big.EXACT)


def as_series(values: Values, dtype: pl.DataType) -> pl.Series:
    return values.cast(dtype) if isinstance(values, pl.Series) else pl.Series(values, dtype=dtype)


def as_list(values: Values) -> list[Any]:
    return values.to_list() if isinstance(values, pl.Series) else values


def computed(expression: pl.Expr, column: pl.Series) -> pl.Series:
    return column.to_frame("value").select(expression).to_series()
