"""Building bags, and measuring any value."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import polars as pl

from pigstream.functions.aggregates import COUNT_STAR
from pigstream.functions.bag_items import concatenated
from pigstream.functions.casts import common_type, through_python
from pigstream.functions.nested import pack_item, unless_null, unpack
from pigstream.functions.signatures import mismatch
from pigstream.functions.strings import length, null_fails
from pigstream.model.functions import Aggregate, Builtin, Call, Kernel
from pigstream.model.types import (
    UNKNOWN_MEMBERS,
    UNTYPED,
    Atom,
    BagOf,
    MapOf,
    Member,
    Ragged,
    TupleOf,
    Type,
    form,
    is_ragged,
)


def shared_type(types: Sequence[Type]) -> Type:
    """The type of values that keep their own types in Pig."""
    known = set(types) - {Atom.NULL}
    return known.pop() if len(known) == 1 else Atom.VARIANT


def _to_bag(call: Call) -> Kernel:
    types = call.types
    if not types:
        empty = BagOf(UNKNOWN_MEMBERS)
        return Kernel("TOBAG", (), empty, lambda: pl.lit([], form(empty)))
    if any(isinstance(type, Ragged) for type in types):
        return _ragged_to_bag(types)
    if not all(isinstance(type, TupleOf) for type in types):
        item = shared_type(types)
        bag = BagOf((Member(None, item),))
        return Kernel("TOBAG", (item,) * len(types), bag, lambda *values: pl.list(list(values)))
    row = reduce(lambda a, b: common_type(a, b) or TupleOf(UNKNOWN_MEMBERS), types)
    assert isinstance(row, TupleOf)

    def build(*tuples: pl.Expr) -> pl.Expr:
        return pl.list([pack_item(unpack(value, row.members)) for value in tuples])

    return Kernel("TOBAG", (row,) * len(types), BagOf(row.members), build)


def _ragged_to_bag(types: Sequence[Type]) -> Kernel:
    item = shared_type([type.item if isinstance(type, Ragged) else type for type in types])
    assert isinstance(item, Atom)
    parameters = tuple(Ragged(item) if isinstance(type, Ragged) else item for type in types)

    def build(*values: pl.Expr) -> pl.Expr:
        pairs = zip(values, parameters, strict=True)
        return concatenated(*(pl.list([value]) if type is item else value for value, type in pairs))

    return Kernel("TOBAG", parameters, BagOf((Member(None, item),)), build)


def _size(call: Call) -> Kernel | Aggregate:
    types = call.types
    if len(types) != 1 or isinstance(types[0], Ragged):
        raise mismatch("SIZE", types, "one value")
    if isinstance(types[0], BagOf):
        return COUNT_STAR
    type = Atom.BYTES if types[0] in UNTYPED else types[0]

    def build(value: pl.Expr) -> pl.Expr:
        match type:
            case Atom.CHARARRAY:
                return length(value)
            case Atom.BYTES:
                return value.bin.size()
            case MapOf():
                return value.list.len()
            case TupleOf(members) if is_ragged(members):
                return value.struct[0].list.len()
        return unless_null(value, pl.lit(len(type.members) if isinstance(type, TupleOf) else 1))

    return Kernel("SIZE", (type,), Atom.LONG, lambda value: build(value).cast(pl.Int64))


def _constant_size(call: Call) -> Kernel:
    if len(call.types) != 1:
        raise mismatch("ConstantSize", call.types, "one value")
    one = pl.lit(1, pl.Int64)
    return Kernel("ConstantSize", call.types, Atom.LONG, lambda value: unless_null(value, one))


def _is_empty(call: Call) -> Kernel | Aggregate:
    types = call.types
    match types:
        case [BagOf()]:
            return _NO_ROWS
        case [MapOf() as type]:
            return _has_no_items(type)
        case [Atom.VARIANT]:
            return replace(
                _has_no_items(Atom.VARIANT),
                build=lambda v: _as_rows(v).list.len() == 0,
                per_row=True,
            )
    raise mismatch("IsEmpty", types, "a bag or a map")


def _has_no_items(type: Type) -> Kernel:
    fails = null_fails("IsEmpty")
    return Kernel("IsEmpty", (type,), Atom.BOOLEAN, lambda value: value.list.len() == 0, fails)


_NO_ROWS = replace(
    COUNT_STAR, name="IsEmpty", type=Atom.BOOLEAN, finish=lambda rows: rows == 0, needs_bag=True
)


def _as_rows(value: pl.Expr) -> pl.Expr:
    def rows(whole: object) -> object:
        if isinstance(whole, dict):
            return list(whole.items())
        return whole if isinstance(whole, list) else [whole]

    return through_python(value, Atom.VARIANT, AS_ROWS.type, rows)


AS_ROWS: Kernel = Kernel("rows", (Atom.VARIANT,), BagOf(UNKNOWN_MEMBERS), _as_rows)
"""What FLATTEN makes of a value whose type is only known at run time."""

BUILTINS: dict[str, Builtin] = {
    **{f"{kind}Size": _size for kind in ("Bag", "Map", "String", "Tuple")},
    "ConstantSize": _constant_size,
    "IsEmpty": _is_empty,
    "SIZE": _size,
    "TOBAG": _to_bag,
}
