"""Taking tuples and bags apart and putting them together, in the forms that `form` gives them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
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


def once(value: pl.Expr, build: Callable[[pl.Expr], pl.Expr], result: pl.DataType) -> pl.Expr:
    """`build(value)`, with a costly value computed once however often `build` uses it."""
    return by_column(value, lambda c: c.to_frame().select(build(pl.first())).to_series(), result)


def for_each(
    choice: pl.Expr,
    value: pl.Expr,
    build: Callable[[Any, pl.Expr], pl.Expr | None],
    result: pl.DataType,
) -> pl.Expr:
    """Builds an expression for each distinct choice, such as a pattern, and gives it its rows.

    A null choice gives null, and so does one for which `build` gives None.
    """

    def built(chosen: Any) -> pl.Expr:
        found = None if chosen is None else build(chosen, pl.col("value"))
        return pl.when(pl.col("choice").is_not_null()).then(
            pl.lit(None, result) if found is None else found
        )

    def convert(pairs: pl.Series) -> pl.Series:
        rows = pairs.struct.unnest()
        first = rows["choice"].first(ignore_nulls=True)
        if first is None or (rows["choice"] == first).all():
            return rows.select(built(first)).to_series()
        groups = rows.with_row_index("row").group_by("choice")
        parts = [part.select("row", value=built(chosen)) for (chosen,), part in groups]
        return pl.concat(parts).sort("row")["value"]

    return by_column(pl.struct(choice=choice, value=value), convert, result)


def regrouped(
    flat: pl.Series, lengths: npt.NDArray[np.int64], present: npt.NDArray[np.bool_]
) -> pl.Series:
    """Lists of these lengths. One that is not present has no items, and is null."""
    # An empty list is given an item to drop, since Polars is slow to gather lists of structs.
    slots = np.maximum(lengths, 1)
    real = np.repeat(lengths > 0, slots)
    items = flat.extend_constant(None, 1).gather(np.where(real, np.cumsum(real) - 1, len(flat)))
    rows = pl.DataFrame(
        {"row": np.repeat(np.arange(len(slots)), slots), "real": real, "item": items}
    )
    kept = pl.col("item") if real.all() else pl.col("item").filter("real")
    lists = rows.set_sorted("row").group_by("row", maintain_order=True).agg(kept)
    return lists.select(pl.when(pl.Series(present)).then("item")).to_series()
