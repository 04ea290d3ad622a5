"""Building and measuring tuples, bags and maps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import polars as pl

from pigstream.functions.aggregates import COUNT_STAR
from pigstream.functions.casts import common_type, through_python
from pigstream.functions.nested import pack, pack_item, unless_null, unpack
from pigstream.functions.signatures import fits, mismatch
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import (
    UNKNOWN_MEMBERS,
    UNTYPED,
    Atom,
    BagOf,
    MapOf,
    Member,
    TupleOf,
    Type,
    form,
    is_ragged,
)


def _shared(types: Sequence[Type]) -> Type:
    """The type of values that keep their own types in Pig."""
    known = set(types) - {Atom.NULL}
    return known.pop() if len(known) == 1 else Atom.VARIANT


def _to_bag(call: Call) -> Kernel:
    types = call.types
    if not types:
        empty = BagOf(UNKNOWN_MEMBERS)
        return Kernel("TOBAG", (), empty, lambda: pl.lit([], form(empty)))
    if not all(isinstance(type, TupleOf) for type in types):
        item = _shared(types)
        bag = BagOf((Member(None, item),))
        return Kernel("TOBAG", (item,) * len(types), bag, lambda *values: pl.list(list(values)))
    row = reduce(lambda a, b: common_type(a, b) or TupleOf(UNKNOWN_MEMBERS), types)
    assert isinstance(row, TupleOf)

    def build(*tuples: pl.Expr) -> pl.Expr:
        return pl.list([pack_item(unpack(value, row.members)) for value in tuples])

    return Kernel("TOBAG", (row,) * len(types), BagOf(row.members), build)


def _to_map(call: Call) -> Kernel:
    types = call.types
    if len(types) % 2 or not all(fits(key, Atom.CHARARRAY) for key in types[::2]):
        raise mismatch("TOMAP", types, "pairs of a chararray key and a value")
    type = MapOf(_shared(types[1::2]))

    def build(*values: pl.Expr) -> pl.Expr:
        if not values:
            return pl.lit([], form(type))
        entries = pl.list([pack(values[i : i + 2]) for i in range(0, len(values), 2)])
        return entries.list.filter(pl.element().struct[0].is_last_distinct())

    return Kernel("TOMAP", (Atom.CHARARRAY, type.value) * (len(types) // 2), type, build)


def _size(call: Call) -> Kernel | Aggregate:
    types = call.types
    if len(types) != 1:
        raise mismatch("SIZE", types, "one value")
    if isinstance(types[0], BagOf):
        return COUNT_STAR
    type = Atom.BYTES if types[0] in UNTYPED else types[0]

    def build(value: pl.Expr) -> pl.Expr:
        match type:
            case Atom.CHARARRAY:  # in UTF-16 units
                return value.str.len_chars() + value.str.count_matches(r"[^\x00-\uffff]")
            case Atom.BYTES:
                return value.bin.size()
            case MapOf():
                return value.list.len()
            case TupleOf(members) if is_ragged(members):
                return value.struct[0].list.len()
        return unless_null(value, pl.lit(len(type.members) if isinstance(type, TupleOf) else 1))

    return Kernel("SIZE", (type,), Atom.LONG, lambda value: build(value).cast(pl.Int64))


def _is_empty(call: Call) -> Kernel | Aggregate:
    types = call.types
    match types:
        case [BagOf()]:
            return _NO_ROWS
        case [MapOf() as type]:
            return Kernel("IsEmpty", (type,), Atom.BOOLEAN, lambda value: value.list.len() == 0)
    raise mismatch("IsEmpty", types, "a bag or a map")


_NO_ROWS = replace(COUNT_STAR, name="IsEmpty", type=Atom.BOOLEAN, finish=lambda rows: rows == 0)


def _as_rows(value: pl.Expr) -> pl.Expr:
    def rows(whole: object) -> object:
        if isinstance(whole, dict):
            return list(whole.items())
        return whole if isinstance(whole, list) else [whole]

    return through_python(value, Atom.VARIANT, AS_ROWS.type, rows)


AS_ROWS: Kernel = Kernel("rows", (Atom.VARIANT,), BagOf(UNKNOWN_MEMBERS), _as_rows)
"""What FLATTEN makes of a value whose type is only known at run time."""

BUILTINS: dict[str, Builtin] = {
    "IsEmpty": _is_empty,
    "SIZE": _size,
    "TOBAG": _to_bag,
    "TOMAP": _to_map,
}
