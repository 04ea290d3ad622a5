"""Working on the tuples of all the bags in a column at once."""

from collections.abc import Callable, Sequence

import polars as pl

from pigstream.functions.nested import by_column, pack, pack_item, unless_null, unpack, unpack_item
from pigstream.functions.signatures import mismatch
from pigstream.model.types import UNKNOWN_MEMBERS, UNTYPED, Atom, BagOf, TupleOf, Type, form

OWNER, ITEM = pl.col("owner"), pl.col("item")
POSITION = pl.int_range(pl.len()).over(OWNER)


def by_item(
    bag: pl.Expr, result: BagOf, change: Callable[[pl.DataFrame], pl.DataFrame], **beside: pl.Expr
) -> pl.Expr:
    """`change` takes and gives a row for each tuple: its ITEM, and its bag's number, OWNER.

    Each row also has the values `beside` its bag. This is much faster than `list.eval` of an
    expression that looks across a list.
    """

    def convert(bags: pl.Series) -> pl.Series:
        owners = bags.struct.unnest().with_row_index("owner")
        items = owners.explode("item", empty_as_null=False, keep_nulls=False)
        changed = change(items).group_by(OWNER).agg(changed=ITEM)
        rows = owners.join(changed, on="owner", how="left", maintain_order="left")
        return rows.select(unless_null(ITEM, or_empty(pl.col("changed"), result))).to_series()

    row = pl.struct(value.alias(name) for name, value in {"item": bag, **beside}.items())
    return by_column(row, convert, form(result))


def or_empty(bag: pl.Expr, type: BagOf) -> pl.Expr:
    return bag.fill_null(pl.lit([], form(type)))


def concatenated(*bags: pl.Expr) -> pl.Expr:
    """Null if any is. Polars 2.2 can panic if `concat_list` itself meets a column of only nulls."""
    whole = pl.concat_list(bag.fill_null([]) for bag in bags)
    return pl.when(bag.is_not_null() for bag in bags).then(whole)


def distinct(bag: pl.Expr, type: BagOf, keys: Sequence[pl.Expr] = (ITEM,)) -> pl.Expr:
    """The first tuple for each value of the keys."""
    is_first = pack([OWNER, *keys]).is_first_distinct()
    return by_item(bag, type, lambda items: items.filter(is_first))


def by_membership(bags: Sequence[pl.Expr], type: BagOf, keep: Callable[..., pl.Expr]) -> pl.Expr:
    """The distinct tuples for which `keep` holds, given whether each bag has the tuple."""

    def choose(items: pl.DataFrame) -> pl.DataFrame:
        has = {str(i): (pl.col("bag") == i).any() for i in range(len(bags))}
        found = items.unnest("item").group_by(OWNER, ITEM, maintain_order=True).agg(**has)
        return found.filter(keep(*map(pl.col, has)))

    tagged = [bag.list.eval(pl.struct(item=pl.element(), bag=i)) for i, bag in enumerate(bags)]
    return by_item(concatenated(*tagged), type, choose)


def item_as_tuple(item: pl.Expr, type: BagOf) -> pl.Expr:
    return pack([item]) if len(type.members) == 1 else item


def tuple_as_item(value: pl.Expr, type: BagOf | TupleOf) -> pl.Expr:
    return pack_item(unpack(value, type.members))


def extended(item: pl.Expr, type: BagOf, value: pl.Expr) -> pl.Expr:
    """The item with one more field."""
    return pack([*unpack_item(item, type.members), value])


def bag_type(name: str, types: Sequence[Type], takes: str, count: int | None = 1) -> BagOf:
    """What a function's bags are cast to. Unlike ones lose their schemas, and keep their values."""
    fit = all(isinstance(t, BagOf) or t in (*UNTYPED, Atom.NULL) for t in types)
    if not types or not fit or len(types) != (count or len(types)):
        raise mismatch(name, types, takes)
    known = [type for type in types if type is not Atom.NULL]
    if len(set(known)) == 1 and isinstance(known[0], BagOf):
        return known[0]
    return BagOf(UNKNOWN_MEMBERS)
