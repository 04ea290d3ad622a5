"""The most frequent items, by the Misra-Gries summary that DataSketches uses for them.

Polars merges it, since the library takes one item a call. When a summary has too many items, every
count is lowered until it fits. `error` is the sum of those cuts, the most that any count lacks.
"""

from functools import cache

import numpy as np
import polars as pl

from pigstream.functions.bag_items import ITEM, OWNER, POSITION, by_item, or_empty
from pigstream.functions.keys import key, needs_key
from pigstream.functions.merging import chained, merging, part
from pigstream.functions.nested import pack, regrouped, unless_null
from pigstream.functions.sketches.arguments import item_type, size_of
from pigstream.model.errors import ScriptError
from pigstream.model.functions import Aggregate, Builtin, Call, Measure
from pigstream.model.types import Atom, BagOf, Member, Type, form

SIZE = 1024
_COUNT = pl.col("count")


@cache
def _measure(type: Type, size: int) -> Measure:
    def lift(value: pl.Expr) -> pl.Expr:
        counts = pl.list([pl.struct(item=value, count=pl.lit(1, pl.Int64))])
        return unless_null(value, pl.struct(counts=counts, error=pl.lit(0, pl.Int64)))

    def combine(groups: pl.Series) -> pl.Series:
        parts = groups.to_frame().select(
            counts=chained(part(pl.first(), "counts")), error=part(pl.first(), "error").list.sum()
        )
        rows = parts.select("counts").with_row_index("owner")
        items = _added(rows.explode("counts", empty_as_null=False).unnest("counts"), type)
        owners = items["owner"].to_numpy()
        lengths = np.bincount(owners, minlength=len(groups))
        full, starts = lengths > size, np.cumsum(lengths) - lengths
        cuts = np.zeros(len(groups), np.int64)
        cuts[full] = items["count"].to_numpy()[starts[full] + size]
        kept = items.with_columns(_COUNT - pl.Series(cuts[owners])).filter(_COUNT > 0)
        lengths = np.bincount(kept["owner"].to_numpy(), minlength=len(groups))
        counts = regrouped(kept.select(ITEM, _COUNT).to_struct(), lengths, lengths >= 0)
        return parts.select(counts=counts, error=pl.col("error") + pl.Series(cuts)).to_struct()

    counts = pl.List(pl.Struct({"item": form(type), "count": pl.Int64}))
    return Measure(lift, merging(combine, pl.Struct({"counts": counts, "error": pl.Int64})))


def _added(items: pl.DataFrame, type: Type) -> pl.DataFrame:
    """Each owner's items once, with the greatest counts first."""
    if needs_key(type):
        same = items.sort(ITEM).group_by(OWNER, key=key(ITEM, type))
        totals = same.agg(ITEM.first(), _COUNT.sum())
    else:
        totals = items.group_by(OWNER, ITEM).agg(_COUNT.sum())
    return totals.sort(OWNER, _COUNT, descending=[False, True])


def _frequent(call: Call) -> Aggregate:
    name = "FREQUENT_ITEMS"
    item, size = item_type(name, call.types[:1]), size_of(name, call, SIZE)
    wanted = call.constants.get(1)
    if len(call.types) != 2 or type(wanted) is not int or not 0 < wanted <= size:
        hint = f"write a constant, as in {name}(bag.field, 10); DEFINE it with a size for more"
        raise ScriptError(f"{name} needs a number of items from 1 to {size}", hint)
    result = BagOf((Member("item", item), Member("count", Atom.LONG), Member("least", Atom.LONG)))

    def rank(rows: pl.DataFrame) -> pl.DataFrame:
        items = rows.select(OWNER, "error", ITEM.struct.unnest())
        ranked = items.sort(OWNER, -_COUNT, key(ITEM, item), ITEM)
        row = pack([ITEM, _COUNT + pl.col("error"), _COUNT])
        return ranked.filter(wanted > POSITION).select(OWNER, item=row)

    def finish(running: pl.Expr) -> pl.Expr:
        counts, error = running.struct.field("counts"), running.struct.field("error")
        return or_empty(by_item(counts, result, rank, error=error), result)

    return Aggregate(f"{name}{[size, wanted]}", None, result, (_measure(item, size),), finish)


BUILTINS: dict[str, Builtin] = {"FREQUENT_ITEMS": _frequent}
