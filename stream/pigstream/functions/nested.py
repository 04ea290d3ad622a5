"""Taking tuples and bags apart and putting them together, in the forms that `form` gives them."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from pigstream.model.types import Member, Ragged


def pack(values: Sequence[pl.Expr]) -> pl.Expr:
    """A tuple."""
    return pl.struct(value.alias(str(i)) for i, value in enumerate(values))


def unpack(value: pl.Expr, members: Sequence[Member]) -> list[pl.Expr]:
    return [value.struct.field(str(i)) for i in range(len(members))]


def pack_item(values: Sequence[pl.Expr]) -> pl.Expr:
    """An element of a bag."""
    return values[0] if len(values) == 1 else pack(values)


def unpack_item(item: pl.Expr, members: Sequence[Member]) -> list[pl.Expr]:
    return [item] if len(members) == 1 else unpack(item, members)


def member_at(members: Sequence[Member], position: int) -> Member:
    """`$position`, which exists in any row without a schema."""
    first = members[0].type
    return Member(None, first.item) if isinstance(first, Ragged) else members[position]


def value_at(values: Sequence[pl.Expr], members: Sequence[Member], position: int) -> pl.Expr:
    if isinstance(members[0].type, Ragged):
        return values[0].list.get(position, null_on_oob=True)
    return values[position]


def unless_null(original: pl.Expr, result: pl.Expr) -> pl.Expr:
    return pl.when(original.is_not_null()).then(result)


def by_column(
    value: pl.Expr, convert: Callable[[pl.Series], pl.Series], result: pl.DataType
) -> pl.Expr:
    """A pure step that looks at a whole column to see how little work it can do."""
    return value.map_batches(convert, result, is_elementwise=True)


def for_each(
    choice: pl.Expr,
    value: pl.Expr,
    build: Callable[[Any, pl.Expr], pl.Expr | None],
    result: pl.DataType,
) -> pl.Expr:
    """Builds an expression for each distinct choice, such as a pattern, and gives it its rows.

    A null choice gives null, and so does one for which `build` gives None.
    """

    def convert(pairs: pl.Series) -> pl.Series:
        rows = pairs.struct.unnest().with_row_index("row")
        parts = [pl.DataFrame(schema={"row": rows["row"].dtype, "value": result})]
        for (chosen,), part in rows.group_by("choice"):
            built = None if chosen is None else build(chosen, pl.col("value"))
            parts.append(part.select("row", value=pl.lit(None, result) if built is None else built))
        whole = pl.concat(parts)
        return (whole.sort("row") if len(parts) > 2 else whole)["value"]

    return by_column(pl.struct(choice=choice, value=value), convert, result)
