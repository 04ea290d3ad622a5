"""datafu.pig.bags."""

from collections.abc import Callable

import polars as pl

from pigstream.functions.bag_items import (
    ITEM,
    OWNER,
    POSITION,
    bag_type,
    by_item,
    concatenated,
    distinct,
    extended,
    item_as_tuple,
    or_empty,
    tuple_as_item,
)
from pigstream.functions.bag_operations import field_at
from pigstream.functions.constructors import bag_with_schema, label, options
from pigstream.functions.nested import pack, pack_item
from pigstream.functions.signatures import mismatch
from pigstream.functions.strings import null_fails
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import Atom, BagOf, Member, TupleOf, Type, form


def of_bags(
    name: str, call: Call, parameters: tuple[Type, ...], type: BagOf, build: Callable[..., pl.Expr]
) -> Kernel:
    """A function that gives a bag, and fails on a null one."""
    return Kernel(name, parameters, type, build, null_fails(name), label=label(name, call))


def _concat(call: Call) -> Kernel:
    name, takes = "BagConcat", "two or more bags, or a bag of bags"
    type = bag_type(name, call.types, takes, count=None)
    if len(call.types) > 1:
        return of_bags(name, call, (type,) * len(call.types), type, concatenated)
    if not isinstance(type.item, BagOf):
        raise mismatch(name, call.types, takes)
    inner = pl.element().explode(empty_as_null=False, keep_nulls=False)
    return of_bags(name, call, (type,), type.item, lambda bags: bags.list.eval(inner))


def _bag_and_tuple(name: str, call: Call) -> tuple[BagOf, TupleOf]:
    takes = "a bag and a tuple"
    if len(call.types) != 2 or not (
        isinstance(call.types[1], TupleOf) or call.types[1] is Atom.NULL
    ):
        raise mismatch(name, call.types, takes)
    type = bag_type(name, call.types[:1], takes)
    return type, TupleOf(type.members)


def _adding(name: str, step: int) -> Builtin:
    def choose(call: Call) -> Kernel:
        type, row = _bag_and_tuple(name, call)

        def build(bag: pl.Expr, value: pl.Expr) -> pl.Expr:
            return concatenated(*[bag, pl.list([tuple_as_item(value, row)])][::step])

        return of_bags(name, call, (type, row), type, build)

    return choose


def _first(call: Call) -> Kernel:
    name = "FirstTupleFromBag"
    type, row = _bag_and_tuple(name, call)

    def build(bag: pl.Expr, default: pl.Expr) -> pl.Expr:
        first = item_as_tuple(bag.list.first(), type)
        return pl.when(bag.list.len() > 0).then(first).otherwise(default)

    return Kernel(name, (type, row), row, build, lambda _, bag, __: null_fails(name)(bag))


def _count_each(call: Call) -> Kernel:
    type = bag_with_schema("CountEach", call)
    count, counted = pl.col("len").cast(pl.Int32), Member("count", Atom.INT)
    if call.options and call.options[0].lower() == "flatten":
        result, item = BagOf((*type.members, counted)), extended(ITEM, type, count)
    else:
        result = BagOf((Member("tuple_schema", TupleOf(type.members)), counted))
        item = pack([item_as_tuple(ITEM, type), count])

    def tally(items: pl.DataFrame) -> pl.DataFrame:
        return items.group_by(OWNER, ITEM, maintain_order=True).len().select(OWNER, item=item)

    return of_bags("CountEach", call, (type,), result, lambda bag: by_item(bag, result, tally))


def _distinct_by(call: Call) -> Kernel:
    name = "DistinctBy"
    type = bag_with_schema(name, call)
    positions = options(name, call, lambda *fields: set(map(int, fields)), "'0', '2'")
    present = positions.intersection(range(len(type.members)))
    keys = [field_at(name, ITEM, type.members, position) for position in present]
    return of_bags(name, call, (type,), type, lambda bag: distinct(bag, type, keys))


