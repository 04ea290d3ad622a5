"""datafu.pig.sets. DataFu needs sorted bags for two of these, which take any."""

from collections.abc import Callable

import polars as pl

from pigstream.functions.bag_items import ITEM, bag_type, by_item, by_membership, or_empty
from pigstream.functions.constructors import label
from pigstream.functions.datafu.bags import of_bags
from pigstream.model.functions import Builtin, Call, Kernel


def _of_sets(name: str, keep: Callable[..., pl.Expr]) -> Builtin:
    def choose(call: Call) -> Kernel:
        type = bag_type(name, call.types, "bags", count=None)

        def build(*bags: pl.Expr) -> pl.Expr:
            return by_item(by_membership(bags, type, keep), type, lambda items: items.sort(ITEM))

        return of_bags(name, call, (type,) * len(call.types), type, build)

    return choose


def _difference(call: Call) -> Kernel:
    name, count = "SetDifference", len(call.types)
    type = bag_type(name, call.types, "two or more bags", max(count, 2))

    def build(*given: pl.Expr) -> pl.Expr:
        bags = [or_empty(bag, type) for bag in given]
        rest = by_membership(bags, type, lambda _, *others: ~pl.any_horizontal(others))
        # With nothing to take away, DataFu leaves the duplicates in.
        return rest if count > 2 else pl.when(bags[1].list.len() == 0).then(bags[0]).otherwise(rest)

    return Kernel(name, (type,) * count, type, build, label=label(name, call))


BUILTINS: dict[str, Builtin] = {
    "SetDifference": _difference,
    "SetIntersect": _of_sets("SetIntersect", pl.all_horizontal),
    "SetUnion": _of_sets("SetUnion", pl.any_horizontal),
}
