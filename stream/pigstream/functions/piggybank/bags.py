"""PiggyBank's functions of bags."""

import polars as pl

from pigstream.functions import bag_operations
from pigstream.functions.bag_items import ITEM, bag_type, by_item, item_as_tuple
from pigstream.functions.bag_operations import field_at
from pigstream.functions.constructors import options
from pigstream.functions.keys import key
from pigstream.functions.nested import member_at
from pigstream.model.functions import Builtin, Call, Kernel
from pigstream.model.types import TupleOf

_SMALLEST = ("min", "desc", "-", "small", "least")


def _extremal(name: str) -> Builtin:
    def read(field: str = "1", order: str = "max") -> tuple[int, bool]:
        return int(field) - 1, not order.lower().strip().startswith(_SMALLEST)

    def choose(call: Call) -> Kernel:
        type = bag_type(name, call.types, "a bag")
        position, descending = options(name, call, read, "'2', 'min'")
        value = field_at(name, ITEM, type.members, position)
        by = key(value, member_at(type.members, position).type)

        def rank(items: pl.DataFrame) -> pl.DataFrame:
            return items.filter(value.is_not_null()).sort(
                by, descending=descending, maintain_order=True
            )

        def build(bag: pl.Expr) -> pl.Expr:
            ranked = by_item(bag, type, rank)
            return pl.when(ranked.list.len() > 0).then(item_as_tuple(ranked.list.first(), type))

        return Kernel(name, (type,), TupleOf(type.members), build, label=call.names[0])

    return choose


_PACKAGE = "org.apache.pig.piggybank.evaluation"

BUILTINS: dict[str, Builtin] = {
    f"{_PACKAGE}.ExtremalTupleByNthField": _extremal("ExtremalTupleByNthField"),
    f"{_PACKAGE}.MaxTupleBy1stField": _extremal("MaxTupleBy1stField"),
    f"{_PACKAGE}.util.Top": bag_operations.BUILTINS["TOP"],
}