def _enumerating(name: str, position: pl.Expr) -> Builtin:
    def choose(call: Call) -> Kernel:
        type = bag_with_schema(name, call)
        start = options(name, call, lambda start="0": int(start), "'1'")
        result = BagOf((*type.members, Member("i", Atom.LONG)))

        def number(items: pl.DataFrame) -> pl.DataFrame:
            return items.with_columns(item=extended(ITEM, type, position.cast(pl.Int64) + start))

        return of_bags(name, call, (type,), result, lambda bag: by_item(bag, result, number))

    return choose


def _split(call: Call) -> Kernel:
    takes = "the most tuples in a part, as an int, and a bag"
    if call.types[:1] != (Atom.INT,):
        raise mismatch("BagSplit", call.types, takes)
    type = bag_type("BagSplit", call.types[1:], takes)
    is_numbered = bool(call.options) and call.options[0].lower() == "true"
    result = BagOf((Member("data", type), Member("index", Atom.INT))[: 1 + is_numbered])
    index = (POSITION // pl.col("size").clip(1)).cast(pl.Int32)

    def cut(items: pl.DataFrame) -> pl.DataFrame:
        numbered = items.with_columns(index=index)
        parts = numbered.group_by(OWNER, "index", maintain_order=True).agg(ITEM)
        return parts.select(OWNER, item=pack_item([ITEM, pl.col("index")][: 1 + is_numbered]))

    def build(size: pl.Expr, bag: pl.Expr) -> pl.Expr:
        return by_item(bag, result, cut, size=size)

    return of_bags("BagSplit", call, (Atom.INT, type), result, build)


def _pairs(call: Call) -> Kernel:
    name = "UnorderedPairs"
    type = bag_with_schema(name, call)
    row = TupleOf(type.members)
    result = BagOf((Member("elem1", row), Member("elem2", row)))

    def pair_up(items: pl.DataFrame) -> pl.DataFrame:
        here = pl.int_range(pl.len())
        later = pl.int_ranges(here + 1, here - POSITION + pl.len().over(OWNER))
        pairs = items.with_columns(later=later).explode("later", empty_as_null=False)
        pairs = pairs.with_columns(other=items["item"].gather(pairs["later"]))
        return pairs.select(
            OWNER, item=pack([item_as_tuple(i, type) for i in (ITEM, pl.col("other"))])
        )

    def build(bag: pl.Expr) -> pl.Expr:
        return by_item(or_empty(bag, type), result, pair_up)

    return Kernel(name, (type,), result, build, label=label(name, call))


def _keeping_schema(name: str, build: Callable[[pl.Expr, BagOf], pl.Expr]) -> Builtin:
    def choose(call: Call) -> Kernel:
        type = bag_type(name, call.types, "a bag")
        return Kernel(name, (type,), type, lambda bag: build(bag, type), label=call.names[0])

    return choose


def _null_fields(bag: pl.Expr, type: BagOf) -> pl.Expr:
    nulls = pack_item([pl.lit(None, form(member.type)) for member in type.members])
    return pl.when(bag.list.len() == 0).then(pl.list([nulls])).otherwise(bag)


BUILTINS: dict[str, Builtin] = {
    "AppendToBag": _adding("AppendToBag", 1),
    "BagConcat": _concat,
    "BagSplit": _split,
    "CountEach": _count_each,
    "DistinctBy": _distinct_by,
    "EmptyBagToNull": _keeping_schema(
        "EmptyBagToNull", lambda bag, _: pl.when(bag.list.len() > 0).then(bag)
    ),
    "EmptyBagToNullFields": _keeping_schema("EmptyBagToNullFields", _null_fields),
    "Enumerate": _enumerating("Enumerate", POSITION),
    "FirstTupleFromBag": _first,
    "NullToEmptyBag": _keeping_schema("NullToEmptyBag", or_empty),
    "PrependToBag": _adding("PrependToBag", -1),
    "ReverseEnumerate": _enumerating("ReverseEnumerate", pl.len().over(OWNER) - 1 - POSITION),
    "UnorderedPairs": _pairs,
}
