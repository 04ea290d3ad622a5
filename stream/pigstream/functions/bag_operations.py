"""The built-ins that compare, rank and join up the tuples of bags."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from pigstream.functions.bag_items import (
    ITEM,
    OWNER,
    POSITION,
    bag_type,
    by_item,
    by_membership,
    distinct,
    or_empty,
)
from pigstream.functions.bags import shared_type
from pigstream.functions.casts import cast
from pigstream.functions.casts.printing import to_text
from pigstream.functions.keys import key
from pigstream.functions.nested import member_at, pack, unless_null, unpack_item, value_at
from pigstream.functions.signatures import fits, mismatch
from pigstream.functions.strings import null_fails
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import (
    UNKNOWN_MEMBERS,
    Atom,
    BagOf,
    Member,
    Ragged,
    TupleOf,
    Type,
    is_ragged,
)


def nameless(type: BagOf) -> BagOf:
    """For a result to which Pig gives no schema."""
    return BagOf(tuple(replace(member, name=None) for member in type.members))


def _fields(bag: pl.Expr, type: BagOf, convert: Callable[[pl.Expr, Type], pl.Expr]) -> pl.Expr:
    """A list of all the fields of all the tuples."""
    first = type.members[0].type
    if isinstance(first, Ragged):
        rows = pl.element().list.eval(convert(pl.element(), first.item))
    elif len(type.members) == 1:
        return bag.list.eval(convert(pl.element(), first))
    else:
        values = unpack_item(pl.element(), type.members)
        rows = pl.list([convert(v, m.type) for v, m in zip(values, type.members, strict=True)])
    return bag.list.eval(rows).list.eval(
        pl.element().explode(empty_as_null=False, keep_nulls=False)
    )


def _to_string(call: Call) -> Kernel:
    takes = "a bag, and perhaps a chararray to put between its values"
    type = bag_type("BagToString", call.types[:1], takes)
    if len(call.types) > 2 or not all(fits(t, Atom.CHARARRAY) for t in call.types[1:]):
        raise mismatch("BagToString", call.types, takes)

    def build(bag: pl.Expr, between: pl.Expr | None = None) -> pl.Expr:
        between = pl.lit("_") if between is None else between
        texts = _fields(bag, type, lambda value, of: to_text(value, of).fill_null("null"))
        # Pig writes no delimiter until it has written something.
        first = texts.list.eval(pl.element() != "").list.arg_max()
        start = pl.when(texts.list.join("") == "").then(texts.list.len()).otherwise(first)
        return texts.list.slice(start.fill_null(0)).list.join(between)

    def fails(result: pl.Expr, bag: pl.Expr, _: pl.Expr) -> pl.Expr:
        return unless_null(bag, null_fails("BagToString")(result))

    parameters = (type, Atom.CHARARRAY)[: len(call.types)]
    may_fail = len(parameters) == 2 and call.constants.get(1) is None
    return Kernel("BagToString", parameters, Atom.CHARARRAY, build, fails if may_fail else None)


def _to_tuple(call: Call) -> Kernel:
    type = bag_type("BagToTuple", call.types, "a bag")

    def build(bag: pl.Expr) -> pl.Expr:
        values = _fields(bag, type, lambda value, of: cast(value, of, Atom.VARIANT))
        return unless_null(bag, pack([values]))

    return Kernel("BagToTuple", (type,), TupleOf(UNKNOWN_MEMBERS), build)


def _diff(call: Call) -> Kernel:
    if len(call.types) == 2 and not any(isinstance(t, BagOf | Ragged) for t in call.types):
        return _diff_of_values(shared_type(call.types))
    type = bag_type("DIFF", call.types, "two bags, or two other values", 2)

    def build(*bags: pl.Expr) -> pl.Expr:
        return by_membership(bags, type, lambda left, right: left != right)

    return Kernel("DIFF", (type, type), nameless(type), build, null_fails("DIFF"))


def _diff_of_values(type: Type) -> Kernel:
    result = BagOf((Member(None, type),))

    def build(left: pl.Expr, right: pl.Expr) -> pl.Expr:
        both = pl.when(left.ne_missing(right)).then(pl.list([left, right]))
        return unless_null(left, or_empty(both, result))

    return Kernel("DIFF", (type, type), result, build, null_fails("DIFF"))


def _subtract(call: Call) -> Kernel:
    type = bag_type("SUBTRACT", call.types, "two bags", 2)

    def build(*bags: pl.Expr) -> pl.Expr:
        return by_membership([or_empty(bag, type) for bag in bags], type, lambda _, right: ~right)

    return Kernel("SUBTRACT", (type, type), nameless(type), build)


def _distinct(call: Call) -> Kernel:
    type = bag_type("Distinct", call.types, "a bag")
    return Kernel("Distinct", (type,), nameless(type), lambda b: distinct(or_empty(b, type), type))


def field_at(name: str, item: pl.Expr, members: Sequence[Member], position: object) -> pl.Expr:
    """A field that the script chose by a number."""
    if type(position) is not int:
        raise ScriptError(f"{name} needs the position of its field as a constant")
    if position < 0 or (position >= len(members) and not is_ragged(members)):
        raise ScriptError(f"{name} cannot find ${position} in {TupleOf(tuple(members))}")
    return value_at(unpack_item(item, members), members, position)


def _top(call: Call) -> Kernel:
    takes = "how many tuples to keep, the position of the field to rank by, and a bag"
    if len(call.types) != 3 or not all(fits(type, Atom.INT) for type in call.types[:2]):
        raise mismatch("TOP", call.types, takes)
    type = bag_type("TOP", call.types[2:], takes)
    position = call.constants.get(1)
    value = field_at("TOP", ITEM, type.members, position)
    assert isinstance(position, int)
    by = key(value, member_at(type.members, position).type)
    order = [False, not call.options or call.options[0].upper() != "ASC", False]

    def rank(items: pl.DataFrame) -> pl.DataFrame:
        ranked = items.sort(OWNER, by, ITEM, descending=order, nulls_last=order)
        return ranked.filter(pl.col("count") > POSITION)

    def build(count: pl.Expr, _: pl.Expr, bag: pl.Expr) -> pl.Expr:
        return by_item(bag, type, rank, count=count)

    def fails(_: pl.Expr, count: pl.Expr, *__: pl.Expr) -> pl.Expr:
        reason = pl.lit("TOP was given a count that is null or negative")
        return pl.when(count.fill_null(-1) < 0).then(reason)

    count = call.constants.get(0)
    is_safe = isinstance(count, int) and count >= 0
    label = call.names[2] if call.names else None
    parameters = (Atom.INT, Atom.INT, type)
    return Kernel("TOP", parameters, type, build, None if is_safe else fails, label=label)


BUILTINS: dict[str, Builtin] = {
    "BagToString": _to_string,
    "BagToTuple": _to_tuple,
    "DIFF": _diff,
    "Distinct": _distinct,
    "SUBTRACT": _subtract,
    "TOP": _top,
}
